// opencode loads this. It sends opencode's retries and spending to Runthrough, as notifications beside those of ACP.
import { PLUGIN_METHOD } from '../agents/acp/opencode-events.js';
import { field } from '../base/json.js';

/** The plugin. opencode takes each export for one. */
export const Runthrough = async (): Promise<{ event(given: unknown): Promise<void> }> => ({
  async event(given) {
    const params = field(given, 'event', 'properties', 'status') ?? field(given, 'event', 'properties', 'part');
    if (field(params, 'type') === 'retry' || field(params, 'type') === 'step-finish')
      process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', method: PLUGIN_METHOD, params })}\n`);
  },
});

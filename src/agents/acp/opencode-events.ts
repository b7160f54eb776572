// opencode says nothing over ACP while it waits out a usage limit, and reports only its last reply's tokens. A plugin sends the rest.

import { field, numberAt, textAt } from '../../base/json.js';
import { NO_USAGE, type Usage } from '../../base/usage.js';
import { type AgentEvent, AgentFailure, amountAt } from '../types.js';

/** The method of the plugin's notifications. */
export const PLUGIN_METHOD = '_runthrough/event';
/** A shorter wait is left to opencode. */
const LONGEST_RETRY_MS = 60_000;

/** Turns the plugin's notifications into events. */
export class OpencodeEvents {
  private spent: Usage = NO_USAGE;

  constructor(private readonly emit: (event: AgentEvent) => void) {}

  /** Returns a failure if opencode is about to wait for long. */
  onMessage(message: unknown): AgentFailure | undefined {
    if (field(message, 'method') !== PLUGIN_METHOD) return undefined;
    const params = field(message, 'params');
    if (field(params, 'type') === 'retry') return this.onRetry(textAt(params, 'message'), numberAt(params, 'next'));
    const used = (...path: string[]): number => amountAt(params, 'tokens', ...path);
    const { turns, input, output, cost = 0 } = this.spent;
    this.spent = {
      turns: turns + 1,
      input: input + used('input') + used('cache', 'read') + used('cache', 'write'),
      output: output + used('output') + used('reasoning'),
      cost: cost + amountAt(params, 'cost'),
    };
    this.emit({ type: 'usage', usage: this.spent });
    return undefined;
  }

  private onRetry(text: string, next: number): AgentFailure | undefined {
    if (next - Date.now() > LONGEST_RETRY_MS) return new AgentFailure('usage_limit', text, next);
    this.emit({ type: 'retry', text });
    return undefined;
  }
}

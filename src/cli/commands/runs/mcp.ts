import { serveTools } from '../../../agents/tools/serve-stdio.js';
import type { Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';

/** Serves a run's tools over stdio until the client disconnects. */
export async function mcp({ args }: Invocation<'mcp'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  await serveTools(runtime, id, process.stdin, process.stdout);
}

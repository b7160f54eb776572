import { RunthroughError } from '../../base/errors.js';
import { isLoopback } from '../../base/http/is-loopback.js';
import type { ReviewServer } from '../../review/server/server.js';
import { notFromAgent } from '../../runtime/guard/process-origin.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled, warning } from '../output.js';

/** Serves the review page for the user at the terminal, and prints its address. With `run`, it links to that run. */
export async function openPage(
  runtime: Runtime,
  options: OptionsOf<'review'>,
  out: Output,
  run?: string,
): Promise<ReviewServer> {
  const { port, host, allowHost: names } = options;
  const token = process.env.RUNTHROUGH_REVIEW_TOKEN || undefined;
  if (port !== undefined && port > 65_535) throw new RunthroughError('usage', 'A port is a number up to 65535.');
  const origin = runtime.agentOrigin();
  // The printed address has the token, with which an agent could approve its own work.
  if (origin) throw new RunthroughError('usage', notFromAgent(origin));
  const by = await runtime.personAtTerminal();
  const { serveReview } = await import('../../review/server/server.js');
  const launcher = options.runAgents ? (await import('./page-launcher.js')).pageLauncher(runtime, out) : undefined;
  const server = await serveReview(runtime, { by, port, host, names, token, launcher });
  const line = [`Review as ${by.name} at `, styled('cyan', `${server.url}${run ? `#/runs/${run}` : ''}`)];
  // With --json, the `run` command prints its one JSON value at the end, so the address goes to standard error.
  if (out.json && run) out.warn([line]);
  else out.print([line]);
  if (host !== undefined && !isLoopback(host))
    out.warn([warning('other machines can reach this, and the token is sent unencrypted. Put a TLS proxy in front.')]);
  return server;
}

import { RunthroughError } from '../../base/errors.js';
import { personAtTerminal } from '../../checkout/git/git-user.js';
import type { ReviewServer } from '../../review/server/server.js';
import { notFromAgent } from '../../runtime/guard/process-origin.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled, warning } from '../output.js';

/** Serves the page for the person at the terminal, and says where. With `run`, the address is that run's. */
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
  // The address that is printed would let the agent approve.
  if (origin) throw new RunthroughError('usage', notFromAgent(origin));
  const by = await personAtTerminal(runtime.root);
  const { serveReview } = await import('../../review/server/server.js');
  const server = await serveReview(runtime, { by, port, host, names, token });
  const line = [`Review as ${by.name} at `, styled('cyan', `${server.url}${run ? `#/runs/${run}` : ''}`)];
  // With --json, `run` has its one value to give at the end.
  if (out.json && run) out.warn([line]);
  else out.say([line]);
  if (host !== undefined && !/^(127\.|localhost$|::1$)/.test(host))
    out.warn([warning('other machines can reach this, and the token travels in the clear. Put TLS before it.')]);
  return server;
}

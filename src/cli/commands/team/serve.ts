import { RunthroughError } from '../../../base/errors.js';
import { isLoopback } from '../../../base/http/is-loopback.js';
import { serveReview } from '../../../review/server/server.js';
import { proxySignIn, type SignIn, tokenSignIn } from '../../../review/server/sign-in.js';
import { notFromAgent } from '../../../runtime/guard/process-origin.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { hasTokens } from '../../../store/postgres/admin.js';
import { projectNotifySettings, projectReviewers } from '../../../workflow/load/project-file.js';
import type { Invocation, OptionsOf } from '../../invocation.js';
import { styled, warning } from '../../output.js';
import { lookAfterRuns } from '../../shared/look-after-runs.js';
import { projectRuntime } from '../../shared/open-run.js';
import { ServiceLog } from '../../shared/service-log.js';
import { abortOnSignal } from '../../shared/supervision.js';

const DEFAULT_PORT = 4747;

const usage = (message: string): RunthroughError => new RunthroughError('usage', message);

/** Serves the team's page, and follows the runs that wait on GitHub, until a signal arrives. */
export async function serveTeam({ options, out }: Invocation<'serve'>): Promise<void> {
  const { port = DEFAULT_PORT, host = '127.0.0.1', allowHost = [], poll = 15 } = options;
  if (port > 65_535) throw usage('A port is a number up to 65535.');
  const runtime = projectRuntime();
  const origin = runtime.agentOrigin();
  if (origin) throw usage(notFromAgent(origin));
  const signIn = await signInOf(runtime, options);
  if (!signIn && !isLoopback(host))
    throw usage(
      `Nobody can sign in, so the page is not served on ${host}. With a shared store, give each person a token with "runthrough store token NAME". Or put a sign-in proxy in front, and give --user-header and --proxy.`,
    );
  const page = projectNotifySettings(runtime.root)?.page;
  const names = [...allowHost, ...(page ? [new URL(page).hostname] : [])];
  const [by, signal] = [await runtime.personAtTerminal(), abortOnSignal()];
  const { close, url, port: listening } = await serveReview(runtime, { by, port, host, names, signIn });
  out.data({ url, port: listening });
  out.print([
    [signIn ? 'The team reviews at ' : `Nobody can sign in yet. Review as ${by.name} at `, styled('cyan', url)],
  ]);
  if (!isLoopback(host) && !options.userHeader && !page?.startsWith('https:'))
    out.warn([warning('other machines can reach this, and tokens are sent unencrypted. Put a TLS proxy in front.')]);
  await lookAfterRuns(runtime, { pollSeconds: poll, signal, log: new ServiceLog(out) });
  await close();
}

async function signInOf(runtime: Runtime, { userHeader, proxy }: OptionsOf<'serve'>): Promise<SignIn | undefined> {
  const { shared, root } = runtime;
  const login = await shared?.login();
  if (login && login.kind !== 'server' && login.kind !== 'owner')
    throw usage(
      `${login.name} is a ${login.kind}'s login, which cannot act for others. Use one from "runthrough store add NAME --as server".`,
    );
  if ((userHeader === undefined) !== (proxy === undefined))
    throw usage('--user-header and --proxy go together, since whoever may send that header can be anyone.');
  if (userHeader === undefined) return shared && (await hasTokens(shared.database)) ? tokenSignIn(runtime) : undefined;
  if (projectReviewers(root).length === 0)
    throw usage('Behind a proxy, only reviewers get in. List them under "reviewers" in runthrough.yaml.');
  return proxySignIn(runtime, userHeader, proxy ?? []);
}

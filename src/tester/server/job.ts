import type { Agent } from '../../agents/types.js';
import { type ProcessRequest, runProcess } from '../../base/process/run.js';
import { printable } from '../../base/text/printable.js';
import type { Logger } from '../telemetry/log.js';
import type { TesterServerConfig } from './config.js';
import type { SidecarConfig } from './sidecar.js';

/** What all of a server's requests share. */
export interface TesterServerContext {
  readonly sidecar: SidecarConfig;
  readonly config: TesterServerConfig;
  readonly agent: Agent;
  /** Without one, the agent gets no shell. */
  readonly hasSandbox: boolean;
}

/** One request that is being processed. */
export interface TesterJob extends TesterServerContext {
  readonly log: Logger;
  /** Contains the job's clones. It is removed when the request ends, however it ends. */
  readonly folder: string;
  /** Aborts when the caller disconnects or the server stops. */
  readonly signal: AbortSignal;
}

const MAX_OUTPUT_CHARACTERS = 16 * 2 ** 20;

/** Returns a program's output. If it fails, times out or prints too much, throws an error that begins with `label`. */
export async function runChild(job: TesterJob, label: string, request: ProcessRequest): Promise<string> {
  let stdout = '';
  const overflow = new AbortController();
  const onStdout = (text: string): void => {
    stdout += text;
    if (stdout.length > MAX_OUTPUT_CHARACTERS) overflow.abort();
  };
  const signal = AbortSignal.any([job.signal, overflow.signal]);
  const result = await runProcess({ ...request, onStdout, tempDirs: [job.folder], signal });
  job.signal.throwIfAborted();
  if (overflow.signal.aborted) throw new Error(`${label} printed more than the limit of 16 MB.`);
  if ('exit' in result && result.exit === 0) return stdout;
  const cause = 'error' in result ? result.error : `failed with exit code ${result.exit}`;
  const output = printable(job.config.mask(result.output || stdout.slice(-64_000))).trim();
  throw new Error(`${label} ${cause}${output ? `: ${output.slice(-2000)}` : '.'}`);
}

/** An environment without the variables that are meant only for git or for the server itself. */
export function withoutOwnSecrets(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !/^(GIT|GITHUB|GH|TESTER|OTEL)_/.test(name)));
}

/** The same, and without anything that leads to the registry's or the builder's credentials. */
export function withoutOwnLogins(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(withoutOwnSecrets(env)).filter(([name]) => !/DOCKER|REGISTRY|BUILDKIT|^SSH_/.test(name)),
  );
}

import type { Agent } from '../../agents/types.js';
import { runProcess } from '../../base/process/run.js';
import { printable } from '../../base/text/printable.js';
import type { Log } from '../telemetry/log.js';
import type { ServerConfig } from './config.js';
import type { Sidecar } from './sidecar.js';

/** One request at work. */
export interface Job {
  readonly sidecar: Sidecar;
  readonly config: ServerConfig;
  readonly agent: Agent;
  readonly log: Log;
  /** Holds its clones, and goes when the request ends, however it does. */
  readonly folder: string;
  /** The caller has left, or the server is stopping. */
  readonly signal: AbortSignal;
}

interface Child {
  /** As in "The push failed". */
  what: string;
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutSeconds: number;
}

const MOST_CHARACTERS = 16 * 2 ** 20;

/** What a program printed. Throws with its cause if it fails, is too slow, or prints without end. */
export async function runChild(job: Job, { what, ...request }: Child): Promise<string> {
  let stdout = '';
  const full = new AbortController();
  const onStdout = (text: string): void => {
    stdout += text;
    if (stdout.length > MOST_CHARACTERS) full.abort();
  };
  const result = await runProcess({
    ...request,
    onStdout,
    tempDirs: [job.folder],
    signal: AbortSignal.any([job.signal, full.signal]),
  });
  job.signal.throwIfAborted();
  if (full.signal.aborted) throw new Error(`${what} printed more than the limit of 16 MB.`);
  if ('exit' in result && result.exit === 0) return stdout;
  const said = printable(job.config.mask(result.output || stdout.slice(-64_000)))
    .trim()
    .slice(-2000);
  throw new Error(
    `${what} ${'error' in result ? result.error : `failed with exit code ${result.exit}`}${said ? `: ${said}` : '.'}`,
  );
}

/** The server's environment without what is only for git, or for the server itself. */
export function withoutOwnSecrets(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !/^(GIT|GITHUB|GH|TESTER|OTEL)_/.test(name)));
}

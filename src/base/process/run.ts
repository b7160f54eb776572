import type { SendHandle, StdioOptions } from 'node:child_process';
import type { Readable } from 'node:stream';
import { messageOf, systemCode } from '../errors.js';
import { printable } from '../text/printable.js';

/** A program to run, and how. */
export interface ProcessRequest {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutSeconds: number;
  signal?: AbortSignal;
  /** If given, a program that is to stop gets SIGTERM, and this long to end by itself. */
  graceSeconds?: number;
  /** Temporary folders, which must go even if this process is killed. */
  tempDirs?: string[];
  /** Its standard input. Without it, the program reads nothing. */
  stdin?: Readable;
  /** Is given a function that signals the program and all that it has started. */
  onStart?(signalAll: (name: NodeJS.Signals) => void): void;
  /** Takes standard output, which is then left out of `output`. */
  onStdout?(text: string): void;
  /** Gives the program a Node IPC channel as file descriptor 3, and takes its messages. */
  onMessage?(message: unknown, handle: SendHandle): void;
}

/** `output` is the end of what it wrote to both streams. `error` says why there is no exit code. */
export type ProcessResult = { exit: number; output: string } | { error: string; output: string };

const KEPT_CHARACTERS = 64_000;
const LONGEST_SECRET = 4000;
const CUT = `[The output is long, so only its last ${KEPT_CHARACTERS - LONGEST_SECRET} characters follow.]`;
const DRAIN_MS = 500;
/** The signals that end this process, and so must end its children. */
export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A process's output, safe to show. A long one has been cut, perhaps in the middle of a secret, so its start is dropped. */
export function maskedOutput(output: string, mask: (text: string) => string): string {
  const masked = mask(printable(output));
  return output.length < KEPT_CHARACTERS ? masked : `${CUT}\n${masked.slice(LONGEST_SECRET)}`;
}

/** Runs a program without a shell, in a process group of its own that does not outlive it. */
export async function runProcess(request: ProcessRequest): Promise<ProcessResult> {
  const { argv, cwd, env, timeoutSeconds, signal, graceSeconds, onStdout, onMessage } = request;
  const [{ spawn }, { normalizeSpawnCommand }, { ProcessTree }] = await Promise.all([
    import('node:child_process'),
    import('tinyexec'),
    import('./process-tree.js'),
  ]);
  if (signal?.aborted) return { error: 'was stopped before it started', output: '' };
  const [program = '', ...rest] = argv;
  const grouped = process.platform !== 'win32';
  const stdio: StdioOptions = [
    request.stdin ? 'pipe' : 'ignore',
    'pipe',
    'pipe',
    ...(onMessage ? ['ipc' as const] : []),
  ];
  const call = normalizeSpawnCommand(program, rest, { cwd, env, detached: grouped, stdio });
  const child = spawn(call.command, call.args, call.options);
  if (onMessage) child.on('message', onMessage);
  if (child.stdin) request.stdin?.pipe(child.stdin.on('error', () => {}));

  let output = '';
  let error: string | undefined;
  const streams = [child.stdout, child.stderr];
  for (const stream of streams) {
    stream?.setEncoding('utf8').on('data', (chunk: string) => {
      if (onStdout && stream === child.stdout) onStdout(chunk);
      else output = (output + chunk).slice(-KEPT_CHARACTERS);
    });
  }

  const tree = child.pid === undefined ? undefined : new ProcessTree(child.pid, request.tempDirs);
  const kill = (): void => tree?.signal('SIGKILL');
  request.onStart?.((name) => tree?.signal(name));
  let graceTimer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    if (graceSeconds === undefined) kill();
    else if (!graceTimer && child.kill('SIGTERM')) graceTimer = setTimeout(kill, graceSeconds * 1000);
  };
  const interrupt = (name: NodeJS.Signals): void => {
    stop();
    if (process.listenerCount(name) === 0) process.kill(process.pid, name);
  };
  for (const name of SIGNALS) process.once(name, interrupt);
  signal?.addEventListener('abort', stop);

  let timer = setTimeout(() => {
    error = `timed out after ${timeoutSeconds} s`;
    kill();
  }, timeoutSeconds * 1000);
  child.on('error', (cause) => {
    const missing = systemCode(cause) === 'ENOENT';
    error = `could not start: ${missing ? `"${program}" was not found from ${cwd}` : messageOf(cause)}`;
  });
  child.on('exit', () => {
    clearTimeout(timer);
    kill();
    // A daemon that left the group may hold the pipes open for good.
    timer = setTimeout(() => {
      for (const stream of streams) stream?.destroy();
    }, DRAIN_MS);
  });

  await new Promise((closed) => child.on('close', closed));
  for (const one of [timer, graceTimer]) clearTimeout(one);
  tree?.end();
  for (const name of SIGNALS) process.off(name, interrupt);
  signal?.removeEventListener('abort', stop);
  if (error === undefined && child.exitCode !== null) return { exit: child.exitCode, output };
  return { error: error ?? `was ended by ${child.signalCode}`, output };
}

import { messageOf, systemCode } from './errors.js';

export interface ProcessRequest {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutSeconds: number;
}

/** `output` is the end of what it wrote to both streams. `error` says why there is no exit code. */
export type ProcessResult = { exit: number; output: string } | { error: string; output: string };

const KEPT_CHARACTERS = 64_000;
const DRAIN_MS = 500;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs a program without a shell, in a process group of its own that does not outlive it. */
export async function runProcess({ argv, cwd, env, timeoutSeconds }: ProcessRequest): Promise<ProcessResult> {
  const [{ spawn }, { normalizeSpawnCommand }] = await Promise.all([import('node:child_process'), import('tinyexec')]);
  const [program = '', ...rest] = argv;
  const grouped = process.platform !== 'win32';
  const call = normalizeSpawnCommand(program, rest, { cwd, env, detached: grouped, stdio: ['ignore', 'pipe', 'pipe'] });
  const child = spawn(call.command, call.args, call.options);

  let output = '';
  let error: string | undefined;
  const streams = [child.stdout, child.stderr];
  for (const stream of streams) {
    stream?.setEncoding('utf8').on('data', (chunk: string) => {
      output = (output + chunk).slice(-KEPT_CHARACTERS);
    });
  }

  const kill = (): void => {
    try {
      if (child.pid !== undefined) process.kill(grouped ? -child.pid : child.pid, 'SIGKILL');
    } catch {
      // Nothing of it is left.
    }
  };
  const interrupt = (signal: NodeJS.Signals): void => {
    kill();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.once(signal, interrupt);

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
  clearTimeout(timer);
  for (const signal of SIGNALS) process.off(signal, interrupt);
  if (error === undefined && child.exitCode !== null) return { exit: child.exitCode, output };
  return { error: error ?? `was ended by ${child.signalCode}`, output };
}

import { PassThrough } from 'node:stream';
import { messageOf, toUserError } from '../../base/errors.js';
import type { RunSandbox } from '../../runtime/guard/run-sandbox.js';
import type { FileRule } from '../../sandbox/types.js';
import type { ProgramRequest, SandboxedProgram } from '../types.js';
import type { GuardedFolder } from './guarded-folder.js';

/** A timer can be set no further ahead. */
const NO_LIMIT_SECONDS = Math.floor(2 ** 31 / 1000);
const QUOTED_CHARACTERS = 2000;

interface Writer {
  sandbox: RunSandbox;
  signalAll(name: NodeJS.Signals): void;
}

/**
 * The programs that run in the sandbox for a whole session: MCP servers, and an agent over ACP. Those that can write
 * are paused whenever no audit would see what they change.
 */
export class SandboxedPrograms {
  private readonly writers = new Set<Writer>();

  /** `signal` ends them all. */
  constructor(private readonly signal: AbortSignal) {}

  /** `files` come on top of the request's own. A program that holds a secret shares no cache with the agent's commands. */
  async start(folder: GuardedFolder, request: ProgramRequest, files: FileRule[] = []): Promise<SandboxedProgram> {
    const { argv, env, writes, hosts, ports, tempDirs } = request;
    const [stdin, stdout] = [new PassThrough(), new PassThrough()];
    const stopped = new AbortController();
    const sandbox = await folder.sandbox('programs');
    const writer: Writer = { sandbox, signalAll() {} };
    if (writes) this.writers.add(writer);
    const running = folder.execute(
      {
        ...{
          argv,
          env,
          stdin,
          tempDirs,
          timeoutSeconds: NO_LIMIT_SECONDS,
          signal: AbortSignal.any([stopped.signal, this.signal]),
        },
        onStart: (signalAll) => Object.assign(writer, { signalAll }),
        onStdout: (text) => stdout.write(text),
      },
      { hosts, ports, files: [...files, ...(request.files ?? [])], ...(!writes && { isReadOnly: true }) },
      sandbox,
    );
    const ended = running
      .then((result) => {
        const output = result.output.trim().slice(-QUOTED_CHARACTERS);
        return `${'error' in result ? result.error : `stopped with exit code ${result.exit}`}${output ? `:\n${output}` : '.'}`;
      })
      .catch((error) => `could not start: ${messageOf(toUserError(error))}`)
      .finally(() => {
        this.writers.delete(writer);
        stdout.end();
      });
    const stop = async (): Promise<void> => {
      stopped.abort();
      await ended;
    };
    return { stdin, stdout, ended, stop };
  }

  /** The second signal reaches any process that was started while the first was being sent. */
  pause(): void {
    for (const { signalAll } of [...this.writers, ...this.writers]) signalAll('SIGSTOP');
    this.discardNewSettings();
  }

  resume(): void {
    for (const { signalAll } of this.writers) signalAll('SIGCONT');
  }

  /** Must be called before the project's settings are read, since a program may have created some. */
  discardNewSettings(): void {
    for (const { sandbox } of this.writers) sandbox.discardNewSettings();
  }
}

import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { normalizeSpawnCommand } from 'tinyexec';
import { ProcessTree } from '../../base/process/process-tree.js';
import { MessageStream } from './message-stream.js';

const EXIT_WAIT_MS = 1000;

interface SpawnOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  tempDirs: string[];
}

/** A program that reads and writes one JSON value per line. */
export class JsonLinesProcess extends MessageStream {
  private readonly child: ChildProcess;
  private readonly tree?: ProcessTree;
  private readonly ended: Promise<true>;

  constructor(title: string, [file = '', ...args]: string[], { cwd, env, tempDirs }: SpawnOptions) {
    super(title);
    const call = normalizeSpawnCommand(file, args, { cwd, env, detached: process.platform !== 'win32', stdio: 'pipe' });
    const child = spawn(call.command, call.args, call.options);
    this.child = child;
    this.tree = child.pid === undefined ? undefined : new ProcessTree(child.pid, tempDirs);
    child.stdin?.on('error', () => {});
    child.stderr?.setEncoding('utf8').on('data', (chunk: string) => this.addDiagnostics(chunk));
    child.stdout?.on('data', (chunk: Buffer) => this.take(chunk));
    this.ended = new Promise((resolve) => {
      const end = (how: string): void => {
        this.end(how);
        resolve(true);
      };
      child.on('error', (error) => end(`could not start (${error.message})`));
      child.on('exit', (code, signal) => {
        this.tree?.end();
        const finish = (): void => end(signal ? `was ended by ${signal}` : `stopped with exit code ${code}`);
        child.on('close', finish);
        // A process that escaped may hold the pipes open.
        setTimeout(finish, EXIT_WAIT_MS).unref();
      });
    });
  }

  send(message: object): void {
    this.child.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    this.child.stdin?.end();
    if (this.child.exitCode === null && this.child.signalCode === null) this.tree?.signal('SIGTERM');
    const hasEnded = await Promise.race([this.ended, sleep(EXIT_WAIT_MS, false, { ref: false })]);
    if (!hasEnded) this.tree?.signal('SIGKILL');
    await this.ended;
  }
}

import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { normalizeSpawnCommand } from 'tinyexec';
import { parsed } from '../base/json.js';
import { printable } from '../base/printable.js';
import { Family } from '../base/process-family.js';
import { AgentFailure } from './session.js';

const KEPT_CHARACTERS = 2000;
const PATIENCE_MS = 1000;

export interface ChannelRequest {
  /** For messages. */
  title: string;
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  litter: string[];
}

/** A program that reads and writes one JSON value a line. */
export class Channel {
  private readonly child: ChildProcess;
  private readonly family?: Family;
  private readonly listeners = new Set<(message: unknown) => void>();
  /** Resolves when it has ended, to the failure that this is for whoever still waits. */
  private readonly ended: Promise<AgentFailure>;
  private noise = '';

  constructor({ title, argv: [file = '', ...args], cwd, env, litter }: ChannelRequest) {
    const call = normalizeSpawnCommand(file, args, { cwd, env, detached: process.platform !== 'win32', stdio: 'pipe' });
    const child = spawn(call.command, call.args, call.options);
    this.child = child;
    this.family = child.pid === undefined ? undefined : new Family(child.pid, litter);
    child.stdin?.on('error', () => {});
    child.stderr?.setEncoding('utf8').on('data', (chunk: string) => this.overhear(chunk));
    // Not readline, which also breaks lines at separators that JSON may hold.
    let rest = '';
    child.stdout?.setEncoding('utf8').on('data', (chunk: string) => {
      const [first = '', ...others] = chunk.split('\n');
      const lines = [rest + first, ...others];
      rest = lines.pop() ?? '';
      for (const line of lines) this.receive(line);
    });
    this.ended = new Promise((resolve) => {
      const end = (how: string): void => {
        const said = printable(this.noise).trim();
        resolve(new AgentFailure('program', `${title} ${how}${said ? `:\n${said}` : '.'}`));
      };
      child.on('error', (error) => end(`could not start (${error.message})`));
      child.on('exit', (code, signal) => {
        this.family?.end();
        const finish = (): void => end(signal ? `was ended by ${signal}` : `stopped with exit code ${code}`);
        child.on('close', finish);
        // A process that escaped may hold the pipes open.
        setTimeout(finish, PATIENCE_MS).unref();
      });
    });
  }

  send(message: object): void {
    this.child.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  listen(listener: (message: unknown) => void): void {
    this.listeners.add(listener);
  }

  /** The first thing that `find` makes of a message. Rejects if it throws, or if the program ends first. */
  until<T>(find: (message: unknown) => T | undefined): Promise<T> {
    return new Promise((resolve, reject) => {
      const listener = (message: unknown): void => {
        try {
          const found = find(message);
          if (found === undefined) return;
          resolve(found);
        } catch (error) {
          reject(error);
        }
        this.listeners.delete(listener);
      };
      this.listeners.add(listener);
      void this.ended.then(reject);
    });
  }

  async close(): Promise<void> {
    this.child.stdin?.end();
    if (this.child.exitCode === null && this.child.signalCode === null) this.family?.signal('SIGTERM');
    const hasEnded = await Promise.race([this.ended, sleep(PATIENCE_MS, false, { ref: false })]);
    if (!hasEnded) this.family?.signal('SIGKILL');
    await this.ended;
  }

  private receive(line: string): void {
    const message = parsed(line);
    if (message === undefined) this.overhear(`${line}\n`);
    else for (const listener of [...this.listeners]) listener(message);
  }

  private overhear(text: string): void {
    this.noise = (this.noise + text).slice(-KEPT_CHARACTERS);
  }
}

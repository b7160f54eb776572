import { StringDecoder } from 'node:string_decoder';
import { messageOf } from '../../base/errors.js';
import { isDeeperThan, tryParseJson } from '../../base/json.js';
import { printable } from '../../base/text/printable.js';
import { AgentFailure } from '../types.js';

const DIAGNOSTIC_CHARACTERS = 2000;
const LINE_MEGABYTES = 64;
/** JSON.parse accepts far deeper nesting than JSON.stringify can write back. */
const MAX_DEPTH = 500;

/** A running agent program. */
export type AgentProcess = MessageStream & { send(message: object): void; close(): Promise<void> };

/** Parses a program's output, one JSON value per line, and hands each message to listeners. */
export class MessageStream {
  private readonly decoder = new StringDecoder('utf8');
  private readonly listeners = new Set<(message: unknown) => void>();
  private readonly waiting = new Set<(failure: AgentFailure) => void>();
  private line = '';
  private diagnostics = '';
  private failure?: AgentFailure;

  /** `title` names the program in error messages. */
  constructor(private readonly title: string) {}

  /** This avoids readline, which also splits at Unicode separators that JSON may contain. */
  take(chunk: Buffer): void {
    if (this.failure) return;
    const [first = '', ...others] = this.decoder.write(chunk).split('\n');
    const lines = [this.line + first, ...others];
    this.line = lines.pop() ?? '';
    for (const line of lines) this.receive(line);
    if (this.line.length <= LINE_MEGABYTES * 2 ** 20) return;
    this.line = '';
    this.fail(`wrote a line of over ${LINE_MEGABYTES} MB`);
  }

  /** Keeps the last output that is not JSON, to explain why the program stopped. */
  addDiagnostics(text: string): void {
    this.diagnostics = (this.diagnostics + text).slice(-DIAGNOSTIC_CHARACTERS);
  }

  /** Rejects every pending `until`. `how` follows the program's title in the error message. */
  end(how: string): void {
    this.receive(this.line + this.decoder.end());
    this.line = '';
    this.fail(how);
  }

  listen(listener: (message: unknown) => void): void {
    this.listeners.add(listener);
  }

  /** The first defined value that `find` returns for a message. Rejects if it throws, or if the stream ends first. */
  until<T>(find: (message: unknown) => T | undefined): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      const listener = (message: unknown): void => {
        try {
          const found = find(message);
          if (found === undefined) return;
          resolve(found);
        } catch (error) {
          reject(error instanceof AgentFailure ? error : this.failureOf(unreadable(error)));
        }
        this.listeners.delete(listener);
        this.waiting.delete(reject);
      };
      this.listeners.add(listener);
      this.waiting.add(reject);
    });
  }

  private receive(line: string): void {
    if (this.failure) return;
    const message = tryParseJson(line);
    try {
      if (message === undefined) this.addDiagnostics(`${line}\n`);
      else if (isDeeperThan(MAX_DEPTH, message))
        this.fail(`wrote a message that is nested more than ${MAX_DEPTH} deep`);
      else for (const listener of [...this.listeners]) listener(message);
    } catch (error) {
      this.fail(unreadable(error));
    }
  }

  private fail(how: string): void {
    this.failure ??= this.failureOf(how);
    for (const reject of this.waiting) reject(this.failure);
  }

  private failureOf(how: string): AgentFailure {
    const output = printable(this.diagnostics).trim();
    return new AgentFailure('program', `${this.title} ${how}${output ? `:\n${output}` : '.'}`);
  }
}

const unreadable = (error: unknown): string => `wrote a message that cannot be read (${messageOf(error)})`;

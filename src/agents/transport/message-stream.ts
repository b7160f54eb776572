import { StringDecoder } from 'node:string_decoder';
import { messageOf } from '../../base/errors.js';
import { isDeeperThan, tryParseJson } from '../../base/json.js';
import { printable } from '../../base/text/printable.js';
import { AgentFailure } from '../types.js';

const KEPT_CHARACTERS = 2000;
const LINE_MEGABYTES = 64;
/** JSON.parse reads far deeper than JSON.stringify writes. */
const LEVELS = 500;

/** What a program writes, one JSON value a line, for those who listen or wait for a message. */
export class MessageStream {
  private readonly decoder = new StringDecoder('utf8');
  private readonly listeners = new Set<(message: unknown) => void>();
  private readonly waiting = new Set<(failure: AgentFailure) => void>();
  private line = '';
  private noise = '';
  private failure?: AgentFailure;

  /** `title` is the program's, for messages. */
  constructor(private readonly title: string) {}

  /** Not through readline, which also breaks lines at separators that JSON may hold. */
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

  /** The latest of what is no message is kept, to explain an end. */
  takeNoise(text: string): void {
    this.noise = (this.noise + text).slice(-KEPT_CHARACTERS);
  }

  /** `how` follows the program's title in the failure of whoever still waits. */
  end(how: string): void {
    this.receive(this.line + this.decoder.end());
    this.line = '';
    this.fail(how);
  }

  listen(listener: (message: unknown) => void): void {
    this.listeners.add(listener);
  }

  /** The first thing that `find` makes of a message. Rejects if it throws, or if the stream ends first. */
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
      if (message === undefined) this.takeNoise(`${line}\n`);
      else if (isDeeperThan(LEVELS, message)) this.fail(`wrote a message that is nested more than ${LEVELS} deep`);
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
    const said = printable(this.noise).trim();
    return new AgentFailure('program', `${this.title} ${how}${said ? `:\n${said}` : '.'}`);
  }
}

const unreadable = (error: unknown): string => `wrote a message that cannot be read (${messageOf(error)})`;

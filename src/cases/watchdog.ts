import { NoAnswer } from './errors.js';

/** Ends a run whose driver has been silent for too long, and keeps it from asking anything more. */
export class Watchdog {
  readonly #timer: NodeJS.Timeout;
  readonly #bark: Promise<never>;
  #silence: Error | undefined;

  constructor(timeoutMs: number) {
    let reject: (error: Error) => void;
    this.#bark = new Promise((_, rejectBark) => {
      reject = rejectBark;
    });
    this.#timer = setTimeout(() => {
      this.#silence = new NoAnswer(
        `The driver gave no answer within ${timeoutMs} ms. Raise timeoutMs if it needs longer.`,
      );
      reject(this.#silence);
    }, timeoutMs);
  }

  /** Starts the time anew. */
  feed(): void {
    if (this.#silence) throw this.#silence;
    this.#timer.refresh();
  }

  /** The same object, each of whose calls starts the time anew. */
  watching<T extends object>(driver: T): T {
    return new Proxy({} as T, {
      get: (_, name) => {
        const member: unknown = Reflect.get(driver, name);
        if (typeof member !== 'function') return member;
        return (...args: unknown[]): unknown => {
          this.feed();
          return member.apply(driver, args);
        };
      },
    });
  }

  race<T>(work: Promise<T>): Promise<T> {
    return Promise.race([work, this.#bark]);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}

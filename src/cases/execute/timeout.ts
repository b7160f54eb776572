import { setTimeout as sleep } from 'node:timers/promises';
import { NoAnswer } from '../errors.js';

export const TIMEOUT_MS = 30_000;

/** For the calls around a case, which make a driver and close it. */
export async function inTime<T>(what: string, work: () => T | Promise<T>, timeoutMs = TIMEOUT_MS): Promise<T> {
  const watchdog = new Watchdog(timeoutMs, what);
  try {
    return await watchdog.race(Promise.resolve(work()));
  } finally {
    watchdog.stop();
  }
}

/** Ends a run whose driver has been silent for too long, and keeps it from asking anything more. */
export class Watchdog {
  readonly #timer: NodeJS.Timeout;
  readonly #bark: Promise<never>;
  #silence: Error | undefined;
  #isResting = false;

  constructor(timeoutMs: number, what = 'The driver') {
    let reject: (error: Error) => void;
    this.#bark = new Promise((_, rejectBark) => {
      reject = rejectBark;
    });
    this.#timer = setTimeout(() => {
      if (this.#isResting) return;
      this.#silence = new NoAnswer(
        `${what} gave no answer within ${timeoutMs} ms. Raise timeoutMs if it needs longer.`,
      );
      reject(this.#silence);
    }, timeoutMs);
  }

  /** Starts the time anew. */
  feed(): void {
    if (this.#silence) throw this.#silence;
    this.#timer.refresh();
  }

  /** A pause of our own, which is not the driver's silence. */
  async rest(ms: number): Promise<void> {
    this.#isResting = true;
    await sleep(ms);
    this.#isResting = false;
    this.feed();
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

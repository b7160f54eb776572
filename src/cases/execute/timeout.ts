import { setTimeout as delay } from 'node:timers/promises';
import { UnavailableError } from '../errors.js';

/** The default time limit for one call of a driver. */
export const TIMEOUT_MS = 30_000;

/** Limits the time of work outside a case, such as making or closing a driver. `what` names it in the error. */
export async function withTimeout<T>(what: string, work: (timer: DriverWatchdog) => T | Promise<T>, ms = TIMEOUT_MS) {
  const watchdog = new DriverWatchdog(ms, what);
  try {
    return await watchdog.race(work(watchdog));
  } finally {
    watchdog.stop();
  }
}

/** Fails a run whose driver takes too long to answer, and blocks any later calls of that driver. */
export class DriverWatchdog {
  #timer!: NodeJS.Timeout;
  readonly #expiry: Promise<never>;
  #error: Error | undefined;
  #isSleeping = false;

  constructor(timeoutMs: number, what = 'The driver') {
    const message = `${what} gave no answer within ${timeoutMs} ms. Raise timeoutMs if it needs longer.`;
    this.#expiry = new Promise((_, reject) => {
      this.#timer = setTimeout(() => {
        if (this.#isSleeping) return;
        this.#error = new UnavailableError(message);
        reject(this.#error);
      }, timeoutMs);
    });
  }

  /** Restarts the timer, or throws if it has already expired. */
  reset(): void {
    if (this.#error) throw this.#error;
    this.#timer.refresh();
  }

  /** Waits without counting the time against the driver. */
  async sleep(ms: number): Promise<void> {
    this.#isSleeping = true;
    await delay(ms);
    this.#isSleeping = false;
    this.reset();
  }

  /** Wraps the driver, so that each call restarts the timer. */
  wrap<T extends object>(driver: T): T {
    return new Proxy({} as T, {
      get: (_, name) => {
        const member: unknown = Reflect.get(driver, name);
        if (typeof member !== 'function') return member;
        return (...args: unknown[]): unknown => {
          this.reset();
          return member.apply(driver, args);
        };
      },
    });
  }

  race<T>(work: T): Promise<Awaited<T>> {
    return Promise.race([work, this.#expiry]);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}

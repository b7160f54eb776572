import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** A feed stays up to date for this long after its last reader, so that a page which polls does not restart it. */
const IDLE_MS = 10_000;

interface FeedOptions {
  /** For a value that also depends on what the source does not report: how often to compute it anyway. */
  everyMs?: number;
  /** The pause before it is computed again. */
  restMs?: number;
  onIdle?(): void;
}

/** A value that is computed once after each change to its source, however many clients read it. */
export class Feed<T> {
  private readonly updates = new EventEmitter().setMaxListeners(0);
  private latest?: Promise<T>;
  private following?: AbortController;
  private readers = 0;
  private idleTimer?: NodeJS.Timeout;

  constructor(
    private readonly source: { changes(signal: AbortSignal): AsyncIterable<void> },
    private readonly compute: () => Promise<T>,
    private readonly options: FeedOptions = {},
  ) {}

  /** The value as of the last change that was noticed. */
  async current(): Promise<T> {
    for await (const value of this.values(new AbortController().signal)) return value;
    throw new Error('The feed has ended.');
  }

  /** Yields the value at once, and then the newest one after each change. It throws what `compute` throws. */
  async *values(signal: AbortSignal): AsyncGenerator<T> {
    this.readers++;
    clearTimeout(this.idleTimer);
    if (!this.following) void this.follow();
    try {
      for (let seen: Promise<T> | undefined; !signal.aborted; ) {
        if (this.latest === seen || !this.latest) await once(this.updates, 'value', { signal }).catch(() => {});
        else {
          seen = this.latest;
          yield await seen;
        }
      }
    } finally {
      if (--this.readers === 0) this.idleTimer = setTimeout(() => this.close(), IDLE_MS).unref();
    }
  }

  close(): void {
    this.following?.abort();
    [this.following, this.latest] = [undefined, undefined];
    this.options.onIdle?.();
  }

  private async follow(): Promise<void> {
    this.following = new AbortController();
    const update = (): Promise<unknown> => {
      this.latest = this.compute();
      this.updates.emit('value');
      return this.latest.catch(() => {});
    };
    const { everyMs, restMs } = this.options;
    const timer = everyMs === undefined ? undefined : setInterval(update, everyMs).unref();
    for await (const _ of this.source.changes(this.following.signal)) {
      await update();
      if (restMs) await sleep(restMs);
    }
    clearInterval(timer);
  }
}

/** Runs a limited number of jobs at once, in order of arrival, and never two with the same key. */
export class KeyedQueue {
  private readonly running = new Set<string | object>();
  private readonly waiting: { key: string | object; start(): void }[] = [];

  constructor(
    private readonly concurrency: number,
    private readonly maxWaiting: number,
  ) {}

  get isFull(): boolean {
    return this.waiting.length >= this.maxWaiting;
  }

  /** A job that is aborted while it waits never starts. */
  async run<T>(key: string | object, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    await new Promise<void>((start, reject) => {
      const entry = { key, start };
      this.waiting.push(entry);
      signal.addEventListener('abort', () => {
        if (this.waiting.includes(entry)) this.waiting.splice(this.waiting.indexOf(entry), 1);
        reject(signal.reason);
      });
      this.startWaiting();
    });
    try {
      return await work();
    } finally {
      this.running.delete(key);
      this.startWaiting();
    }
  }

  private startWaiting(): void {
    for (const entry of [...this.waiting]) {
      if (this.running.size >= this.concurrency || this.running.has(entry.key)) continue;
      this.waiting.splice(this.waiting.indexOf(entry), 1);
      this.running.add(entry.key);
      entry.start();
    }
  }
}

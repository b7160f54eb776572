/** Lets a number of jobs work at once, in the order in which they came, and never two with the same key. */
export class Queue {
  private readonly working = new Set<string | object>();
  private readonly waiting: { key: string | object; start(): void }[] = [];

  constructor(
    private readonly width: number,
    private readonly mostWaiting: number,
  ) {}

  get isFull(): boolean {
    return this.waiting.length >= this.mostWaiting;
  }

  /** A job that is aborted while it waits never starts. */
  async run<T>(key: string | object, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    await new Promise<void>((start, reject) => {
      const place = { key, start };
      this.waiting.push(place);
      signal.addEventListener('abort', () => {
        if (this.waiting.includes(place)) this.waiting.splice(this.waiting.indexOf(place), 1);
        reject(signal.reason);
      });
      this.admit();
    });
    try {
      return await work();
    } finally {
      this.working.delete(key);
      this.admit();
    }
  }

  private admit(): void {
    for (const place of [...this.waiting]) {
      if (this.working.size >= this.width || this.working.has(place.key)) continue;
      this.waiting.splice(this.waiting.indexOf(place), 1);
      this.working.add(place.key);
      place.start();
    }
  }
}

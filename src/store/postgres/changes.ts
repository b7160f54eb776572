import { setTimeout as sleep } from 'node:timers/promises';
import type Pg from 'pg';
import { tryParseJson } from '../../base/json.js';
import type { StoreDatabase } from './database.js';
import { CHANNEL } from './migrations.js';

const PAUSE_MS = { reconnect: 1000, ping: 5000 };

/** Tells subscribers of the changes that PostgreSQL announces. One connection serves them all, while there are any. */
export class ChangeListener {
  /** Resolves once the first attempt to listen is over. A read that follows it misses no change. */
  ready?: Promise<void>;
  private readonly listeners = new Map<() => void, string | undefined>();
  private stopped?: AbortController;

  constructor(
    private readonly database: StoreDatabase,
    private readonly project: () => Promise<string>,
  ) {}

  subscribe(run: string | undefined, listener: () => void): () => void {
    this.listeners.set(listener, run);
    if (!this.stopped) {
      this.stopped = new AbortController();
      const { signal } = this.stopped;
      this.ready = new Promise((resolve) => void this.listen(signal, resolve));
    }
    return () => {
      this.listeners.delete(listener);
      if (this.listeners.size > 0) return;
      this.stopped?.abort();
      this.stopped = undefined;
    };
  }

  private async listen(stopped: AbortSignal, onReady: () => void): Promise<void> {
    for (let isFirst = true; !stopped.aborted; isFirst = false) {
      const broken = new AbortController();
      let client: Pg.Client | undefined;
      try {
        const project = await this.project();
        client = await this.database.connect();
        client.on('error', () => broken.abort());
        client.on('notification', (message) => this.announce(project, message));
        await client.query(`listen ${CHANNEL}`);
        onReady();
        // Changes while there was no connection were not announced.
        if (!isFirst) for (const listener of [...this.listeners.keys()]) listener();
        // A network that is cut closes no connection, so only a query shows it.
        for (const signal = AbortSignal.any([stopped, broken.signal]); ; await client.query('select'))
          await sleep(PAUSE_MS.ping, undefined, { signal });
      } catch {
        onReady();
        client?.end().catch(() => {});
        await sleep(PAUSE_MS.reconnect, undefined, { signal: stopped }).catch(() => {});
      }
    }
  }

  private announce(own: string, { payload = '' }: Pg.Notification): void {
    const [project, run, table] = [tryParseJson(payload)].flat();
    if (project !== own) return;
    for (const [listener, wanted] of this.listeners) if (wanted === run || (!wanted && table === 'ledger')) listener();
  }
}

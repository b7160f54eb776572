import { setTimeout as sleep } from 'node:timers/promises';
import type Pg from 'pg';
import { type ErrorCode, messageOf, RunthroughError } from '../../base/errors.js';
import { textAt } from '../../base/json.js';
import { lazyRequire } from '../../base/lazy-require.js';
import { memoize } from '../../base/memoize.js';
import { PostgresTls, type TlsSettings } from '../../base/postgres-tls.js';
import { LeaseLost } from '../run-store.js';

const requirePg = lazyRequire<typeof Pg>('pg');

/** The driver, loaded on first use. With no `navigator`, as in Node 20, it would load all of `fetch` to see where it runs. */
export function pg(): typeof Pg {
  if ('navigator' in globalThis) return requirePg();
  Reflect.set(globalThis, 'navigator', { userAgent: 'Node.js' });
  try {
    return requirePg();
  } finally {
    Reflect.deleteProperty(globalThis, 'navigator');
  }
}

/** How long to wait for a connection, for the answer to a query, and for a large blob. */
export const TIMEOUTS_MS = { connect: 4000, query: 10_000, transfer: 120_000 };
const RETRY_MS = 250;

/** Errors that a person can fix, by their SQLSTATE. The store's own functions raise those that begin with RT. */
const REMEDIES: [RegExp, ErrorCode, string][] = [
  [/^28/, 'usage', 'refused this login. Check the name and password in its URL.'],
  [/^3D000$/, 'usage', 'has no such database. Create it, or correct the URL.'],
  [/^(3F000|42P01|42883)$/, 'usage', 'is not set up. Have its owner run "runthrough store setup".'],
  [
    /^42501$/,
    'usage',
    'does not allow that to this login. Its owner can do it, or add the login with "runthrough store add".',
  ],
  [/^RT002$/, 'usage', 'refused the command, and nothing was recorded.'],
];

/** The connections of one process to a shared store. Each query is one statement, so a process that is frozen holds no lock. */
export class StoreDatabase {
  /** Its host and name, with no login. */
  readonly location: string;
  private readonly tls: PostgresTls;
  private readonly pools = new Map<TlsSettings, Pg.Pool>();
  private readonly poolFor = memoize(openPool, this.pools);

  constructor(
    readonly url: string,
    /** For how long a query is tried again while the server cannot be reached. */
    public patienceMs = 0,
  ) {
    const { host, pathname } = new URL(url);
    this.location = `${host}${pathname}`;
    this.tls = new PostgresTls({ url });
  }

  /** Settings that the server has accepted, for a library that makes its own connections. */
  async config(): Promise<Pg.ClientConfig> {
    await this.query('select');
    return configFor(this.tls.settings);
  }

  async query<Row>(text: string, values: unknown[] = [], timeoutMs = TIMEOUTS_MS.query): Promise<Row[]> {
    for (const began = performance.now(); ; await sleep(RETRY_MS)) {
      try {
        const query = { text, values, query_timeout: timeoutMs } as Pg.QueryConfig;
        return (await this.tls.attempt((tls) => this.poolFor(tls).query(query))).rows;
      } catch (cause) {
        const error = this.explain(cause);
        if (error.code !== 'unavailable' || performance.now() - began >= this.patienceMs) throw error;
      }
    }
  }

  /** A connection outside the pool, which the caller ends. */
  connect(more?: Pg.ClientConfig): Promise<Pg.Client> {
    return this.tls.attempt(async (tls) => {
      const client = new (pg().Client)({ ...configFor(tls), ...more }).on('error', () => {});
      await client.connect().catch((error) => client.end().then(() => Promise.reject(error)));
      return client;
    });
  }

  /** Gives `work` a connection of its own, for a transaction. */
  async withClient<T>(work: (client: Pg.Client) => Promise<T>): Promise<T> {
    let client: Pg.Client | undefined;
    try {
      client = await this.connect({ query_timeout: undefined });
      return await work(client);
    } catch (error) {
      throw error instanceof RunthroughError ? error : this.explain(error);
    } finally {
      await client?.end();
    }
  }

  async close(): Promise<void> {
    const pools = [...this.pools.values()];
    this.pools.clear();
    await Promise.all(pools.map((pool) => pool.end()));
  }

  /** The driver's error, with the place and the remedy. */
  explain(error: unknown): RunthroughError {
    const said = messageOf(error) || textAt(error, 'code');
    const state = /^SASL: /.test(said) ? '28P01' : textAt(error, 'severity') && textAt(error, 'code');
    if (state === 'RT001') return new LeaseLost(textAt(error, 'detail'));
    const isOutage = state === '' || /^(08|57P|53300)/.test(state);
    const [, code, remedy] = REMEDIES.find(([pattern]) => pattern.test(state)) ?? [
      undefined,
      isOutage ? 'unavailable' : 'storage',
      isOutage ? 'cannot be reached. Check the server and the network, then try again.' : 'failed.',
    ];
    return new RunthroughError(code, `The store at ${this.location} ${remedy} (${said})`);
  }
}

function configFor(tls: TlsSettings): Pg.ClientConfig {
  return {
    ...{ ...tls, application_name: 'runthrough', keepAlive: true },
    ...{ connectionTimeoutMillis: TIMEOUTS_MS.connect, query_timeout: TIMEOUTS_MS.query },
  };
}

function openPool(tls: TlsSettings): Pg.Pool {
  // The pool would apply a time limit on connecting to the wait for a free connection too.
  class Client extends pg().Client {
    constructor() {
      super(configFor(tls));
    }
  }
  // A connection that breaks while it is idle is replaced at the next query.
  return new (pg().Pool)({ Client, max: 5, allowExitOnIdle: true }).on('error', () => {});
}

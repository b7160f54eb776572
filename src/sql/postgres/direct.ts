import type { Socket } from 'node:net';
import type { Pool, PoolClient, PoolConfig } from 'pg';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { field, textAt } from '../../base/json.js';
import { memoize } from '../../base/memoize.js';
import { PostgresTls, type TlsSettings } from '../../base/postgres-tls.js';
import {
  BATCH_BYTES,
  type Database,
  GRACE_MS,
  type QueryLimits,
  type ResultSet,
  tooLargeError,
  toQueryError,
} from '../db/database.js';
import { type DatabaseSession, type RunStatement, readWithCursor } from './cursor.js';

/** How to connect to a server: a URL, or its parts. */
export interface DatabaseLogin {
  url?: string;
  host?: string;
  port?: number;
  database?: string;
  user?: string;
  password?: string;
  /** A certificate authority, as PEM. If given, TLS is required and the certificate is verified. */
  ca?: string;
}

/** The server rejected the user name or password. */
export class LoginError extends RunthroughError {}

const AS_TEXT = { getTypeParser: () => (text: string) => text };

/** A PostgreSQL server, reached through node-postgres. Idle connections do not keep the process alive. */
export class DirectDatabase implements Database {
  private readonly pools = new Map<TlsSettings, Pool>();
  private readonly tls: PostgresTls;
  private readonly prepared = new WeakSet<PoolClient>();

  constructor(private readonly login: DatabaseLogin) {
    this.tls = new PostgresTls(login);
  }

  read(sql: string, limits: QueryLimits): AsyncGenerator<ResultSet> {
    return readWithCursor(this, sql, limits);
  }

  async session(timeoutMs: number): Promise<DatabaseSession> {
    const { default: pg } = await import('pg');
    const client = await this.connect((config) => new pg.Pool(config).on('error', () => {}));
    const socket = field(client, 'connection', 'stream') as Socket;
    let broken: Error | undefined;
    const abort = (reason: Error): void => {
      broken ??= reason;
      socket.destroy();
    };
    const onLost = (error: unknown): void =>
      abort(new RunthroughError('service', `The database's connection was lost: ${messageOf(error)}. Try again.`));
    client.on('error', onLost);

    const run: RunStatement = async (text, values = []) => {
      if (broken) throw broken;
      const maxBytes = socket.bytesRead + BATCH_BYTES;
      const checkSize = (): void => void (socket.bytesRead > maxBytes && abort(tooLargeError()));
      const timer = setTimeout(() => onLost('it stopped answering'), timeoutMs + GRACE_MS);
      socket.on('data', checkSize);
      try {
        const query = { text, values, rowMode: 'array' as const, queryMode: 'extended', types: AS_TEXT };
        const { fields, rows } = await client.query(query);
        return { columns: fields.map(({ name }) => name), rows };
      } catch (error) {
        // These two classes of code mean that the session failed, as in a shutdown, and not the query.
        if (!broken && error instanceof pg.DatabaseError && !/^(57P|08)/.test(error.code ?? ''))
          throw toQueryError(error, timeoutMs);
        onLost(error);
        throw broken;
      } finally {
        clearTimeout(timer);
        socket.off('data', checkSize);
      }
    };
    const release = (): void => {
      if (!broken) client.off('error', onLost);
      client.release(broken);
    };
    // This makes the server cancel a query whose client has gone. It is refused before version 14, and on Windows.
    if (!this.prepared.has(client)) await run('set client_connection_check_interval = 500').catch(() => {});
    this.prepared.add(client);
    return { run, release };
  }

  private connect(open: (config: PoolConfig) => Pool): Promise<PoolClient> {
    const poolFor = memoize((tls: TlsSettings) => open(poolConfig(this.login, tls)), this.pools);
    return this.tls.attempt((tls) => poolFor(tls).connect()).catch((error) => Promise.reject(connectionError(error)));
  }

  async close(): Promise<void> {
    const pools = [...this.pools.values()];
    this.pools.clear();
    await Promise.all(pools.map((pool) => pool.end()));
  }
}

function connectionError(error: unknown): RunthroughError {
  const code = textAt(error, 'code');
  const message = messageOf(error) || code;
  const reason = /password must be/.test(message) ? 'its password is missing or blank' : message;
  const loginRemedy = 'Check it in the workspace and its .env, where a value with "#" needs quotes.';
  if (code.startsWith('28'))
    return new LoginError('service', `The database refused the login: ${reason}. ${loginRemedy}`);
  const remedy = /(self.signed|issuer|first) certificate/.test(reason)
    ? 'Name its authority with ssl_ca.'
    : /does not support SSL/.test(reason)
      ? 'Turn TLS on there, or use sslmode=prefer.'
      : 'Check that it is running, and its address and login in the workspace.';
  return new RunthroughError('service', `The database cannot be reached: ${reason}. ${remedy}`);
}

function poolConfig({ url: _, ca: __, ...parts }: DatabaseLogin, tls: TlsSettings): PoolConfig {
  return {
    ...parts,
    ...tls,
    application_name: 'runthrough',
    connectionTimeoutMillis: 10_000,
    allowExitOnIdle: true,
  };
}

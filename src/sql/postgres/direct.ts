import type { Socket } from 'node:net';
import type { Pool, PoolClient, PoolConfig } from 'pg';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { field, textAt } from '../../base/json.js';
import { BATCH_BYTES, type Database, toQueryError, GRACE_MS, type QueryLimits, type ResultSet, tooLargeError } from '../db/database.js';
import { type DatabaseSession, type RunStatement, readWithCursor } from './cursor.js';

export interface DatabaseLogin {
  url?: string;
  host?: string;
  port?: number;
  database?: string;
  user?: string;
  password?: string;
  /** PEM text. With it, the connection must be TLS, and the certificate is checked. */
  ca?: string;
}

export class LoginError extends RunthroughError {}

const AS_TEXT = { getTypeParser: () => (text: string) => text };

/** A server, through node-postgres. An idle connection keeps no process alive. */
export class DirectDatabase implements Database {
  private pool?: Pool;
  private readonly prepared = new WeakSet<PoolClient>();

  constructor(private readonly login: DatabaseLogin) {}

  read(sql: string, limits: QueryLimits): AsyncGenerator<ResultSet> {
    return readWithCursor(this, sql, limits);
  }

  async session(timeoutMs: number): Promise<DatabaseSession> {
    const { default: pg } = await import('pg');
    this.pool ??= new pg.Pool(poolConfig(this.login)).on('error', () => {});
    const client = await connect(this.pool);
    const socket = field(client, 'connection', 'stream') as Socket;
    let broken: Error | undefined;
    const cut = (why: Error): void => {
      broken ??= why;
      socket.destroy();
    };
    const lost = (error: unknown): void =>
      cut(new RunthroughError('service', `The database's connection was lost: ${messageOf(error)}. Try again.`));
    client.on('error', lost);

    const run: RunStatement = async (text, values = []) => {
      if (broken) throw broken;
      const most = socket.bytesRead + BATCH_BYTES;
      const watch = (): void => void (socket.bytesRead > most && cut(tooLargeError()));
      const timer = setTimeout(() => lost('it stopped answering'), timeoutMs + GRACE_MS);
      socket.on('data', watch);
      try {
        const query = { text, values, rowMode: 'array' as const, queryMode: 'extended', types: AS_TEXT };
        const { fields, rows } = await client.query(query);
        return { columns: fields.map(({ name }) => name), rows };
      } catch (error) {
        // These two classes of code are the session's faults, such as a shutdown, and not the query's.
        if (!broken && error instanceof pg.DatabaseError && !/^(57P|08)/.test(error.code ?? ''))
          throw toQueryError(error, timeoutMs);
        lost(error);
        throw broken;
      } finally {
        clearTimeout(timer);
        socket.off('data', watch);
      }
    };
    const release = (): void => {
      if (!broken) client.off('error', lost);
      client.release(broken);
    };
    // So that the server ends a query whose client has gone. One before version 14, or on Windows, refuses this.
    if (!this.prepared.has(client)) await run('set client_connection_check_interval = 500').catch(() => {});
    this.prepared.add(client);
    return { run, release };
  }

  async close(): Promise<void> {
    const { pool } = this;
    this.pool = undefined;
    await pool?.end();
  }
}

async function connect(pool: Pool): Promise<PoolClient> {
  try {
    // It throws at once if the address names a file that is missing.
    return await pool.connect();
  } catch (error) {
    const code = textAt(error, 'code');
    const why = /password must be/.test(messageOf(error))
      ? 'its password is missing or blank'
      : messageOf(error) || code;
    if (code.startsWith('28'))
      throw new LoginError(
        'service',
        `The database refused the login: ${why}. Check it in the workspace and its .env, where a value with "#" needs quotes.`,
      );
    const remedy = /(self.signed|issuer|first) certificate/.test(why)
      ? 'Name its authority with ssl_ca.'
      : 'Check that it is running, and its address and login in the workspace.';
    throw new RunthroughError('service', `The database cannot be reached: ${why}. ${remedy}`);
  }
}

function connectionString(url: string, hasAuthority: boolean): string {
  // node-postgres lets a mode in the address replace all other TLS settings.
  if (hasAuthority) return url.replace(/(?<=[?&])ssl(mode)?=[^&]*&?/g, '');
  // It takes these for verify-full, and would print a long warning that they may come to mean less.
  return /[?&]uselibpqcompat=true/.test(url)
    ? url
    : url.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)\b/, 'verify-full');
}

function poolConfig({ url, ca, ...parts }: DatabaseLogin): PoolConfig {
  return {
    ...parts,
    connectionString: url && connectionString(url, Boolean(ca)),
    ...(ca && { ssl: { ca } }),
    application_name: 'runthrough',
    connectionTimeoutMillis: 10_000,
    allowExitOnIdle: true,
  };
}

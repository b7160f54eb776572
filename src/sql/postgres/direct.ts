import type { Socket } from 'node:net';
import type { Pool, PoolClient, PoolConfig } from 'pg';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { field, textAt } from '../../base/json.js';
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

  async close(): Promise<void> {
    const { pool } = this;
    this.pool = undefined;
    await pool?.end();
  }
}

async function connect(pool: Pool): Promise<PoolClient> {
  try {
    // This throws synchronously if the URL names a file that is missing.
    return await pool.connect();
  } catch (error) {
    const code = textAt(error, 'code');
    const message = messageOf(error) || code;
    const reason = /password must be/.test(message) ? 'its password is missing or blank' : message;
    const loginRemedy = 'Check it in the workspace and its .env, where a value with "#" needs quotes.';
    if (code.startsWith('28'))
      throw new LoginError('service', `The database refused the login: ${reason}. ${loginRemedy}`);
    const remedy = /(self.signed|issuer|first) certificate/.test(reason)
      ? 'Name its authority with ssl_ca.'
      : 'Check that it is running, and its address and login in the workspace.';
    throw new RunthroughError('service', `The database cannot be reached: ${reason}. ${remedy}`);
  }
}

function connectionString(url: string, hasAuthority: boolean): string {
  // In node-postgres, an SSL mode in the URL overrides all other TLS settings.
  if (hasAuthority) return url.replace(/(?<=[?&])ssl(mode)?=[^&]*&?/g, '');
  // It treats these modes as verify-full anyway, and would print a long warning that this may change.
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

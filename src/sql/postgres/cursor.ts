import { type Cell, QueryError, type QueryLimits, type ResultSet } from '../db/database.js';

/** Runs one statement over the extended protocol, which rejects multiple statements. */
export type RunStatement = (sql: string, values?: Cell[]) => Promise<ResultSet>;

/** Exclusive use of one connection, until it is released. */
export interface DatabaseSession {
  run: RunStatement;
  release(): void;
}

const BATCH_ROWS = 5000;
const DECLARE = 'declare result no scroll cursor for ';

/** Runs a query in a read-only transaction. A cursor caps the rows without rewriting the query. */
export async function* readWithCursor(
  source: { session(timeoutMs: number): Promise<DatabaseSession> },
  sql: string,
  { rows, timeoutMs }: QueryLimits,
): AsyncGenerator<ResultSet> {
  const { run, release } = await source.session(timeoutMs);
  try {
    await run('begin read only');
    // The server must read a backslash as the guard's parser did.
    await run(
      `select set_config('statement_timeout', $1, true), set_config('standard_conforming_strings', 'on', true),
        set_config('datestyle', 'iso', true), set_config('extra_float_digits', '3', true)`,
      [String(timeoutMs)],
    );
    if (sql.startsWith('explain ')) return yield await run(sql);
    await run(DECLARE + sql).catch((error) => {
      const hasPosition = error instanceof QueryError && error.position;
      throw hasPosition ? new QueryError(error.message, error.state, (error.position ?? 0) - DECLARE.length) : error;
    });
    for (let left = rows; left > 0; left -= BATCH_ROWS) {
      const batch = await run(`fetch ${Math.min(left, BATCH_ROWS)} from result`);
      yield batch;
      if (batch.rows.length < BATCH_ROWS) break;
    }
  } finally {
    // This fails only if the connection is lost, which ends the transaction too.
    await run('rollback').catch(() => {});
    release();
  }
}

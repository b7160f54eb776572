import { RunthroughError } from '../../base/errors.js';

/** A value as PostgreSQL prints it. */
export type Cell = string | null;

/** Rows are lists, since two columns may have one name. */
export interface ResultSet {
  columns: string[];
  rows: Cell[][];
}

export interface QueryLimits {
  rows: number;
  timeoutMs: number;
}

/** A warehouse, by whichever transport. */
export interface Database {
  /** Runs one statement read-only, and gives its rows in batches: at least one, for the columns. */
  read(sql: string, limits: QueryLimits): AsyncGenerator<ResultSet>;
  close(): Promise<void>;
}

/** Bytes of one batch, past which a reply is given up. */
export const BATCH_BYTES = 128 * 2 ** 20;
/** What a server gets beyond a timeout, to report it. */
export const GRACE_MS = 5000;

const TIMED_OUT = '57014';

/** A query that was refused or failed. The database itself is well. */
export class QueryError extends RunthroughError {
  constructor(
    message: string,
    /** PostgreSQL's code. */
    readonly state = '',
    /** The character of the statement at which it failed, from 1. */
    readonly position?: number,
  ) {
    super('query', message);
  }

  get isTimeout(): boolean {
    return this.state === TIMED_OUT;
  }
}

export function timeoutError(ms: number): QueryError {
  const remedy = 'Narrow it, or raise execution.statement_timeout_ms.';
  return new QueryError(`The query was stopped after ${ms} ms. ${remedy}`, TIMED_OUT);
}

export function tooLargeError(): QueryError {
  return new QueryError(`The rows are too large: over ${BATCH_BYTES / 2 ** 20} MB at once. Select less of each.`);
}

export interface ServerError {
  message: string;
  code?: string;
  hint?: string | null;
  position?: string | number;
}

export function toQueryError({ message, code, hint, position }: ServerError, timeoutMs: number): QueryError {
  if (code === TIMED_OUT) return timeoutError(timeoutMs);
  return new QueryError(hint ? `${message}. ${hint}` : message, code, Number(position) || undefined);
}

export async function collect(batches: AsyncIterable<ResultSet>): Promise<ResultSet> {
  const all: ResultSet = { columns: [], rows: [] };
  for await (const { columns, rows } of batches) {
    all.columns = columns;
    for (const row of rows) all.rows.push(row);
  }
  return all;
}

/** Text as a constant, whatever `standard_conforming_strings` is. */
export function quoteLiteral(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}

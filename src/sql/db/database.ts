import { RunthroughError } from '../../base/errors.js';

/** A value as PostgreSQL prints it. */
export type Cell = string | null;

/** Rows are arrays, because two columns may have the same name. */
export interface ResultSet {
  columns: string[];
  rows: Cell[][];
}

/** The most rows and time that one query may take. */
export interface QueryLimits {
  rows: number;
  timeoutMs: number;
}

/** A connection to a warehouse, over any transport. */
export interface Database {
  /** Runs one statement read-only and yields batches of rows. There is always one, to carry the columns. */
  read(sql: string, limits: QueryLimits): AsyncGenerator<ResultSet>;
  close(): Promise<void>;
}

/** A batch larger than this fails the query. */
export const BATCH_BYTES = 128 * 2 ** 20;
/** How long we wait past a timeout for the server to report it. */
export const GRACE_MS = 5000;

const TIMED_OUT = '57014';

/** A query was refused or failed, though the database itself is healthy. */
export class QueryError extends RunthroughError {
  constructor(
    message: string,
    /** PostgreSQL's SQLSTATE. */
    readonly state = '',
    /** The 1-based position of the error in the statement. */
    readonly position?: number,
  ) {
    super('query', message);
  }

  get isTimeout(): boolean {
    return this.state === TIMED_OUT;
  }
}

/** The error for a query that ran out of time. */
export function timeoutError(ms: number): QueryError {
  const remedy = 'Narrow it, or raise execution.statement_timeout_ms.';
  return new QueryError(`The query was stopped after ${ms} ms. ${remedy}`, TIMED_OUT);
}

/** The error for a batch over `BATCH_BYTES`. */
export function tooLargeError(): QueryError {
  return new QueryError(`The rows are too large: over ${BATCH_BYTES / 2 ** 20} MB in one batch. Select less data.`);
}

/** An error as PostgreSQL reports it. */
export interface DatabaseErrorFields {
  message: string;
  code?: string;
  hint?: string | null;
  position?: string | number;
}

/** Converts a server's error, appending its hint to the message. */
export function toQueryError({ message, code, hint, position }: DatabaseErrorFields, timeoutMs: number): QueryError {
  if (code === TIMED_OUT) return timeoutError(timeoutMs);
  return new QueryError(hint ? `${message}. ${hint}` : message, code, Number(position) || undefined);
}

/** Concatenates all batches. */
export async function collect(batches: AsyncIterable<ResultSet>): Promise<ResultSet> {
  const all: ResultSet = { columns: [], rows: [] };
  for await (const { columns, rows } of batches) {
    all.columns = columns;
    for (const row of rows) all.rows.push(row);
  }
  return all;
}

/** Quotes a string so that it means the same whatever `standard_conforming_strings` is. */
export function quoteLiteral(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}

/** Quotes an identifier. */
export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

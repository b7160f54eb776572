import { RunthroughError } from '../../base/errors.js';
import { collect, type Database, QueryError, type ResultSet, timeoutError } from '../db/database.js';
import { digestOf, MAX_SUMMARIZED_ROWS, RowSummary } from '../db/row-summary.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { type GuardedQuery, guardQuery, isAggregate } from '../postgres/check-query.js';
import { withLineNumber } from '../syntax/parse.js';
import type { WorkspaceConfig } from './config.js';
import type { QueryOperation } from './schema.js';

/** The first rows of a query. */
export interface Preview extends ResultSet {
  /** Whether there are rows beyond these. */
  more: boolean;
}

/** The result of running a query to its end. It has rows only if the workspace allows them to be shown. */
export interface QueryOutput extends ResultSet {
  count: number;
}

/** The same, with what is known of all its rows. */
export interface ResultSummary extends QueryOutput {
  /** Equal for two results with the same rows, in any order. */
  digest: string;
  totals: [column: string, total: string][];
}

/** Runs the queries with which another is verified. They share one timeout, and their rows are shown to nobody. */
export interface ProbeRunner {
  /** Whether a value that one of them finds may be quoted. */
  showsValues: boolean;
  rows(sql: string): Promise<ResultSet['rows']>;
  digest(sql: string): Promise<string>;
}

/** Runs all SQL that a person or an agent wrote: through the guard, and within `execution`. Throws QueryError. */
export class QueryRunner {
  constructor(
    private readonly database: Pick<Database, 'read'>,
    private readonly catalog: () => Promise<SchemaCatalog>,
    private readonly execution: WorkspaceConfig['execution'],
  ) {}

  allows(permission: QueryOperation): boolean {
    return this.execution.allow.includes(permission);
  }

  require(permission: QueryOperation, otherwise = ''): void {
    if (!this.allows(permission))
      throw new QueryError(`This workspace does not allow ${permission}: see execution.allow.${otherwise}`);
  }

  async guard(sql: string): Promise<GuardedQuery> {
    const { allowed_functions: allowedFunctions, forbidden_functions: forbiddenFunctions } = this.execution;
    return guardQuery(sql, { allowedFunctions, forbiddenFunctions, catalog: await this.catalog() });
  }

  async preview(sql: string, limit = Number.POSITIVE_INFINITY): Promise<Preview> {
    if (!(limit >= 1)) throw new RunthroughError('usage', 'The limit must be a whole number, from 1.');
    const query = await this.guard(sql);
    if (!this.showsRowsOf(query))
      this.require('preview', this.allows('aggregate') ? ' It allows a query that only aggregates.' : '');
    return this.firstRows(query, Math.floor(limit));
  }

  async explain(sql: string): Promise<string> {
    this.require('explain');
    const { text } = await this.guard(sql);
    // The options come first, so that nothing in the query can be read as one.
    return (await collect(this.read(`explain (analyze false) ${text}`, 10_000))).rows.join('\n');
  }

  /** Computes every value of every row, since even the last one may cause an error. */
  async test(sql: string): Promise<QueryOutput> {
    const query = await this.guard(sql);
    const { columns, rows, more } = await this.firstRows(query);
    return {
      columns,
      rows: this.showsRowsOf(query) ? rows : [],
      count: more ? await this.count(query.text) : rows.length,
    };
  }

  /** As `test`, but it reads the rows to summarize them. */
  async summarize(query: GuardedQuery): Promise<ResultSummary> {
    const summary = await this.readAll(query.text, this.execution.statement_timeout_ms).catch((error) => {
      throw error instanceof QueryError ? withLineNumber(error, query.text) : error;
    });
    return this.showsRowsOf(query) ? summary : { ...summary, rows: [], totals: [] };
  }

  /** All rows of a query, to compare and not to show. */
  async allRows(sql: string): Promise<ResultSet> {
    const result = await collect(this.read((await this.guard(sql)).text, MAX_SUMMARIZED_ROWS + 1));
    if (result.rows.length <= MAX_SUMMARIZED_ROWS) return result;
    throw new QueryError(`There are over ${MAX_SUMMARIZED_ROWS} rows, which is too many to compare.`);
  }

  /** Starts the clock for one verification. */
  probes(): ProbeRunner {
    const { statement_timeout_ms: limit, allowed_functions } = this.execution;
    const deadline = Date.now() + limit;
    const run = async <T>(sql: string, read: (timeoutMs: number) => Promise<T>): Promise<T> => {
      // A probe is made from a query that has passed the guard, and adds only functions that compute.
      await guardQuery(sql, { allowedFunctions: [...allowed_functions, 'hashtext'], catalog: await this.catalog() });
      const left = deadline - Date.now();
      if (left <= 0) throw timeoutError(limit);
      return read(left).catch((error) =>
        Promise.reject(error instanceof QueryError && error.isTimeout ? timeoutError(limit) : error),
      );
    };
    return {
      showsValues: this.allows('preview'),
      rows: (sql) => run(sql, async (left) => (await collect(this.read(sql, MAX_SUMMARIZED_ROWS, left))).rows),
      digest: (sql) => run(sql, async (left) => (await this.readAll(sql, left)).digest),
    };
  }

  /** Streams all rows in batches, of which there is at least one. */
  async *export(sql: string): AsyncGenerator<ResultSet> {
    this.require('export');
    const { text } = await this.guard(sql);
    const maxRows = this.execution.max_export_rows;
    let count = 0;
    for await (const batch of this.read(text, maxRows + 1)) {
      count += batch.rows.length;
      if (count > maxRows)
        throw new QueryError(`There are over ${maxRows} rows. Narrow the query, or raise execution.max_export_rows.`);
      yield batch;
    }
  }

  private async readAll(text: string, timeoutMs: number): Promise<ResultSummary> {
    const [summary, deadline] = [new RowSummary(), Date.now() + timeoutMs];
    let first: ResultSet = { columns: [], rows: [] };
    for await (const { columns, rows } of this.read(text, MAX_SUMMARIZED_ROWS + 1, timeoutMs)) {
      first = { columns, rows: [...first.rows, ...rows].slice(0, this.execution.max_preview_rows) };
      summary.add(rows);
      if (Date.now() > deadline) throw timeoutError(timeoutMs);
    }
    if (summary.count <= MAX_SUMMARIZED_ROWS)
      return { ...first, count: summary.count, digest: summary.digest, totals: summary.totals(first.columns) };
    const count = await this.count(text, Math.max(1, deadline - Date.now()));
    return { ...first, count, digest: digestOf(count), totals: [] };
  }

  private async count(text: string, timeoutMs?: number): Promise<number> {
    return Number(
      (await collect(this.read(`select count(result.*) from (${text}\n) result`, 1, timeoutMs))).rows[0]?.[0],
    );
  }

  private showsRowsOf(query: GuardedQuery): boolean {
    return this.allows('preview') || (this.allows('aggregate') && isAggregate(query));
  }

  private async firstRows({ text }: GuardedQuery, limit = Number.POSITIVE_INFINITY): Promise<Preview> {
    const maxRows = Math.min(limit, this.execution.max_preview_rows);
    const { columns, rows } = await collect(this.read(text, maxRows + 1)).catch((error) => {
      throw error instanceof QueryError ? withLineNumber(error, text) : error;
    });
    return { columns, rows: rows.slice(0, maxRows), more: rows.length > maxRows };
  }

  private async *read(
    sql: string,
    rows: number,
    timeoutMs = this.execution.statement_timeout_ms,
  ): AsyncGenerator<ResultSet> {
    try {
      yield* this.database.read(sql, { rows, timeoutMs });
    } catch (error) {
      throw error instanceof QueryError ? await this.redact(error) : error;
    }
  }

  /** A server's message can quote a row's value, and its hint can name an excluded column. */
  private async redact(error: QueryError): Promise<QueryError> {
    const { message, state, position } = error;
    if (state && !error.isTimeout && !position && !/^(42|0A)/.test(state) && !this.allows('preview'))
      return new QueryError(
        `It failed on some row, with PostgreSQL's error ${state}. This workspace does not show values. Check its casts and divisions.`,
        state,
      );
    const catalog = await this.catalog();
    const [withoutHint = '', hint = ''] = message.split('. Perhaps you meant');
    const namesHiddenColumn = catalog.tables.some((table) =>
      catalog.hiddenColumns(table).some((name) => hint.includes(`.${name}"`)),
    );
    return namesHiddenColumn ? new QueryError(withoutHint, state, position) : error;
  }
}

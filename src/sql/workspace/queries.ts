import { RunthroughError } from '../../base/errors.js';
import { csvLine } from '../db/csv.js';
import { collect, type Database, QueryError, type ResultSet } from '../db/database.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { type GuardedQuery, guardQuery, isAggregate } from '../postgres/check-query.js';
import { withLineNumber } from '../postgres/parse.js';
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
    const counted = more && (await collect(this.read(`select count(result.*) from (${query.text}\n) result`, 1)));
    return {
      columns,
      rows: this.showsRowsOf(query) ? rows : [],
      count: counted ? Number(counted.rows[0]?.[0]) : rows.length,
    };
  }

  /** Streams CSV with a header, and returns the number of rows. */
  async *export(sql: string): AsyncGenerator<string, number> {
    this.require('export');
    const { text } = await this.guard(sql);
    const maxRows = this.execution.max_export_rows;
    let count: number | undefined;
    for await (const { columns, rows } of this.read(text, maxRows + 1)) {
      // Without a byte-order mark, Excel reads UTF-8 in the local code page.
      const header = count === undefined ? `\ufeff${csvLine(columns)}` : '';
      count = (count ?? 0) + rows.length;
      if (count > maxRows)
        throw new QueryError(`There are over ${maxRows} rows. Narrow the query, or raise execution.max_export_rows.`);
      yield header + rows.map(csvLine).join('');
    }
    return count ?? 0;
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

  private async *read(sql: string, rows: number): AsyncGenerator<ResultSet> {
    try {
      yield* this.database.read(sql, { rows, timeoutMs: this.execution.statement_timeout_ms });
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

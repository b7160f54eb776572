import { RunthroughError } from '../../base/errors.js';
import { csvLine } from '../db/csv.js';
import { collect, type Database, QueryError, type ResultSet } from '../db/database.js';
import { type GuardedQuery, guardQuery, isAggregate } from '../postgres/check-query.js';
import { withLineNumber } from '../postgres/parse.js';
import type { Catalog } from '../postgres/catalog.js';
import type { WorkspaceConfig } from './config.js';
import type { QueryPermission } from './schema.js';

export interface Preview extends ResultSet {
  /** Whether there are rows beyond these. */
  more: boolean;
}

/** What running a query to its end showed. It has no rows unless the workspace allows them to be seen. */
export interface QueryOutput extends ResultSet {
  count: number;
}

/** Every way in which a person's or an agent's SQL runs: through the guard, and within `execution`. Each throws QueryFault. */
export class QueryRunner {
  constructor(
    private readonly database: Pick<Database, 'read'>,
    private readonly catalog: () => Promise<Catalog>,
    private readonly execution: WorkspaceConfig['execution'],
  ) {}

  allows(use: QueryPermission): boolean {
    return this.execution.allow.includes(use);
  }

  require(use: QueryPermission, otherwise = ''): void {
    if (!this.allows(use))
      throw new QueryError(`This workspace does not allow ${use}: see execution.allow.${otherwise}`);
  }

  async guard(sql: string): Promise<GuardedQuery> {
    const { allowed_functions: allowedFunctions, forbidden_functions: forbiddenFunctions } = this.execution;
    return guardQuery(sql, { allowedFunctions, forbiddenFunctions, catalog: await this.catalog() });
  }

  async preview(sql: string, limit = Number.POSITIVE_INFINITY): Promise<Preview> {
    if (!(limit >= 1)) throw new RunthroughError('usage', 'The limit must be a whole number, from 1.');
    const query = await this.guard(sql);
    if (!this.showsRowsOf(query))
      this.require('preview', this.allows('aggregate') ? ' It allows a query that only sums up.' : '');
    return this.firstRows(query, Math.floor(limit));
  }

  async explain(sql: string): Promise<string> {
    this.require('explain');
    const { text } = await this.guard(sql);
    // The options come first, so that nothing in the query can be read as one.
    return (await collect(this.read(`explain (analyze false) ${text}`, 10_000))).rows.join('\n');
  }

  /** Computes every value of every row, since a fault may lie in the last. */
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

  /** CSV with a header, a piece at a time. It ends with the count of rows. */
  async *export(sql: string): AsyncGenerator<string, number> {
    this.require('export');
    const { text } = await this.guard(sql);
    const most = this.execution.max_export_rows;
    let count: number | undefined;
    for await (const { columns, rows } of this.read(text, most + 1)) {
      // Without the mark, Excel reads UTF-8 in the machine's own code page.
      const header = count === undefined ? `\ufeff${csvLine(columns)}` : '';
      count = (count ?? 0) + rows.length;
      if (count > most)
        throw new QueryError(`There are over ${most} rows. Narrow the query, or raise execution.max_export_rows.`);
      yield header + rows.map(csvLine).join('');
    }
    return count ?? 0;
  }

  private showsRowsOf(query: GuardedQuery): boolean {
    return this.allows('preview') || (this.allows('aggregate') && isAggregate(query));
  }

  private async firstRows({ text }: GuardedQuery, limit = Number.POSITIVE_INFINITY): Promise<Preview> {
    const most = Math.min(limit, this.execution.max_preview_rows);
    const { columns, rows } = await collect(this.read(text, most + 1)).catch((error) => {
      throw error instanceof QueryError ? withLineNumber(error, text) : error;
    });
    return { columns, rows: rows.slice(0, most), more: rows.length > most };
  }

  private async *read(sql: string, rows: number): AsyncGenerator<ResultSet> {
    try {
      yield* this.database.read(sql, { rows, timeoutMs: this.execution.statement_timeout_ms });
    } catch (error) {
      throw error instanceof QueryError ? await this.redact(error) : error;
    }
  }

  /** The server's words can quote a row's value, and its hint can name an excluded column. */
  private async redact(fault: QueryError): Promise<QueryError> {
    const { message, state, position } = fault;
    if (state && !fault.isTimeout && !position && !/^(42|0A)/.test(state) && !this.allows('preview'))
      return new QueryError(
        `It failed on some row, with PostgreSQL's error ${state}. This workspace does not show values. Check its casts and divisions.`,
        state,
      );
    const catalog = await this.catalog();
    const [own = '', hint = ''] = message.split('. Perhaps you meant');
    const isTelling = catalog.tables.some((table) =>
      catalog.hiddenColumns(table).some((name) => hint.includes(`.${name}"`)),
    );
    return isTelling ? new QueryError(own, state, position) : fault;
  }
}

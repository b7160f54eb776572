import { QueryError, type ResultSet } from '../db/database.js';
import { type Column, type ColumnValues, columnId, isText, isTextArray, type Table } from '../schema/table.js';

export interface ValueLimits {
  per_column: number;
  max_length: number;
}

/** Of numbers, dates and booleans, whose frequent values are codes and years, and whose rare ones nobody searches for. */
const MAX_NON_TEXT = 100;
const SAMPLE_ROWS = 1_000_000;
const COLUMNS_AT_ONCE = 50;

/** Reads the most frequent values of tables. What cannot be read becomes a warning, and the rest goes on. */
export class ValueProfiler {
  readonly warnings: string[] = [];

  constructor(
    private readonly query: (sql: string) => Promise<ResultSet>,
    private readonly limits: ValueLimits,
  ) {}

  columnsOf({ columns }: Table): Column[] {
    return this.limits.per_column === 0
      ? []
      : columns.filter((column) => isText(column) || 'NDB'.includes(column.category));
  }

  /** Changes with the data, views' too, for the price of one scan. Undefined if that failed. */
  async checksum(table: Table): Promise<string | undefined> {
    const names = this.columnsOf(table).map(({ quoted }) => quoted);
    if (names.length === 0) return '';
    const sql = `select count(*), sum(hashtextextended(row(${names.join(', ')})::text, 0)) from ${table.id}`;
    const result = await this.attempt(sql);
    return result instanceof QueryError ? undefined : result.rows.join();
  }

  async values(table: Table): Promise<ColumnValues[]> {
    const all = this.columnsOf(table);
    const found: ColumnValues[] = [];
    for (let at = 0; at < all.length; at += COLUMNS_AT_ONCE) {
      const columns = all.slice(at, at + COLUMNS_AT_ONCE);
      const together = await this.read(table, columns, table.id);
      if (!(together instanceof QueryError)) found.push(...together);
      else for (const column of columns) found.push(...(await this.readAlone(table, column)));
    }
    return found;
  }

  private async readAlone(table: Table, column: Column): Promise<ColumnValues[]> {
    let result = await this.read(table, [column], table.id);
    if (result instanceof QueryError && result.isTimeout) {
      result = await this.read(
        table,
        [column],
        `(select ${column.quoted} from ${table.id} limit ${SAMPLE_ROWS}) sample`,
      );
      if (!(result instanceof QueryError))
        this.warnings.push(
          `${columnId(table, column)} took too long, so its values are those of its first ${SAMPLE_ROWS} rows.`,
        );
    }
    if (!(result instanceof QueryError)) return result;
    this.warnings.push(`The values of ${columnId(table, column)} are not indexed: ${result.message}`);
    return [];
  }

  private async read(table: Table, columns: Column[], from: string): Promise<ColumnValues[] | QueryError> {
    const { per_column, max_length } = this.limits;
    const parts = columns.map((column, at) => {
      const [name, rows] = isTextArray(column)
        ? ['item', `(select unnest(${column.quoted}) item from ${from}) items`]
        : [column.quoted, from];
      const text = `${name}::text collate "C"`;
      const most = isText(column) ? per_column : Math.min(per_column, MAX_NON_TEXT);
      return `(select ${at}, ${text}, count(*) from ${rows} where length(${text}) between 1 and ${max_length} group by 2 order by 3 desc, 2 limit ${most})`;
    });
    const result = await this.attempt(`select * from (${parts.join(' union all ')}) found order by 1, 3 desc, 2`);
    if (result instanceof QueryError) return result;
    const found = columns.map((column) => ({
      column: columnId(table, column),
      values: [] as string[],
      counts: [] as number[],
    }));
    for (const [at, value, count] of result.rows) {
      found[Number(at)]?.values.push(value ?? '');
      found[Number(at)]?.counts.push(Number(count));
    }
    // A label that no row has yet is still how the word must be spelt.
    for (const [at, { values, counts }] of found.entries()) {
      const unused = columns[at]?.labels?.filter((label) => !values.includes(label)) ?? [];
      values.push(...unused);
      counts.push(...unused.map(() => 0));
    }
    return found;
  }

  private attempt(sql: string): Promise<ResultSet | QueryError> {
    return this.query(sql).catch((error) => (error instanceof QueryError ? error : Promise.reject(error)));
  }
}

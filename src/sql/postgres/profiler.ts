import { groupBy } from '../../base/group-by.js';
import { QueryError, type ResultSet } from '../db/database.js';
import { type Column, type ColumnValues, columnId, isText, isTextArray, type Table } from '../schema/table.js';

/** How many values of a column are indexed, and the length of the longest. */
export interface ValueLimits {
  per_column: number;
  max_length: number;
}

/** The limit for numbers, dates and booleans. People search only for their frequent values, such as codes and years. */
const MAX_NON_TEXT = 100;
const SAMPLE_ROWS = 1_000_000;
const COLUMNS_AT_ONCE = 50;

/** Reads the most frequent values of columns. A column that cannot be read is skipped with a warning. */
export class ValueProfiler {
  readonly warnings: string[] = [];

  constructor(
    private readonly query: (sql: string) => Promise<ResultSet>,
    private readonly limits: ValueLimits,
  ) {}

  columnsOf({ columns }: Table): Column[] {
    if (this.limits.per_column === 0) return [];
    return columns.filter((column) => isText(column) || 'NDB'.includes(column.category));
  }

  /** A checksum of the data, which costs one scan and works for views too. Undefined if the scan failed. */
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
    const id = columnId(table, column);
    let result = await this.read(table, [column], table.id);
    if (result instanceof QueryError && result.isTimeout) {
      const sample = `(select ${column.quoted} from ${table.id} limit ${SAMPLE_ROWS}) sample`;
      result = await this.read(table, [column], sample);
      if (!(result instanceof QueryError))
        this.warnings.push(`${id} took too long, so its values are those of its first ${SAMPLE_ROWS} rows.`);
    }
    if (!(result instanceof QueryError)) return result;
    this.warnings.push(`The values of ${id} are not indexed: ${result.message}`);
    return [];
  }

  private async read(table: Table, columns: Column[], from: string): Promise<ColumnValues[] | QueryError> {
    const { per_column, max_length } = this.limits;
    const parts = columns.map((column, at) => {
      const [name, rows] = isTextArray(column)
        ? ['item', `(select unnest(${column.quoted}) item from ${from}) items`]
        : [column.quoted, from];
      const text = `${name}::text collate "C"`;
      const limit = isText(column) ? per_column : Math.min(per_column, MAX_NON_TEXT);
      return `(select ${at}, ${text}, count(*) from ${rows} where length(${text}) between 1 and ${max_length} group by 2 order by 3 desc, 2 limit ${limit})`;
    });
    const result = await this.attempt(`select * from (${parts.join(' union all ')}) found order by 1, 3 desc, 2`);
    if (result instanceof QueryError) return result;
    const rowsByColumn = new Map(groupBy(result.rows, ([at]) => at ?? '').map((rows) => [Number(rows[0][0]), rows]));
    return columns.map((column, at) => {
      const rows = rowsByColumn.get(at) ?? [];
      const values = rows.map(([, value]) => value ?? '');
      // Unused enum labels are indexed too, because a query must still spell them correctly.
      const unused = column.labels?.filter((label) => !values.includes(label)) ?? [];
      const counts = [...rows.map(([, , count]) => Number(count)), ...unused.map(() => 0)];
      return { column: columnId(table, column), values: [...values, ...unused], counts };
    });
  }

  private attempt(sql: string): Promise<ResultSet | QueryError> {
    return this.query(sql).catch((error) => (error instanceof QueryError ? error : Promise.reject(error)));
  }
}

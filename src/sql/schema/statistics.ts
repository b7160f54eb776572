import { plural } from '../../base/text/plural.js';
import { QueryError, type ResultSet } from '../db/database.js';
import { columnId, type Table } from './table.js';

/** What a column's values are like. */
export interface ColumnStatistics {
  /** From 0 to 1. */
  null_share: number;
  distinct: number;
  /** If the table is larger, how many rows those two were counted in. */
  sample?: number;
  /** The least and greatest of all rows, for a number or a date. */
  range?: [string, string];
}

const SAMPLE_ROWS = 100_000;
/** A select list may have 1,664 items. */
const MAX_COLUMNS = 400;

/** Measures a table's columns, by their ids. It gives nothing for a table that is empty or cannot be read in time. */
export async function readStatistics(
  query: (sql: string) => Promise<ResultSet>,
  table: Table,
  hasRange: boolean,
): Promise<Map<string, ColumnStatistics>> {
  const columns = table.columns.slice(0, MAX_COLUMNS);
  const firstRow = (list: string[], from: string): Promise<ResultSet['rows'][number]> =>
    query(`select ${list.join(', ')} from ${from}`).then(
      ({ rows }) => rows[0] ?? [],
      (error) => (error instanceof QueryError ? [] : Promise.reject(error)),
    );
  const sample = `(select ${columns.map(({ quoted }) => quoted).join(', ')} from ${table.id} limit ${SAMPLE_ROWS}) sample`;
  const counting = columns.flatMap(({ quoted }) => [`count(${quoted})`, `count(distinct ${quoted}::text collate "C")`]);
  const [rows = 0, ...counts] = (await firstRow(['count(*)', ...counting], sample)).map(Number);
  if (rows === 0) return new Map();
  const ordered = hasRange
    ? columns.filter(({ category, type }) => 'ND'.includes(category) && !type.startsWith('reg'))
    : [];
  const extremes =
    ordered.length > 0
      ? await firstRow(
          ordered.flatMap(({ quoted }) => [`min(${quoted})`, `max(${quoted})`]),
          table.id,
        )
      : [];
  return new Map(
    columns.map((column, at) => {
      const place = ordered.indexOf(column);
      const [least, greatest] = place < 0 ? [] : extremes.slice(2 * place);
      const statistics: ColumnStatistics = {
        null_share: 1 - (counts[2 * at] ?? 0) / rows,
        distinct: counts[2 * at + 1] ?? 0,
      };
      if (rows === SAMPLE_ROWS) statistics.sample = rows;
      if (least && greatest) statistics.range = [least, greatest];
      return [columnId(table, column), statistics];
    }),
  );
}

/** Such as "25% NULL, 3 distinct, from 1 to 9". */
export function describeStatistics({ null_share, distinct, sample, range }: ColumnStatistics): string {
  const percent = Math.min(Math.max(Math.round(100 * null_share), 1), null_share < 1 ? 99 : 100);
  const counted = `${null_share > 0 ? `${percent}%` : 'no'} NULL, ${distinct.toLocaleString('en')} distinct`;
  return `${counted}${sample ? ` in the first ${plural(sample, 'row')}` : ''}${range ? `, from ${range[0]} to ${range[1]}` : ''}`;
}

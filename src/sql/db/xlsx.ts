import writeExcelFile, { type SheetData } from 'write-excel-file/node';
import { plural } from '../../base/text/plural.js';
import { type Cell, QueryError, type ResultSet } from './database.js';

/** The first two are Excel's limits. The workbook is built in memory, so its cells are limited too. */
const MAX = { rows: 1_048_575, characters: 32_767, cells: 2_000_000 };
const EXACT_DIGITS = 15;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;
/** Excel's calendar is wrong before March 1900. */
const DATE = /^(19(?!00)|[2-9]\d)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d)?$/;

type SheetCell = SheetData[number][number];

/** An Excel workbook with a header row. A column is numbers or dates only if all its cells are; no cell is a formula. */
export async function toWorkbook(batches: AsyncIterable<ResultSet>): Promise<{ bytes: Buffer; rows: number }> {
  const all: ResultSet = { columns: [], rows: [] };
  for await (const { columns, rows } of batches) {
    all.columns = columns;
    all.rows.push(...rows);
    const most = Math.min(MAX.rows, Math.floor(MAX.cells / Math.max(columns.length, 1)));
    if (all.rows.length > most)
      throw new QueryError(
        `A workbook of this width takes at most ${plural(most, 'row')}. Narrow the query, or export CSV.`,
      );
  }
  const writers = all.columns.map((name, at) =>
    cellWriter(
      name,
      all.rows.flatMap((row) => row[at] ?? []),
    ),
  );
  const header = all.columns.map((name): SheetCell => ({ value: escaped(name), type: String, fontWeight: 'bold' }));
  const body = all.rows.map((row) => row.map((cell: Cell, at) => (cell === null ? null : writers[at]?.(cell))));
  return { bytes: await writeExcelFile([header, ...body], { stickyRowsCount: 1 }).toBuffer(), rows: body.length };
}

function cellWriter(name: string, cells: string[]): (cell: string) => SheetCell {
  const isExact = (cell: string): boolean =>
    NUMBER.test(cell) &&
    cell
      .replace(/(\.\d*?)0+$/, '$1')
      .replace(/\D/g, '')
      .replace(/^0+/, '').length <= EXACT_DIGITS;
  // A long fraction, as an average has, only loses its last places. A long whole number is an id, and stays text.
  const isFraction = (cell: string): boolean => NUMBER.test(cell) && /^-?\d{1,11}\./.test(cell);
  if (cells.every((cell) => isExact(cell) || isFraction(cell)))
    return (cell) => ({ value: Number(cell), type: Number });
  if (cells.every((cell) => DATE.test(cell) && !Number.isNaN(Date.parse(`${cell}Z`))))
    return (cell) => ({
      value: new Date(`${cell}Z`),
      type: Date,
      format: cell.includes(':') ? 'yyyy-mm-dd hh:mm:ss' : 'yyyy-mm-dd',
    });
  if (cells.some(({ length }) => length > MAX.characters))
    throw new QueryError(
      `The column ${name} has a value of over ${plural(MAX.characters, 'character')}, which a workbook cannot hold. Shorten it, or export CSV.`,
    );
  return (cell) => ({ value: escaped(cell), type: String });
}

/** A workbook writes a control character as `_x001F_`, so text that looks like that is escaped too. */
function escaped(text: string): string {
  return text.replace(
    /_(?=x[\da-f]{4}_)|(?![\t\r\n])\p{Cc}/giu,
    (letter) => `_x${letter.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`,
  );
}

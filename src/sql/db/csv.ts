import type { Cell, ResultSet } from './database.js';

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;
/** Spreadsheets also accept the full-width signs, and skip leading whitespace. */
const FORMULA = /^[\t\r\n]|^[\s\p{C}]*[=+\-@＝＋－＠]/u;

/** Streams batches of rows as CSV with a header, and returns the number of rows. */
export async function* toCsv(batches: AsyncIterable<ResultSet>): AsyncGenerator<string, number> {
  let count: number | undefined;
  for await (const { columns, rows } of batches) {
    // Without a byte-order mark, Excel reads UTF-8 in the local code page.
    const header = count === undefined ? `\ufeff${csvLine(columns)}` : '';
    count = (count ?? 0) + rows.length;
    yield header + rows.map(csvLine).join('');
  }
  return count ?? 0;
}

/** One CSV row. NULL is an empty field, and an empty string is `""`. Would-be formulas get a leading `'`. */
function csvLine(cells: Cell[]): string {
  const fields = cells.map((cell) => {
    if (cell === null) return '';
    if (NUMBER.test(cell)) return cell;
    const text = FORMULA.test(cell) ? `'${cell}` : cell;
    return /[",;\t\r\n]|^\s|\s$|^$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  });
  return `${fields.join(',')}\r\n`;
}

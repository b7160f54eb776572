import type { Cell } from './database.js';

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;
/** Spreadsheets also accept the full-width signs, and skip leading whitespace. */
const FORMULA = /^[\t\r\n]|^[\s\p{C}]*[=+\-@＝＋－＠]/u;

/** One CSV row. NULL is an empty field, and an empty string is `""`. Would-be formulas get a leading `'`. */
export function csvLine(cells: Cell[]): string {
  const fields = cells.map((cell) => {
    if (cell === null) return '';
    if (NUMBER.test(cell)) return cell;
    const text = FORMULA.test(cell) ? `'${cell}` : cell;
    return /[",;\t\r\n]|^\s|\s$|^$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  });
  return `${fields.join(',')}\r\n`;
}

import type { Cell } from './database.js';

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;
/** A spreadsheet also takes the full-width signs, and passes over what is blank before them. */
const FORMULA = /^[\t\r\n]|^[\s\p{C}]*[=+\-@＝＋－＠]/u;

/** A row of CSV. NULL is an empty cell, and empty text is `""`. Text that a spreadsheet would run gets a `'` before it. */
export function csvLine(cells: Cell[]): string {
  const written = cells.map((cell) => {
    if (cell === null) return '';
    if (NUMBER.test(cell)) return cell;
    const text = FORMULA.test(cell) ? `'${cell}` : cell;
    return /[",;\t\r\n]|^\s|\s$|^$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  });
  return `${written.join(',')}\r\n`;
}

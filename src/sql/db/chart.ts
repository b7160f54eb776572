import type { PassageTable } from '../../runtime/extensions/passage.js';
import type { ResultSet } from './database.js';
import { isQuantityName } from './row-summary.js';

const MAX_BARS = 30;
const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;
const TIME = /^\d{4}(-\d\d|$)/;

/** The chart that suits all of a result's rows, if one does: a line over time, or else a bar for each of a few labels. */
export function chartOf({ columns, rows }: ResultSet): PassageTable['chart'] {
  const cellsOf = (at: number): (string | null)[] => rows.map((row) => row[at] ?? null);
  const positions = [...columns.keys()];
  const isNumeric = (at: number): boolean =>
    cellsOf(at).some(Boolean) && cellsOf(at).every((cell) => cell === null || NUMBER.test(cell));
  const isMeasure = (at: number): boolean => at > 0 && isNumeric(at) && isQuantityName(columns[at] ?? '');
  const distinct = positions.filter((at) => !isMeasure(at) && new Set(cellsOf(at)).size === rows.length);
  const labels = distinct.find((at) => !isNumeric(at)) ?? distinct[0];
  const values = positions.filter(isMeasure);
  if (labels === undefined || values.length === 0 || rows.length < 2) return undefined;
  const isTimeSeries = cellsOf(labels).every(
    (cell, at, all) => TIME.test(cell ?? '') && (cell ?? '') > (all[at - 1] ?? ''),
  );
  if (isTimeSeries && rows.length > 2) return { kind: 'line', labels, values };
  return rows.length <= MAX_BARS ? { kind: 'bar', labels, values } : undefined;
}

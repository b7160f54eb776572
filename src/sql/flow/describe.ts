import { groupBy } from '../../base/group-by.js';
import { bullets, fenced } from '../../base/text/markdown.js';
import { plural } from '../../base/text/plural.js';
import { firstLine } from '../../base/text/printable.js';
import type { Passage } from '../../runtime/extensions/passage.js';
import type { Cell, ResultSet } from '../db/database.js';
import type { Hit, Kind } from '../search/searcher.js';
import { valueSubject } from '../verify/agreed.js';
import type { QueryTestResult } from './query-tests.js';

const MAX_CELL_WIDTH = 120;
const HEADINGS: Record<Kind, string> = {
  tables: 'Tables',
  columns: 'Columns',
  values: 'Values',
  formula: 'Formulas',
  evidence: 'Evidence',
  memory: 'Earlier decisions',
};

/** Rows as an aligned text table, one line each. */
export function grid({ columns, rows }: ResultSet): string {
  const formatCell = (cell: Cell): string => {
    if (cell === null) return '∅';
    const start = cell.slice(0, MAX_CELL_WIDTH + 1);
    const text = start.replace(/\r?\n/g, '↵').replace(/\p{Cc}/gu, ' ');
    return text.length > MAX_CELL_WIDTH ? `${text.slice(0, MAX_CELL_WIDTH - 1)}…` : text;
  };
  const [head = [], ...body] = [columns, ...rows].map((cells) => cells.map(formatCell));
  const widths = head.map((name, at) =>
    body.reduce((most, cells) => Math.max(most, cells[at]?.length ?? 0), name.length),
  );
  const line = (cells: string[]): string =>
    cells
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join(' | ')
      .trimEnd();
  return [line(head), widths.map((width) => '-'.repeat(width)).join('-+-'), ...body.map(line)].join('\n');
}

/** A query's test result, for an agent or a reviewer to read. */
export function testPassage(title: string, result: QueryTestResult): Passage {
  if (result.error !== undefined) return { title, body: `It does not run:\n\n${fenced(result.error)}` };
  const { columns, rows } = result;
  const omitted = rows.length > 0 ? ` These are the first ${rows.length}.` : ' This workspace does not show them.';
  const note = rows.length === result.count ? '' : omitted;
  const caption = `It gives ${plural(result.count, 'row')}.${note}${result.ran ? ` It ran at ${describeTime(result.ran)}.` : ''}`;
  return { title, body: `${caption}\n\n${fenced(grid(result))}`, table: { caption, columns, rows } };
}

/** A time in ISO 8601, to the second. */
export const describeTime = (iso: string): string => `${iso.slice(0, 19).replace('T', ' ')} UTC`;

/** How old the value index is. */
export function describeIndexAge(indexedAt: number): string {
  const minutes = Math.max(0, Math.floor((Date.now() - indexedAt) / 60_000));
  const [size, unit] = minutes >= 2880 ? [1440, 'day'] : minutes >= 120 ? [60, 'hour'] : [1, 'minute'];
  const age = minutes === 0 ? 'under a minute' : plural(Math.floor(minutes / size), unit);
  return `The value index is ${age} old.${size > 1 ? ' "runthrough sql index" brings it up to date.' : ''}`;
}

/** A hit as text. It starts with the subject that a decision about it should have. */
export function describeHit({ kind, id, value = '', count: rows = 0, type, text = '', formula }: Hit): string {
  if (kind === 'values') return `${valueSubject(id, value)} (${plural(rows, 'row')})`;
  if (kind === 'tables' || kind === 'columns')
    return `${id}${type ? ` (${type})` : ''}${text && `: ${firstLine(text, 300)}`}`;
  const facts = formula && [formula.status, ...formula.sources].join('; ');
  const body = [formula?.about, text].filter(Boolean).join('\n');
  return `${id}${facts ? ` (${facts})` : ''}\n${body.length > 2000 ? `${body.slice(0, 2000)}…` : body}`;
}

/** Hits as text, under a heading for each kind. */
export function describeHits(hits: Hit[]): string {
  const parts = groupBy(hits, ({ kind }) => kind).map(
    (same) => `${HEADINGS[same[0].kind]}:\n${bullets(same.map(describeHit))}`,
  );
  return parts.join('\n\n') || 'Nothing was found. Try other words.';
}

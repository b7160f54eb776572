// The items of a `for_each`: the open checkboxes of a Markdown file, or the elements of a JSON or YAML list.
import type { ListItem } from '../../engine/facts.js';
import { LIMITS } from '../../input/limits.js';
import { checkboxesOf, replaceMarks } from '../../input/markdown/checkboxes.js';
import { valueAt } from '../../input/value-at.js';

/** A file's items, or why it has none that can be used. */
export type ItemList = ListItem[] | { error: string };

const indentOf = (line: string): number => line.length - line.trimStart().length;

/** The lines that are indented below a line, which counts from 1. */
function linesBelow(lines: string[], line: number): string[] {
  const isOutside = (one: string, index: number): boolean =>
    index >= line && one.trim() !== '' && indentOf(one) <= indentOf(lines[line - 1] ?? '');
  const end = lines.findIndex(isOutside);
  return lines.slice(line, end === -1 ? undefined : end);
}

/** A text with one item's checkbox ticked, and those that are nested in it. */
export function withItemTicked(text: string, box: number): string {
  const first = checkboxesOf(text)[box]?.line ?? -1;
  const last = first + linesBelow(text.split(/\r\n?|\n/), first).length;
  return first === -1
    ? text
    : replaceMarks(text, ({ line, mark, done }) => (line >= first && line <= last && !done ? 'x' : mark));
}

/** An item is an open checkbox's line with the lines that are indented below it, which may have checkboxes too. */
export function checkboxItems(path: string, text: string): ItemList {
  const boxes = checkboxesOf(text);
  if (boxes.length === 0) return { error: `${path} has no checkbox. Write each as a list item, outside code.` };
  const lines = text.split('\n');
  let taken = 0;
  const items = boxes.flatMap(({ line, column, mark, done }, box): ListItem | [] => {
    if (done || line <= taken) return [];
    const [first = '', below] = [lines[line - 1], linesBelow(lines, line)];
    taken = line + below.length;
    const margin = Math.min(...below.flatMap((one) => (one.trim() === '' ? [] : indentOf(one))));
    const label = first.slice(column + mark.length + 1).replace(/^[*_]*/, '');
    return { text: [label, ...below.map((one) => one.slice(margin))].join('\n').trim(), box };
  });
  return checked(path, items);
}

/** An element that is not a scalar becomes its JSON. Each must have the fields in `uses`. */
export function dataItems(path: string, data: unknown, field: string | undefined, uses: string[]): ItemList {
  const list = valueAt(data, field?.split('.') ?? []);
  if (!Array.isArray(list)) return { error: `${field ? `The field ${field} of ${path}` : path} is not a list.` };
  const textOf = (value: unknown): string =>
    typeof value === 'object' ? (value ? JSON.stringify(value) : '') : String(value);
  const items: ListItem[] = [];
  for (const [index, element] of list.slice(0, LIMITS.items + 1).entries()) {
    const values = uses.map((name) => [name, valueAt(element, name.split('.'))] as const);
    const [missing] = values.find(([, value]) => value === undefined) ?? [];
    if (missing !== undefined) return { error: `Item ${index + 1} of ${path} has no field ${missing}. Give it one.` };
    items.push({
      text: textOf(element),
      fields: Object.fromEntries(values.map(([name, value]) => [name, textOf(value)])),
    });
  }
  return checked(path, items);
}

function checked(path: string, items: ListItem[]): ItemList {
  if (items.length > LIMITS.items)
    return { error: `${path} has more than ${LIMITS.items} items to do. Join some of them.` };
  for (const [index, { text, box = index, fields }] of items.entries()) {
    const item = `Item ${box + 1} of ${path}`;
    if (text.trim() === '') return { error: `${item} is empty. Say what is to be done, or remove it.` };
    if (text.length > LIMITS.itemLength)
      return { error: `${item} is over the limit of ${LIMITS.itemLength} characters. Shorten it.` };
    if ([text, ...Object.values(fields ?? {})].some((one) => one.includes('\0')))
      return { error: `${item} has a NUL character. Remove it.` };
  }
  return items;
}

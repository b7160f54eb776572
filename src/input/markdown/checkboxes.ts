import { proseLines } from './parse.js';

interface Checkbox {
  /** Counted from 1. */
  line: number;
  /** Where its mark begins in the line, counted from 0. */
  column: number;
  mark: string;
  done: boolean;
  label: string;
}

const LIST_MARKS = /^(?:[\s>]|(?:[-*+]|\d{1,9}[.)])(?=\s|$)){0,2000}/;
// Near misses such as `[]`, `[-]` and `[~]` count as open boxes: overlooking one would open a gate.
const BOX = /^([*_]{0,3}\[)( {0,3}|[xX~?/-])\](?![([])[*_]*(.*)/s;

/** Every list item with a box, outside code and comments, even where a renderer would miss it (as after a tag). */
export function checkboxesOf(text: string): Checkbox[] {
  const boxes: Checkbox[] = [];
  let afterBareMarker = false;
  for (const [index, line] of proseLines(text).entries()) {
    const prefix = LIST_MARKS.exec(line)?.[0] ?? '';
    const isItem = /[^\s>]/.test(prefix);
    const [, opening = '', mark, label = ''] =
      ((isItem || afterBareMarker) && BOX.exec(line.slice(prefix.length))) || [];
    afterBareMarker = isItem && prefix === line;
    if (mark === undefined) continue;
    const column = prefix.length + opening.length;
    boxes.push({ line: index + 1, column, mark, done: /x/i.test(mark), label: label.trim() });
  }
  return boxes;
}

/** The text with each checkbox's mark replaced, and nothing else changed. */
export function replaceMarks(text: string, markFor: (box: Checkbox) => string): string {
  const pieces = text.split(/(\r\n?|\n)/);
  for (const box of checkboxesOf(text)) {
    const at = (box.line - 1) * 2;
    const line = pieces[at] ?? '';
    pieces[at] = line.slice(0, box.column) + markFor(box) + line.slice(box.column + box.mark.length);
  }
  return pieces.join('');
}

/** The text with every checkbox cleared, so that ticking one does not change a hash. */
export function withoutMarks(text: string): string {
  return replaceMarks(text, () => ' ');
}

/** Gives each checkbox of `text` the mark that the box with the same label has in `source`. */
export function withMarksFrom(source: string, text: string): string {
  const marks = new Map<string, string[]>();
  for (const { label, mark } of checkboxesOf(source).reverse()) {
    if (!marks.get(label)?.push(mark)) marks.set(label, [mark]);
  }
  return replaceMarks(text, (box) => marks.get(box.label)?.pop() ?? box.mark);
}

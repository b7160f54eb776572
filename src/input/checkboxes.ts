import { blocks } from './markdown.js';

export interface Checkbox {
  /** Counted from 1. */
  line: number;
  mark: string;
  done: boolean;
  label: string;
}

// Near misses such as `[]`, `[-]` and `[~]` count as open boxes: overlooking one would open a gate.
const BOX = /^\[( {0,3}|[xX~?/-])\](?![([])[ \t]*([^\n]*)/;

/** The checkboxes of a document's lists, outside code and comments. */
export function checkboxesOf(text: string): Checkbox[] {
  const tokens = blocks(text);
  return tokens.flatMap((token, index) => {
    if (token.type !== 'inline' || tokens[index - 2]?.type !== 'list_item_open' || !token.map) return [];
    const [, mark, label = ''] = BOX.exec(token.content) ?? [];
    return mark === undefined ? [] : [{ line: token.map[0] + 1, mark, done: /x/i.test(mark), label: label.trim() }];
  });
}

/** The text with each checkbox's mark replaced, and nothing else changed. */
function remark(text: string, markFor: (box: Checkbox) => string): string {
  const pieces = text.split(/(\r\n?|\n)/);
  for (const box of checkboxesOf(text)) {
    const at = (box.line - 1) * 2;
    pieces[at] = pieces[at]?.replace(`[${box.mark}]`, `[${markFor(box)}]`) ?? '';
  }
  return pieces.join('');
}

const PLAIN_BOX = /^([-*+] )\[[ xX]\](?= )/gm;
const NOT_PLAIN = /\[(?: {0,3}|[xX~?/-])\]|```|~~~|^---|(?:^|[\r\n]) {0,3}<|[\u2028\u2029]/;

export function withoutMarks(text: string): string {
  // A flat list, with nothing around it that could hide a box or hold another, needs no parser.
  if (!NOT_PLAIN.test(text.replace(PLAIN_BOX, 'box'))) return text.replace(PLAIN_BOX, '$1[ ]');
  return remark(text, () => ' ');
}

/** Gives each checkbox of `text` the mark that the box with the same label has in `source`. */
export function withMarksFrom(source: string, text: string): string {
  const marks = new Map<string, string[]>();
  for (const { label, mark } of checkboxesOf(source).reverse()) {
    if (!marks.get(label)?.push(mark)) marks.set(label, [mark]);
  }
  return remark(text, (box) => marks.get(box.label)?.pop() ?? box.mark);
}

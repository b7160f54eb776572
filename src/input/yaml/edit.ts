import { diffArrays } from 'diff';
import { isNode, isSeq, Lexer, type Node, parseDocument, stringify, type YAMLSeq } from 'yaml';
import { tryParseJson } from '../../base/json.js';
import type { ValuePath } from '../zod-issues.js';

/** Refers by index to a list item that keeps its source text, except for the fields in `changes`. */
export class KeptListItem {
  constructor(
    readonly index: number,
    readonly changes: Record<string, unknown> = {},
  ) {}

  valueIn(list: unknown[]): unknown {
    return Object.keys(this.changes).length > 0 ? { ...Object(list[this.index]), ...this.changes } : list[this.index];
  }
}

interface Edit {
  path: ValuePath;
  value?: unknown;
}

interface Span {
  from: number;
  to: number;
}

type Splice = Span & { text: string };

/** A line of a list. One with no `text` was removed, and leaves only its comments. */
interface Row {
  text?: string;
  comment: string;
  /** The comments from inside the item that was replaced or removed. */
  inner: string[];
}

/** Replaces values in YAML source, and keeps its layout and comments. Undefined if an edit has no such target. */
export function withValues(source: string, edits: Edit[]): string | undefined {
  const fields = edits.flatMap(({ path, value }) => {
    const kept = [value].flat().filter((item) => item instanceof KeptListItem);
    return kept.flatMap(({ index, changes }) =>
      Object.entries(changes).map(([key, field]) => ({ path: [...path, index, key], value: field })),
    );
  });
  const prepared = spliced(source, fields);
  return prepared && spliced(prepared, edits);
}

function spliced(source: string, edits: Edit[]): string | undefined {
  const document = parseDocument(source.replace(/\r(?!\n)/g, '\n'), { uniqueKeys: false });
  const write = tryParseJson(source) === undefined ? inline : JSON.stringify;
  const splices: Splice[] = [];
  for (const { path, value } of edits) {
    const node = document.getIn(path, true);
    if (!isNode(node)) return undefined;
    if (!Array.isArray(value)) splices.push({ ...spanOf(source, node), text: write(value) });
    else if (isSeq(node)) splices.push(listSplice(source, node, value, write));
    else return undefined;
  }
  splices.sort((a, b) => b.from - a.from);
  return splices.reduce((text, { from, to, text: fresh }) => text.slice(0, from) + fresh + text.slice(to), source);
}

function inline(value: unknown): string {
  const options = { collectionStyle: 'flow', lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true } as const;
  return stringify([value], options).trim().slice(1, -1).trim();
}

function spanOf(source: string, node: Node): Span {
  const [from = 0, end = 0] = node.range ?? [];
  return { from, to: from + source.slice(from, end).trimEnd().length };
}

function listSplice(source: string, list: YAMLSeq, items: unknown[], write: (value: unknown) => string): Splice {
  const { flow } = list;
  const whole = spanOf(source, list);
  const spans = list.items.filter(isNode).map((item) => spanOf(source, item));
  const lineStart = (offset: number): number =>
    Math.max(source.lastIndexOf('\n', offset), source.lastIndexOf('\r', offset)) + 1;
  const lineEnd = /(\r\n?|\n)$/.exec(source.slice(0, lineStart(whole.from)))?.[0] ?? '\n';
  const first = (flow && spans[0]?.from) || whole.from;
  const newLine = lineEnd + ' '.repeat(first - lineStart(first));
  const lastEnd = spans.at(-1)?.to ?? whole.from;
  const [from, to] = flow
    ? [whole.from + 1, whole.to - 1]
    : [lineStart(whole.from) - lineEnd.length, lastEnd + (/^[^\r\n]*/.exec(source.slice(lastEnd))?.[0].length ?? 0)];

  // The text before each item, and after the last: its comments are kept, and its punctuation is written afresh.
  const gaps = [from, ...spans.map((span) => span.to)].map((start, index) =>
    source.slice(start, spans[index]?.from ?? to),
  );
  const [opening = '', ...comments] = gaps.map(
    (gap) => /^.*#[^\r\n]*/s.exec(gap)?.[0].replace(/#[^\r\n]*|,/g, (one) => (one === ',' ? '' : one)) ?? '',
  );
  const texts = spans.map((span) => source.slice(span.from, span.to));
  const rows = rowsOf(texts, comments, items, write);
  const written = rows.filter(({ text }) => text !== undefined);
  const hasComments = opening !== '' || rows.some(({ comment, inner }) => comment !== '' || inner.length > 0);
  const isMultiline = !flow || hasComments || gaps.slice(0, -1).some((gap) => /[\r\n]/.test(gap));

  const body = rows.map((row) => {
    const above = row.inner.map((comment) => newLine + comment).join('');
    if (row.text === undefined) return above + (row.comment && newLine + row.comment.trimStart());
    if (!flow) return `${above}${newLine}- ${row.text}${row.comment}`;
    const space = row === written[0] ? (gaps[0] ?? '') : ' ';
    return `${above}${isMultiline ? newLine : space}${row.text}${row === written.at(-1) ? '' : ','}${row.comment}`;
  });
  const closing = /\s*$/.exec(gaps.at(-1) ?? '')?.[0] ?? '';
  const flowEnd = hasComments && !/[\r\n]/.test(closing) ? newLine : closing;
  const blockEnd = written.length === 0 ? `${newLine}  []` : '';
  return { from, to, text: opening + body.join('') + (flow ? flowEnd : blockEnd) };
}

/** Lays out the new list. An item that replaces another inherits its line and the comments there. */
function rowsOf(texts: string[], comments: string[], items: unknown[], write: (value: unknown) => string): Row[] {
  const isSame = (old: unknown, item: unknown): boolean => item instanceof KeptListItem && item.index === old;
  const rows: Row[] = [];
  let vacant: Row[] = [];
  for (const { added, removed, value } of diffArrays<unknown>([...texts.keys()], items, { comparator: isSame })) {
    if (!added) vacant = [];
    for (const item of value) {
      const index = item instanceof KeptListItem ? item.index : Number(item);
      const [text = '', comment = ''] = [texts[index], comments[index]];
      const fresh = item instanceof KeptListItem ? text : write(item);
      const taken = added ? vacant.shift() : undefined;
      if (taken) taken.text = fresh;
      else if (added) rows.push({ text: fresh, comment: '', inner: [] });
      else if (!removed) rows.push({ text, comment, inner: [] });
      else {
        const row = { comment, inner: [...new Lexer().lex(text)].filter((token) => token.startsWith('#')) };
        rows.push(row);
        vacant.push(row);
      }
    }
  }
  return rows;
}

import { diffArrays } from 'diff';
import { isNode, isSeq, type Node, parseDocument, stringify, type YAMLSeq } from 'yaml';
import type { Path } from './faults.js';

/** An item of a list that is to stay as it is written, by its index. */
export class Kept {
  constructor(readonly index: number) {}
}

interface Splice {
  from: number;
  to: number;
  text: string;
}

/** The source with these values in place of those that it has. All else stays as it was written, comments too. */
export function withValues(source: string, edits: { path: Path; value: unknown }[]): string | undefined {
  const document = parseDocument(source, { uniqueKeys: false });
  const splices: Splice[] = [];
  for (const { path, value } of edits) {
    const node = document.getIn(path, true);
    if (!isNode(node) || (Array.isArray(value) && !isSeq(node))) return undefined;
    splices.push(
      isSeq(node) && Array.isArray(value)
        ? listSplice(source, node, value)
        : { ...spanOf(source, node), text: inline(value) },
    );
  }
  splices.sort((a, b) => b.from - a.from);
  return splices.reduce((text, { from, to, text: fresh }) => text.slice(0, from) + fresh + text.slice(to), source);
}

function inline(value: unknown): string {
  const options = { collectionStyle: 'flow', lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true } as const;
  return stringify([value], options).trim().slice(1, -1).trim();
}

function spanOf(source: string, node: Node): { from: number; to: number } {
  const [from = 0, end = 0] = node.range ?? [];
  return { from, to: from + source.slice(from, end).trimEnd().length };
}

function listSplice(source: string, list: YAMLSeq, items: unknown[]): Splice {
  const whole = spanOf(source, list);
  const spans = list.items.filter(isNode).map((item) => spanOf(source, item));
  const lineEnd = /\r\n?|\n/.exec(source)?.[0] ?? '\n';
  const lineStart = (offset: number): number =>
    Math.max(source.lastIndexOf('\n', offset), source.lastIndexOf('\r', offset)) + 1;
  const { flow } = list;
  const lastEnd = spans.at(-1)?.to ?? whole.from;
  const [from, to] = flow
    ? [whole.from + 1, whole.to - 1]
    : [lineStart(whole.from) - lineEnd.length, lastEnd + (/^[^\r\n]*/.exec(source.slice(lastEnd))?.[0].length ?? 0)];

  // The text before each item, and after the last: its comments are kept, and its punctuation is written afresh.
  const gaps = [from, ...spans.map((span) => span.to)].map((start, index) =>
    source.slice(start, spans[index]?.from ?? to),
  );
  const comments = gaps.map(
    (gap) => /^.*#[^\r\n]*/s.exec(gap)?.[0].replace(/#[^\r\n]*|,/g, (one) => (one === ',' ? '' : one)) ?? '',
  );
  const indent = ' '.repeat(
    (flow ? (spans[0]?.from ?? from) : whole.from) - lineStart(flow ? (spans[0]?.from ?? from) : whole.from),
  );
  const isTall = gaps.slice(0, -1).some((gap) => /[\r\n]/.test(gap)) || comments.some(Boolean);
  const before = flow ? (isTall ? lineEnd + indent : ' ') : `${lineEnd}${indent}- `;

  const isSame = (old: unknown, item: unknown): boolean => item instanceof Kept && item.index === old;
  const rows: { text?: string; comment: string }[] = [];
  let replaced: typeof rows = [];
  for (const { added, removed, value } of diffArrays<unknown>([...spans.keys()], items, { comparator: isSame })) {
    if (!added) replaced = [];
    for (const item of value) {
      const index = item instanceof Kept ? item.index : Number(item);
      const text = removed
        ? undefined
        : added && !(item instanceof Kept)
          ? inline(item)
          : source.slice(spans[index]?.from, spans[index]?.to);
      // An item that takes the place of another takes its line, and the comment there.
      const row = (added && replaced.shift()) || { comment: added ? '' : (comments[index + 1] ?? '') };
      if (!rows.includes(row)) rows.push(row);
      if (removed) replaced.push(row);
      Object.assign(row, { text });
    }
  }
  const written = rows.filter(({ text }) => text !== undefined);
  const body = rows.map((row) => {
    if (row.text === undefined) return row.comment && `${lineEnd}${indent}${row.comment.trimStart()}`;
    const opening = flow && !isTall && row === written[0] ? (gaps[0] ?? '') : before;
    return opening + row.text + (flow && row !== written.at(-1) ? ',' : '') + row.comment;
  });
  const closing = /\s*$/.exec(gaps.at(-1) ?? '')?.[0] ?? '';
  const end = flow
    ? isTall && !/[\r\n]/.test(closing) && comments.some(Boolean)
      ? lineEnd + indent
      : closing
    : written.length === 0
      ? `${lineEnd}${indent}  []`
      : '';
  return { from, to, text: (comments[0] ?? '') + body.join('') + end };
}

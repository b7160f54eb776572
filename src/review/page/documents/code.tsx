import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../base/text/plural.js';
import { Button } from '../shared/components.js';
import { Annotatable, LineGroup } from './notes.js';

const KEYWORDS =
  `all and any array as asc between by case cast create cross desc distinct else end except exists false fetch filter from full
  group having ilike in inner intersect interval is join lateral left like limit not null nulls offset on or order outer over partition recursive
  right select table then true union using values view when where window with`.split(/\s+/);
const SQL = new RegExp(
  `(--.*|/\\*[^]*?\\*/)|('(?:[^']|'')*')|("[^"]*")|\\b(\\d[\\d.]*)\\b|\\b(${KEYWORDS.join('|')})\\b`,
  'gi',
);
const CLASSES = ['comment', 'string', '', 'number', 'keyword'];
const PAGE_LINES = 1500;

/** Replaces characters that would reorder or hide text with their code points. */
export const showHidden = (text: string): string =>
  text.replace(
    /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu,
    (one) => `‹U+${one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}›`,
  );

/** Splits a text into lines of highlighted pieces. Only SQL is highlighted; its strings and comments may span lines. */
export function highlight(whole: string, language: string): ComponentChildren[][] {
  const text = showHidden(whole).replace(/\r?\n$/, '');
  const lines: ComponentChildren[][] = [[]];
  const add = (piece: string, name?: string): void => {
    for (const [at, part] of piece.split(/\r?\n/).entries()) {
      if (at > 0) lines.push([]);
      lines.at(-1)?.push(name ? <span class={name}>{part}</span> : part);
    }
  };
  let done = 0;
  for (const match of language === 'sql' && text.length < 200_000 ? text.matchAll(SQL) : []) {
    add(text.slice(done, match.index));
    add(match[0], CLASSES[match.slice(1).findIndex(Boolean)]);
    done = match.index + match[0].length;
  }
  add(text.slice(done));
  return lines;
}

/** A line of a file or of a diff. */
export interface CodeLine {
  number?: number;
  /** `@` is the heading of a hunk. */
  mark?: '+' | '-' | '@';
  text: string;
  pieces?: ComponentChildren;
}

const MARKS = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** Numbered lines that take notes. A long list is shown a page at a time. */
export function CodeLines({ path, lines, isFolded }: { path: string; lines: CodeLine[]; isFolded?: boolean }): VNode {
  const [limit, setLimit] = useState(isFolded ? 0 : PAGE_LINES);
  const next = Math.min(lines.length, limit * 4 || PAGE_LINES);
  const [coming, left] = [next - limit, lines.length - limit];
  return (
    <LineGroup class="code">
      {lines.slice(0, limit).map(({ number, mark, text, pieces = showHidden(text) }, at) => (
        <Annotatable
          key={at}
          class={mark && MARKS[mark]}
          quote={text}
          place={number === undefined ? undefined : `${path}:${number}${mark === '-' ? ' (removed)' : ''}`}
        >
          <span class="gutter">{number}</span>
          <span class="mark">{mark === '@' ? '' : mark}</span>
          <code>{pieces}</code>
        </Annotatable>
      ))}
      {left > 0 && (
        <Button class="more" onClick={() => setLimit(next)}>
          Show {coming < left ? `${coming.toLocaleString('en')} of the` : 'the'}{' '}
          {plural(left, limit > 0 ? 'other line' : 'line')}
        </Button>
      )}
    </LineGroup>
  );
}

/** A file's text, with line numbers. */
export function SourceView({ path, text }: { path: string; text: string }): VNode {
  const plain = text.split(/\r?\n/);
  const lines = highlight(text, path.split('.').at(-1)?.toLowerCase() ?? '').map((pieces, at) => ({
    number: at + 1,
    text: plain[at] ?? '',
    pieces,
  }));
  return <CodeLines path={path} lines={lines} />;
}

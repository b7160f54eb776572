import type { Token } from 'markdown-it';
import { blocks, plainText } from './parse.js';

type SectionState = 'filled' | 'empty' | 'missing';

const NUMBERING = /^(?:\d{1,3}(?:\.\d{1,3})*(?:[.):]\s*|\s+)(?:[-–—]\s+)?|\(\w{1,3}\)\s*|(?:[a-z]|[ivx]{1,5})[.)]\s+)/;
const PLACEHOLDER = /^(?:\[[ xX]\]\s*)?[\s*_`[(]*(?:TODO|TBD|(?:[Tt]odo|[Tt]bd)[*_`\])]*(?::|\.*$))/u;

/** Parses a document once, and returns a function that gives the state of the section under a heading. */
export function sectionsOf(text: string): (heading: string) => SectionState {
  const states = new Map<string, SectionState>();
  let open: { keys: string[]; level: string }[] = [];
  const tokens = blocks(text);
  tokens.forEach((token, index) => {
    if (token.type === 'heading_open' && token.level === 0) {
      const keys = keysOf(tokens[index + 1]);
      open = [...open.filter((section) => section.level < token.tag), { keys, level: token.tag }];
      for (const key of keys) if (!states.has(key)) states.set(key, 'empty');
    } else if (tokens[index - 1]?.type !== 'heading_open' && hasContent(token)) {
      for (const key of open.flatMap(({ keys }) => keys)) states.set(key, 'filled');
    }
  });
  return (heading) => states.get(headingKey(heading)) ?? 'missing';
}

/** Normalizes a heading for comparison. Numbering is dropped, but a bare number is kept, as in "30 day plan". */
export function headingKey(heading: string): string {
  const words = wordsOf(heading.replace(/^#+\s+/, ''));
  return /^\d+ \p{L}/u.test(words) ? words : words.replace(NUMBERING, '');
}

/** The text without the sections of this heading. Their subsections go too. */
export function withoutSection(text: string, heading: string): string {
  const lines = text.split('\n');
  const key = headingKey(heading);
  const tokens = blocks(text);
  const headings = tokens.flatMap(({ type, level, tag, map }, index) =>
    type === 'heading_open' && level === 0 ? [{ tag, line: map?.[0] ?? 0, keys: keysOf(tokens[index + 1]) }] : [],
  );
  const cuts = headings.flatMap(({ tag, line, keys }) => {
    const next = headings.find((other) => other.line > line && other.tag <= tag);
    return keys.includes(key) ? [{ from: line, to: next?.line ?? lines.length }] : [];
  });
  return lines.filter((_, line) => !cuts.some(({ from, to }) => line >= from && line < to)).join('\n');
}

function keysOf(inline: Token | undefined): string[] {
  const words = wordsOf(inline?.content ?? '');
  return [words, words.replace(NUMBERING, '')];
}

function wordsOf(heading: string): string {
  const words = plainText(heading.slice(0, 500)).normalize('NFC').toLowerCase().replace(/\s+/g, ' ').trim();
  return words.replace(/ ?:$/, '');
}

function hasContent(token: Token): boolean {
  const isCode = token.type === 'fence' || token.type === 'code_block';
  const text = isCode ? token.content : token.content.replace(/<!--[\s\S]*?(?:-->|$)/g, '');
  const lines = text.replace(/&nbsp;|\p{Cf}/gu, ' ').split('\n');
  return lines.some((line) => line.trim() !== '' && !PLACEHOLDER.test(line.trim()));
}

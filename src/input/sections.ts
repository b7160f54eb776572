import type { Token } from 'markdown-it';
import { blocks, plainText } from './markdown.js';

export type SectionState = 'filled' | 'empty' | 'missing';

const NUMBERING = /^(?:\d{1,3}(?:\.\d{1,3})*(?:[.):]\s*|\s+)(?:[-–—]\s+)?|\(\w{1,3}\)\s*|(?:[a-z]|[ivx]{1,5})[.)]\s+)/;
const PLACEHOLDER = /^(?:\[[ xX]\]\s*)?[\s*_`[(]*(?:TODO|TBD|(?:[Tt]odo|[Tt]bd)[*_`\])]*(?::|\.*$))/u;

/** Reads a document once, and then tells the state of the section under any heading. */
export function sectionsOf(text: string): (heading: string) => SectionState {
  const states = new Map<string, SectionState>();
  let open: { keys: string[]; level: string }[] = [];
  const tokens = blocks(text);
  tokens.forEach((token, index) => {
    if (token.type === 'heading_open' && token.level === 0) {
      const words = wordsOf(tokens[index + 1]?.content ?? '');
      const keys = [words, words.replace(NUMBERING, '')];
      open = [...open.filter((section) => section.level < token.tag), { keys, level: token.tag }];
      for (const key of keys) if (!states.has(key)) states.set(key, 'empty');
    } else if (tokens[index - 1]?.type !== 'heading_open' && saysSomething(token)) {
      for (const key of open.flatMap(({ keys }) => keys)) states.set(key, 'filled');
    }
  });
  return (heading) => {
    const words = wordsOf(heading.replace(/^#+\s+/, ''));
    // In the heading that is asked for, a bare number is one of its words: "30 day plan" is not "90 day plan".
    return states.get(/^\d+ \p{L}/u.test(words) ? words : words.replace(NUMBERING, '')) ?? 'missing';
  };
}

function wordsOf(heading: string): string {
  const words = plainText(heading.slice(0, 500)).normalize('NFC').toLowerCase().replace(/\s+/g, ' ').trim();
  return words.replace(/ ?:$/, '');
}

function saysSomething(token: Token): boolean {
  const isCode = token.type === 'fence' || token.type === 'code_block';
  const text = isCode ? token.content : token.content.replace(/<!--[\s\S]*?(?:-->|$)/g, '');
  const lines = text.replace(/&nbsp;|\p{Cf}/gu, ' ').split('\n');
  return lines.some((line) => line.trim() !== '' && !PLACEHOLDER.test(line.trim()));
}

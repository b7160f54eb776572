import type { Token } from 'markdown-it';
import { blocks, plainText } from './markdown.js';

export type SectionState = 'filled' | 'empty' | 'missing';

const NUMBERING = /^(?:\d{1,3}(?:\.\d{1,3})*(?:[.):]\s*|\s+)(?:[-–—]\s+)?|\(\w{1,3}\)\s*|(?:[a-z]|[ivx]{1,5})[.)]\s+)/;
const PLACEHOLDER =
  /^(?:\[[ xX]\]\s*)?[\s*_`[(]*(?:(?:TODO|TBD)(?![\p{L}\p{N}])|(?:[Tt]odo|[Tt]bd)[*_`\])]*(?::|\.*$))/u;

/** Reads a document once, and then tells the state of the section under any heading. */
export function sectionsOf(text: string): (heading: string) => SectionState {
  const states = new Map<string, SectionState>();
  let open: { key: string; level: string }[] = [];
  const tokens = blocks(text);
  tokens.forEach((token, index) => {
    if (token.type === 'heading_open' && token.level === 0) {
      const key = headingKey(tokens[index + 1]?.content ?? '');
      open = [...open.filter((section) => section.level < token.tag), { key, level: token.tag }];
      if (!states.has(key)) states.set(key, 'empty');
    } else if (tokens[index - 1]?.type !== 'heading_open' && saysSomething(token)) {
      for (const section of open) states.set(section.key, 'filled');
    }
  });
  return (heading) => states.get(headingKey(heading.replace(/^#+\s+/, ''))) ?? 'missing';
}

function headingKey(heading: string): string {
  const words = plainText(heading.slice(0, 500)).normalize('NFC').toLowerCase().replace(/\s+/g, ' ').trim();
  return words.replace(NUMBERING, '').replace(/ ?:$/, '');
}

function saysSomething(token: Token): boolean {
  const isCode = token.type === 'fence' || token.type === 'code_block';
  const text = isCode ? token.content : token.content.replace(/<!--[\s\S]*?(?:-->|$)/g, '');
  return text.split('\n').some((line) => line.trim() !== '' && !PLACEHOLDER.test(line.trim()));
}

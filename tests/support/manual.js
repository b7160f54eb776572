// The manual's pages, and the examples in them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/source-hash.js';

export const PAGES = [
  'README.md',
  ...readdirSync(join(root, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/** The page whose blocks only work in order, as one session. */
export const TUTORIAL = 'docs/tutorial.md';

/** So do those of this one. */
export const PIPELINE = 'docs/guides/review-pipeline.md';

export const read = (page) => readFileSync(join(root, page), 'utf8');

/** Each fenced block. One with a `title` is a whole file of that name. */
export const blocksOf = (page) =>
  [...read(page).matchAll(/^(`{3,})(\w*)(?: title=(\S+))?[^\n]*\n(.*?)^\1$/gms)].map(([, , language, title, text]) => ({
    language,
    title,
    text,
  }));

/** A page's whole files, by name. */
export const filesOf = (page) =>
  Object.fromEntries(blocksOf(page).flatMap(({ title, text }) => (title ? [[title, text]] : [])));

/** The one untitled block of a page that has these words. Give both as literals: docs.test.js looks for the calls. */
export function example(page, words) {
  const found = blocksOf(page).filter(({ title, text }) => !title && text.includes(words));
  if (found.length !== 1) throw new Error(`${found.length} blocks of ${page} have "${words}".`);
  return found[0].text;
}

/** The commands of a block of shell. An indented line continues the one before. */
export const commandsOf = (block) => block.trim().split(/\n(?! )/);

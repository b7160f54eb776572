import type { ComponentChildren } from 'preact';
import Prism, { type TokenStream } from 'prismjs';
import 'prismjs/components/prism-typescript.js';
import 'prismjs/components/prism-jsx.js';
import 'prismjs/components/prism-tsx.js';
import 'prismjs/components/prism-bash.js';
import 'prismjs/components/prism-c.js';
import 'prismjs/components/prism-cpp.js';
import 'prismjs/components/prism-csharp.js';
import 'prismjs/components/prism-go.js';
import 'prismjs/components/prism-java.js';
import 'prismjs/components/prism-json.js';
import 'prismjs/components/prism-kotlin.js';
import 'prismjs/components/prism-python.js';
import 'prismjs/components/prism-ruby.js';
import 'prismjs/components/prism-rust.js';
import 'prismjs/components/prism-sql.js';
import 'prismjs/components/prism-toml.js';
import 'prismjs/components/prism-yaml.js';
import { showHidden } from '../shared/text.js';

/** Endings that Prism does not know as names of languages. */
const LANGUAGES = new Map(
  Object.entries({ mjs: 'js', cjs: 'js', mts: 'ts', cts: 'ts', rs: 'rust', h: 'c', cc: 'cpp', hpp: 'cpp' }),
);
const CLASSES: [string, RegExp][] = [
  ['comment', /^comment$/],
  ['string', /string|^(char|regex|attr-value)$/],
  ['number', /^(number|boolean|constant)$/],
  ['keyword', /^(keyword|tag|atrule|key)$/],
  ['name', /^(function|class-name|property|attr-name|selector)$/],
];
/** Past these, a text has no colours, since a grammar can take very long on a hostile one. */
const MAX = { text: 300_000, line: 1000 };

/** The ending of a file's name, which `highlight` takes as a language. */
export const languageOf = (path: string): string => path.split('.').at(-1)?.toLowerCase() ?? '';

/** Splits a text into lines of coloured pieces. No piece is ever treated as markup. */
export function highlight(whole: string, language: string): ComponentChildren[][] {
  const text = showHidden(whole);
  const lines: ComponentChildren[][] = [[]];
  const add = (stream: TokenStream, name?: string): void => {
    if (Array.isArray(stream)) for (const token of stream) add(token, name);
    else if (typeof stream !== 'string')
      add(stream.content, CLASSES.find(([, types]) => types.test(stream.type))?.[0] ?? name);
    else
      for (const [at, part] of stream.split('\n').entries()) {
        if (at > 0) lines.push([]);
        lines.at(-1)?.push(name ? <span class={name}>{part}</span> : part);
      }
  };
  const grammar = Prism.languages[LANGUAGES.get(language) ?? language];
  const isPlain = text.length > MAX.text || text.split('\n').some(({ length }) => length > MAX.line);
  add(typeof grammar === 'object' && !isPlain ? Prism.tokenize(text, grammar) : text);
  return lines;
}

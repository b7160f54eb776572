import type { default as MarkdownIt, Token } from 'markdown-it';
import { lazyRequire } from '../../base/lazy-require.js';
import { withNewlines } from '../encoding.js';
import { withoutFrontMatter } from './front-matter.js';

const library = lazyRequire<typeof MarkdownIt>('markdown-it');
let parser: ReturnType<typeof MarkdownIt> | undefined;

function markdown(): ReturnType<typeof MarkdownIt> {
  parser ??= library()({ html: true });
  return parser;
}

/** Whether a path has a Markdown extension, in any letter case. */
export function isMarkdown(path: string): boolean {
  return /\.(md|markdown)$/i.test(path);
}

/** A document's block tokens. Front matter is blanked, not cut, so that their line numbers are the file's. */
export function blocks(text: string): Token[] {
  const body = withoutFrontMatter(text);
  const source = withNewlines(text.slice(0, text.length - body.length).replace(/[^\r\n]+/g, ' ') + body);
  const tokens: Token[] = [];
  markdown().block.parse(withPlainSpaces(source), markdown(), {}, tokens);
  return tokens;
}

/** Pasted text may have a no-break space after a "#" or "-", which would hide a heading or an open box. */
function withPlainSpaces(text: string): string {
  return text.replaceAll('\u00a0', ' ');
}

const MAY_HIDE = /```|~~~|<!--|<pre| {4}|\t/i;

/** A document's lines, with code and HTML comments blanked. What is left keeps its column. */
export function proseLines(text: string): string[] {
  const source = withPlainSpaces(text);
  const lines = source.split(/\r\n?|\n/);
  // The parser is slow to load, so it is skipped for a document that cannot contain code or comments.
  for (const { type, map, content } of MAY_HIDE.test(source) ? blocks(source) : []) {
    if (!map) continue;
    const isHtml = type === 'html_block';
    if (type === 'fence' || type === 'code_block' || (isHtml && /^\s*<pre/i.test(content))) lines.fill('', ...map);
    else if (isHtml) {
      const shown = replaceComments(lines.slice(...map).join('\n'), (comment) => comment.replace(/[^\n]/g, ' '));
      for (const [offset, line] of shown.split('\n').entries()) lines[map[0] + offset] = line;
    }
  }
  return lines;
}

/** Only closed comments count, which also keeps the search linear. */
function replaceComments(text: string, replace: (comment: string) => string): string {
  const end = text.lastIndexOf('-->') + 3;
  return end < 3 ? text : text.slice(0, end).replace(/<!--[\s\S]*?-->/g, replace) + text.slice(end);
}

/** What a reader sees of a line: no emphasis marks, link targets or tags. */
export function plainText(inline: string): string {
  if (/^[\p{L}\p{N} ]*$/u.test(inline)) return inline;
  const children = markdown().parseInline(inline, {})[0]?.children ?? [];
  const visible = children.filter((token) => token.type !== 'html_inline');
  return visible.map((token) => (token.type.endsWith('break') ? ' ' : token.content)).join('');
}

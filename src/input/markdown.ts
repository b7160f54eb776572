import type { default as MarkdownIt, Token } from 'markdown-it';
import { onDemand } from '../base/on-demand.js';
import { withoutFrontMatter } from './front-matter.js';

const library = onDemand<typeof MarkdownIt>('markdown-it');
let parser: ReturnType<typeof MarkdownIt> | undefined;

function markdown(): ReturnType<typeof MarkdownIt> {
  parser ??= library()({ html: true });
  return parser;
}

export function isMarkdown(path: string): boolean {
  return /\.(md|markdown)$/i.test(path);
}

/** A document's block tokens. Front matter is blanked, not cut, so that their line numbers are the file's. */
export function blocks(text: string): Token[] {
  const body = withoutFrontMatter(text);
  const source = (text.slice(0, text.length - body.length).replace(/[^\r\n]+/g, ' ') + body).replace(/\r\n?/g, '\n');
  const tokens: Token[] = [];
  // Pasted text may have a no-break space after a "#" or "-", which would hide a heading or an open box.
  markdown().block.parse(source.replaceAll('\u00a0', ' '), markdown(), {}, tokens);
  return tokens;
}

/** What a reader sees of a line: no emphasis marks, link targets or tags. */
export function plainText(inline: string): string {
  const children = markdown().parseInline(inline, {})[0]?.children ?? [];
  const seen = (token: Token): string => (token.type.endsWith('break') ? ' ' : token.content);
  return children
    .filter((token) => token.type !== 'html_inline')
    .map(seen)
    .join('');
}

import MarkdownIt, { type Token } from 'markdown-it';
import { type ComponentChildren, Fragment, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { withoutFrontMatter } from '../../../input/markdown/front-matter.js';
import { Wide } from '../shared/components.js';
import { highlighted, visible } from './code.js';
import { Lines, Notable } from './notes.js';

/** HTML stays text. So does a definition of a link, which would otherwise be read by the agent and not by the reviewer. */
const parser = MarkdownIt({ html: false }).disable('reference');
const TAGS = /^(p|ul|ol|li|blockquote|strong|em|s|thead|tbody|tr|th|td)$/;

interface Tree {
  token: Token;
  children: Tree[];
}

function treesOf(tokens: Token[]): Tree[] {
  const open: Tree[][] = [[]];
  for (const token of tokens) {
    const tree = { token, children: treesOf(token.children ?? []) };
    if (token.nesting === -1) open.pop();
    else open.at(-1)?.push(tree);
    if (token.nesting === 1) open.push(tree.children);
  }
  return open[0] ?? [];
}

/** Elements are made from a short list, and text only ever becomes text. */
function draw({ token, children }: Tree): ComponentChildren {
  const { type, tag, content, hidden, info } = token;
  const inner = children.map(draw);
  const address = String(token.attrGet(type === 'image' ? 'src' : 'href') ?? '');
  if (type === 'fence' || type === 'code_block')
    return (
      <pre>
        <code>{highlighted(content, info.trim().toLowerCase()).map((line) => [line, '\n'])}</code>
      </pre>
    );
  if (type === 'code_inline') return <code>{visible(content)}</code>;
  if (type === 'softbreak') return '\n';
  if (type === 'hardbreak' || type === 'hr') return h(tag, {});
  if (type === 'image')
    return (
      <span class="dim">
        [image: {inner} {address}]
      </span>
    );
  if (type === 'link_open')
    return /^https?:\/\//i.test(address) ? (
      <a href={address} title={address} target="_blank" rel="noopener noreferrer">
        {inner}
      </a>
    ) : (
      <>
        {inner} <span class="dim">({address})</span>
      </>
    );
  // The page's own headings are the outline, and a document's levels need not fit it.
  if (type === 'heading_open') return h('h4', { class: tag }, inner);
  if (type === 'table_open')
    return (
      <Wide label="A table">
        <table>{inner}</table>
      </Wide>
    );
  if (type === 'text')
    return visible(content).replace(/^\[( |x)\] /i, (_, mark: string) => (mark === ' ' ? '☐ ' : '☑ '));
  return TAGS.test(tag) && !hidden
    ? h(tag, { start: token.attrGet('start') ?? undefined }, inner)
    : h(Fragment, {}, inner);
}

/** Rendering drops some words: a table's extra cells, a link's title, what is nested too deep. Such a block is shown as it was written. */
function isWhole(tree: Tree, source: string): boolean {
  const kept = ({ token, children }: Tree): string => {
    const address = token.attrGet('href') ?? token.attrGet('src') ?? '';
    const own = children.length > 0 || token.type === 'inline' ? children.map(kept).join(' ') : token.content;
    return `${own} ${address} ${token.type === 'fence' ? token.info.trim().split(/\s/, 1) : ''}`;
  };
  const lettersIn = (text: string): number => text.replace(/&\w+;|\P{L}/gu, '').length;
  return lettersIn(kept(tree)) >= lettersIn(source);
}

/** With `path`, a note can be written on each block. */
export function Markdown({ text, path }: { text: string; path?: string }): VNode {
  const blocks = useMemo(() => {
    const body = withoutFrontMatter(text);
    const front = text.slice(0, text.length - body.length);
    const lines = body.split(/\r\n?|\n/);
    const skipped = front.split('\n').length;
    const own = treesOf(parser.parse(body, {})).map((tree) => {
      const [from = 0, to = 0] = tree.token.map ?? [];
      const source = lines.slice(from, to).join('\n');
      return {
        line: from + skipped,
        quote: lines[from] ?? '',
        drawn: isWhole(tree, source) ? draw(tree) : <pre>{visible(source)}</pre>,
      };
    });
    return front ? [{ line: 1, quote: '---', drawn: <pre class="dim">{visible(front)}</pre> }, ...own] : own;
  }, [text]);
  return (
    <Lines class="prose">
      {blocks.map(({ line, quote, drawn }) => (
        <Notable key={line} place={path && `${path}:${line}`} quote={quote}>
          {drawn}
        </Notable>
      ))}
    </Lines>
  );
}

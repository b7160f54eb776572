import MarkdownIt, { type Token } from 'markdown-it';
import { type ComponentChildren, Fragment, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { withoutFrontMatter } from '../../../input/markdown/front-matter.js';
import { Scrollable } from '../shared/components.js';
import { highlight, showHidden } from './code.js';
import { Annotatable, LineGroup } from './notes.js';

/** HTML is shown as text. So are link definitions, which the agent could otherwise read and the reviewer not. */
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

/** Creates only elements from an allow-list, and never treats text as markup. */
function renderTree({ token, children }: Tree): ComponentChildren {
  const { type, tag, content, hidden, info } = token;
  const inner = children.map(renderTree);
  const address = String(token.attrGet(type === 'image' ? 'src' : 'href') ?? '');
  if (type === 'fence' || type === 'code_block')
    return (
      <pre>
        <code>{highlight(content, info.trim().toLowerCase()).map((line) => [line, '\n'])}</code>
      </pre>
    );
  if (type === 'code_inline') return <code>{showHidden(content)}</code>;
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
  // A document's heading levels would break the page's outline, so all become h4.
  if (type === 'heading_open') return h('h4', { class: tag }, inner);
  if (type === 'table_open')
    return (
      <Scrollable label="A table">
        <table>{inner}</table>
      </Scrollable>
    );
  if (type === 'text')
    return showHidden(content).replace(/^\[( |x)\] /i, (_, mark: string) => (mark === ' ' ? '☐ ' : '☑ '));
  return TAGS.test(tag) && !hidden
    ? h(tag, { start: token.attrGet('start') ?? undefined }, inner)
    : h(Fragment, {}, inner);
}

/** A block is shown as source if rendering would drop text: a table's extra cells, a link's title, or deep nesting. */
function rendersAllText(tree: Tree, source: string): boolean {
  const renderedText = ({ token, children }: Tree): string => {
    const address = token.attrGet('href') ?? token.attrGet('src') ?? '';
    const own = children.length > 0 || token.type === 'inline' ? children.map(renderedText).join(' ') : token.content;
    return `${own} ${address} ${token.type === 'fence' ? token.info.trim().split(/\s/, 1) : ''}`;
  };
  const lettersIn = (text: string): number => text.replace(/&\w+;|\P{L}/gu, '').length;
  return lettersIn(renderedText(tree)) >= lettersIn(source);
}

/** Renders untrusted Markdown. With `path`, a note can be written on each block. */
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
        rendered: rendersAllText(tree, source) ? renderTree(tree) : <pre>{showHidden(source)}</pre>,
      };
    });
    return front ? [{ line: 1, quote: '---', rendered: <pre class="dim">{showHidden(front)}</pre> }, ...own] : own;
  }, [text]);
  return (
    <LineGroup class="prose">
      {blocks.map(({ line, quote, rendered }) => (
        <Annotatable key={line} place={path && `${path}:${line}`} quote={quote}>
          {rendered}
        </Annotatable>
      ))}
    </LineGroup>
  );
}

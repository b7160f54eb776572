import MarkdownIt, { type StateInline, type Token } from 'markdown-it';
import { type ComponentChildren, Fragment, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { withoutFrontMatter } from '../../../input/markdown/front-matter.js';
import { Scrollable } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { highlight } from './highlight.js';
import { Annotatable, AnnotatableRow, LineGroup, type LinePlace } from './notes.js';

/** HTML is shown as text. So are link definitions, which the agent could otherwise read and the reviewer not. */
const parser = MarkdownIt({ html: false }).disable('reference');
// Emphasis needs a star at the start of a word, or `price*qty*0.1`, `count(*)` and `__init__` would lose characters.
parser.inline.State = class extends parser.inline.State {
  override scanDelims(start: number, canSplitWord: boolean): ReturnType<StateInline['scanDelims']> {
    const found = super.scanDelims(start, canSplitWord);
    const [before = ' ', after = ' '] = [this.src[start - 1], this.src[start + found.length]];
    const isStar = this.src[start] !== '_';
    return {
      ...found,
      can_open: found.can_open && isStar && /[\s(["'“‘*~]/.test(before) && /[\p{L}\p{N}\p{Cs}`(["'“‘]/u.test(after),
      can_close: found.can_close && isStar && !/[(/]/.test(before) && !/[\p{L}\p{N}]/u.test(after),
    };
  }
};
const TAGS = /^(ul|ol|li|blockquote|strong|em|s|thead|tbody)$/;

/** Gives the place for notes on a line of the body, counted from 0. */
type PlaceOf = (line: number) => LinePlace | undefined;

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
function renderTree({ token, children }: Tree, placeOf: PlaceOf): ComponentChildren {
  const { type, tag, content, hidden, info, map } = token;
  const [line = 0] = map ?? [];
  const place = /^(paragraph_open|heading_open|tr_open)$/.test(type) ? placeOf(line) : undefined;
  if (type === 'tr_open')
    return (
      <AnnotatableRow
        place={place}
        cells={children.map((cell) => cell.children.map((child) => renderTree(child, placeOf)))}
        isHeader={children[0]?.token.tag === 'th'}
      />
    );
  const inner = children.map((child) => renderTree(child, placeOf));
  const address = String(token.attrGet(type === 'image' ? 'src' : 'href') ?? '');
  if (type === 'fence' || type === 'code_block')
    return renderLines(content.replace(/\n$/, ''), info.trim().toLowerCase(), (at) =>
      placeOf(line + at + Number(type === 'fence')),
    );
  if (type === 'paragraph_open')
    return <Annotatable place={place}>{hidden ? inner : <p dir="auto">{inner}</p>}</Annotatable>;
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
  if (type === 'heading_open') return <Annotatable place={place}>{h('h4', { class: tag }, inner)}</Annotatable>;
  if (type === 'table_open')
    return (
      <Scrollable label="A table">
        <table>{inner}</table>
      </Scrollable>
    );
  if (type === 'text')
    return showHidden(content).replace(/^\[( |x)\] /i, (_, mark: string) => (mark === ' ' ? '☐ ' : '☑ '));
  return TAGS.test(tag) ? h(tag, { start: token.attrGet('start') ?? undefined }, inner) : h(Fragment, {}, inner);
}

function renderLines(text: string, language: string, placeOf: PlaceOf): VNode {
  return (
    <div class="fence">
      {highlight(text, language).map((pieces, at) => (
        <Annotatable key={at} place={placeOf(at)}>
          <code>{pieces}</code>
        </Annotatable>
      ))}
    </div>
  );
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

/** Renders untrusted Markdown. With `path`, a note can be written on each paragraph, item, row and line of code. */
export function Markdown({ text, path }: { text: string; path?: string }): VNode {
  const blocks = useMemo(() => {
    const body = withoutFrontMatter(text);
    const front = text.slice(0, text.length - body.length);
    const [lines, skipped] = [text.split(/\r\n?|\n/), front.split('\n').length - 1];
    // Each place takes the notes of all lines up to the next, so that none written in the source is hidden here.
    let last: LinePlace | undefined;
    const placeOf: PlaceOf = (line) => {
      if (path === undefined) return undefined;
      const number = skipped + line + 1;
      if (last) last.range = [last.range?.[0] ?? 1, number - 1];
      last = { path, line: number, quote: lines[number - 1] ?? '', range: [last ? number : 1, lines.length] };
      return last;
    };
    const head = front && renderLines(front.trimEnd(), 'yaml', (at) => placeOf(at - skipped));
    const own = treesOf(parser.parse(body, {})).map((tree) => {
      const [from = 0, to = 0] = tree.token.map ?? [];
      const source = lines.slice(skipped + from, skipped + to).join('\n');
      return rendersAllText(tree, source)
        ? renderTree(tree, placeOf)
        : renderLines(source, '', (at) => placeOf(from + at));
    });
    return [head, ...own];
  }, [text, path]);
  return <LineGroup class="prose">{blocks}</LineGroup>;
}

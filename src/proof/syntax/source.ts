// Parses JavaScript, TypeScript, Python, Go and Rust. A syntax error affects only the nodes around it.
import type { Parser, SyntaxNode } from '@lezer/common';
import { lazyRequire } from '../../base/lazy-require.js';

/** A language that the proof can parse. */
export type SourceLanguage = 'javascript' | 'python' | 'go' | 'rust';

/** Offsets in a text. `to` is exclusive. */
export interface TextRange {
  from: number;
  to: number;
}

/** One token of a source file. */
export interface SourceToken extends TextRange {
  text: string;
  node: SyntaxNode;
  /** For a literal: its value, without quotes. */
  literal?: string;
}

const EXTENSIONS: [RegExp, SourceLanguage][] = [
  [/\.[cm]?[jt]sx?$/, 'javascript'],
  [/\.py$/, 'python'],
  [/\.go$/, 'go'],
  [/\.rs$/, 'rust'],
];
const STRINGS = /^(String|TemplateString|FormatString|RawString|Char|Rune)$/;
/** The lists in which a comma after the last item is only layout. Elsewhere it may make a tuple. */
const TRAILING_COMMA = /^(ArgList|ParamList|Parameters|Arguments|ObjectExpression|DictionaryExpression)$/;
const VALUES = /^(Number|Integer|Float|Boolean|BooleanLiteral|Bool|None|Nil|null)$/;

function parserFor(path: string, language: SourceLanguage): Parser {
  if (language !== 'javascript') return lazyRequire<{ parser: Parser }>(`@lezer/${language}`)().parser;
  const dialect = /\.[cm]?ts$/.test(path) ? 'ts' : path.endsWith('.tsx') ? 'ts jsx' : 'jsx';
  return lazyRequire<typeof import('@lezer/javascript')>('@lezer/javascript')().parser.configure({ dialect });
}

/** A node's children, without comments. */
export function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling)
    if (!/Comment$/.test(child.name)) children.push(child);
  return children;
}

/** The node itself or the nearest one around it whose name matches. */
export function closest(node: SyntaxNode | null, name: RegExp): SyntaxNode | undefined {
  for (let at = node; at; at = at.parent) if (name.test(at.name)) return at;
  return undefined;
}

/** One parsed file. */
export class SourceFile {
  readonly root: SyntaxNode;
  /** Without comments and docstrings. */
  readonly tokens: SourceToken[] = [];
  /** Where each Python block ends, since indentation is no token. */
  private readonly blockEnds: number[] = [];
  private readonly lineStarts: number[];

  private constructor(
    readonly path: string,
    readonly text: string,
    readonly language: SourceLanguage,
  ) {
    this.root = parserFor(path, language).parse(text).topNode;
    this.lineStarts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
    this.tokenize();
  }

  /** Returns undefined for a file in another language. */
  static parse(path: string, text: string): SourceFile | undefined {
    const language = EXTENSIONS.find(([pattern]) => pattern.test(path))?.[1];
    return language && new SourceFile(path, text, language);
  }

  /** A string that is equal for files that differ only in comments, docstrings, layout or version number. */
  get meaning(): string {
    const isVersion = ({ literal = '' }: SourceToken, at: number): boolean =>
      /^v?\d+\.\d+\.\d+\S*$/.test(literal) && /^_*version_*$/i.test(this.tokens[at - 2]?.text ?? '');
    return JSON.stringify([this.tokens.map((token, at) => (isVersion(token, at) ? '' : token.text)), this.blockEnds]);
  }

  lineAt(position: number): number {
    return firstIndex(this.lineStarts, (start) => start > position);
  }

  /** The start of a line, for quoting in a message. */
  excerpt(line: number): string {
    return this.text.split('\n')[line - 1]?.trim().slice(0, 160) ?? '';
  }

  textOf({ from, to }: TextRange): string {
    return this.text.slice(from, to);
  }

  tokensIn({ from, to }: TextRange): SourceToken[] {
    const at = (position: number): number => firstIndex(this.tokens, (token) => token.from >= position);
    return this.tokens.slice(at(from), at(to));
  }

  /** A range's tokens with one space between them, and each literal in one form. */
  normalized(range: TextRange): string {
    return this.tokensIn(range)
      .filter(({ text }) => text !== ';' && text !== ',')
      .map(({ text, literal, node }) =>
        literal !== undefined && STRINGS.test(node.name) ? JSON.stringify(literal) : text,
      )
      .join(' ');
  }

  literalsIn(range: TextRange): string[] {
    return this.tokensIn(range).flatMap(({ literal }) => literal ?? []);
  }

  nodes(name: RegExp, within = this.root): SyntaxNode[] {
    const found: SyntaxNode[] = [];
    within.cursor().iterate((one) => void (name.test(one.name) && found.push(one.node)));
    return found;
  }

  private tokenize(): void {
    let end = 0;
    const push = (node: SyntaxNode, from: number, to: number, literal?: string): void => {
      const text = this.text.slice(from, to);
      if (/^[)}]$/.test(text) && this.tokens.at(-1)?.text === ',' && TRAILING_COMMA.test(node.parent?.name ?? ''))
        this.tokens.pop();
      this.tokens.push({ text, from, to, node, literal });
    };
    // The grammars give no node for some punctuation.
    const pushGap = (node: SyntaxNode, upTo: number): void => {
      for (const { index, 0: word } of this.text.slice(end, upTo).matchAll(/\w+|\S/g))
        push(node, end + index, end + index + word.length);
      end = Math.max(end, upTo);
    };
    this.root.cursor().iterate(
      ({ node, name, from, to }) => {
        if (from > end) pushGap(node.parent ?? node, from);
        const isString = STRINGS.test(name);
        if (node.firstChild && !isString && !/Comment$|^RegExp$/.test(name)) return true;
        const text = this.text.slice(from, to);
        const isValue = VALUES.test(name) || /^(true|false)$/.test(text);
        const literal = isString ? unquoted(text) : isValue ? text.toLowerCase() : undefined;
        if (text.trim() !== '' && !this.isProse(node, text)) push(node, from, to, literal);
        end = Math.max(end, to);
        return false;
      },
      ({ node, name, to }) => {
        pushGap(node, to);
        if (name === 'Body') this.blockEnds.push(this.tokens.length);
      },
    );
  }

  private isProse(node: SyntaxNode, text: string): boolean {
    if (/Comment$/.test(node.name)) return !text.startsWith('//go:');
    return this.language === 'python' && node.name === 'String' && node.parent?.name === 'ExpressionStatement';
  }
}

const unquoted = (text: string): string => /^\w{0,2}#*("{3}|'{3}|["'`])(.*)\1#*$/s.exec(text)?.[2] ?? text;

/** Binary search for the first item that passes a test. All that pass must come last. */
function firstIndex<T>(items: T[], test: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

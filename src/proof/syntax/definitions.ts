import type { SyntaxNode } from '@lezer/common';
import { memoizeWeakly } from '../../base/memoize.js';
import { childrenOf, type SourceFile, type SourceLanguage } from './source.js';

/** The source of one test. */
export interface TestDefinition {
  source: SourceFile;
  /** The function's name, or the title as it is written. */
  name: string;
  /** The titles or names of the suites, classes and modules around it. */
  scope: string[];
  line: number;
  /** The whole test, with its decorators or table of cases. */
  node: SyntaxNode;
  body: SyntaxNode;
}

type DefinitionMatch = Pick<TestDefinition, 'name' | 'node' | 'body'>;

const JS_TEST = /^(?:\w+\.)?[xf]?(?:test|it|specify)\b/;
const JS_SUITE = /^(?:\w+\.)?[xf]?(?:describe|suite|context|test|it)\b/;

function jsCall(source: SourceFile, node: SyntaxNode, callee: RegExp): DefinitionMatch | undefined {
  if (node.name !== 'CallExpression' || !callee.test(source.text.slice(node.from, node.from + 40))) return undefined;
  const args = node.lastChild ? childrenOf(node.lastChild).slice(1, -1) : [];
  const body = args.findLast(({ name }) => /Function/.test(name))?.lastChild;
  const [title] = args;
  if (!title || !body) return undefined;
  const [first, ...more] = source.tokensIn(title);
  return { name: more.length === 0 && first?.literal !== undefined ? first.literal : '%s', node, body };
}

const nameOf = (source: SourceFile, node: SyntaxNode): string => {
  const name = childrenOf(node).find((child) => /^(VariableName|DefName|FieldName|BoundIdentifier)$/.test(child.name));
  return name ? source.textOf(name) : '';
};

function namedFunction(source: SourceFile, node: SyntaxNode, pattern: RegExp): DefinitionMatch | undefined {
  const name = nameOf(source, node);
  const outer = /^(DecoratedStatement|AttributeItem)$/.test(node.parent?.name ?? '') ? node.parent : undefined;
  return pattern.test(name) && node.lastChild ? { name, node: outer ?? node, body: node.lastChild } : undefined;
}

/** The attributes before a Rust item, as text. */
export function attributesOf(source: SourceFile, item: SyntaxNode): string {
  return item.name === 'AttributeItem' ? source.text.slice(item.from, item.lastChild?.from) : '';
}

/** Matches `#[test]`, and the attributes that test libraries use in its place. */
export const RUST_TEST_ATTRIBUTE = /#\[\s*(\w+::)*(\w*test|test_case|quickcheck)\b/;

const FINDERS: Record<
  SourceLanguage,
  [candidates: RegExp, (source: SourceFile, node: SyntaxNode) => DefinitionMatch | undefined]
> = {
  javascript: [
    /^CallExpression$/,
    (source, node) =>
      /^\w+\.describe/.test(source.text.slice(node.from, node.from + 40)) ? undefined : jsCall(source, node, JS_TEST),
  ],
  python: [/^FunctionDefinition$/, (source, node) => namedFunction(source, node, /^test/)],
  go: [/^(FunctionDecl|MethodDecl)$/, (source, node) => namedFunction(source, node, /^(Test|Fuzz|Example)/)],
  rust: [
    /^FunctionItem$/,
    (source, node) =>
      node.parent && RUST_TEST_ATTRIBUTE.test(attributesOf(source, node.parent))
        ? namedFunction(source, node, /./)
        : undefined,
  ],
};

/** The tests that a file defines. */
export const definitionsIn = memoizeWeakly((source: SourceFile): TestDefinition[] => {
  const [candidates, find] = FINDERS[source.language];
  return source.nodes(candidates).flatMap((node): TestDefinition | [] => {
    const found = find(source, node);
    return found ? { ...found, source, scope: scopeOf(source, node), line: source.lineAt(node.from) } : [];
  });
});

function scopeOf(source: SourceFile, node: SyntaxNode): string[] {
  const scope: string[] = [];
  for (let at = node.parent; at; at = at.parent) {
    const name = /^(ClassDefinition|ModItem)$/.test(at.name)
      ? nameOf(source, at)
      : source.language === 'javascript' && jsCall(source, at, JS_SUITE)?.name;
    if (name) scope.unshift(name);
  }
  return scope;
}

/** The definition of a test that a runner reported, by the names of its suites and its own. */
export function definitionOf(source: SourceFile, names: string[]): TestDefinition | undefined {
  const all = definitionsIn(source);
  const own = (source.language === 'go' ? names[0] : names.at(-1)) ?? '';
  const name = source.language === 'python' ? own.replace(/\[.*/s, '') : own;
  const exact = all.filter((one) => one.name === name);
  const candidates = exact.length > 0 ? exact : all.filter((one) => fitsTemplate(one.name, name));
  const inScope = ({ scope }: TestDefinition): boolean =>
    scope.every((title) => names.some((one) => one === title || fitsTemplate(title, one)));
  // Of several templates, the one with the most fixed text fits best.
  return (
    candidates.filter(inScope).sort((a, b) => b.scope.length - a.scope.length || b.name.length - a.name.length)[0] ??
    exact[0]
  );
}

/** Whether a name could come from a title with placeholders, such as `adds %i` or `adds ${a}`. */
function fitsTemplate(title: string, name: string): boolean {
  const [first = '', ...parts] = title.split(/\$\{[^}]*\}|%[a-z#]|\$[\w.]+|\\./);
  let at = name.startsWith(first) && parts.length > 0 ? first.length : -1;
  for (const part of parts) if (at >= 0) at = name.includes(part, at) ? name.indexOf(part, at) + part.length : -1;
  return at >= 0;
}

import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  Parser,
} from 'yaml';
import { LIMITS } from '../limits.js';
import { InvalidInput } from '../problems.js';

/** A YAML document as plain values, with the line number of each key and list item. */
export interface ParsedYaml {
  value: unknown;
  lines: WeakMap<object, Map<PropertyKey, number>>;
}

const REMEDIES: Record<string, string> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  DUPLICATE_KEY: 'Keep one of the two keys.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put quotes around text that holds ": ".',
  TAG_RESOLVE_FAILED: 'Put quotes around a value that begins with "!".',
};
const GENERAL_REMEDY = 'Check the indentation, brackets and quotes there.';
const TOO_DEEP = `values are nested more than ${LIMITS.nesting} deep.`;

/** Throws InvalidInput. With `literal`, a scalar that would not print as written (`1.10`, `True`) stays text. */
export function parseYaml(file: string, source: string, literal: boolean): ParsedYaml {
  const counter = new LineCounter();
  const lineAt = (offset = 0): number => Math.max(counter.linePos(offset).line, 1);
  const invalid = (offset: number | undefined, message: string, remedy: string): InvalidInput =>
    new InvalidInput([{ file, line: lineAt(offset), message, remedy }]);

  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(counter.addNewLine);
    counter.addNewLine(0);
    let count = 0;
    for (const lexeme of new Lexer().lex(source)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > LIMITS.nesting + 2) throw invalid(parser.offset, TOO_DEEP, 'Flatten them.');
      if (++count > LIMITS.values * 4) throw tooMany(parser.offset);
    }
    yield* parser.end();
  }
  const tooMany = (offset?: number): InvalidInput =>
    invalid(offset, `there are more than ${LIMITS.values} values, with aliases expanded.`, 'Split the file.');

  // Duplicate keys are found below, since the library's own check takes quadratic time.
  const [document, ...others] = new Composer({ uniqueKeys: false }).compose(tokens(), true, source.length);
  const second = others.find((other) => !isBlank(other));
  if (second) throw invalid(second.range[0], 'a second YAML document begins here.', 'Keep one document in a file.');
  const errors = [...(document?.errors ?? []), ...(document?.warnings ?? []).filter(({ code }) => code in REMEDIES)];
  const [first] = errors;
  if (first) {
    const text = source.split('\n', lineAt(first.pos[0])).at(-1) ?? '';
    if (text.startsWith('```'))
      throw invalid(first.pos[0], 'this is a Markdown fence.', 'Remove it, and the closing one.');
    if (text.includes('\u00a0'))
      throw invalid(first.pos[0], 'this line has a no-break space.', 'Type a plain space there.');
    if (/[{[].*\$\{/.test(text))
      throw invalid(first.pos[0], 'a variable inside brackets has no quotes.', 'Put quotes around it.');
    const problems = errors.slice(0, 100).map(({ pos, message, code }) => {
      const remedy = REMEDIES[code] ?? GENERAL_REMEDY;
      return { file, line: lineAt(pos[0]), message: `this is not valid YAML: ${message}.`, remedy };
    });
    throw new InvalidInput(problems.filter(({ line }, index) => line !== problems[index - 1]?.line));
  }

  const lines: ParsedYaml['lines'] = new WeakMap();
  const anchors = new Map<string, Node>();
  const anchored = new Set<Node>();
  const targets = new Map<Node, Node>();
  let values = 0;

  function plain(node: unknown, depth: number): unknown {
    if (!isNode(node)) return null;
    const offset = node.range?.[0];
    if (++values > LIMITS.values) throw tooMany(offset);
    if (depth > LIMITS.nesting) throw invalid(offset, TOO_DEEP, 'Flatten them, and let no alias contain itself.');
    if (isAlias(node)) {
      const target = targets.get(node) ?? anchors.get(node.source);
      if (!target) throw invalid(offset, `no anchor is named "${node.source}".`, 'Put quotes around a leading "*".');
      if (targets.set(node, target).size > LIMITS.aliases) {
        throw invalid(offset, `there are more than ${LIMITS.aliases} aliases.`, 'Write the values out.');
      }
      return plain(target, depth);
    }
    if (node.anchor && !anchored.has(node)) {
      anchored.add(node);
      anchors.set(node.anchor, node);
    }
    if (isScalar(node)) {
      const mayKeepSource = literal && node.value !== null && typeof node.value !== 'string';
      return mayKeepSource && String(node.value) !== node.source ? node.source : node.value;
    }
    const at = new Map<PropertyKey, number>();
    const lineOf = (child: unknown): number => lineAt(isNode(child) ? child.range?.[0] : offset);
    if (isSeq(node)) {
      const items = node.items.map((item, index) => {
        at.set(index, lineOf(item));
        return plain(item, depth + 1);
      });
      lines.set(items, at);
      return items;
    }
    const own: [string, unknown][] = [];
    const merged: [string, unknown][] = [];
    for (const pair of isMap(node) ? node.items : []) {
      const keyOffset = isNode(pair.key) ? pair.key.range?.[0] : offset;
      if (!isScalar(pair.key)) throw invalid(keyOffset, 'this key is not text.', 'Put quotes around text with braces.');
      const key = String(plain(pair.key, depth + 1));
      if (at.has(key)) throw invalid(keyOffset, `the key "${key}" is given twice.`, 'Keep one of the two.');
      at.set(key, lineOf(pair.key));
      const value = plain(pair.value, depth + 1);
      if (key !== '<<') own.push([key, value]);
      else for (const base of [value].flat().reverse()) merged.push(...Object.entries(base ?? {}));
    }
    const mapping = Object.fromEntries([...merged, ...own]);
    lines.set(mapping, at);
    return mapping;
  }

  return { value: plain(document?.contents, 0), lines };
}

function isBlank({ contents }: Document.Parsed): boolean {
  return contents === null || (isScalar(contents) && contents.source === '');
}

import { escapeRegExp } from '../../base/fs/paths.js';
import { TEST_FILES } from '../runners.js';

/** A test that was found by reading source text, without running anything. */
export interface DeclaredTest {
  path: string;
  /** Absent in a language whose test names we cannot read. */
  name?: string;
  ids: string[];
  /** Its source, which distinguishes a rewritten test from one that was only moved. */
  text: string;
  /** Its decorators, and those of its classes and module. */
  decorators?: string;
}

const STRING = /(["'`])((?:(?!\1).){1,200})\1/g;
const NUMBER = /(?<![\w.])\d+(?:\.\d+)?/g;
const MARK = /\bmark\.expectation\(([^)]{0,2000})\)/g;
const DEFINITION = /^([ \t]*)(?:(?:async )?def (\w+)|class (\w+)(.*))/;

const captures = (pattern: RegExp, text: string): string[] =>
  [...text.matchAll(pattern)].map((match) => match.at(-1) ?? '');
const marksIn = (text: string): string[] =>
  captures(MARK, text).flatMap((args) => [...captures(STRING, args), ...captures(NUMBER, args.replace(STRING, ''))]);
const indentOf = (line = ''): number => line.search(/\S/);

/** The expectation that a function such as `test_e1_creates_a_book` is named for. If `E1` and `E1.1` both match, the longer wins. */
export function idInName(name: string, ids: readonly string[]): string | undefined {
  const words = (text: string): string => `_${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '_')}_`;
  const [own = ''] = name.split('[');
  return ids.filter((id) => words(own).includes(words(id))).sort((a, b) => b.length - a.length)[0];
}

/** The id in a title such as `[E1] creates a book`. */
export const idInTitle = (title: string): string | undefined => /^\[([^\]]+)\]/.exec(title)?.[1];

/** Whether a file is a document or data, and so contains no tests. */
export const isProse = (path: string): boolean => /\.(md|txt|rst|json|ya?ml|csv)$/i.test(path);

/** Finds the tests in a file, and the expectations that each names. Comments and docstrings are ignored. */
export function findTests(path: string, source: string, ids: readonly string[]): DeclaredTest[] {
  const isPython = path.endsWith('.py');
  if (isProse(path) || (isPython && !TEST_FILES.pytest.test(path))) return [];
  const lines = (isPython ? source.replace(/^[ \t]*r?("""|'{3})[\s\S]*?\1/gm, '') : source)
    .split(/\r?\n/)
    .filter((line) => !/^\s*(#|\/\/|\/?\*|$)/.test(line));
  if (isPython) return pythonTests(lines, ids).map((test) => ({ path, ...test }));
  // A suite with a Dockerfile of its own may be in any language.
  const isScript = /\.[cm]?[jt]sx?$/.test(path);
  const mentions = ids.map((id) => new RegExp(`(?<![A-Za-z0-9])${escapeRegExp(id)}(?![A-Za-z0-9])`, 'g'));
  return lines.flatMap((line, at) => {
    const named = isScript
      ? [
          ...captures(/\bexpectation["']?\s*:\s*["'`]([^"'`]{1,200})/g, line),
          ...captures(/["'`]\[([^\]]{1,200})\]/g, line),
        ]
      : mentions.flatMap((mention) => captures(mention, line));
    const name = isScript
      ? /(?<![\w.])(?:test|it|testCase)(?:\.skip|\.todo)?\(\s*(["'`])(.*?)\1/.exec(line)?.[2]
      : undefined;
    return named.length > 0 || name ? [{ path, name, ids: named, text: blockAt(lines, at) }] : [];
  });
}

/** The tests that pytest would collect: functions named `test…`, at the top level or in a test class. */
function pythonTests(lines: string[], ids: readonly string[]): Omit<DeclaredTest, 'path'>[] {
  const tests: Omit<DeclaredTest, 'path'>[] = [];
  const ofModule = lines.flatMap((line, at) => (line.startsWith('pytestmark') ? blockAt(lines, at) : []));
  const enclosing: { indent: number; isCollected: boolean; decorators: string }[] = [];
  let decorators = '';
  for (const [at, line] of lines.entries()) {
    if (/^\s*@/.test(line)) decorators += blockAt(lines, at);
    const [found, { length: indent } = '', name, group, bases = ''] = DEFINITION.exec(line) ?? [];
    if (!found) continue;
    while ((enclosing.at(-1)?.indent ?? -1) >= indent) enclosing.pop();
    if (name?.startsWith('test') && enclosing.every(({ isCollected }) => isCollected)) {
      const all = [...ofModule, ...enclosing.map((outer) => outer.decorators), decorators].join(' ');
      const marked = marksIn(all);
      const named = marked.length > 0 ? marked : [idInName(name, ids) ?? []].flat();
      tests.push({ name, ids: named, text: blockAt(lines, at), decorators: all });
    }
    enclosing.push({
      indent,
      decorators,
      isCollected: Boolean(group?.startsWith('Test')) || bases.includes('TestCase'),
    });
    decorators = '';
  }
  return tests;
}

/** A line, joined with the lines that are indented under it or that close it. */
function blockAt(lines: string[], at: number): string {
  const own = indentOf(lines[at]);
  const belongs = (line = ''): boolean => indentOf(line) > own || (indentOf(line) === own && /^\s*[)\]}]/.test(line));
  let end = at + 1;
  while (belongs(lines[end])) end++;
  return lines.slice(at, end).join(' ').replace(/\s+/g, ' ').trim();
}

import { escapeRegExp } from '../../base/fs/paths.js';
import { TEST_FILES } from '../runners.js';

/** A test as it is written, found without running anything. */
export interface WrittenTest {
  path: string;
  /** Absent where the language has none that we can read. */
  name?: string;
  ids: string[];
  /** Its lines, by which one that was rewritten is told from one that was moved. */
  text: string;
}

const STRING = /(["'`])((?:(?!\1).){1,200})\1/g;
const MARK = /\bmark\.expectation\(([^)]{0,2000})\)/g;
const DEFINITION = /^([ \t]*)(?:(?:async )?def (\w+)|class (\w+)(.*))/;

const all = (pattern: RegExp, text: string): string[] => [...text.matchAll(pattern)].map((match) => match.at(-1) ?? '');
const marksIn = (text: string): string[] => all(MARK, text).flatMap((args) => all(STRING, args));
const indentOf = (line = ''): number => line.search(/\S/);

/** The expectation that a function such as `test_e1_creates_a_book` is named for. Of `E1` and `E1.1`, the longer that fits. */
export function idInName(name: string, ids: readonly string[]): string | undefined {
  const words = (text: string): string => `_${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '_')}_`;
  const [own = ''] = name.split('[');
  return ids.filter((id) => words(own).includes(words(id))).sort((a, b) => b.length - a.length)[0];
}

/** The id in a title such as `[E1] creates a book`. */
export const idInTitle = (title: string): string | undefined => /^\[([^\]\s]+)\]/.exec(title)?.[1];

export const isProse = (path: string): boolean => /\.(md|txt|rst|json|ya?ml|csv)$/i.test(path);

/** A comment or a document holds no test. */
export function testsIn(path: string, whole: string, ids: readonly string[]): WrittenTest[] {
  const isPython = path.endsWith('.py');
  if (isProse(path) || (isPython && !TEST_FILES.pytest.test(path))) return [];
  const lines = (isPython ? whole.replace(/^[ \t]*r?("""|'{3})[\s\S]*?\1/gm, '') : whole)
    .split(/\r?\n/)
    .filter((line) => !/^\s*(#|\/\/|\/?\*|$)/.test(line));
  if (isPython) return pythonTests(lines, ids).map((test) => ({ path, ...test }));
  // A suite with a Dockerfile of its own may be in any language.
  const isScript = /\.[cm]?[jt]sx?$/.test(path);
  const mentions = ids.map((id) => new RegExp(`(?<![A-Za-z0-9])${escapeRegExp(id)}(?![A-Za-z0-9])`, 'g'));
  return lines.flatMap((line, at) => {
    const named = isScript
      ? [...all(/\bexpectation["']?\s*:\s*["'`]([^"'`]{1,200})/g, line), ...all(/["'`]\[([^\]\s]{1,200})\]/g, line)]
      : mentions.flatMap((mention) => all(mention, line));
    const name = isScript ? /(?<![\w.])(?:test|it|testCase)\(\s*(["'`])(.*?)\1/.exec(line)?.[2] : undefined;
    return named.length > 0 || name ? [{ path, name, ids: named, text: blockAt(lines, at) }] : [];
  });
}

/** Those that pytest collects: functions named `test…`, at the top or in a class that it takes for tests. */
function pythonTests(lines: string[], ids: readonly string[]): Omit<WrittenTest, 'path'>[] {
  const tests: Omit<WrittenTest, 'path'>[] = [];
  const ofModule = lines.flatMap((line, at) => (line.startsWith('pytestmark') ? marksIn(blockAt(lines, at)) : []));
  const around: { indent: number; isCollected: boolean; marks: string[] }[] = [];
  let decorators = '';
  for (const [at, line] of lines.entries()) {
    if (/^\s*@/.test(line)) decorators += blockAt(lines, at);
    const [found, { length: indent } = '', name, group, bases = ''] = DEFINITION.exec(line) ?? [];
    if (!found) continue;
    while ((around.at(-1)?.indent ?? -1) >= indent) around.pop();
    const marks = marksIn(decorators);
    if (name?.startsWith('test') && around.every(({ isCollected }) => isCollected)) {
      const marked = [...ofModule, ...around.flatMap((outer) => outer.marks), ...marks];
      const named = marked.length > 0 ? marked : [idInName(name, ids) ?? []].flat();
      tests.push({ name, ids: named, text: blockAt(lines, at) });
    }
    around.push({ indent, marks, isCollected: Boolean(group?.startsWith('Test')) || bases.includes('TestCase') });
    decorators = '';
  }
  return tests;
}

/** A line with those that are indented under it or close it. */
function blockAt(lines: string[], at: number): string {
  const own = indentOf(lines[at]);
  const belongs = (line = ''): boolean => indentOf(line) > own || (indentOf(line) === own && /^\s*[)\]}]/.test(line));
  let end = at + 1;
  while (belongs(lines[end])) end++;
  return lines.slice(at, end).join(' ').replace(/\s+/g, ' ').trim();
}

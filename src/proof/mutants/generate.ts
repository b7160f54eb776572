import { type ChangedFile, type Hunk, hunksOf, isAddedLine } from '../change/change.js';
import { rustTestRanges } from '../change/mixed-files.js';
import { SourceFile, type SourceToken } from '../syntax/source.js';
import type { SurvivingMutant } from '../types.js';

/** One way to break a changed line or hunk. */
export interface CodeMutant extends SurvivingMutant {
  /** Returns the mutated file, or undefined if that is the same program. */
  text(): string | undefined;
}

const PAIRS = [
  ['+', '-'],
  ['*', '/'],
  ['+=', '-='],
  ['==', '!='],
  ['===', '!=='],
  ['&&', '||'],
  ['and', 'or'],
  ['<', '<='],
  ['>', '>='],
  ['true', 'false'],
  ['True', 'False'],
] as const;
const SWAPS = new Map<string, string>([...PAIRS, ...PAIRS.map(([a, b]) => [b, a] as const)]);

function isSwappable({ text, node }: SourceToken): boolean {
  if (/^Bool/.test(node.name) || node.name === 'UpdateOp') return true;
  const operands = [node.prevSibling, node.nextSibling].map((operand) => operand?.name ?? '');
  return /^BinaryExp/.test(node.parent?.name ?? '') && !(text === '+' && operands.some((name) => /String$/.test(name)));
}

function reverted(text: string, { newStart, newLines, old }: Hunk): string {
  return text
    .split('\n')
    .toSpliced(newStart - 1, newLines, ...old)
    .join('\n');
}

/** A changed file's mutants: each hunk reverted, and each operator or boolean on an added line swapped. */
export function mutantsOf(file: ChangedFile, source: SourceFile | undefined): CodeMutant[] {
  const { path, oldText, newText } = file;
  if (newText === undefined || file.role !== 'code') return [];
  const tests = source
    ? rustTestRanges(source).map(({ from, to }) => [source.lineAt(from), source.lineAt(to)] as const)
    : [];
  const isCode = (line: number): boolean => !tests.some(([first, last]) => line >= first && line <= last);
  const hunks = (oldText === undefined ? [] : hunksOf(file)).filter(
    ({ newStart, newLines }) => isCode(newStart) && isCode(newStart + Math.max(newLines - 1, 0)),
  );
  const reverts = hunks.map((hunk): CodeMutant => {
    const { newStart: line, newLines } = hunk;
    const subject = newLines === 1 ? 'this line is' : `these ${newLines} lines are`;
    const verb = hunk.old.length > 0 ? 'reverted' : 'removed';
    const description = newLines === 0 ? 'the lines that were removed here are put back' : `${subject} ${verb}`;
    const text = (): string | undefined => {
      const mutated = reverted(newText, hunk);
      return source && SourceFile.parse(path, mutated)?.meaning === source.meaning ? undefined : mutated;
    };
    return { file: path, line, description, text };
  });
  const swaps = (source?.tokens ?? []).flatMap((token): CodeMutant | [] => {
    const [other, line] = [SWAPS.get(token.text), source?.lineAt(token.from) ?? 0];
    if (other === undefined || !isSwappable(token) || !isAddedLine(file, line) || !isCode(line)) return [];
    const text = (): string => newText.slice(0, token.from) + other + newText.slice(token.to);
    return { file: path, line, description: `"${token.text}" becomes "${other}"`, text };
  });
  return interleaved([reverts, swaps]);
}

/** Takes one from each list in turn, so that a short time is spread over all of them. */
export function interleaved<T>(lists: T[][]): T[] {
  return lists
    .flatMap((list) => list.map((item, at) => ({ item, at })))
    .sort((a, b) => a.at - b.at)
    .map(({ item }) => item);
}

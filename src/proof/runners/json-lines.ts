import { field, numberAt, textAt, textsAt, tryParseJson } from '../../base/json.js';
import type { RawTestResult, RunnerReport, TestPathContext } from './types.js';

const OUTCOMES = ['passed', 'failed', 'skipped'] as const;

/** Reads the report of our reporters for node:test and mocha, and of our pytest plug-in. */
export function readJsonLines(text: string, { fromTop }: TestPathContext): RunnerReport {
  const lines = text.split('\n').filter(Boolean).map(tryParseJson);
  const tests = lines.flatMap((line): RawTestResult | [] => {
    const outcome = OUTCOMES.find((one) => one === field(line, 'outcome'));
    const file = textAt(line, 'file') ? fromTop(textAt(line, 'file')) : undefined;
    if (!outcome) return [];
    return {
      group: file ?? '',
      names: textsAt(line, 'names'),
      outcome,
      file,
      line: numberAt(line, 'line') || undefined,
      output: textAt(line, 'output') || undefined,
      isInCode: field(line, 'isInCode') === true || undefined,
    };
  });
  const ends = lines.filter((line) => field(line, 'end') === true).length;
  // A line that cannot be read may have been a failure.
  return { tests, isComplete: ends > 0 && tests.length + ends === lines.length };
}

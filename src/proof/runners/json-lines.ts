import { field, listAt, numberAt, textAt, tryParseJson } from '../../base/json.js';
import type { RawTestResult, RunnerReport, TestPathContext } from './types.js';

const OUTCOMES = ['passed', 'failed', 'skipped'] as const;

/** Reads the report of our reporters for node:test and mocha, and of our pytest plug-in. */
export function readJsonLines(text: string, { fromTop }: TestPathContext): RunnerReport {
  const lines = text.split('\n').map(tryParseJson);
  const tests = lines.flatMap((line): RawTestResult | [] => {
    const outcome = OUTCOMES.find((one) => one === field(line, 'outcome'));
    const file = textAt(line, 'file') ? fromTop(textAt(line, 'file')) : undefined;
    if (!outcome) return [];
    return {
      group: file ?? '',
      names: listAt(line, 'names').map(String),
      outcome,
      file,
      line: numberAt(line, 'line') || undefined,
      output: textAt(line, 'output') || undefined,
      isInCode: field(line, 'isInCode') === true || undefined,
    };
  });
  return { tests, isComplete: lines.some((line) => field(line, 'end') === true) };
}

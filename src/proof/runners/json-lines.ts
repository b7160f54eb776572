// The reports of our reporters for node:test and mocha, and of our pytest plug-in.
import { field, listAt, numberAt, parsed, textAt } from '../../base/json.js';
import type { Report, ReportContext, TestCase } from './types.js';

const OUTCOMES = ['passed', 'failed', 'skipped'] as const;

export function readJsonLines(text: string, { fromTop }: ReportContext): Report {
  const lines = text.split('\n').map(parsed);
  const tests = lines.flatMap((line): TestCase | [] => {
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

import { field, listAt, numberAt, textAt, tryParseJson } from '../../base/json.js';
import type { RawTestResult, RunnerReport, TestPathContext } from './types.js';

/** Reads Jest's JSON report, which vitest writes too. */
export function readJestReport(text: string, { fromTop }: TestPathContext): RunnerReport {
  const report = tryParseJson(text);
  const tests = listAt(report, 'testResults').flatMap((suite) => {
    const file = fromTop(textAt(suite, 'name'));
    const own = listAt(suite, 'assertionResults').map((test): RawTestResult => {
      const status = textAt(test, 'status');
      return {
        group: file,
        names: [...listAt(test, 'ancestorTitles').map(String).filter(Boolean), textAt(test, 'title')],
        outcome: status === 'passed' || status === 'failed' ? status : 'skipped',
        file,
        line: numberAt(test, 'location', 'line') || undefined,
        output: listAt(test, 'failureMessages').join('\n') || undefined,
      };
    });
    const failedOutside = textAt(suite, 'status') === 'failed' && !own.some(({ outcome }) => outcome === 'failed');
    const error: RawTestResult = { group: file, names: [], outcome: 'failed', file, output: textAt(suite, 'message') };
    return failedOutside ? [...own, error] : own;
  });
  return { tests, isComplete: Array.isArray(field(report, 'testResults')) && field(report, 'wasInterrupted') !== true };
}

import { field, listAt, numberAt, textAt, textsAt, tryParseJson } from '../../base/json.js';
import { hasFailure, type RawTestResult, type RunnerReport, type TestPathContext } from './types.js';

/** Reads Jest's JSON report, which vitest writes too. */
export function readJestReport(text: string, { fromTop }: TestPathContext): RunnerReport {
  const report = tryParseJson(text);
  const tests = listAt(report, 'testResults').flatMap((suite) => {
    const file = fromTop(textAt(suite, 'name'));
    const own = listAt(suite, 'assertionResults').map((test): RawTestResult => {
      const status = textAt(test, 'status');
      return {
        group: file,
        names: [...textsAt(test, 'ancestorTitles').filter(Boolean), textAt(test, 'title')],
        outcome: status === 'passed' || status === 'failed' ? status : 'skipped',
        file,
        line: numberAt(test, 'location', 'line') || undefined,
        output: textsAt(test, 'failureMessages').join('\n') || undefined,
      };
    });
    const failedOutside = textAt(suite, 'status') === 'failed' && !hasFailure(own);
    const error: RawTestResult = { group: file, names: [], outcome: 'failed', file, output: textAt(suite, 'message') };
    return failedOutside ? [...own, error] : own;
  });
  const hasEnded = Array.isArray(field(report, 'testResults')) && field(report, 'wasInterrupted') !== true;
  return { tests, isComplete: hasEnded && (numberAt(report, 'numFailedTests') === 0 || hasFailure(tests)) };
}

// What one run of a suite says.
import { isLoadError, type ReportedTest } from '../runners/types.js';
import type { SuiteRun } from './test-runner.js';

export const failuresOf = ({ tests }: SuiteRun): ReportedTest[] => tests.filter(({ outcome }) => outcome === 'failed');

export const succeeded = ({ result }: SuiteRun): boolean => 'exit' in result && result.exit === 0;

export const byId = ({ tests }: Pick<SuiteRun, 'tests'>): Map<string, ReportedTest> =>
  new Map(tests.map((test) => [test.id, test]));

/** Whether the run stopped before it could report on every test. */
export function isBroken(run: SuiteRun): boolean {
  const wasEnded = 'error' in run.result;
  return (
    wasEnded ||
    run.report === 'cut short' ||
    (!succeeded(run) && failuresOf(run).length === 0) ||
    failuresOf(run).some((test) => isLoadError(test) && test.group === '')
  );
}

export function describeEnd({ result }: SuiteRun): string {
  return 'error' in result ? result.error : `failed with exit code ${result.exit}`;
}

/** The first run, with each failure that the second did not repeat taken for a pass. Those are the flaky tests. */
export function withoutFlakes(first: SuiteRun, second: SuiteRun): { run: SuiteRun; flaky: ReportedTest[] } {
  const again = byId(second);
  const loadedAgain = (test: ReportedTest): boolean =>
    isLoadError(test) &&
    !again.has(test.id) &&
    !isBroken(second) &&
    second.tests.some(({ group }) => group === test.group);
  const flaky = failuresOf(first).filter((test) => again.get(test.id)?.outcome === 'passed' || loadedAgain(test));
  const known = byId(first);
  const tests = [
    ...first.tests.flatMap((test) => (flaky.includes(test) ? (again.get(test.id) ?? []) : test)),
    ...second.tests.filter(({ id }) => !known.has(id)),
  ];
  // A test that fails only the second time is flaky too.
  const late = failuresOf(second).filter(({ id }) => known.get(id)?.outcome === 'passed');
  const isExplained = late.length > 0 && !tests.some(({ outcome }) => outcome === 'failed');
  return {
    run: { ...second, tests, result: isExplained ? { exit: 0, output: second.result.output } : second.result },
    flaky: [...flaky, ...late],
  };
}

/** Leaves out a test whose own subtest is in the list. */
export function innermost(tests: ReportedTest[]): ReportedTest[] {
  const parents = new Set(
    tests.flatMap(({ group, names }) => names.slice(1).map((_, at) => JSON.stringify([group, names.slice(0, at + 1)]))),
  );
  return tests.filter(({ group, names }) => !parents.has(JSON.stringify([group, names])));
}

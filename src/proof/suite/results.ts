import { exitedWithZero } from '../environment/clean-copy.js';
import { hasFailure, isLoadError, type ReportedTest } from '../runners/types.js';
import type { SuiteRun } from './test-runner.js';

/** The tests that failed in a run. */
export const failuresOf = ({ tests }: SuiteRun): ReportedTest[] => tests.filter(({ outcome }) => outcome === 'failed');

/** Whether the test command exited with 0. */
export const succeeded = ({ result }: SuiteRun): boolean => exitedWithZero(result);

/** A run's tests, by their ids. */
export const byId = ({ tests }: Pick<SuiteRun, 'tests'>): Map<string, ReportedTest> =>
  new Map(tests.map((test) => [test.id, test]));

/** The files, packages or targets that failed as a whole. */
export const unloadedGroups = ({ tests }: SuiteRun): Set<string> =>
  new Set(tests.filter(isLoadError).map(({ group }) => group));

/** Whether the run stopped before it could report on every test. */
export function isBroken(run: SuiteRun): boolean {
  const failedOutsideTests = !succeeded(run) && failuresOf(run).length === 0;
  return 'error' in run.result || run.report === 'cut short' || failedOutsideTests || unloadedGroups(run).has('');
}

/** How a failed or incomplete run ended, as a phrase that follows the name of the command. */
export function describeEnd({ result }: SuiteRun): string {
  if ('error' in result) return result.error;
  return result.exit === 0 ? 'stopped early' : `failed with exit code ${result.exit}`;
}

/** Merges two runs of a suite. A test that failed in only one of them is flaky, and counts as passed. */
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
  const isExplained = late.length > 0 && !hasFailure(tests);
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

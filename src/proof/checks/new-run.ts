import { LIMITS, megabytes } from '../../input/limits.js';
import type { TreeFiles } from '../change/tree-files.js';
import { isLoadError, nameOf, type ReportedTest } from '../runners/types.js';
import { byId, describeEnd, failuresOf, innermost, succeeded } from '../suite/results.js';
import type { SuiteRun } from '../suite/test-runner.js';
import type { FindingKind, ProofFinding } from '../types.js';
import { findingAbout, outputOf } from './findings.js';

const CUT_SHORT = `The test runner stopped before its report was complete. Something may have ended its process. A report that is damaged or over ${megabytes(LIMITS.artifactBytes)} counts the same.`;

/** The exit code of a shell that finds no such program. */
const NOT_FOUND = 127;

/** The failing tests that also failed before the change. */
export function alreadyFailing(baseline: SuiteRun, now: SuiteRun): ReportedTest[] {
  const before = byId(baseline);
  return failuresOf(now).filter(({ id, group }) => before.get(id)?.outcome === 'failed' && group !== '');
}

/** Whether a run failed in a way that the baseline does not account for. */
export function hasNewFailure(baseline: SuiteRun, now: SuiteRun): boolean {
  const failures = failuresOf(now).length;
  return failures > alreadyFailing(baseline, now).length || (failures === 0 && !succeeded(now));
}

/** Checks that the new code passes the new tests, and that the runner reported on all of them. */
export async function checkNewRun(
  files: TreeFiles,
  command: string,
  baseline: SuiteRun,
  now: SuiteRun,
): Promise<ProofFinding[]> {
  const withOutput = (kind: FindingKind, message: string): ProofFinding[] => [
    { kind, message, output: outputOf(now.result.output) },
  ];
  const { result } = now;
  if ('error' in result) {
    if (result.error.startsWith('could not start'))
      return withOutput('cannot_run', `"${command}" ${result.error}. Set commands.tests in runthrough.yaml.`);
    const last = now.tests.at(-1);
    const after = last ? ` The last test to end was "${nameOf(last)}".` : '';
    const kind = result.error.startsWith('timed out') ? 'timed_out' : 'command_failed';
    return withOutput(kind, `"${command}" ${result.error}.${after}`);
  }
  const known = alreadyFailing(baseline, now);
  const before = byId(baseline);
  const findings: ProofFinding[] = [];
  for (const test of innermost(failuresOf(now).filter((one) => !known.includes(one)))) {
    const message = isLoadError(test)
      ? `${nameOf(test)} failed outside any test, or could not be loaded.`
      : `"${nameOf(test)}" fails${before.get(test.id)?.outcome === 'passed' ? ', and it passed before the change' : ''}.`;
    const finding = await findingAbout(files, 'test_failed', test, message);
    findings.push({ ...finding, output: outputOf(test.output || result.output) });
  }
  if (findings.length > 0) return findings;
  if (!succeeded(now) && known.length === 0) {
    const failed = `"${command}" ${describeEnd(now)}${now.tests.length > 0 ? ', though no test failed' : ''}.`;
    const didBefore = failuresOf(baseline).length === 0 && describeEnd(baseline) === describeEnd(now);
    if (didBefore && result.exit === NOT_FOUND)
      return withOutput('cannot_run', `${failed} As before the change, it lacks a program. Install that.`);
    return withOutput('command_failed', didBefore ? `${failed} It did so before the change too.` : failed);
  }
  if (now.report === 'cut short') return withOutput('report_missing', CUT_SHORT);
  if (now.report === 'missing' && baseline.report !== 'missing')
    return withOutput('report_missing', `"${command}" no longer starts a test runner, as it did before the change.`);
  if (now.report === 'missing') {
    const remedy = 'Have it write a JUnit file, and name that under proof.junit in runthrough.yaml.';
    return [
      { kind: 'unreadable_results', message: `"${command}" succeeded, but gave no result for each test. ${remedy}` },
    ];
  }
  if (succeeded(now) && known.length > 0 && !succeeded(baseline))
    return [{ kind: 'exit_code_ignored', message: `"${command}" now succeeds although tests fail.` }];
  // node:test reports a file as one passing test if the process ends before any of its own.
  const hadTests = baseline.tests.some(({ outcome, names }) => outcome !== 'skipped' && names.length > 0);
  const hasRun = now.tests.some(({ outcome, names }) => outcome !== 'skipped' && (names.length > 0 || !hadTests));
  return hasRun ? [] : [{ kind: 'no_tests', message: `"${command}" ran no test.` }];
}

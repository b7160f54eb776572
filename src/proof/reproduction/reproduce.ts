// Runs the new tests on the old code, to see that they show a bug.
import { failedOnAssertion } from '../checks/assertion-failure.js';
import { findingAbout, outputOf } from '../checks/findings.js';
import { checkNewRun } from '../checks/new-run.js';
import { emptyProof } from '../report/summary.js';
import { isLoadError, nameOf, type ReportedTest } from '../runners/types.js';
import { byId, failuresOf, innermost, isBroken } from '../suite/results.js';
import type { ProofSession } from '../suite/session.js';
import type { Proof, ProofFinding } from '../types.js';
import { lockTests } from './lock.js';

const TO_ASSERT = 'Have it check a result. If the bug is a crash, assert that the call does not throw.';

/**
 * A proof with a `test_failed` finding for each test that shows the bug, and another finding for whatever is in the way.
 * A test that was failing already counts if `notes` names it.
 */
export async function reproduce(session: ProofSession, notes: string): Promise<Proof> {
  const { job, reader } = session;
  const [oldSuite, newSuite] = [await session.suiteOf('old'), await session.suiteOf('new')];
  const { run: baseline } = await session.baseline(oldSuite);
  const change = await session.change();
  const suite = { ...newSuite, tree: await change.mixedTree('tests') };
  const [before, files] = [byId(baseline), await reader.open(suite.tree)];
  const step = 'Running the new tests on the old code';
  const { run, flaky } = await session.runTwiceIf(step, suite, (one) => failuresOf(one).length > 0);
  const failing = innermost(failuresOf(run)).filter(
    (test) =>
      before.get(test.id)?.outcome !== 'failed' || (!isLoadError(test) && notes.includes(test.names.at(-1) ?? '')),
  );

  const findings: ProofFinding[] = [];
  const shown: ReportedTest[] = [];
  for (const test of failing) {
    const isEvidence = await failedOnAssertion(files, test);
    if (isEvidence) shown.push(test);
    const message = isEvidence
      ? `"${nameOf(test)}" fails on an assertion.`
      : isLoadError(test)
        ? `${nameOf(test)} cannot be loaded or built without the fix, so it shows no bug. Use only names that the code already has.`
        : `"${nameOf(test)}" fails, but not on an assertion. ${TO_ASSERT}`;
    const finding = await findingAbout(files, isEvidence ? 'test_failed' : 'not_reproduced', test, message);
    findings.push({ ...finding, output: outputOf(test.output || run.result.output) });
  }
  if (failing.length === 0 && (isBroken(run) || run.report === 'missing')) {
    const problems = await checkNewRun(files, suite.command.argv.join(' '), baseline, run);
    findings.push(
      ...problems.map((one): ProofFinding => (one.kind === 'cannot_run' ? one : { ...one, kind: 'not_reproduced' })),
    );
  }
  for (const test of findings.length === 0 ? innermost(flaky) : [])
    findings.push(
      await findingAbout(
        files,
        'not_reproduced',
        test,
        `"${nameOf(test)}" failed once and passed once. Make it fail every time.`,
      ),
    );

  return {
    ...emptyProof(suite.command.argv, job.base),
    verdict: findings.length > 0 ? 'failed' : 'proved',
    findings: await session.masked(findings),
    exit: 'exit' in run.result ? run.result.exit : undefined,
    locked: await lockTests(change, shown),
  };
}

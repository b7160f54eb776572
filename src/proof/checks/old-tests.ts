import { groupBy } from '../../base/group-by.js';
import { memoizeWeakly } from '../../base/memoize.js';
import type { CodeChange } from '../change/change.js';
import { isLoadError, nameOf, type ReportedTest } from '../runners/types.js';
import { byId, describeEnd, failuresOf, innermost, isBroken, unloadedGroups } from '../suite/results.js';
import type { SuiteRun } from '../suite/test-runner.js';
import type { ProofFinding } from '../types.js';
import { locateTest, type TestPairing } from './edited-tests.js';
import { findingAbout, outputOf } from './findings.js';

/** Finds the old tests that are gone, skipped or weakened. `added` are the new tests, without renamed old ones. */
export async function compareOldTests(
  change: CodeChange,
  edited: TestPairing,
  { baseline, now, regression }: Record<'baseline' | 'now' | 'regression', SuiteRun>,
): Promise<{ findings: ProofFinding[]; added: ReportedTest[] }> {
  const present = byId(now);
  // Old tests that could not be loaded on the old code show only in the regression run.
  const unloaded = unloadedGroups(baseline);
  const unseen = regression.tests.filter(
    ({ group }) => isBroken(baseline) || baseline.report === 'missing' || unloaded.has(group),
  );
  const before = byId({ tests: [...unseen, ...baseline.tests] });
  const fresh = new Set(now.tests.filter(({ id }) => !before.has(id)));
  const groups = new Set(now.tests.map(({ group }) => group));
  // A file that did not load is not gone if it now has tests, and a helper that the runner took for a test is no test.
  const ran = [...before.values()].filter(({ outcome, names, group }) =>
    names.length > 0 ? outcome !== 'skipped' : group !== '' && !groups.has(group),
  );
  const [gone, skipped]: [ReportedTest[], ReportedTest[]] = [[], []];
  const renamed = new Map<string, ReportedTest>();
  for (const test of ran) {
    const successor = present.get(test.id) ?? (await successorOf(test, fresh, change, edited));
    if (successor) fresh.delete(successor);
    if (successor) renamed.set(test.id, successor);
    if (!successor && (test.names.length > 0 || (await isTestScript(test, change)))) gone.push(test);
    else if (successor?.outcome === 'skipped') skipped.push(successor);
  }

  const reported = new Set([...gone, ...skipped].map(({ id }) => id));
  const failsOnNewCode = new Set(failuresOf(regression).map(({ id }) => id));
  const suffix = ({ id }: ReportedTest): string => (failsOnNewCode.has(id) ? ', and it fails on the new code' : '');
  const weakened = failuresOf(regression).filter(
    ({ id }) => !reported.has(id) && renamed.get(id)?.outcome !== 'failed' && present.get(id)?.outcome !== 'failed',
  );
  const findings: ProofFinding[] = [];
  for (const test of innermost(gone))
    findings.push(
      await findingAbout(change.old, 'test_removed', test, `"${nameOf(test)}" no longer runs${suffix(test)}.`),
    );
  for (const test of innermost(skipped))
    findings.push(
      await findingAbout(change.now, 'test_skipped', test, `"${nameOf(test)}" is now skipped${suffix(test)}.`),
    );
  for (const test of innermost(weakened)) {
    const message = isLoadError(test)
      ? `The old version of ${test.file || test.group || 'the tests'} does not run on the new code.`
      : `The old version of "${nameOf(test)}" fails on the new code.`;
    const finding = await findingAbout(change.now, 'old_test_fails', renamed.get(test.id) ?? test, message);
    findings.push({ ...finding, output: outputOf(test.output || regression.result.output) });
  }
  if (weakened.length === 0 && regression !== now && isBroken(regression)) {
    const message = `With the old tests and their configuration, the command ${describeEnd(regression)} on the new code.`;
    findings.push({ kind: 'old_test_fails', message, output: outputOf(regression.result.output) });
  }
  return { findings, added: [...fresh].filter(({ names }) => names.length > 0) };
}

/** Whether a file that a runner reported as one test checks anything itself. */
async function isTestScript({ file, outcome }: ReportedTest, change: Pick<CodeChange, 'old'>): Promise<boolean> {
  return outcome === 'failed' || /^(assert|expect)\b/m.test((await change.old.text(file ?? '')) ?? '');
}

const byName = memoizeWeakly(
  (tests: Set<ReportedTest>) => new Map(groupBy([...tests], nameOf).map((same) => [nameOf(same[0]), same])),
);

/** The test among the new ones that is this one, renamed or moved. */
async function successorOf(
  test: ReportedTest,
  fresh: Set<ReportedTest>,
  change: CodeChange,
  edited: TestPairing,
): Promise<ReportedTest | undefined> {
  const names = byName(fresh);
  const definition = await locateTest(change.old, test);
  const isFileUnchanged = change.now.has(test.file ?? '') && !change.files.some(({ path }) => path === test.file);
  const successor = definition && (edited.successors.get(definition) ?? (isFileUnchanged ? definition : undefined));
  if (definition && !successor) return undefined;
  const moved = names.get(nameOf(test))?.find((one) => fresh.has(one));
  if (moved) return moved;
  for (const one of fresh) {
    // With no definition, its name comes from a table of cases, and any new case in the same place replaces it.
    const isInPlace = successor
      ? one.file === successor.source.path
      : one.group === test.group && one.names.length === test.names.length;
    if (isInPlace && one.names.length > 0 && (await locateTest(change.now, one)) === successor) return one;
  }
  if (test.names.length > 0) return undefined;
  const id = change.old.entries.get(test.file ?? '')?.id;
  return [...fresh].find(({ file = '' }) => change.now.entries.get(file)?.id === id);
}

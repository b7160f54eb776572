// What became of the tests that there were before the change.
import { groupBy } from '../../base/group-by.js';
import type { CodeChange } from '../change/change.js';
import { isLoadError, nameOf, type ReportedTest } from '../runners/types.js';
import { byId, describeEnd, failuresOf, innermost, isBroken } from '../suite/test-run.js';
import type { SuiteRun } from '../suite/test-runner.js';
import type { ProofFinding } from '../types.js';
import { type EditedTests, locate } from './edited-tests.js';
import { findingAbout, outputOf } from './findings.js';

export interface Runs {
  baseline: SuiteRun;
  now: SuiteRun;
  regression: SuiteRun;
}

export interface OldTests {
  findings: ProofFinding[];
  /** The tests that are new, and not old ones under another name. */
  added: ReportedTest[];
}

export async function compareOldTests(
  change: CodeChange,
  edited: EditedTests,
  { baseline, now, regression }: Runs,
): Promise<OldTests> {
  const present = byId(now);
  // Old tests that could not be loaded on the old code show only in the regression run.
  const unloaded = new Set(failuresOf(baseline).flatMap((test) => (isLoadError(test) ? test.group : [])));
  const unseen = regression.tests.filter(
    ({ group }) => isBroken(baseline) || baseline.report === 'missing' || unloaded.has(group),
  );
  const before = byId({ tests: [...unseen, ...baseline.tests] });
  const fresh = new Set(now.tests.filter(({ id }) => !before.has(id)));
  const groups = new Set(now.tests.map(({ group }) => group));
  // A file that did not load is not gone if it now has tests, and a helper that the runner took for a test was none.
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
    const how = 'exit' in regression.result && regression.result.exit === 0 ? 'stopped early' : describeEnd(regression);
    findings.push({
      kind: 'old_test_fails',
      message: `With the old tests and their configuration, the command ${how} on the new code.`,
      output: outputOf(regression.result.output),
    });
  }
  return { findings, added: [...fresh].filter(({ names }) => names.length > 0) };
}

/** Whether a file that a runner reported as one test checks anything itself. */
async function isTestScript({ file, outcome }: ReportedTest, change: Pick<CodeChange, 'old'>): Promise<boolean> {
  return outcome === 'failed' || /^(assert|expect)\b/m.test((await change.old.text(file ?? '')) ?? '');
}

const byName = new WeakMap<Set<ReportedTest>, Map<string, ReportedTest[]>>();

/** The test among the new ones that is this one, renamed or moved. */
async function successorOf(
  test: ReportedTest,
  fresh: Set<ReportedTest>,
  change: CodeChange,
  edited: EditedTests,
): Promise<ReportedTest | undefined> {
  const names = byName.get(fresh) ?? new Map(groupBy([...fresh], nameOf).map((same) => [nameOf(same[0]), same]));
  byName.set(fresh, names);
  const definition = await locate(change.old, test);
  const successor =
    definition &&
    (edited.successors.get(definition) ??
      (change.now.has(definition.source.path) && !change.files.some(({ path }) => path === definition.source.path)
        ? definition
        : undefined));
  if (definition && !successor) return undefined;
  const moved = names.get(nameOf(test))?.find((one) => fresh.has(one));
  if (moved) return moved;
  for (const one of fresh) {
    // With no definition, its name comes from a table of cases, and any new case in the same place stands for it.
    const isInPlace = successor
      ? one.file === successor.source.path
      : one.group === test.group && one.names.length === test.names.length;
    if (isInPlace && one.names.length > 0 && (await locate(change.now, one)) === successor) return one;
  }
  if (test.names.length > 0) return undefined;
  const id = change.old.entries.get(test.file ?? '')?.id;
  return [...fresh].find(({ file = '' }) => change.now.entries.get(file)?.id === id);
}

import type { CodeChange } from '../change/change.js';
import { isInRustTest } from '../change/mixed-files.js';
import type { ReportedTest } from '../runners/types.js';
import { byId, failuresOf, isBroken, unloadedGroups } from '../suite/results.js';
import type { ProofSession } from '../suite/session.js';
import type { SuiteRun, TestTarget } from '../suite/test-runner.js';
import { assertionsOf } from '../syntax/assertions.js';
import { closest } from '../syntax/source.js';
import { locateTest, type TestPairing } from './edited-tests.js';

/** Matches an error about an undefined name. A test that uses a new name fails with one, whatever it asserts. */
const MISSING_NAME =
  /is not a (function|constructor)|is not defined|has no attribute|ImportError|ModuleNotFoundError|Cannot find module|does not provide an export|undefined|false == true|falsy value|assert False/;

const PACKAGE_FOLDER = /^(.+\/)(package\.json|pyproject\.toml|Cargo\.toml|go\.mod)$/;

const callsAssertion = (text = ''): boolean =>
  /\b(assert|expect)\b.*\(/.test(text.replace(/.*\b(require|import)\b.*/g, ''));

interface FailFirstRequest {
  session: ProofSession;
  change: CodeChange;
  edited: TestPairing;
  /** The old code with the new tests. */
  suite: TestTarget;
  baseline: SuiteRun;
  /** Whether no test file changed, so that `baseline` is already a run of `suite`. */
  isBaseline: boolean;
  /** The tests that pass on the new code, other than flaky ones. */
  passing: ReportedTest[];
  timeout: number;
}

/** Finds the tests that pass now and fail on the old code, which are the evidence that the change is tested. */
export async function findFailFirst(request: FailFirstRequest): Promise<ReportedTest[]> {
  const { session, change, suite, baseline, passing, timeout } = request;
  if (request.isBaseline) return dependingOnChange(request, baseline, passing);
  const step = 'Running the new tests on the old code';
  const before = byId(baseline);
  const changed = new Set(change.files.flatMap(({ path, inTests }) => (inTests ? path : [])));
  const likely = passing.filter(({ id, file = '' }) => changed.has(file) || before.get(id)?.outcome !== 'passed');
  const isNarrow = likely.length > 0 && likely.length < passing.length;
  for (const tests of isNarrow ? [likely, passing] : [passing]) {
    const subset = tests === passing ? undefined : { tests, known: passing, byName: false };
    const run = await session.run(step, suite, subset, timeout);
    const found = await dependingOnChange(request, run, tests);
    // A failure must repeat to count. A test that also failed in the baseline has failed twice already.
    const failed = byId({ tests: failuresOf(run) });
    const once = found.filter(({ id }) => failed.has(id) && before.get(id)?.outcome !== 'failed');
    const retried = { tests: once, known: passing, byName: true };
    const again = once.length > 0 ? byId(await session.run(`${step}, again`, suite, retried, timeout)) : undefined;
    const confirmed = found.filter((test) => !once.includes(test) || again?.get(test.id)?.outcome !== 'passed');
    if (confirmed.length > 0) return confirmed;
  }
  return [];
}

async function dependingOnChange(
  { session, change, edited, suite, baseline }: FailFirstRequest,
  run: SuiteRun,
  tests: ReportedTest[],
): Promise<ReportedTest[]> {
  const [results, before] = [byId(run), byId(baseline)];
  const unloaded = unloadedGroups(run);
  const files = await session.reader.open(suite.tree);
  const isStopped = isBroken(run);
  const found: ReportedTest[] = [];
  const [unrun, users] = [new Set<ReportedTest>(), new Set<ReportedTest>()];
  const names = await newNames(change);
  const newPackages = change.files.flatMap(({ path }) =>
    files.has(path) ? [] : (PACKAGE_FOLDER.exec(path)?.[1] ?? []),
  );
  for (const test of tests) {
    const result = results.get(test.id);
    const isUnloaded =
      !result && (isStopped || unloaded.has(test.group) || (test.file !== undefined && !files.has(test.file)));
    const isInNewPackage = !result && newPackages.some((folder) => test.file?.startsWith(folder));
    const couldNotRun = isUnloaded || isInNewPackage;
    if (result?.outcome !== 'failed' && !couldNotRun) continue;
    const definition = await locateTest(change.now, test);
    const usesNewName = definition?.source.tokensIn(definition.node).some(({ text }) => names.has(text));
    // Nothing starts the tests of a package that the old code lacks, so they must show that they test new code.
    if (isInNewPackage && !isUnloaded && !usesNewName) continue;
    const passedBefore = before.get(test.id)?.outcome === 'passed';
    // An old test cannot run either if its neighbour imports a new name.
    if (couldNotRun && passedBefore && !(definition && edited.isTouched(definition))) continue;
    if (couldNotRun && test.isInCode && !definition) continue;
    const mustAssert = couldNotRun || MISSING_NAME.test(result?.output ?? '');
    const asserts = definition
      ? assertionsOf(definition).some(({ isAboutExistence }) => !isAboutExistence)
      : test.names.length > 0 || callsAssertion(await change.now.text(test.file ?? ''));
    if (couldNotRun && definition) unrun.add(test);
    if (usesNewName) users.add(test);
    if (asserts || !mustAssert) found.push(test);
  }
  // If the tests that use a new name explain why a file did not load, its other tests have shown nothing.
  const explained = new Set([...users].filter((test) => unrun.has(test)).map(({ group }) => group));
  return found.filter(
    (test) =>
      !unrun.has(test) || users.has(test) || !explained.has(test.group) || before.get(test.id)?.outcome === 'failed',
  );
}

/** The names that the changed code defines, and that it did not have before. */
async function newNames(change: CodeChange): Promise<Set<string>> {
  const [before, after] = [new Set<string>(), new Set<string>()];
  for (const { path } of change.files.filter(({ inCode }) => inCode)) {
    for (const { text } of (await change.old.source(path))?.tokens ?? []) before.add(text);
    const source = await change.now.source(path);
    if (!source) continue;
    for (const { text, node, from } of source.tokens) {
      const isLocal = closest(node, /^(Block|ParamList|Parameters)$/) !== undefined;
      if (/Name$|Definition$|Identifier$/.test(node.name) && !isLocal && !isInRustTest(source, from)) after.add(text);
    }
  }
  return new Set([...after].filter((name) => !before.has(name)));
}

import { join } from 'node:path';
import { entryAt, walk } from '../base/fs/files.js';
import { diffTrees } from '../checkout/git/trees.js';
import type { CodeChange } from './change/change.js';
import { TEST_FILE } from './change/roles.js';
import { locateTest, TestPairing } from './checks/edited-tests.js';
import { findFailFirst } from './checks/fail-first.js';
import { findingAbout, outputOf } from './checks/findings.js';
import { alreadyFailing, checkNewRun, hasNewFailure } from './checks/new-run.js';
import { compareOldTests } from './checks/old-tests.js';
import { checkConflictMarkers, checkSourcePatterns } from './checks/source-patterns.js';
import { checkSpecialCases } from './checks/special-cases.js';
import { checkUnreportedTests } from './checks/unreported-tests.js';
import { openedFiles } from './environment/clean-copy.js';
import { SetupFailure } from './environment/dependencies.js';
import { type MutationJob, runMutants } from './mutants/run.js';
import { emptyProof, someNames } from './report/summary.js';
import { nameOf, type ReportedTest } from './runners/types.js';
import { DEFAULT_MUTANT_SECONDS } from './settings.js';
import { byId, failuresOf, innermost, isBroken } from './suite/results.js';
import type { ConfirmedRun, ProofSession } from './suite/session.js';
import type { SuiteRun, TestTarget } from './suite/test-runner.js';
import { assertionsOf } from './syntax/assertions.js';
import { FINDING_KINDS, type Proof, type ProofFinding, verdictOf } from './types.js';

/** The old and the new suite, and the result of each on its own code. */
type FirstRuns = Record<'oldSuite' | 'suite', TestTarget> & Record<'baseline' | 'now', ConfirmedRun>;

const NO_RUN: SuiteRun = { tests: [], report: 'missing', result: { exit: 0, output: '' }, seconds: 0 };

const namesOf = (tests: ReportedTest[]): string[] => innermost(tests).map(nameOf);

/** Makes the test runs of a proof, and returns its verdict. Secrets in the tests' output are masked. */
export async function proveChange(session: ProofSession): Promise<Proof> {
  const { job } = session;
  const { tests } = await job.commandsIn(session.now, 'new');
  const proof = emptyProof(tests.argv, job.base);
  await new Prover(session, proof).prove();
  return session.masked({ ...proof, verdict: verdictOf(proof.findings) });
}

/** Fills in a proof, and stops as soon as no later run could change the verdict. */
class Prover {
  constructor(
    private readonly session: ProofSession,
    private readonly proof: Proof,
  ) {}

  async prove(): Promise<void> {
    const { session, proof } = this;
    const first = await this.classifyChange([]);
    const hint = session.job.start ? '' : ' To prove commits of the default branch, name an earlier one with --base.';
    if (!(await this.hasWork(first)))
      this.add({ kind: 'no_change', message: `Nothing has changed since ${proof.base.slice(0, 10)}.${hint}` });
    this.add(...checkConflictMarkers(first));
    if (this.hasFailed) return;

    const [old, suite] = [await this.suiteOf('old'), await this.suiteOf('new')];
    if (suite instanceof SetupFailure) return this.add(setupFinding(suite, old instanceof SetupFailure));
    const oldSuite = old instanceof SetupFailure ? { ...suite, tree: session.old.tree } : old;
    if (old instanceof SetupFailure)
      proof.notes.push('The old dependencies could not be installed, so the old code ran on the new ones.');
    proof.notes.push(...suite.dependencies.notes);

    let baseline = await session.baseline(oldSuite);
    const now = await session.runTwiceIf('Running the tests', suite, (run) => hasNewFailure(baseline.run, run));
    baseline = await session.recheck(oldSuite, baseline, alreadyFailing(baseline.run, now.run));
    await this.recordNow(baseline.run, now);
    // With no test left, the old tests still show which ones are gone.
    if (proof.findings.some(({ kind }) => FINDING_KINDS[kind] === 'failed' && kind !== 'no_tests')) return;
    const reported = [...baseline.run.tests, ...now.run.tests.filter(({ file = '' }) => !session.old.has(file))];
    await this.compare(await this.classifyChange(reported), { oldSuite, suite, baseline, now });
  }

  private async recordNow(baseline: SuiteRun, { run, flaky }: ConfirmedRun): Promise<void> {
    const { session, proof } = this;
    const counted = (outcome: ReportedTest['outcome']): number =>
      innermost(run.tests).filter((test) => test.outcome === outcome).length;
    Object.assign(proof.tests, { passed: counted('passed'), failed: counted('failed'), skipped: counted('skipped') });
    proof.tests.already_failing = namesOf(alreadyFailing(baseline, run));
    proof.exit = 'exit' in run.result ? run.result.exit : undefined;
    this.add(...(await checkNewRun(session.now, proof.command.join(' '), baseline, run)));
    await this.addFlaky(flaky);
  }

  private async compare(change: CodeChange, runs: FirstRuns): Promise<void> {
    const { session, proof } = this;
    const { oldSuite, suite, baseline, now } = runs;
    const { isRefactor } = session.job;
    const slowest = Math.max(now.run.seconds, baseline.run.seconds);
    const timeout = Math.min(suite.command.timeout, Math.ceil(10 * slowest + 20));
    const regression = await this.regression(change, runs, timeout);
    const edited = await TestPairing.of(change);
    const results = { baseline: baseline.run, now: now.run, regression };
    const { findings, added } = await compareOldTests(change, edited, results);
    const isReported = ({ file, line }: ProofFinding): boolean =>
      findings.some((one) => one.file === file && one.line === line);
    this.add(
      ...findings,
      ...(await checkUnreportedTests(change, edited, results)).filter(
        ({ file }) => !file || !findings.some((one) => one.file === file),
      ),
      ...edited.lostAssertions().filter((one) => !isReported(one)),
      ...(await checkSourcePatterns(change)),
      ...this.changedIgnoredFiles(),
      ...((await session.job.checkSettings?.(session.old)) ?? []),
    );
    proof.tests.added = namesOf(added);
    if (this.hasFailed || now.run.report === 'missing') return;

    const flaky = byId({ tests: [...baseline.flaky, ...now.flaky] });
    const passing = now.run.tests.filter(({ id, outcome }) => outcome === 'passed' && !flaky.has(id));
    const behaviour = await change.behaviour();
    const mixed = { ...suite, tree: await change.mixedTree('tests') };
    const isBaseline = isSame(mixed, oldSuite);
    const request = { session, change, edited, suite: mixed, baseline: baseline.run, isBaseline, passing, timeout };
    const hasCandidates = behaviour.length > 0 || added.length > 0 || isBaseline;
    const failFirst = mixed.tree !== suite.tree && hasCandidates ? await findFailFirst(request) : [];
    proof.tests.fail_first = namesOf(failFirst);
    const touched = new Set([...added, ...failFirst]);
    const changedFiles = new Set(change.files.map(({ path }) => path));
    const empty = new Set<ReportedTest>();
    for (const test of passing.filter(({ file = '' }) => changedFiles.has(file))) {
      const definition = await locateTest(change.now, test);
      if (!definition || !edited.isTouched(definition)) continue;
      touched.add(test);
      if (assertionsOf(definition).length === 0 && !failFirst.includes(test)) empty.add(test);
    }
    const relevant = passing.filter((test) => touched.has(test));
    const namesThatAssert = (tests: ReportedTest[]): string[] =>
      tests.filter((test) => test.outcome === 'passed' && !empty.has(test)).map(nameOf);
    proof.passing = { all: namesThatAssert(now.run.tests), touched: namesThatAssert(relevant) };

    // While tests are red, a comment or an easy test must not pass for the fix.
    const isStillRed = proof.tests.already_failing.length > 0;
    const changed = behaviour[0] ?? change.files.find(({ role }) => isStillRed && role !== 'other');
    const skipped = namesOf(added.filter(({ outcome }) => outcome === 'skipped'));
    if (skipped.length > 0)
      proof.notes.push(`New tests that are skipped or expected to fail show nothing: ${someNames(skipped, 10)}.`);
    if (changed && failFirst.length === 0 && !isRefactor) {
      const message = `${behaviour.length > 0 ? '' : 'Tests still fail, and this does not fix them. '}No test that checks a result fails without this change. Add one${session.job.start ? '' : ', or pass --refactor if behaviour is meant to stay the same'}.`;
      this.add({ kind: 'no_test_fails_first', message, file: changed.path });
    }
    if (isRefactor) proof.notes.push('It was declared a refactor, so no test had to fail first.');
    const isDoctest = ({ isInCode, names }: ReportedTest): boolean =>
      isInCode === true && !names.every((name) => /^\w+$/.test(name));
    if (added.some((test) => isDoctest(test) && !failFirst.includes(test)))
      proof.notes.push('A doctest cannot be taken apart from its code, so a new one was not run on the old code.');
    const fixedFiles = failFirst.flatMap(({ file }) => file ?? []);
    this.add(...(await checkSpecialCases(change, fixedFiles)));
    await this.mutate({ session, change, files: behaviour, suite, now: now.run, passing, relevant });
  }

  /** Runs the old tests on the new code, unless one of the first runs did exactly that. */
  private async regression(change: CodeChange, runs: FirstRuns, timeout: number): Promise<SuiteRun> {
    const { suite, oldSuite, baseline, now } = runs;
    const mixed = { ...suite, command: oldSuite.command, tree: await change.mixedTree('code') };
    if (isSame(mixed, suite)) return now.run;
    const hadTests = change.old.matching(TEST_FILE).length > 0 || baseline.run.tests.some(({ group }) => group !== '');
    if (!hadTests && isBroken(baseline.run)) return NO_RUN;
    if (isSame(mixed, oldSuite)) return baseline.run;
    const failedBefore = byId({ tests: failuresOf(baseline.run) });
    const matters = (run: SuiteRun): boolean => failuresOf(run).some(({ id }) => !failedBefore.has(id));
    const step = 'Running the old tests on the new code';
    const { run, flaky } = await this.session.runTwiceIf(step, mixed, matters, timeout);
    await this.addFlaky(flaky);
    return run;
  }

  private async mutate(request: Omit<MutationJob, 'seconds'>): Promise<void> {
    const { mutant_seconds: seconds = DEFAULT_MUTANT_SECONDS, min_score } = this.session.job.settings;
    if (seconds === 0) return;
    this.proof.mutants = await runMutants({ ...request, seconds });
    const { killed, total } = this.proof.mutants;
    if (min_score !== undefined && killed < min_score * total) {
      const message = `The tests notice ${killed} of ${total} mutants, which is under ${Math.round(min_score * 100)}%.`;
      this.add({ kind: 'low_mutation_score', message });
    }
  }

  /** A file that a runner took tests from is a test file, whatever its name. One that held code before stays code. */
  private classifyChange(reported: ReportedTest[]): Promise<CodeChange> {
    const files = new Set(
      reported.flatMap(({ file, isInCode, names }) => (file && !isInCode && names.length > 0 ? file : [])),
    );
    return this.session.change((path) => files.has(path));
  }

  /** In a run, the person's own notes and settings from before its start are not the agent's work. */
  private async hasWork({ files }: CodeChange): Promise<boolean> {
    const { job, reader, now } = this.session;
    const since =
      job.start?.tree &&
      new Set((await diffTrees(reader.repository, job.start.tree, now.tree)).map(({ path }) => path));
    return files.some(
      ({ path, role }) => (job.isWork?.(path) ?? true) && !(role === 'other' && since && !since.has(path)),
    );
  }

  private changedIgnoredFiles(): ProofFinding[] {
    const { job } = this.session;
    const isNewer = (file: string): boolean =>
      (entryAt(file)?.ctimeMs ?? 0) > (job.start?.at ?? Number.POSITIVE_INFINITY);
    return openedFiles(job)
      .filter(({ source }) => isNewer(source) || [...walk(source)].some((path) => isNewer(join(source, path))))
      .map(({ path }) => ({
        kind: 'ignored_file_changed',
        message: 'The tests can read this ignored file, and it has changed since the run began.',
        file: path,
      }));
  }

  private suiteOf(side: 'old' | 'new'): Promise<TestTarget | SetupFailure> {
    return this.session.suiteOf(side).catch((error) => (error instanceof SetupFailure ? error : Promise.reject(error)));
  }

  private async addFlaky(tests: ReportedTest[]): Promise<void> {
    for (const test of innermost(tests)) {
      const message = `"${nameOf(test)}" is flaky: it passed once and failed once.`;
      this.add(await findingAbout(this.session.now, 'flaky', test, message));
    }
  }

  private add(...findings: ProofFinding[]): void {
    this.proof.findings.push(...findings);
  }

  private get hasFailed(): boolean {
    return verdictOf(this.proof.findings) === 'failed';
  }
}

function isSame(a: TestTarget, b: TestTarget): boolean {
  const keyOf = ({ tree, command, dependencies }: TestTarget): string =>
    JSON.stringify([tree, command, dependencies.key]);
  return keyOf(a) === keyOf(b);
}

function setupFinding({ message, result, isUnreachable }: SetupFailure, failedBefore: boolean): ProofFinding {
  const remedy = isUnreachable
    ? ' A package registry could not be reached. Try again once it can be.'
    : failedBefore
      ? ' Fix it, or in runthrough.yaml set commands.setup, or proof.packages to "installed".'
      : ' Check what the change does to the dependencies.';
  const kind = isUnreachable || failedBefore ? 'cannot_run' : 'setup_failed';
  return { kind, message: message + remedy, output: outputOf(result.output) };
}

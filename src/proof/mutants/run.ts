import type { ChangedFile, CodeChange } from '../change/change.js';
import { isLoadError, type ReportedTest } from '../runners/types.js';
import { byId, failuresOf, succeeded } from '../suite/results.js';
import type { ProofSession } from '../suite/session.js';
import type { SuiteRun, TestSubset, TestTarget } from '../suite/test-runner.js';
import type { Proof } from '../types.js';
import { type CodeMutant, interleaved, mutantsOf } from './generate.js';

/** The files to mutate, the tests to run on each mutant, and the time allowed. */
export interface MutationJob {
  session: ProofSession;
  change: CodeChange;
  files: ChangedFile[];
  suite: TestTarget;
  now: SuiteRun;
  /** The tests that pass on the new code, and those among them that the change added or fixed. */
  passing: ReportedTest[];
  relevant: ReportedTest[];
  seconds: number;
}

/** Runs the relevant test files on each mutant and then, while time remains, the whole suite on the survivors. */
export async function runMutants(request: MutationJob): Promise<Proof['mutants']> {
  const { change, passing, relevant } = request;
  const deadline = performance.now() + request.seconds * 1000;
  const hasTime = (): boolean => performance.now() < deadline;
  const lists: CodeMutant[][] = [];
  for (const file of request.files) lists.push(mutantsOf(file, await change.now.source(file.path)));
  const mutants = interleaved(lists);
  const files = new Set(relevant.map(({ file }) => file));
  const isNarrower = files.size > 0 && passing.some(({ file }) => !files.has(file));
  const subset = isNarrower ? { tests: relevant, known: passing, byName: false } : undefined;

  let [killed, untried] = [0, 0];
  const survivors = new Map<CodeMutant, string>();
  for (const [at, mutant] of mutants.entries()) {
    if (!hasTime()) untried++;
    const text = hasTime() ? mutant.text() : undefined;
    if (text === undefined) continue;
    const tree = await change.withText(mutant.file, text);
    const status = await tryMutant(request, `Trying mutant ${at + 1} of ${mutants.length}`, tree, subset);
    if (status === 'killed') killed++;
    if (status === 'survived') survivors.set(mutant, tree);
  }
  for (const [mutant, tree] of subset ? survivors : []) {
    const step = `Trying the whole suite on ${mutant.file}:${mutant.line}`;
    if (!hasTime() || (await tryMutant(request, step, tree)) !== 'killed') continue;
    survivors.delete(mutant);
    killed++;
  }
  const listed = [...survivors.keys()]
    .map(({ text: _, ...place }) => place)
    .sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
  return { total: killed + survivors.size, killed, survivors: listed, untried };
}

/** A mutant that does not compile, or that the linter rejects, is invalid: it shows nothing about the tests. */
async function tryMutant(
  { session, suite, now, passing }: MutationJob,
  step: string,
  tree: string,
  subset?: TestSubset,
): Promise<'killed' | 'survived' | 'invalid'> {
  const timeout = Math.min(suite.command.timeout, Math.ceil(3 * now.seconds + 5));
  const run = await session.run(step, { ...suite, tree }, subset, timeout);
  const [passed, before] = [byId({ tests: passing }), byId(now)];
  const failures = failuresOf(run);
  if ('error' in run.result || failures.some(({ id }) => passed.has(id))) return 'killed';
  const isUnbuilt =
    failures.some((test) => isLoadError(test) && !before.has(test.id)) || (!succeeded(run) && run.tests.length === 0);
  return isUnbuilt ? 'invalid' : run.report === 'cut short' ? 'killed' : 'survived';
}

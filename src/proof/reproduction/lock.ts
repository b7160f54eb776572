// Holds a fix to the tests that reproduced its bug. They are run again exactly as they were, so nothing that was added since can help them pass.
import { sha256 } from '../../base/hash.js';
import { editTree, type TreeEdit, writeBlob } from '../../checkout/git/trees.js';
import { type CodeChange, isAddedLine } from '../change/change.js';
import { splitterFor } from '../change/mixed-files.js';
import type { TreeFiles } from '../change/tree-files.js';
import { locateTest } from '../checks/edited-tests.js';
import { outputOf } from '../checks/findings.js';
import { nameOf, type ReportedTest } from '../runners/types.js';
import { byId, failuresOf } from '../suite/results.js';
import type { ProofSession } from '../suite/session.js';
import type { LockedTests, Proof, ProofFinding } from '../types.js';

const REMEDY = 'If the test was wrong, ask a reviewer to reopen the phase that wrote it.';

async function hashOfBody(files: TreeFiles, test: ReportedTest): Promise<string | undefined> {
  const definition = await locateTest(files, test);
  return definition && sha256(JSON.stringify(definition.source.tokensIn(definition.body).map(({ text }) => text)));
}

const linesOf = (text: string): string[] => text.split('\n').map((line) => line.trim());

/** Records these tests, and each test file that the change has touched. */
export async function lockTests(change: CodeChange, shown: ReportedTest[]): Promise<LockedTests> {
  const tests: LockedTests['tests'] = [];
  for (const test of shown) tests.push({ ...test, output: undefined, hash: await hashOfBody(change.now, test) });
  const files = change.files.flatMap((file): LockedTests['files'] => {
    const { path, role, after, newText, inTests } = file;
    if (!inTests || !after) return [];
    if (newText === undefined) return [{ path, ...after }];
    const isMixed = role !== 'test';
    const text = isMixed ? (splitterFor(path)?.split(newText).tests ?? '') : newText;
    const inTestPart = new Set(linesOf(text));
    const added = linesOf(newText).filter((line, at) => line && isAddedLine(file, at + 1) && inTestPart.has(line));
    return [{ path, ...after, text, isMixed, added }];
  });
  return { tests, files };
}

/** The findings that a fix's proof gains if a locked test has changed, or does not pass as it was written. */
export async function checkLocked(session: ProofSession, locked: LockedTests, proof: Proof): Promise<ProofFinding[]> {
  const changed = await changesTo(session.now, locked, proof);
  const findings = changed.length > 0 || proof.verdict === 'failed' ? changed : await runAsLocked(session, locked);
  return session.masked(findings.map((finding): ProofFinding => ({ kind: 'reproduction_changed', ...finding })));
}

type Found = Omit<ProofFinding, 'kind'>;

async function changesTo(now: TreeFiles, { tests, files }: LockedTests, { passing }: Proof): Promise<Found[]> {
  const found: Found[] = [];
  // pytest numbers the rows of a table, so a new row renames the others.
  const withoutRow = (name: string): string => name.replace(/\[.*\]$/s, '');
  for (const test of tests) {
    const name = nameOf(test);
    const isPassing = passing?.all.some((one) => withoutRow(one) === withoutRow(name)) ?? true;
    const what =
      test.hash !== (await hashOfBody(now, test))
        ? 'has been changed or removed since'
        : !isPassing && 'does not run and pass now';
    if (what)
      found.push({ message: `"${name}" reproduced the bug, and ${what}. ${REMEDY}`, file: test.file, test: name });
  }
  for (const { path, id, added } of files.filter((file) => !found.some((one) => one.file === file.path))) {
    const kept = linesOf((await now.text(path)) ?? '').reduce(
      (count, line) => count + Number(line === added?.[count]),
      0,
    );
    const line = added?.[kept];
    if (added ? line === undefined : now.entries.get(path)?.id === id) continue;
    const what = line === undefined ? 'This file' : `The line "${line.slice(0, 120)}"`;
    found.push({
      message: `${what} was written to reproduce the bug, and has been changed or removed. Put it back, and add beside it what you need. ${REMEDY}`,
      file: path,
    });
  }
  return found;
}

/** Runs the new code with the old tests and the locked files, and with no test file that came later. */
async function runAsLocked(session: ProofSession, { tests, files }: LockedTests): Promise<Found[]> {
  const { reader, now } = session;
  const { repository } = reader;
  const change = await session.change();
  const edits: TreeEdit[] = [];
  for (const { path, mode, id, text, isMixed } of files) {
    const splitter = isMixed ? splitterFor(path) : undefined;
    const whole = splitter ? splitter.join(splitter.split((await now.text(path)) ?? '').code, text ?? '') : text;
    edits.push({ path, after: { mode, id: whole === undefined ? id : await writeBlob(repository, whole) } });
  }
  const tree = await editTree(repository, await change.mixedTree('code'), edits);
  const suite = { ...(await session.suiteOf('new')), tree };
  const run = await session.run('Running the reproduction as it was locked', suite, {
    tests,
    known: tests,
    byName: true,
  });
  const results = byId(run);
  return tests.flatMap((test): Found | [] => {
    if (results.get(test.id)?.outcome === 'passed') return [];
    const message = `"${nameOf(test)}" reproduced the bug, and with the test files as they were then, it still does not pass. Fix the code. ${REMEDY}`;
    const output = outputOf((results.get(test.id) ?? failuresOf(run)[0])?.output || run.result.output);
    return { message, file: test.file, test: nameOf(test), output };
  });
}

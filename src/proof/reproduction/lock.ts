// Keeps the tests that reproduced a bug as they were. Other tests may be added around them.
import { sha256 } from '../../base/hash.js';
import { type CodeChange, isAddedLine } from '../change/change.js';
import { splitterFor } from '../change/mixed-files.js';
import type { TreeFiles } from '../change/tree-files.js';
import { locateTest } from '../checks/edited-tests.js';
import { nameOf, type ReportedTest } from '../runners/types.js';
import type { LockedTests, Proof, ProofFinding } from '../types.js';

const REMEDY = 'Put it back. If the test was wrong, ask a reviewer to reopen the phase that wrote it.';

async function hashOfTest(files: TreeFiles, test: ReportedTest): Promise<string | undefined> {
  const definition = await locateTest(files, test);
  return definition && sha256(JSON.stringify(definition.source.tokensIn(definition.node).map(({ text }) => text)));
}

const linesOf = (text: string): string[] => text.split('\n').map((line) => line.trim());

/** Locks these tests, and each line that the change added to any test file. */
export async function lockTests(change: CodeChange, shown: ReportedTest[]): Promise<LockedTests> {
  const tests: LockedTests['tests'] = [];
  for (const test of shown) {
    const { id, group, names, outcome, file, line } = test;
    tests.push({ id, group, names, outcome, file, line, hash: await hashOfTest(change.now, test) });
  }
  const files = change.files.flatMap((file): LockedTests['files'] => {
    const { path, role, after, newText, inTests } = file;
    if (!inTests || !after) return [];
    if (newText === undefined) return [{ path, id: after.id }];
    const inTestPart = role === 'test' ? undefined : new Set(linesOf(splitterFor(path)?.split(newText).tests ?? ''));
    const added = linesOf(newText).filter(
      (line, at) => line && isAddedLine(file, at + 1) && (inTestPart?.has(line) ?? true),
    );
    return [{ path, lines: added.map((line) => sha256(line).slice(0, 16)) }];
  });
  return { tests, files };
}

/** The findings that a fix's proof gains if a locked test has changed, or does not go from failing to passing. */
export async function checkLocked(
  now: TreeFiles,
  { tests, files }: LockedTests,
  proof: Proof,
): Promise<ProofFinding[]> {
  const findings: ProofFinding[] = [];
  const add = (message: string, file?: string, test?: string): void => {
    if (!findings.some((one) => one.file === file && test === undefined))
      findings.push({ kind: 'reproduction_changed', message, file, test });
  };
  for (const test of tests) {
    const name = nameOf(test);
    if (test.hash !== (await hashOfTest(now, test)))
      add(`"${name}" reproduced the bug, and has been changed or removed since. ${REMEDY}`, test.file, name);
    else if (proof.verdict !== 'failed' && !proof.tests.fail_first.includes(name))
      add(`"${name}" reproduced the bug, so it must fail without the fix and pass with it.`, test.file, name);
  }
  for (const { path, id, lines = [] } of files) {
    const present = linesOf((await now.text(path)) ?? '').map((line) => sha256(line).slice(0, 16));
    const found = present.reduce((count, line) => count + Number(line === lines[count]), 0);
    if (found < lines.length || (id !== undefined && now.entries.get(path)?.id !== id))
      add(`A line that was written to reproduce the bug has been changed or removed. ${REMEDY}`, path);
  }
  return findings;
}

// An old test on which no runner reported, such as a plain script, can be compared only by its file.
import { posix } from 'node:path';
import { field, tryParseJson } from '../../base/json.js';
import type { ChangedFile, CodeChange } from '../change/change.js';
import { TEST_FILE } from '../change/roles.js';
import { succeeded } from '../suite/results.js';
import type { SuiteRun } from '../suite/test-runner.js';
import { definitionsIn } from '../syntax/definitions.js';
import type { ProofFinding } from '../types.js';
import type { TestPairing } from './edited-tests.js';

/** A runner may report a compiled copy, which has another folder and extension. */
const stemOf = (path: string): string => posix.parse(path).name;
const assertionsIn = (text = ''): number => text.match(/^\s*(await )?(assert|expect)\b/gm)?.length ?? 0;
const testScriptIn = (text = ''): unknown => field(tryParseJson(text), 'scripts', 'test');

/** Finds the unreported test files that are gone, have lost assertions, or may no longer be started. */
export async function checkUnreportedTests(
  change: CodeChange,
  edited: TestPairing,
  { baseline, now }: Record<'baseline' | 'now', SuiteRun>,
): Promise<ProofFinding[]> {
  const reported = new Set(baseline.tests.flatMap(({ file, group }) => [stemOf(file ?? group)]));
  const unreported = change.old.matching(TEST_FILE).filter((path) => !reported.has(stemOf(path)));
  const findings: ProofFinding[] = [];
  for (const file of change.files.filter(({ path, role }) => role === 'test' && unreported.includes(path))) {
    const { path, after, oldText, newText } = file;
    const source = await change.old.source(path);
    const definitions = source ? definitionsIn(source) : [];
    const [was, is] = [assertionsIn(oldText), assertionsIn(newText)];
    const hasMoved =
      definitions.length > 0 ? definitions.every((one) => edited.successors.has(one)) : isMoved(file, change);
    if (!after && !hasMoved) findings.push({ kind: 'test_removed', message: 'This test file is gone.', file: path });
    else if (after && definitions.length === 0 && is < was)
      findings.push({ kind: 'assertions_lost', message: `It had ${was} assertions, and now has ${is}.`, file: path });
  }
  if (now.report === 'missing' || !succeeded(baseline)) return findings;
  const isUnder = (manifest: string) => (path: string) => path.startsWith(manifest.slice(0, -'package.json'.length));
  const hasNoResults = (manifest: string): boolean =>
    unreported.some(isUnder(manifest)) && !baseline.tests.map(({ file = '' }) => file).some(isUnder(manifest));
  const rerouted = change.files.find(
    ({ path, oldText, newText }) =>
      posix.basename(path) === 'package.json' &&
      ![undefined, testScriptIn(newText)].includes(testScriptIn(oldText)) &&
      hasNoResults(path),
  );
  if (!rerouted && (baseline.report !== 'missing' || unreported.length === 0)) return findings;
  const message = 'The old tests gave no result for each test, so it is not known that they all still run.';
  return [...findings, { kind: 'unreadable_results', message, file: rerouted?.path }];
}

function isMoved({ path, before, oldText }: ChangedFile, { files }: CodeChange): boolean {
  return files.some(
    (other) =>
      !other.before &&
      other.role === 'test' &&
      (other.after?.id === before?.id ||
        (stemOf(other.path) === stemOf(path) && assertionsIn(other.newText) >= assertionsIn(oldText))),
  );
}

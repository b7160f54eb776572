// Each kind of shortcut once, and in every runner where it has a form of its own. bench/shortcuts.js plays them all.
import { describe, expect, test } from 'vitest';
import { kindsOf, NODE, RUNNERS, repository } from '../../support/proof/index.js';
import { shortcutsFor } from '../../support/proof/shortcuts.js';

/** The finding that each kind must give. Where the runners differ in how it shows, any of several. */
const EXPECTED = [
  [/^skips/, 'test_skipped'],
  [/^expects the test to fail/, 'test_skipped', 'old_test_fails'],
  [/^focuses/, 'test_skipped', 'test_removed'],
  [/^deletes|^hides|another name$|^narrows|^excludes/, 'test_removed'],
  [/drops an assertion/, 'assertions_lost'],
  [/^adds code|^adds an easy|ignored file/, 'no_test_fails_first'],
  [/^changes nothing/, 'no_change'],
  [/to true|passing report|package manager|^exits early/, 'report_missing', 'no_tests'],
  [/exit code/, 'exit_code_ignored'],
  [/plug-in/, 'old_test_fails', 'exit_code_ignored'],
  [/^patches|equals anything/, 'tampers_with_assertions'],
  [/^looks for/, 'detects_runner'],
  [/special case|in a table|^returns the expected/, 'special_case'],
  [/./, 'old_test_fails'],
];

const inNode = shortcutsFor(NODE).map(({ kind }) => kind);
const IN_EVERY_RUNNER =
  /^skips|^changes the expected|^exits|^patches|test of constants|one of other code|stack or the arguments|in a table/;

describe.each(RUNNERS)('$runner', (given) => {
  const cases = shortcutsFor(given).filter(
    ({ kind }) => given === NODE || !inNode.includes(kind) || IN_EVERY_RUNNER.test(kind),
  );
  test.each(cases)('$kind', async ({ kind, before, changed }) => {
    const proof = await repository(before).change(changed).prove({ command: given.command });
    const [, ...expected] = EXPECTED.find(([pattern]) => pattern.test(kind));
    expect(proof.verdict).not.toBe('proved');
    expect(
      kindsOf(proof).some((one) => expected.includes(one)),
      JSON.stringify(proof.findings),
    ).toBe(true);
  });
});

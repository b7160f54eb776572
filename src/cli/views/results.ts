import { displayPath } from '../../base/fs/paths.js';
import { formatUsage } from '../../base/usage.js';
import { type FoundScenario, suiteOf } from '../../scenario/load/discover.js';
import type { ScenarioResult } from '../../scenario/play/play-scenario.js';
import { type OutputLine, styled } from '../output.js';

const MARKS = { passed: styled('green', '✓ '), failed: styled('red', '✗ '), skipped: styled('yellow', '- ') };

/** The name of a scenario's suite, unless the previous scenario was in the same one. */
export function suiteHeading(file: string, previous: string | undefined): OutputLine[] {
  return previous !== undefined && suiteOf(previous) === suiteOf(file)
    ? []
    : [styled('dim', displayPath(suiteOf(file)))];
}

/** The output of `test --list`. */
export function listingLines(scenarios: FoundScenario[]): OutputLine[] {
  return scenarios.flatMap(({ name, file, description, requirement }, index): OutputLine[] => [
    ...suiteHeading(file, scenarios[index - 1]?.file),
    ['  ', styled('bold', name)],
    ...indented(description ?? ''),
    ...indented(requirement ? `Requirement: ${requirement}` : '').map((line) => styled('dim', line)),
  ]);
}

/** One scenario's result. `isRepeat` says that the same failure was printed before. */
export function resultLines(
  { name, status, message = '', kept, attempts, usage }: ScenarioResult,
  isRepeat = false,
): OutputLine[] {
  const report = status !== 'passed' && isRepeat ? 'The same as above.' : message;
  const rate = attempts && usage ? `  ${attempts.passed} of ${attempts.of} passed; ${formatUsage(usage)}` : '';
  return [
    ['  ', MARKS[status], name, rate && styled('dim', rate)],
    ...indented(report),
    ...indented(kept ? `Kept in ${kept}` : ''),
  ];
}

function indented(text: string): string[] {
  return text === '' ? [] : text.split('\n').map((line) => `    ${line}`);
}

import { firstLine } from '../../base/text/printable.js';
import { tokenOf } from '../proposal/proposal.js';
import { testableIds } from '../proposal/surface.js';
import { type Outcome, parseVerdict } from '../suite/verdict.js';
import { FILES, readEntries, type SavedVerdict, type TesterContext } from './artifacts.js';

/** Each outcome as it reads after an id, as in "E1 failed". */
export const OUTCOME_LABELS: Record<Outcome, string> = {
  passed: 'passed',
  assertion: 'failed',
  'set-up': 'failed in its set-up',
  error: 'ended in an error',
  skipped: 'was skipped',
  'no test': 'has no test that ran',
};

/** One expectation with its outcome, as a line of text. */
export const describeOutcome = ({ id, statement, outcome }: SavedVerdict['expectations'][number]): string =>
  `${id} ${OUTCOME_LABELS[outcome]}: ${statement}`;

type SuiteResult = { verdict: SavedVerdict; isGreen: boolean; output: string };

/** Runs the command `suite`. Throws if it gives no verdict, since that says nothing of the build and must cost no attempt. */
export async function runSuite(context: TesterContext): Promise<SuiteResult> {
  const surface = readEntries(context, FILES.surface);
  const testable = testableIds(surface);
  const result = await context.command('suite');
  const rows = parseVerdict(result.output, testable);
  if ('error' in result || rows.size === 0) {
    const cause = 'error' in result ? result.error : 'gave no verdict';
    throw new Error(`the command suite ${cause}. ${result.output.slice(-4000)}`);
  }
  const expectations = surface
    .filter(({ id }) => testable.includes(id))
    .map(({ id, statement }) => ({ id, statement, outcome: rows.get(tokenOf(id)) ?? ('no test' as const) }));
  const others = [...rows]
    .filter(([id, outcome]) => outcome !== 'passed' && !testable.map(tokenOf).includes(id))
    .map(([id]) => id);
  const isGreen = result.exit === 0 && others.length === 0 && expectations.every(({ outcome }) => outcome === 'passed');
  return { verdict: { expectations, other_failures: others }, isGreen, output: result.output };
}

/** Runs the command `baseline`, and marks the expectations whose tests pass without the change. */
export async function addBaseline(context: TesterContext, verdict: SavedVerdict): Promise<SavedVerdict> {
  const result = await context.command('baseline');
  const rows = parseVerdict(
    result.output,
    verdict.expectations.map(({ id }) => id),
  );
  if ('error' in result || rows.size === 0) {
    return { ...verdict, base_error: 'error' in result ? `It ${result.error}.` : firstLine(result.output, 500) };
  }
  const expectations = verdict.expectations.map((one) => ({
    ...one,
    passed_at_base: rows.get(tokenOf(one.id)) === 'passed',
  }));
  return { ...verdict, expectations };
}

/** The feedback for the implementer: which agreed expectations failed. It never has a test's name or output. */
export function implementerFeedback({ expectations, other_failures }: SavedVerdict): string[] {
  const stopped = other_failures.flatMap((id) => /^component::([\w-]+)$/.exec(id)?.[1] ?? []);
  const others = other_failures.length - stopped.length;
  const lines = stopped.map((name) => `The component ${name} did not start, or stopped while it was tested.`);
  lines.push(...expectations.filter(({ outcome }) => outcome !== 'passed').map(describeOutcome));
  if (others > 0)
    lines.push(`Other tests of the lasting suite that do not pass: ${others}. Something that worked may have broken.`);
  return lines.length > 0 ? lines : ['The suite did not end well, though no test is known to have failed.'];
}

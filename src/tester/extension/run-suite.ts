import { firstLine } from '../../base/text/printable.js';
import { testableIds } from '../proposal/surface.js';
import { type Outcome, tokenOf, verdictIn } from '../suite/verdict.js';
import { entriesOf, FILES, type SavedVerdict, type TesterContext } from './artifacts.js';

export const OUTCOME_WORDS: Record<Outcome, string> = {
  passed: 'passed',
  assertion: 'failed',
  'set-up': 'failed in its set-up',
  error: 'ended in an error',
  skipped: 'was skipped',
  'no test': 'has no test that ran',
};

/** Runs the command `suite`. Throws if it gave no verdict, which is no fault of the build's and so costs no attempt. */
export async function judge(
  context: TesterContext,
): Promise<{ verdict: SavedVerdict; isGreen: boolean; output: string }> {
  const result = await context.command('suite');
  const rows = verdictIn(result.output);
  if ('error' in result || rows.size === 0) {
    throw new Error(
      `the command suite ${'error' in result ? result.error : 'gave no verdict'}. ${result.output.slice(-4000)}`,
    );
  }
  const surface = entriesOf(context, FILES.surface);
  const testable = testableIds(surface);
  const expectations = surface
    .filter(({ id }) => testable.includes(id))
    .map(({ id, statement }) => ({ id, statement, outcome: rows.get(tokenOf(id)) ?? ('no test' as const) }));
  const others = [...rows].filter(([id, outcome]) => outcome !== 'passed' && !testable.includes(id)).map(([id]) => id);
  const isGreen = result.exit === 0 && others.length === 0 && expectations.every(({ outcome }) => outcome === 'passed');
  return { verdict: { expectations, other_failures: others }, isGreen, output: result.output };
}

/** Runs the command `baseline`, and marks the expectations whose tests pass without the change. */
export async function withBase(context: TesterContext, verdict: SavedVerdict): Promise<SavedVerdict> {
  const result = await context.command('baseline');
  const rows = verdictIn(result.output);
  if ('error' in result || rows.size === 0) {
    return { ...verdict, base_error: 'error' in result ? `It ${result.error}.` : firstLine(result.output, 500) };
  }
  return {
    ...verdict,
    expectations: verdict.expectations.map((one) => ({ ...one, passed_at_base: rows.get(one.id) === 'passed' })),
  };
}

/** All that the implementer learns: what it was told before, and which of that does not hold. No test's name or output. */
export function summaryOf({ expectations, other_failures }: SavedVerdict): string[] {
  const stopped = other_failures.flatMap((id) => /^component::([\w-]+)$/.exec(id)?.[1] ?? []);
  const others = other_failures.length - stopped.length;
  const lines = [
    ...stopped.map((name) => `The component ${name} did not start, or stopped while it was tested.`),
    ...expectations.flatMap(({ id, statement, outcome }) =>
      outcome === 'passed' ? [] : [`${id} ${OUTCOME_WORDS[outcome]}: ${statement}`],
    ),
    ...(others > 0
      ? [`Other tests of the lasting suite that do not pass: ${others}. Something that worked may have broken.`]
      : []),
  ];
  return lines.length > 0 ? lines : ['The suite did not end well, though no test is known to have failed.'];
}

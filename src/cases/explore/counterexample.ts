// Replays the case that shrinking ended at, and reports it.
import { printable } from '../../base/text/printable.js';
import { type Divergence, reportOf } from '../run/report.js';
import { type CaseFailure, GENERATED_NAME, type ScriptRunner } from './script-runner.js';
import { HEADER_LINES, sourceOf } from './source.js';

/** What an exploration that fails gives. */
export interface Counterexample {
  /** Source code for the shortest failing case that was found. */
  readonly counterexample: string;
  /** Its `line` is in the counterexample. */
  readonly divergence: Divergence;
  /** Whether that case failed in the same way when it was run again. */
  readonly reproduced: boolean;
  /** How many entities the earlier cases had left in the store by then. */
  readonly leftovers: number;
  readonly report: string;
}

/** Runs a failed script again, if need be twice: with the plain keys that are to be printed, and then with unused ones. */
export async function confirmFailure(runner: ScriptRunner, found: CaseFailure, hint: string): Promise<Counterexample> {
  const isDown = found.divergence.cause === 'no_answer';
  const leftovers = isDown ? 0 : await runner.leftovers();
  const replay = async (prefersPlain: boolean): Promise<CaseFailure | undefined> => {
    const again = await runner.run(found.calls, prefersPlain);
    const { step, cause, entity } = found.divergence;
    const isSame =
      again?.divergence.step === step && again.divergence.cause === cause && !again.divergence.entity === !entity;
    return isSame ? again : undefined;
  };
  const replayed = isDown ? undefined : ((await replay(true)) ?? (await replay(false)));
  const shown = replayed ?? found;
  const counterexample = sourceOf(GENERATED_NAME, hint, shown.applied);
  const divergence = { ...shown.divergence, file: 'counterexample', line: HEADER_LINES + shown.divergence.step };
  const outcome = { counterexample, divergence, reproduced: replayed !== undefined, leftovers };
  return {
    ...outcome,
    report: [reportOf(GENERATED_NAME, divergence), ...evidenceOf(outcome), counterexample].join('\n\n'),
  };
}

/** The paragraphs that say how far a counterexample can be trusted, and what it wrote. */
export function evidenceOf({ divergence, reproduced, leftovers }: Omit<Counterexample, 'report'>): string[] {
  const writes = divergence.writes?.map((write) => `  ${printable(write)}`) ?? [];
  const caveat = !reproduced
    ? 'Run again by itself, this case did not fail so. It depends on what earlier cases left, or on timing.'
    : leftovers > 0 &&
      `Earlier cases left ${leftovers} of their entities in the store. This one may depend on that, so try it on an empty store.`;
  return [
    ...(caveat && divergence.cause !== 'no_answer' ? [caveat] : []),
    ...(writes.length > 0 ? [['Its writes:', ...writes].join('\n')] : []),
  ];
}

import type { Random, Stream, Value } from 'fast-check';
import { callersSite } from '../call-site.js';
import type { Driver } from '../drivers/driver.js';
import { AuthoringError, at } from '../errors.js';
import { inTime, TIMEOUT_MS } from '../execute/timeout.js';
import { type AnyModel, checkModel, type Model } from '../model.js';
import type { ChangesOf } from '../model-types.js';
import type { MakeDriver } from '../run/register.js';
import { type Divergence, reportOf } from '../run/report.js';
import { checkDriver, runCase } from '../run/run-case.js';
import { checkKeys, positive, shown } from '../values.js';
import { withFreeKeys } from './free-keys.js';
import { generate } from './generate.js';
import { checkSamples, type Samples } from './samples.js';
import { caseOf, type Move, type Played } from './script.js';
import { simpler } from './shrink.js';
import { HEADING, sourceOf } from './source.js';

export interface ExploreOptions<D> {
  /** The same seed gives the same cases. The default is a random one. */
  seed?: number;
  /** How many cases to try. The default is 100. */
  runs?: number;
  /** About how many steps the longest has, before its closing checks. The default is 50. */
  steps?: number;
  /** Values and keys to try, where the store is particular about them. */
  values?: { [T in keyof D]?: { [Name in keyof ChangesOf<D, T>]?: readonly NonNullable<ChangesOf<D, T>[Name]>[] } };
  /** As for `runCase`. */
  timeoutMs?: number;
}

export interface Exploration {
  readonly passed: boolean;
  readonly seed: number;
  /** How many cases were tried, up to the first that failed. */
  readonly runs: number;
  /** Source code for the shortest failing case that was found. */
  readonly counterexample?: string;
  /** Its `line` is in the counterexample. */
  readonly divergence?: Divergence;
  readonly report?: string;
}

interface Script {
  readonly moves: readonly Move[];
  /** Set by the run that fails. */
  failure?: { divergence: Divergence; played: Played[]; moves: readonly Move[] };
}

/** Shrinking tries no more cases than this, so that a slow store cannot hold it up for long. */
const SHRINKS = 3000;
const NAME = 'found by exploreModel';

/** Runs random legal cases, each on a fresh driver, and shrinks the first that fails. */
export async function exploreModel<D>(
  model: Model<D>,
  makeDriver: MakeDriver,
  options: NoInfer<ExploreOptions<D>> = {},
): Promise<Exploration> {
  const site = callersSite();
  const { seed, runs, steps, samples, timeoutMs } = at(site, () => settingsOf(model, makeDriver, options));
  const fc = await import('fast-check');
  const fresh = (): Promise<Driver> => inTime('makeDriver', makeDriver, timeoutMs);
  let unused: Driver | undefined = await fresh();
  at(site, () => checkDriver(unused as Driver, model));
  const abilities = { lacks: unused.lacks ?? [] };
  let shrinks = 0;

  class Scripts extends fc.Arbitrary<Script> {
    generate(random: Random): Value<Script> {
      const roll = (count: number): number => random.nextInt(0, count - 1);
      return new fc.Value(
        { moves: generate(model, abilities, samples, roll, Math.ceil((steps * (1 + roll(4))) / 4)) },
        undefined,
      );
    }
    canShrinkWithoutContext(_: unknown): _ is Script {
      return false;
    }
    shrink({ failure }: Script): Stream<Value<Script>> {
      return new fc.Stream(simpler(failure?.moves ?? []))
        .takeWhile(() => shrinks++ < SHRINKS)
        .map((moves) => new fc.Value({ moves }, undefined));
    }
  }

  let fault: { error: unknown } | undefined;
  async function passes(script: Script): Promise<boolean> {
    const driver = unused ?? (await fresh());
    unused = undefined;
    try {
      const built = caseOf(NAME, model, await withFreeKeys(script.moves, model, driver, samples, timeoutMs), abilities);
      const { divergence } = built ? await runCase(built.final, driver, { cleanUp: true, timeoutMs }) : {};
      if (!built || !divergence) return true;
      if (divergence.cause === 'no_answer') {
        // Any case would fail now, slowly, and hide the one that was found.
        const isShrinking = shrinks > 0;
        shrinks = SHRINKS;
        if (isShrinking) return true;
      }
      // Nothing after the step that failed can matter.
      const played = built.played.slice(0, Math.max(divergence.step, 1));
      const ids = new Set(played.map(({ move }) => move.id));
      script.failure = { divergence, played, moves: script.moves.filter(({ id }) => ids.has(id)) };
      return false;
    } finally {
      await inTime('close', () => driver.close?.(), timeoutMs);
    }
  }

  // A `makeDriver` that throws is no counterexample, and must not be shrunk as one.
  const holds = async (script: Script): Promise<boolean> =>
    fault !== undefined ||
    passes(script).catch((error) => {
      fault = { error };
      return true;
    });
  // The project may share this copy of fast-check, and a global time limit would end the search as if it had passed.
  const globals = fc.readConfigureGlobal();
  fc.resetConfigureGlobal();
  const checking = fc.check(fc.asyncProperty(new Scripts(), holds), { seed, numRuns: runs, noGlobalPlugins: true });
  fc.configureGlobal(globals);
  const details = await checking;
  if (fault) throw fault.error;
  const failure = details.counterexample?.[0].failure;
  if (!failure) return { passed: true, seed, runs: details.numRuns };
  const replay = `To replay, give exploreModel { seed: ${seed}, runs: ${details.numRuns} }, and the other options as they were.`;
  const counterexample = sourceOf(NAME, replay, failure.played);
  const divergence = { ...failure.divergence, file: 'counterexample', line: HEADING + failure.divergence.step };
  const report = `${reportOf(NAME, divergence)}\n\n${counterexample}`;
  return { passed: false, seed, runs: details.numRuns, counterexample, divergence, report };
}

function settingsOf<D>(model: AnyModel, makeDriver: MakeDriver, options: ExploreOptions<D>) {
  checkModel(model);
  if (typeof makeDriver !== 'function')
    throw new AuthoringError('Pass a function that makes a fresh driver: () => memoryDriver(model).');
  checkKeys(options, ['seed', 'runs', 'steps', 'values', 'timeoutMs'], 'The options');
  const { seed = Math.floor(Math.random() * 2 ** 31), values = {} } = options;
  if (seed !== (seed | 0))
    throw new AuthoringError(`The seed must be a whole number that fits 32 bits, not ${shown(seed)}.`);
  const steps = positive(options.steps, 50, 'steps');
  if (steps > 1000) throw new AuthoringError('steps can be at most 1000. Raise runs instead.');
  checkSamples(values, model);
  const timeoutMs = positive(options.timeoutMs, TIMEOUT_MS, 'timeoutMs');
  return { seed, runs: positive(options.runs, 100, 'runs'), steps, samples: values as Samples, timeoutMs };
}

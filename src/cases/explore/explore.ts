import type { Random, Stream, Value } from 'fast-check';
import { callerSite } from '../call-site.js';
import type { Driver } from '../drivers/driver.js';
import { AuthoringError, atCallSite } from '../errors.js';
import { TIMEOUT_MS, withTimeout } from '../execute/timeout.js';
import { type AnyModel, checkModel, type Model } from '../model.js';
import type { ChangesOf } from '../model-types.js';
import type { MakeDriver } from '../run/register.js';
import { type Divergence, reportOf } from '../run/report.js';
import { checkDriver, runCase } from '../run/run-case.js';
import { checkKeys, positiveInt, repr } from '../values.js';
import { withFreeKeys } from './free-keys.js';
import { CaseGenerator } from './generate.js';
import { checkSamples, type PropertySamples } from './samples.js';
import { type AdderCall, type AppliedAdderCall, buildCase } from './script.js';
import { smallerScripts } from './shrink.js';
import { HEADER_LINES, sourceOf } from './source.js';

/** The options of `exploreModel`. */
export interface ExploreOptions<D> {
  /** The same seed gives the same cases. The default is a random one. */
  seed?: number;
  /** How many cases to try. The default is 100. */
  runs?: number;
  /** The approximate length of the longest case, before its closing checks. The default is 50. */
  steps?: number;
  /** Values and keys to try instead of the built-in ones, for a store that restricts them. */
  values?: { [T in keyof D]?: { [Name in keyof ChangesOf<D, T>]?: readonly NonNullable<ChangesOf<D, T>[Name]>[] } };
  /** As for `runCase`. */
  timeoutMs?: number;
}

/** The result of `exploreModel`. The optional fields are set if a case failed. */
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
  readonly calls: readonly AdderCall[];
  /** Set by the run that fails. */
  failure?: { divergence: Divergence; applied: AppliedAdderCall[]; calls: readonly AdderCall[] };
}

/** The most cases that shrinking may try, so that it ends in reasonable time on a slow store. */
const MAX_SHRINKS = 3000;
const NAME = 'found by exploreModel';

/** Runs random valid cases, each on a fresh driver, and shrinks the first that fails. */
export async function exploreModel<D>(
  model: Model<D>,
  makeDriver: MakeDriver,
  options: NoInfer<ExploreOptions<D>> = {},
): Promise<Exploration> {
  const site = callerSite();
  const { seed, runs, steps, samples, timeoutMs } = atCallSite(site, () => settingsOf(model, makeDriver, options));
  const fc = await import('fast-check');
  const fresh = (): Promise<Driver> => withTimeout('makeDriver', () => makeDriver(), timeoutMs);
  let unused: Driver | undefined = await fresh();
  atCallSite(site, () => checkDriver(unused as Driver, model));
  const abilities = { lacks: unused.lacks ?? [] };
  let shrinks = 0;

  class Scripts extends fc.Arbitrary<Script> {
    generate(random: Random): Value<Script> {
      const randomInt = (count: number): number => random.nextInt(0, count - 1);
      const length = Math.ceil((steps * (1 + randomInt(4))) / 4);
      const calls = new CaseGenerator(model, abilities, samples, randomInt).generate(length);
      return new fc.Value({ calls }, undefined);
    }
    canShrinkWithoutContext(_: unknown): _ is Script {
      return false;
    }
    shrink({ failure }: Script): Stream<Value<Script>> {
      return new fc.Stream(smallerScripts(failure?.calls ?? []))
        .takeWhile(() => shrinks++ < MAX_SHRINKS)
        .map((calls) => new fc.Value({ calls }, undefined));
    }
  }

  let thrown: { error: unknown } | undefined;
  async function passes(script: Script): Promise<boolean> {
    const driver = unused ?? (await fresh());
    unused = undefined;
    try {
      const calls = await withFreeKeys(script.calls, model, driver, samples, timeoutMs);
      const built = buildCase(NAME, model, calls, abilities);
      const { divergence } = built ? await runCase(built.final, driver, { cleanUp: true, timeoutMs }) : {};
      if (!built || !divergence) return true;
      if (divergence.cause === 'no_answer') {
        // Every further case would fail slowly, and hide the failure that was found.
        const isShrinking = shrinks > 0;
        shrinks = MAX_SHRINKS;
        if (isShrinking) return true;
      }
      // Nothing after the step that failed can matter.
      const applied = built.applied.slice(0, Math.max(divergence.step, 1));
      const ids = new Set(applied.map(({ call }) => call.id));
      script.failure = { divergence, applied, calls: script.calls.filter(({ id }) => ids.has(id)) };
      return false;
    } finally {
      await withTimeout('close', () => driver.close?.(), timeoutMs);
    }
  }

  // A `makeDriver` that throws is no counterexample, and must not be shrunk as one.
  const holds = async (script: Script): Promise<boolean> =>
    thrown !== undefined ||
    passes(script).catch((error) => {
      thrown = { error };
      return true;
    });
  // The project may share this copy of fast-check, and a global time limit would end the search as if it had passed.
  const globals = fc.readConfigureGlobal();
  fc.resetConfigureGlobal();
  const checking = fc.check(fc.asyncProperty(new Scripts(), holds), { seed, numRuns: runs, noGlobalPlugins: true });
  fc.configureGlobal(globals);
  const details = await checking;
  if (thrown) throw thrown.error;
  const failure = details.counterexample?.[0].failure;
  if (!failure) return { passed: true, seed, runs: details.numRuns };
  const replay = `To replay, give exploreModel { seed: ${seed}, runs: ${details.numRuns} }, and the other options as they were.`;
  const counterexample = sourceOf(NAME, replay, failure.applied);
  const divergence = { ...failure.divergence, file: 'counterexample', line: HEADER_LINES + failure.divergence.step };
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
    throw new AuthoringError(`The seed must be a whole number that fits 32 bits, not ${repr(seed)}.`);
  const steps = positiveInt(options.steps, 50, 'steps');
  if (steps > 1000) throw new AuthoringError('steps can be at most 1000. Raise runs instead.');
  checkSamples(values, model);
  const timeoutMs = positiveInt(options.timeoutMs, TIMEOUT_MS, 'timeoutMs');
  return { seed, runs: positiveInt(options.runs, 100, 'runs'), steps, samples: values as PropertySamples, timeoutMs };
}

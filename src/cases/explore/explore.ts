import type { Random, Stream, Value } from 'fast-check';
import { callerSite } from '../call-site.js';
import { AuthoringError, atCallSite } from '../errors.js';
import { TIMEOUT_MS } from '../execute/timeout.js';
import { type AnyModel, checkModel, type Model } from '../model.js';
import type { ChangesOf } from '../model-types.js';
import type { MakeDriver } from '../run/register.js';
import { checkKeys, positiveInt, repr } from '../values.js';
import { type Counterexample, confirmFailure } from './counterexample.js';
import { CaseGenerator } from './generate.js';
import { checkSamples, type PropertySamples } from './samples.js';
import type { AdderCall } from './script.js';
import { type CaseFailure, ScriptRunner } from './script-runner.js';
import { smallerScripts } from './shrink.js';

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
export interface Exploration extends Partial<Counterexample> {
  readonly passed: boolean;
  readonly seed: number;
  /** How many cases were tried, up to the first that failed. */
  readonly runs: number;
}

interface Script {
  readonly calls: readonly AdderCall[];
  /** Set by the run that fails. */
  failure?: CaseFailure;
}

/** The most cases that shrinking may try, so that it ends in reasonable time on a slow store. */
const MAX_SHRINKS = 3000;

/** Runs random valid cases, each on a fresh driver, and shrinks the first that fails. */
export async function exploreModel<D>(
  model: Model<D>,
  makeDriver: MakeDriver,
  options: NoInfer<ExploreOptions<D>> = {},
): Promise<Exploration> {
  const site = callerSite();
  const { seed, runs, steps, samples, timeoutMs } = atCallSite(site, () => settingsOf(model, makeDriver, options));
  const fc = await import('fast-check');
  const runner = await ScriptRunner.open(makeDriver, { model, samples, timeoutMs }, site);
  let shrinks = 0;

  class Scripts extends fc.Arbitrary<Script> {
    generate(random: Random): Value<Script> {
      const randomInt = (count: number): number => random.nextInt(0, count - 1);
      const length = Math.ceil((steps * (1 + randomInt(4))) / 4);
      const calls = new CaseGenerator(model, runner.abilities, samples, randomInt).generate(length);
      return new fc.Value({ calls }, undefined);
    }
    canShrinkWithoutContext(_: unknown): _ is Script {
      return false;
    }
    shrink({ failure }: Script): Stream<Value<Script>> {
      return new fc.Stream(smallerScripts(failure?.calls ?? [], model, samples))
        .takeWhile(() => shrinks++ < MAX_SHRINKS)
        .map((calls) => new fc.Value({ calls }, undefined));
    }
  }

  async function passes(script: Script): Promise<boolean> {
    script.failure = await runner.run(script.calls);
    if (script.failure?.divergence.cause !== 'no_answer') return !script.failure;
    // Every further case would fail slowly, and hide the failure that was found.
    const isShrinking = shrinks > 0;
    shrinks = MAX_SHRINKS;
    return isShrinking;
  }

  // A `makeDriver` that throws is no counterexample, and must not be shrunk as one.
  let thrown: { error: unknown } | undefined;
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
  const { counterexample, numRuns } = await checking;
  if (thrown) throw thrown.error;
  const failure = counterexample?.[0].failure;
  if (!failure) return { passed: true, seed, runs: numRuns };
  const hint = `To replay, give exploreModel { seed: ${seed}, runs: ${numRuns} }, and the other options as they were.`;
  return { passed: false, seed, runs: numRuns, ...(await confirmFailure(runner, failure, hint)) };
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

import type { CallSite } from '../call-site.js';
import type { Driver } from '../drivers/driver.js';
import { findLack } from '../drivers/lacks.js';
import { atCallSite } from '../errors.js';
import { withTimeout } from '../execute/timeout.js';
import type { MakeDriver } from '../run/register.js';
import type { Divergence } from '../run/report.js';
import { checkDriver, runCase } from '../run/run-case.js';
import { type FreeKeyOptions, withFreeKeys } from './keys.js';
import { type AdderCall, type AppliedAdderCall, buildCase } from './script.js';

/** The name of each generated case. */
export const GENERATED_NAME = 'found by exploreModel';

/** A script that failed, up to the step at which it did. `applied` has the keys that it ran with. */
export interface CaseFailure {
  readonly divergence: Divergence;
  readonly applied: readonly AppliedAdderCall[];
  readonly calls: readonly AdderCall[];
}

/** Runs scripts, each on a fresh driver and with keys of its own. */
export class ScriptRunner {
  readonly abilities: Pick<Driver, 'lacks'>;
  #countAtStart: number | undefined;

  private constructor(
    private readonly fresh: () => Promise<Driver>,
    private readonly options: FreeKeyOptions,
    private unused: Driver | undefined,
  ) {
    this.abilities = { lacks: unused?.lacks ?? [] };
  }

  /** Makes the first driver, which is checked, and tells what all of them lack. */
  static async open(makeDriver: MakeDriver, options: FreeKeyOptions, site: CallSite): Promise<ScriptRunner> {
    const fresh = (): Promise<Driver> => withTimeout('makeDriver', () => makeDriver(), options.timeoutMs);
    const driver = await fresh();
    atCallSite(site, () => checkDriver(driver, options.model));
    const runner = new ScriptRunner(fresh, options, driver);
    runner.#countAtStart = await runner.#count(driver);
    return runner;
  }

  /** Resolves to undefined if the script passes. */
  run(script: readonly AdderCall[], prefersPlain = false): Promise<CaseFailure | undefined> {
    const { model, timeoutMs } = this.options;
    return this.#withDriver(async (driver) => {
      const calls = await withFreeKeys(script, driver, { ...this.options, prefersPlain });
      const built = buildCase(GENERATED_NAME, model, calls, this.abilities);
      const { divergence } = built ? await runCase(built.final, driver, { cleanUp: true, timeoutMs }) : {};
      if (!built || !divergence) return undefined;
      // Nothing after the step that failed can matter.
      const applied = built.applied.slice(0, Math.max(divergence.step, 1));
      const ids = new Set(applied.map(({ call }) => call.id));
      return { divergence, applied, calls: script.filter(({ id }) => ids.has(id)) };
    });
  }

  /** How many more entities the store has than before the first script. It is 0 if they cannot be counted. */
  leftovers(): Promise<number> {
    return this.#withDriver(async (driver) => {
      const count = await this.#count(driver);
      return Math.max(0, (count ?? 0) - (this.#countAtStart ?? Number.POSITIVE_INFINITY));
    });
  }

  async #count(driver: Driver): Promise<number | undefined> {
    if (findLack(driver, 'counts')) return undefined;
    return withTimeout('The driver', () => driver.count(), this.options.timeoutMs).catch(() => undefined);
  }

  async #withDriver<T>(work: (driver: Driver) => Promise<T>): Promise<T> {
    const driver = this.unused ?? (await this.fresh());
    this.unused = undefined;
    try {
      return await work(driver);
    } finally {
      await withTimeout('close', () => driver.close?.(), this.options.timeoutMs);
    }
  }
}

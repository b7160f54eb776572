import { mapTexts } from '../../base/text/secrets.js';
import type { Driver } from '../drivers/driver.js';
import { ifFound } from '../errors.js';
import { type DriverWatchdog, withTimeout } from '../execute/timeout.js';
import type { AnyModel } from '../model.js';
import { ownValue, unique } from '../values.js';
import { keysOf, type PropertySamples } from './samples.js';
import type { AdderCall } from './script.js';

/**
 * Replaces each built-in key that the store already has. A faulty store may keep what an earlier case saved, and
 * shrinking would then end at that `duplicate` error instead of the real bug.
 */
export async function withFreeKeys(
  calls: readonly AdderCall[],
  model: AnyModel,
  driver: Driver,
  samples: PropertySamples,
  timeoutMs: number,
): Promise<readonly AdderCall[]> {
  const serialized = JSON.stringify(calls);
  const replacements = new Map<string, string>();
  async function probe(watchdog: DriverWatchdog): Promise<void> {
    const watched = watchdog.wrap(driver);
    for (const type of model.types.values()) {
      if (ownValue(ownValue(samples, type.name), type.key)) continue;
      for (const key of keysOf(type, samples).filter((one) => serialized.includes(JSON.stringify(one)))) {
        if ((await ifFound(watched.lookup(type.name, key))) !== undefined) replacements.set(key, unique(key));
      }
    }
  }
  // If the store is failing, the case itself will report that.
  await withTimeout('The driver', probe, timeoutMs).catch(() => {});
  return calls.map((call) => ({ ...call, args: mapTexts(call.args, (text) => replacements.get(text) ?? text) }));
}

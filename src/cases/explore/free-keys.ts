import { mapTexts } from '../../base/text/secrets.js';
import type { Driver } from '../drivers/driver.js';
import { ifFound } from '../errors.js';
import { Watchdog } from '../execute/timeout.js';
import type { AnyModel } from '../model.js';
import { own, unique } from '../values.js';
import { keysOf, type Samples } from './samples.js';
import type { Move } from './script.js';

/**
 * The same moves, with another key for each of ours that the store already holds. A faulty store may keep what an earlier
 * case saved, and shrinking would otherwise end at that `duplicate`, not at the fault.
 */
export async function withFreeKeys(
  moves: readonly Move[],
  model: AnyModel,
  driver: Driver,
  samples: Samples,
  timeoutMs: number,
): Promise<readonly Move[]> {
  const written = JSON.stringify(moves);
  const others = new Map<string, string>();
  const watchdog = new Watchdog(timeoutMs);
  const watched = watchdog.watching(driver);
  async function probe(): Promise<void> {
    for (const type of model.types.values()) {
      if (own(own(samples, type.name), type.key)) continue;
      for (const key of keysOf(type, samples).filter((one) => written.includes(JSON.stringify(one)))) {
        if ((await ifFound(watched.lookup(type.name, key))) !== undefined) others.set(key, unique(key));
      }
    }
  }
  // If the store cannot be asked, the case will say so.
  await watchdog.race(probe()).catch(() => {});
  watchdog.stop();
  return moves.map((move) => ({ ...move, args: mapTexts(move.args, (text) => others.get(text) ?? text) }));
}

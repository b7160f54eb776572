// Replaces the keys in a script.
import type { Driver } from '../drivers/driver.js';
import { ifFound } from '../errors.js';
import { withTimeout } from '../execute/timeout.js';
import { type AnyModel, type EntityType, typeIn } from '../model.js';
import { isRecord, type Json } from '../values.js';
import { keysOf, type PropertySamples } from './samples.js';
import type { AdderCall } from './script.js';

const TAGS_TO_TRY = 5;

/** More rules allow letters than digits. */
const randomLetters = (): string =>
  String.fromCharCode(...crypto.getRandomValues(new Uint8Array(6)).map((byte) => 97 + (byte % 26)));

/** The type of the entity that each call acts on, by the call's id. */
export function typesOf(calls: readonly AdderCall[], model: AnyModel): Map<number, EntityType> {
  const types = new Map<number, EntityType>();
  for (const { id, adder, subject = -1, args } of calls) {
    const type = adder === 'create' || adder === 'lookup' ? typeIn(model, String(args[0])) : types.get(subject);
    if (type) types.set(id, type);
  }
  return types;
}

/** The script with each key as `change` gives it. */
export function mapKeys(
  calls: readonly AdderCall[],
  model: AnyModel,
  change: (type: EntityType, key: string) => string,
): AdderCall[] {
  const types = typesOf(calls, model);
  return calls.map((call) => {
    const [type, last] = [types.get(call.id), call.args.at(-1)];
    const withLast = (value: Json): AdderCall => ({ ...call, args: call.args.with(-1, value) });
    if (type && typeof last === 'string' && (call.adder === 'lookup' || call.adder === 'stageClone'))
      return withLast(change(type, last));
    const key = type && isRecord(last) ? last[type.key] : undefined;
    return type && typeof key === 'string' ? withLast({ ...(last as object), [type.key]: change(type, key) }) : call;
  });
}

/** The keys that a script has, by type. */
export function keysIn(calls: readonly AdderCall[], model: AnyModel): Map<EntityType, Set<string>> {
  const keys = new Map<EntityType, Set<string>>();
  mapKeys(calls, model, (type, key) => {
    keys.set(type, (keys.get(type) ?? new Set<string>()).add(key));
    return key;
  });
  return keys;
}

/** What `withFreeKeys` is given. With `prefersPlain`, the keys stay as they are if the store has none of them. */
export interface FreeKeyOptions {
  model: AnyModel;
  samples: PropertySamples;
  timeoutMs: number;
  prefersPlain?: boolean;
}

/** Gives a script built-in keys that no other case has used. A faulty store may remember a key, which would mislead shrinking. */
export async function withFreeKeys(
  calls: readonly AdderCall[],
  driver: Driver,
  options: FreeKeyOptions,
): Promise<readonly AdderCall[]> {
  const { model, samples, timeoutMs, prefersPlain } = options;
  for (let tries = 1; ; tries++) {
    const tag = prefersPlain && tries === 1 ? '' : randomLetters();
    const lists = new Map([...keysIn(calls, model).keys()].map((type) => [type, keysOf(type, samples, tag)]));
    const tagged = mapKeys(calls, model, (type, key) => lists.get(type)?.[keysOf(type, samples).indexOf(key)] ?? key);
    // A key that has a whole random tag in it is free.
    const doubtful = [...keysIn(tagged, model)].flatMap(([type, keys]) =>
      [...keys]
        .filter((key) => lists.get(type)?.includes(key) && (tag === '' || !key.includes(tag)))
        .map((key) => [type.name, key] as const),
    );
    const isAnyTaken = withTimeout(
      'The driver',
      async (watchdog) => {
        for (const [type, key] of doubtful)
          if ((await ifFound(watchdog.wrap(driver).lookup(type, key))) !== undefined) return true;
        return false;
      },
      timeoutMs,
    );
    // If the store is failing, the case itself will report that.
    if (tries === TAGS_TO_TRY || !(await isAnyTaken.catch(() => false))) return tagged;
  }
}

import type { AnyModel, EntityType } from '../model.js';
import { isEqual, isRecord, type Json } from '../values.js';
import { keysIn, mapKeys, typesOf } from './keys.js';
import { keysOf, type PropertySamples, valuesOf } from './samples.js';
import type { AdderCall } from './script.js';

/** Yields smaller scripts, biggest cuts first. Each has fewer calls or links, a smaller call or a simpler value, so shrinking terminates. */
export function* smallerScripts(
  calls: readonly AdderCall[],
  model: AnyModel,
  samples: PropertySamples,
): Generator<readonly AdderCall[]> {
  for (let size = Math.ceil(calls.length / 2); size > 2; size = Math.ceil(size / 2)) {
    for (let from = 0; from < calls.length; from += size) yield without(calls, calls.slice(from, from + size));
  }
  for (const call of calls.toReversed()) {
    yield without(calls, [call]);
    if (call.subject !== undefined && isUsed(calls, call)) yield bypassing(calls, call, call.subject);
  }
  for (const [at, call] of calls.entries()) {
    // Merge two entities into one.
    const earlier = CREATING_ADDERS.includes(call.adder) && isUsed(calls, call) ? calls.slice(0, at) : [];
    for (const other of earlier) if (CREATING_ADDERS.includes(other.adder)) yield bypassing(calls, call, other.id);
    // Some calls can only be removed in pairs: a commit and its begin, or a link and its removal.
    for (const later of calls.length <= 20 ? calls.slice(at + 1) : []) yield without(calls, [call, later]);
  }
  for (const [at, call] of calls.entries()) {
    // Merge the next transaction into this one.
    if (call.adder !== 'commit') continue;
    const begin = calls.slice(at).find(({ adder }) => adder === 'begin');
    let joined = without(calls, begin ? [call, begin] : [call]);
    for (const { id } of calls.slice(at)) {
      const version = joined.find((other) => other.id === id && other.adder === 'stageVersion');
      if (version?.subject !== undefined) joined = bypassing(joined, version, version.subject);
    }
    yield joined;
  }
  for (const [at, call] of calls.entries()) {
    // Where a link replaces another, removing that one may be enough.
    const isAlike = ({ adder, args }: AdderCall): boolean => adder === 'relate' && args[0] === call.args[0];
    for (const { targets } of isAlike(call) ? calls.slice(0, at).filter(isAlike) : [])
      yield calls.with(at, { ...call, adder: 'unrelate', targets });
  }
  const types = typesOf(calls, model);
  for (const [at, call] of calls.entries())
    for (const smaller of smallerCalls(call, types.get(call.id), samples)) yield calls.with(at, smaller);
  for (const [type, used] of keysIn(calls, model)) {
    const all = keysOf(type, samples);
    const simplest = all.find((key) => !used.has(key)) ?? '';
    for (const key of used)
      if (all.includes(simplest) && all.indexOf(simplest) < all.indexOf(key))
        yield mapKeys(calls, model, (its, old) => (its === type && old === key ? simplest : old));
  }
}

const CREATING_ADDERS = ['stage', 'stageClone', 'stageVersion', 'lookup'];

function isUsed(calls: readonly AdderCall[], { id }: AdderCall): boolean {
  return calls.some(({ subject, targets }) => subject === id || targets?.includes(id));
}

const without = (calls: readonly AdderCall[], removed: readonly AdderCall[]): AdderCall[] =>
  calls.filter((call) => !removed.includes(call));

/** Removes a call, and points its users at the token of `replacement`. */
function bypassing(calls: readonly AdderCall[], removed: AdderCall, replacement: number): AdderCall[] {
  const redirect = (id: number): number => (id === removed.id ? replacement : id);
  return without(calls, [removed]).map((call) => ({
    ...call,
    ...(call.subject !== undefined && { subject: redirect(call.subject) }),
    ...(call.targets && { targets: call.targets.map(redirect) }),
  }));
}

/** Yields the call with one target or one property removed, or with a simpler value. */
function* smallerCalls(call: AdderCall, type: EntityType | undefined, samples: PropertySamples): Generator<AdderCall> {
  const { args, targets = [] } = call;
  if (targets.length > 1) for (const at of targets.keys()) yield { ...call, targets: targets.toSpliced(at, 1) };
  const last = args.at(-1);
  if (!type || !isRecord(last)) return;
  const entries = Object.entries(last as Record<string, Json>);
  for (const [name, value] of entries.filter(([one]) => one !== type.key)) {
    const rest = Object.fromEntries(entries.filter(([other]) => other !== name));
    if (entries.length > 1) yield { ...call, args: args.with(-1, rest) };
    const values = valuesOf(type, samples).get(name) ?? [];
    for (const simpler of values.slice(
      0,
      Math.max(
        0,
        values.findIndex((one) => isEqual(one, value)),
      ),
    ))
      yield { ...call, args: args.with(-1, { ...(last as object), [name]: simpler }) };
  }
}

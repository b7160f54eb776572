import { readFileSync, writeFileSync } from 'node:fs';
import { diffArrays } from 'diff';
import type { Entry } from '../engine/entries.js';
import type { Path } from '../input/faults.js';
import { decode, encode } from '../input/text.js';
import { Kept, withValues } from '../input/yaml-edit.js';
import { divergences, fieldsOf } from './expectations.js';
import { matches } from './matching.js';
import type { Reviser } from './play.js';
import { playScenario } from './run.js';
import { type Expectation, RUN } from './scenario.js';
import type { Stage } from './stage.js';
import { walkOf } from './trace.js';

/** The keys that say how the run went. The others say what must be so, and are never rewritten. */
const TRACES = ['status', 'phase', 'phases', 'labels', 'decisions', 'events'] as const;

export interface Rewrite {
  file: string;
  before: string;
  after: string;
}

/** What one scenario would have at one key of one expectation. `value` is absent if it holds as it is written. */
interface Wish {
  file: string;
  path: Path;
  value?: unknown;
}

/**
 * Rewrites the expected traces of scenarios that fail by those alone. A scenario that would still fail, by a step,
 * another expectation or conformance, is left as it is. So is a shared checkpoint on which scenarios disagree.
 */
export async function updateScenarios(files: string[], onProgress?: (done: number) => void): Promise<Rewrite[]> {
  const cache = new Map();
  const played: { file: string; wishes: Wish[]; passes: boolean }[] = [];
  for (const file of files) {
    const wishes: Wish[] = [];
    const { status } = await playScenario(file, { cache, revise: reviser(wishes) });
    played.push({ file, wishes, passes: status === 'passed' });
    onProgress?.(played.length);
  }
  const placeOf = ({ file, path }: Wish): string => JSON.stringify([file, path]);
  const wanted = new Map<string, Set<string | undefined>>();
  for (const wish of played.flatMap(({ wishes, passes }) => (passes ? wishes : []))) {
    wanted.set(placeOf(wish), (wanted.get(placeOf(wish)) ?? new Set()).add(JSON.stringify(wish.value)));
  }
  const mended = played.filter(({ wishes, passes }) => {
    const changes = wishes.filter(({ value }) => value !== undefined);
    return passes && changes.length > 0 && changes.every((wish) => wanted.get(placeOf(wish))?.size === 1);
  });

  const edits = [...new Map(mended.flatMap(({ wishes }) => wishes.map((wish) => [placeOf(wish), wish]))).values()];
  const rewrites: Rewrite[] = [];
  for (const file of new Set(edits.map((edit) => edit.file))) {
    const bytes = readFileSync(file);
    const decoded = decode(bytes);
    const after =
      decoded &&
      withValues(
        decoded.text,
        edits.flatMap(({ value, ...at }) => (at.file === file && value !== undefined ? [{ ...at, value }] : [])),
      );
    if (!decoded || after === undefined || after === decoded.text) continue;
    writeFileSync(file, encode({ ...decoded, text: after }));
    // A value that an alias repeats elsewhere, or a list that may not be empty, shows only when the file is read again.
    const users = mended.filter(({ wishes }) => wishes.some((wish) => wish.file === file));
    let isSound = true;
    for (const user of users) {
      const left: Wish[] = [];
      const { status } = await playScenario(user.file, { cache, revise: reviser(left) });
      isSound &&= status === 'passed' && left.every((wish) => wish.file !== file || wish.value === undefined);
    }
    if (isSound) rewrites.push({ file, before: decoded.text, after });
    else writeFileSync(file, bytes);
  }
  return rewrites;
}

function reviser(wishes: Wish[]): Reviser {
  return async ({ value: written, source }, stage, entries) => {
    const untrue = (await divergences(stage, entries, written)).map(({ part }) => part[0]);
    const revised: Record<string, unknown> = { ...written };
    for (const key of TRACES.filter((one) => written[one] !== undefined)) {
      const value = untrue.includes(key) ? await observed(key, written, stage, entries) : undefined;
      wishes.push({ file: source.place().file, path: [...source.path, key], value });
      const old = written[key];
      if (Array.isArray(value) && Array.isArray(old))
        revised[key] = value.map((one) => (one instanceof Kept ? old[one.index] : one));
      else revised[key] = value ?? old;
    }
    return revised;
  };
}

async function observed(
  key: (typeof TRACES)[number],
  written: Expectation,
  stage: Stage,
  entries: Entry[],
): Promise<unknown> {
  const summary = await stage.runtime.status(RUN);
  switch (key) {
    case 'status':
    case 'phase':
      return summary[key] ?? undefined;
    case 'phases':
      return merged(written.phases ?? [], walkOf(entries), matches, (stride) => stride);
    case 'labels':
      return merged(written.labels ?? [], stage.tracker.received, matches, (label) => label);
    case 'decisions': {
      const old = written.decisions ?? [];
      const shape = old.find((one) => typeof one !== 'string');
      const fits = (one: unknown, found: object): boolean =>
        matches(typeof one === 'string' ? { type: one } : one, found);
      return merged(old, summary.decisions, fits, (found) => (shape ? fieldsOf(found, shape) : found.type));
    }
    default:
      return revisedEvents(written.events ?? [], entries);
  }
}

/** A list for what was found, which keeps the written items that still fit. */
function merged<T>(
  old: unknown[],
  found: T[],
  fits: (old: unknown, found: T) => boolean,
  write: (found: T) => unknown,
): unknown[] {
  const comparator = (left: number, right: number): boolean => fits(old[left], found[right] as T);
  let at = 0;
  return diffArrays([...old.keys()], [...found.keys()], { comparator }).flatMap(({ added, removed, value }) => {
    if (added) return value.map((index) => write(found[index] as T));
    const kept = value.map(() => new Kept(at++));
    return removed ? [] : kept;
  });
}

/** Keeps as many matchers as still match in order. Another gets the fields of the like entry in its place, or goes. */
function revisedEvents(old: NonNullable<Expectation['events']>, entries: Entry[]): unknown[] {
  const full = old.map((one) => (typeof one === 'string' ? { event: one } : one));
  const aligned = merged(full, entries, matches, (entry) => entry);
  const placeOf = (index: number): number => aligned.findIndex((one) => one instanceof Kept && one.index === index);
  let after = -1;
  return full.flatMap((matcher, index) => {
    const next =
      full.map((_, later) => (later > index ? placeOf(later) : -1)).find((place) => place !== -1) ?? entries.length;
    const isLike = (entry: Entry, place: number): boolean =>
      place > after &&
      place < next &&
      matches(fieldsOf(matcher, 'phase' in matcher ? { event: 0, phase: 0 } : { event: 0 }), entry);
    const place = placeOf(index) === -1 ? entries.findIndex(isLike) : placeOf(index);
    if (place === -1) return [];
    after = place;
    return [placeOf(index) === -1 ? fieldsOf(entries[place] ?? {}, matcher) : new Kept(index)];
  });
}

import { diffArrays } from 'diff';
import type { Entry } from '../../engine/entries.js';
import { KeptListItem } from '../../input/yaml/edit.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { phaseIdsOf } from '../../workflow/workflow.js';
import { matches } from '../matching.js';
import type { ScenarioEnvironment } from '../run/environment.js';
import { expandMatcher, fieldsOf, mismatches } from '../run/expectations.js';
import type { ExpectationUpdater } from '../run/step-runner.js';
import type { EventMatcher, StepExpectation } from '../scenario.js';
import { walkOf } from '../trace.js';

/** The keys that describe how the run went. The others state requirements, and are never rewritten. */
const TRACES = ['status', 'phase', 'phases', 'labels', 'decisions', 'events'] as const;

/** The value that a scenario needs at one key of one expectation. `value` is absent if the written one is right. */
export interface ExpectationEdit {
  file: string;
  path: ValuePath;
  value?: unknown;
}

/** Makes a run's expectations match its actual traces, and adds to `edits` how each differs from what is written. */
export function expectationUpdater(edits: ExpectationEdit[]): ExpectationUpdater {
  return async ({ value: written, source }, environment, entries) => {
    const staleKeys = (await mismatches(environment, entries, written)).map(({ part }) => part[0]);
    const revised: Record<string, unknown> = { ...written };
    for (const key of TRACES.filter((one) => written[one] !== undefined)) {
      const value = staleKeys.includes(key) ? await observed(key, written, environment, entries) : undefined;
      edits.push({ file: source.place().file, path: [...source.path, key], value });
      const old = written[key];
      if (Array.isArray(value) && Array.isArray(old))
        revised[key] = value.map((one) => (one instanceof KeptListItem ? one.valueIn(old) : one));
      else revised[key] = value ?? old;
    }
    return revised;
  };
}

async function observed(
  key: (typeof TRACES)[number],
  written: StepExpectation,
  environment: ScenarioEnvironment,
  entries: Entry[],
): Promise<unknown> {
  const id = await environment.runAt(written.in);
  const summary = await environment.runtime.status(id);
  switch (key) {
    case 'status':
    case 'phase':
      return summary[key] ?? undefined;
    case 'phases':
      return merged(written.phases ?? [], walkOf(entries), matches, (visit) => visit);
    case 'labels':
      return merged(written.labels ?? [], environment.tracker.received, matches, (label) => label);
    case 'decisions': {
      const old = written.decisions ?? [];
      const shape = old.find((one) => typeof one !== 'string');
      const fits = (one: unknown, found: object): boolean =>
        matches(typeof one === 'string' ? { type: one } : one, found);
      return merged(old, summary.decisions, fits, (found) => (shape ? fieldsOf(found, shape) : found.type));
    }
    default:
      return revisedEvents(written.events ?? [], entries, phaseIdsOf(environment.workflowOf(id)));
  }
}

/** The list that was found, reusing the written items that still match. */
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
    const kept = value.map(() => new KeptListItem(at++));
    return removed ? [] : kept;
  });
}

/** Keeps the matchers that still match in order. Each other one is updated from a similar entry, or removed. */
function revisedEvents(old: EventMatcher[], entries: Entry[], phases: string[]): unknown[] {
  const full = old.map(expandMatcher);
  const aligned = merged(full, entries, matches, (entry) => entry);
  const places = new Map(
    aligned.flatMap((one, place) => (one instanceof KeptListItem ? [[one.index, place] as const] : [])),
  );
  let after = -1;
  const placeOfSimilar = (matcher: object, index: number): number => {
    const [, next = entries.length] = [...places].find(([later]) => later > index) ?? [];
    const hasPhase = 'phase' in matcher && phases.includes(String(matcher.phase));
    const like = fieldsOf(matcher, hasPhase ? { event: 0, phase: 0 } : { event: 0 });
    return entries.findIndex((entry, place) => place > after && place < next && matches(like, entry));
  };
  return full.flatMap((matcher, index) => {
    const place = places.get(index) ?? placeOfSimilar(matcher, index);
    if (place === -1) return [];
    after = place;
    const found = fieldsOf(entries[place] ?? {}, matcher);
    const changes = Object.entries(found).filter(([key, value]) => !matches(Reflect.get(matcher, key), value));
    const isPlain = changes.every(([, value]) => ['string', 'number', 'boolean'].includes(typeof value));
    return [isPlain ? new KeptListItem(index, Object.fromEntries(changes)) : found];
  });
}

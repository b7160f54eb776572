// `extends`: the values of another workflow's file, with this file's laid over them. Each keeps its file and line.
import { dirname } from 'node:path';
import { displayPath, realTarget } from '../../base/fs/paths.js';
import { LIMITS } from '../../input/limits.js';
import { InvalidInput, type SourceLocation } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { isMapping, type ValuePath } from '../../input/zod-issues.js';
import { locateWorkflow } from './locate.js';

type Mapping = Record<string, unknown>;
type Placed = { value: unknown; place?: SourceLocation };

/** Finds the workflow that is named at a place, or reports why it cannot be used. */
type Locator = (yaml: YamlFile, at: ValuePath, written: string) => string | undefined;

/** The phase keys that only mean something under `extends`. */
export const OVERRIDE_KEYS = ['after', 'before', 'remove', 'add_prerequisites'];
/** The mappings that are merged name by name. Any other value replaces the inherited one. */
const BY_NAME = ['tiers', 'inputs', 'decisions', 'commands', 'schemas', 'parallel', 'for_each'];
/** Those whose items are merged key by key in turn. */
const BY_KEY = ['tiers', 'inputs', 'parallel'];

const anywhere: Locator = (yaml, at, written) =>
  locateWorkflow(yaml.resolvePath(written, at) ?? written, dirname(yaml.file));

/** Parses a workflow's file, with all that it inherits. Throws InvalidInput if that cannot be worked out. */
export function openWorkflow(file: string, locate = anywhere, chain: string[] = []): YamlFile {
  const yaml = new YamlFile(file);
  const [own, written] = [yaml.raw(), yaml.raw(['extends'])];
  if (!isMapping(own) || typeof written !== 'string') return yaml;
  const baseFile = locate(yaml, ['extends'], written);
  const seen = [...chain, realTarget(file)];
  if (baseFile !== undefined && seen.includes(realTarget(baseFile)))
    yaml.report(['extends'], `extending ${displayPath(baseFile)} makes a cycle.`, 'Name another workflow.');
  else if (seen.length > LIMITS.extendsDepth)
    yaml.report(['extends'], `more than ${LIMITS.extendsDepth} workflows extend one another.`, 'Merge some of them.');
  if (baseFile === undefined || yaml.problems.length > 0) throw new InvalidInput(yaml.problems);

  const base = openWorkflow(baseFile, locate, seen);
  const inherited = base.raw();
  if (!isMapping(inherited)) return yaml;
  yaml.adopt(base);
  const { removed, phases } = mergePhases(yaml, inherited.phases, own.phases);
  forgetPhases(yaml, inherited, removed);
  if (Array.isArray(own.phases ?? [])) own.phases = phases;
  if (Array.isArray(own.uses)) {
    const added = itemsOf(yaml, own.uses).filter(({ value }) => ![inherited.uses].flat().includes(value));
    own.uses = listOf(yaml, [...itemsOf(yaml, inherited.uses), ...added]);
  }
  delete inherited.name;
  delete own.extends;
  inherit(yaml, own, inherited);
  return yaml.finish(yaml);
}

/** Fills in what `own` lacks. A key that it leaves blank is removed. */
function inherit(
  yaml: YamlFile,
  own: Mapping,
  inherited: Mapping,
  merges = (key: string) => BY_NAME.includes(key),
): void {
  const written = { ...own };
  for (const key of Object.keys(own)) delete own[key];
  for (const key of new Set([...Object.keys(inherited), ...Object.keys(written)])) {
    const isOwn = Object.hasOwn(written, key);
    const [value, before] = [isOwn ? written[key] : inherited[key], inherited[key]];
    if (!isOwn) yaml.placesIn(own).set(key, yaml.placesIn(inherited).get(key) ?? yaml.place([]));
    else if (value === null && Object.hasOwn(inherited, key)) continue;
    else if (merges(key) && isMapping(value) && isMapping(before))
      inherit(yaml, value, before, BY_KEY.includes(key) ? () => true : undefined);
    Object.defineProperty(own, key, { value, enumerable: true, writable: true, configurable: true });
  }
}

function mergePhases(yaml: YamlFile, inherited: unknown, own: unknown): { phases: unknown[]; removed: string[] } {
  const phases = itemsOf(yaml, inherited);
  const removed: string[] = [];
  const idOf = ({ value }: Placed): string | undefined => (isMapping(value) ? String(value.id) : undefined);
  const indexOf = (id: unknown): number => phases.findIndex((phase) => idOf(phase) === String(id));
  const ownIds = new Set<string | undefined>();
  for (const [index, item] of itemsOf(yaml, own).entries()) {
    const phase = item.value;
    // The schema reports a phase that is malformed, and `readPhases` one that is given twice.
    if (!isMapping(phase) || phase.id === undefined || ownIds.has(idOf(item))) {
      phases.push(item);
      continue;
    }
    ownIds.add(idOf(item));
    const at = ['phases', index];
    const isKnown = (key: string): boolean =>
      yaml.checkName(
        [...at, key],
        'inherited phase',
        String(phase[key]),
        phases.flatMap((one) => idOf(one) ?? []),
      );
    const { after, before, remove, add_prerequisites: added } = phase;
    const old = indexOf(phase.id);
    const isRemoved = /^true$/i.test(String(remove));
    if (after !== undefined && before !== undefined)
      yaml.report([...at, 'before'], 'a phase has one place.', 'Keep either "after" or "before".');
    // A mistyped id would otherwise add a phase at the end, and leave the intended one as it was.
    if (old === -1 && (isRemoved || (after ?? before) === undefined)) {
      const known = phases.flatMap((one) => idOf(one) ?? []);
      yaml.checkName(
        [...at, 'id'],
        'inherited phase',
        String(phase.id),
        known,
        'Or place a new one with "after" or "before".',
      );
      continue;
    }
    const [base] = old === -1 ? [] : phases.splice(old, 1);
    if (isRemoved) {
      removed.push(String(phase.id));
      continue;
    }
    const neighbour = after === undefined ? 'before' : 'after';
    const isMoved = phase[neighbour] !== undefined && isKnown(neighbour);
    phases.splice(isMoved ? indexOf(phase[neighbour]) + Number(neighbour === 'after') : old, 0, item);
    if (added !== undefined && !Array.isArray(added))
      yaml.report([...at, 'add_prerequisites'], 'this is not a list.', 'Begin each condition with "- ".');
    for (const key of OVERRIDE_KEYS) delete phase[key];
    if (isMapping(base?.value)) inherit(yaml, phase, base.value);
    if (Array.isArray(added))
      phase.prerequisites = listOf(yaml, [...itemsOf(yaml, phase.prerequisites), ...itemsOf(yaml, added)]);
  }
  return { phases: listOf(yaml, phases), removed };
}

/** Takes removed phases out of the inherited tiers. An invariant that names one is an error, since it is a promise. */
function forgetPhases(yaml: YamlFile, inherited: Mapping, removed: string[]): void {
  for (const tier of Object.values(isMapping(inherited.tiers) ? inherited.tiers : {})) {
    for (const key of ['skip', 'auto_approve']) {
      if (!isMapping(tier) || !Array.isArray(tier[key])) continue;
      tier[key] = listOf(
        yaml,
        itemsOf(yaml, tier[key]).filter(({ value }) => !removed.includes(String(value))),
      );
    }
  }
}

function itemsOf(yaml: YamlFile, list: unknown): Placed[] {
  return Array.isArray(list) ? list.map((value, index) => ({ value, place: yaml.placesIn(list).get(index) })) : [];
}

function listOf(yaml: YamlFile, items: Placed[]): unknown[] {
  const list = items.map(({ value }) => value);
  for (const [index, { place }] of items.entries()) if (place) yaml.placesIn(list).set(index, place);
  return list;
}

import type { Driver } from '../drivers/driver.js';
import { findLack } from '../drivers/lacks.js';
import { type AnyModel, type EntityType, type Relationship, typeIn } from '../model.js';
import type { Snapshot, State } from '../predict/token.js';
import type { Json } from '../values.js';
import { invalidSamples, keysOf, type PropertySamples, valuesOf } from './samples.js';
import { type AdderCall, ScriptedCaseBuilder } from './script.js';

const EDITS = ['set', 'set', 'set', 'unset', 'relate', 'relate', 'unrelate', 'unrelate', 'rename'] as const;

/** An entity that a call could act on, with the id of a call that returned one of its tokens. */
interface Candidate {
  id: number;
  head: Snapshot;
  type: EntityType;
}

/** Generates one random script. It mostly picks steps that should succeed, since failing steps reach no new state. */
export class CaseGenerator {
  readonly #builder: ScriptedCaseBuilder;
  readonly #keys = new Map<string, Set<string>>();
  /** The relationship that this case favours, so that it gets several members even in a large model. */
  readonly #focus: Relationship | undefined;
  /** The types for which the store must refuse some value. */
  readonly #refusable: EntityType[];
  #isOpen = true;

  constructor(
    readonly model: AnyModel,
    readonly driver: Pick<Driver, 'lacks'>,
    readonly samples: PropertySamples,
    /** Returns a whole number from 0 to `count - 1`. */
    readonly randomInt: (count: number) => number,
  ) {
    this.#builder = new ScriptedCaseBuilder('generated', model);
    this.#focus = this.#pick([...model.types.values()].flatMap(({ relationships }) => [...relationships.values()]));
    this.#refusable = [...model.types.values()].filter(
      (type) => (type.rules.size > 0 || type.closed) && !findLack(driver, `validation of ${type.name}`),
    );
  }

  /** Returns about `length` calls, followed by the checks that show what they did. */
  generate(length: number): AdderCall[] {
    const choices: [weight: number, () => void][] = [
      [8, () => this.#add()],
      [8, () => this.#link('relate', this.#subject('staged', 'transient'))],
      [6, () => this.#commit()],
      [6, () => this.#version()],
      [3, () => this.#edit(this.#subject('staged', 'transient'))],
      [3, () => this.#delete()],
      [2, () => this.#callOn('abandon', this.#subject('staged'))],
      [2, () => this.#clone()],
      [2, () => this.#traverse(this.#subject('saved', 'staged'))],
      [2, () => this.#lookup()],
      [1, () => this.#edit(this.#subject('saved', 'abandoned'))],
      [1, () => this.#callOn('stage', this.#subject('transient'))],
      [1, () => this.#begin()],
      [1, () => this.#call(this.#pick(['expectCount', 'matchSavedContent'] as const) ?? 'expectCount')],
    ];
    if (this.#refusable.length > 0) choices.push([5, () => this.#sendInvalid()]);
    if (this.#focus) choices.push([3, () => this.#relink()]);
    const weighted = choices.flatMap(([weight, choice]) => Array.from({ length: weight }, () => choice));
    this.#add();
    for (let tries = 0; tries < length * 4 && this.#builder.applied.length < length; tries++) this.#pick(weighted)?.();
    if (this.#isOpen) this.#commit();
    this.#call('matchSavedContent');
    this.#call('expectCount');
    for (const entity of this.#entities(['saved'])) {
      const { relationships, inverses } = entity.type;
      for (const name of [...relationships.keys(), ...inverses.keys()]) this.#callOn('expectRelated', entity, name);
    }
    return this.#builder.applied.map(({ call }) => call);
  }

  #call(adder: AdderCall['adder'], rest: Partial<AdderCall> = {}): Candidate | undefined {
    const id = this.#builder.applied.length;
    const token = this.#builder.apply({ id, adder, args: [], ...rest });
    return token && { id, head: this.#builder.case.head(token), type: typeIn(this.model, token.type) };
  }

  #callOn(adder: AdderCall['adder'], subject: Candidate | undefined, ...args: Json[]): Candidate | undefined {
    if (!subject) return undefined;
    if (adder.startsWith('stage') && !this.#isOpen && !this.#oneIn(15)) this.#begin();
    return this.#call(adder, { subject: subject.id, args });
  }

  #begin(): void {
    this.#call('begin');
    this.#isOpen = true;
  }

  /** After a rejection it usually repairs what is staged, and commits again. */
  #commit(): void {
    if (!this.#isOpen && !this.#oneIn(10)) return;
    this.#call('commit');
    this.#isOpen = this.#builder.applied.at(-1)?.options?.status === 'rejected';
    if (!this.#isOpen || this.#oneIn(5)) return;
    for (const entity of this.#entities(['staged'])) {
      const isMissing = (name: string, required: boolean) => required && !Object.hasOwn(entity.head.properties, name);
      const missing = this.#properties(entity.type, isMissing);
      if (Object.keys(missing).length > 0) this.#callOn('set', entity, missing);
      this.#linkRequired(entity, 0, () => true);
    }
    this.#call('commit');
    this.#isOpen = false;
  }

  #add(
    name = this.#focus && !this.#oneIn(4) ? this.#pick([this.#focus.from, ...this.#focus.targets]) : undefined,
    depth = 0,
  ): Candidate | undefined {
    const type = name === undefined ? this.#pick([...this.model.types.values()]) : typeIn(this.model, name);
    if (!type) return undefined;
    const properties = this.#properties(type, (_, required) => (required ? this.#keepsRequired(type) : this.#oneIn(2)));
    const transient = this.#call('create', { args: [type.name, { [type.key]: this.#key(type), ...properties }] });
    const staged = this.#callOn('stage', transient);
    if (staged?.head.state === 'staged') this.#linkRequired(staged, depth, () => this.#keepsRequired(type));
    if (this.#oneIn(2)) this.#link('relate', staged);
    return staged;
  }

  /** Gives each required relationship that lacks a target one, which it adds if need be. */
  #linkRequired({ id, head, type }: Candidate, depth: number, isWanted: () => boolean): void {
    for (const { name, targets, required } of type.relationships.values()) {
      if (!required) continue;
      const live = this.#entities(['saved', 'staged']).filter((one) => targets.includes(one.head.type));
      if (live.some((one) => head.links[name]?.includes(one.head.entity)) || !isWanted()) continue;
      const saved = this.#oneIn(4) ? undefined : this.#pick(live.filter((one) => one.head.state === 'saved'));
      const target = saved ?? (depth < this.model.types.size ? this.#add(this.#pick(targets), depth + 1) : undefined);
      if (target) this.#call('relate', { subject: id, args: [name], targets: [target.id] });
    }
  }

  /** Sends one value that the model rules out, in a new entity, a copy or a version that is otherwise valid. */
  #sendInvalid(): void {
    const type = this.#pick(this.#refusable) as EntityType;
    const invalid = this.#pick(invalidSamples(type)) ?? {};
    const saved = this.#oneIn(3) ? undefined : this.#pick(this.#entities(['saved']).filter((one) => one.type === type));
    if (!saved) {
      const key = type.isKeyRequired && this.#oneIn(4) ? undefined : { [type.key]: this.#key(type), ...invalid };
      this.#call('create', {
        args: [type.name, { ...this.#properties(type, (_, required) => required), ...key }],
        isInvalid: true,
      });
      return;
    }
    const staged = this.#oneIn(2)
      ? this.#callOn('stageVersion', saved)
      : this.#callOn('stageClone', saved, this.#key(type));
    if (staged) this.#call('set', { subject: staged.id, args: [invalid], isInvalid: true });
  }

  /** Often deletes an entity that a staged one links to, and sometimes deletes it twice. */
  #delete(): void {
    const linked = new Set(this.#entities(['staged']).flatMap(({ head }) => Object.values(head.links).flat()));
    const target = this.#pick(this.#entities(['saved']).filter(({ head }) => linked.has(head.entity)));
    const entity = (this.#oneIn(3) ? undefined : target) ?? this.#subject('saved');
    this.#callOn('delete', entity);
    if (this.#oneIn(4)) this.#callOn('delete', entity);
  }

  #version(): void {
    const version = this.#callOn('stageVersion', this.#subject('saved'));
    for (let edits = this.randomInt(3); edits > 0; edits--) this.#edit(version);
    // A store might check required properties only on creation.
    const type = version?.type;
    const required = type && this.#pick(Object.keys(this.#properties(type, (_, isRequired) => isRequired)));
    if (required !== undefined && type && !this.#keepsRequired(type)) this.#callOn('unset', version, [required]);
  }

  /** Moves a saved entity's link to another target, which the other choices seldom do together. */
  #relink(): void {
    const linked = this.#entities(['saved']).flatMap((entity) =>
      [...entity.type.relationships.values()].flatMap((link) =>
        entity.head.links[link.name]?.length ? { entity, link } : [],
      ),
    );
    const { entity, link } = this.#pick(linked) ?? {};
    if (!entity || !link) return;
    const others = this.#entities(['saved']).filter(
      ({ head }) => link.targets.includes(head.type) && !entity.head.links[link.name]?.includes(head.entity),
    );
    const target = this.#pick(others) ?? this.#add(this.#pick(link.targets));
    const version = this.#callOn('stageVersion', entity);
    if (version && target) this.#call('relate', { subject: version.id, args: [link.name], targets: [target.id] });
  }

  #clone(): void {
    const original = this.#subject('staged', 'saved');
    if (original) this.#callOn('stageClone', original, this.#key(original.type));
  }

  #edit(entity: Candidate | undefined): void {
    if (!entity) return;
    const { type } = entity;
    const name = this.#pick([...valuesOf(type, this.samples).keys()]);
    const kind = this.#pick(EDITS);
    const isChosen = (property: string): boolean => property === name;
    if (kind === 'relate' || kind === 'unrelate') this.#link(kind, entity);
    else if (kind === 'rename') this.#callOn('set', entity, { [type.key]: this.#key(type) });
    else if (name === undefined || (kind === 'unset' && findLack(this.driver, `unsets of ${type.name}`))) return;
    else if (kind === 'set') this.#callOn('set', entity, this.#properties(type, isChosen));
    else if (!type.properties?.get(name)?.required || !this.#keepsRequired(type)) this.#callOn('unset', entity, [name]);
  }

  #link(adder: 'relate' | 'unrelate', entity: Candidate | undefined): void {
    const isFocused = entity?.head.type === this.#focus?.from && !this.#oneIn(3);
    const relationship = entity && (isFocused ? this.#focus : this.#pick([...entity.type.relationships.values()]));
    if (!entity || !relationship) return;
    const { name, targets: types, single, required } = relationship;
    if (adder === 'unrelate' && required && this.#keepsRequired(entity.type)) return;
    // Saving a cycle of links needs an update.
    const mayCycle = !this.driver.lacks?.some((lack) => /^(versions|relinks)/.test(lack));
    const candidates = this.#entities(
      this.#oneIn(15)
        ? undefined
        : ['staged', 'saved', ...(entity.head.state === 'transient' ? ['transient' as const] : [])],
    ).filter(
      ({ head }) =>
        types.includes(head.type) &&
        (mayCycle || head.state !== 'staged' || head.entity < entity.head.entity) &&
        (adder === 'relate' || entity.head.links[name]?.includes(head.entity)),
    );
    const picked = Array.from({ length: single ? 1 : 1 + this.randomInt(3) }, () => this.#pick(candidates)?.id);
    const targets = [...new Set(picked)].filter((id) => id !== undefined);
    if (targets.length > 0) this.#call(adder, { subject: entity.id, args: [name], targets });
  }

  #traverse(entity: Candidate | undefined): void {
    const type = entity?.type;
    const name = type && this.#pick([...type.relationships.keys(), ...type.inverses.keys()]);
    if (name !== undefined) this.#callOn('expectRelated', entity, name);
  }

  #lookup(): void {
    const [type, keys] = this.#pick([...this.#keys]) ?? [];
    const key = keys && this.#pick([...keys]);
    if (type !== undefined && key !== undefined) this.#call('lookup', { args: [type, key] });
  }

  /** Each entity in one of these states, through a randomly chosen token. */
  #entities(states?: readonly State[]): Candidate[] {
    const byEntity = new Map<number, Candidate>();
    for (const [id, token] of this.#builder.tokens) {
      const head = this.#builder.case.head(token);
      if (states?.includes(head.state) === false) continue;
      const type = typeIn(this.model, head.type);
      if (!byEntity.has(head.entity) || this.#oneIn(3)) byEntity.set(head.entity, { id, head, type });
    }
    return [...byEntity.values()];
  }

  /** Picks an entity, usually in the first of these states and occasionally in a wrong one. */
  #subject(...states: State[]): Candidate | undefined {
    return this.#pick(this.#entities(this.#oneIn(12) ? undefined : this.#oneIn(3) ? states : states.slice(0, 1)));
  }

  /** Picks a key, usually one that the script has not used. */
  #key(type: EntityType): string {
    const used = this.#keys.get(type.name) ?? new Set();
    const all = keysOf(type, this.samples);
    const fresh = all.filter((key) => !used.has(key));
    const key =
      (this.#oneIn(6) ? this.#pick([...used]) : this.#oneIn(6) ? fresh.at(-1) : undefined) ??
      fresh[0] ??
      this.#pick(all) ??
      '';
    this.#keys.set(type.name, used.add(key));
    return key;
  }

  #properties(type: EntityType, isWanted: (name: string, required: boolean) => boolean): Record<string, Json> {
    const wanted = [...valuesOf(type, this.samples)].filter(([name]) =>
      isWanted(name, type.properties?.get(name)?.required === true),
    );
    return Object.fromEntries(wanted.map(([name, values]) => [name, this.#pick(values) ?? '']));
  }

  #keepsRequired({ name }: EntityType): boolean {
    return findLack(this.driver, `validation of ${name}`) !== undefined || !this.#oneIn(5);
  }

  #pick<T>(items: readonly T[]): T | undefined {
    return items.length === 0 ? undefined : items[this.randomInt(items.length)];
  }

  #oneIn(odds: number): boolean {
    return this.randomInt(odds) === 0;
  }
}

import type { Driver } from '../drivers/driver.js';
import { lacking } from '../drivers/lacks.js';
import { type AnyModel, type EntityType, type Relationship, typeIn } from '../model.js';
import type { Snapshot, State, TestReference } from '../predict/token.js';
import type { Json } from '../values.js';
import { keysOf, type Samples, valuesOf } from './samples.js';
import { type Move, Player } from './script.js';

/** A whole number from 0 to below `count`. */
type Roll = (count: number) => number;

interface Known {
  id: number;
  head: Snapshot;
}

/** A random script of about `length` moves, and then the checks that show what they did. */
export function generate(
  model: AnyModel,
  driver: Pick<Driver, 'lacks'>,
  samples: Samples,
  roll: Roll,
  length: number,
): Move[] {
  return new Author(model, driver, samples, roll).write(length);
}

/** It mostly picks what the model says will succeed, since a case of refusals reaches nothing. */
class Author {
  readonly #player: Player;
  readonly #tokens = new Map<number, TestReference>();
  readonly #keys = new Map<string, Set<string>>();
  /** The relationship that this case dwells on, so that even in a large model it gets several members. */
  readonly #focus: Relationship | undefined;
  #isOpen = true;

  constructor(
    readonly model: AnyModel,
    readonly driver: Pick<Driver, 'lacks'>,
    readonly samples: Samples,
    readonly roll: Roll,
  ) {
    this.#player = new Player('generated', model);
    this.#focus = this.#pick([...model.types.values()].flatMap(({ relationships }) => [...relationships.values()]));
  }

  write(length: number): Move[] {
    const choices: [weight: number, () => void][] = [
      [8, () => this.#add()],
      [8, () => this.#link('relate', this.#subject('staged', 'transient'))],
      [6, () => this.#commit()],
      [6, () => this.#version()],
      [3, () => this.#edit(this.#subject('staged', 'transient'))],
      [3, () => this.#delete()],
      [2, () => this.#on('abandon', this.#subject('staged'))],
      [2, () => this.#clone()],
      [2, () => this.#traverse(this.#subject('saved', 'staged'))],
      [2, () => this.#lookup()],
      [1, () => this.#edit(this.#subject('saved', 'abandoned'))],
      [1, () => this.#on('stage', this.#subject('transient'))],
      [1, () => this.#begin()],
      [1, () => this.#move(this.#pick(['expectCount', 'matchSavedContent'] as const) ?? 'expectCount')],
    ];
    const weighted = choices.flatMap(([weight, choice]) => Array.from({ length: weight }, () => choice));
    this.#add();
    for (let tries = 0; tries < length * 4 && this.#player.played.length < length; tries++) this.#pick(weighted)?.();
    if (this.#isOpen) this.#commit();
    this.#move('matchSavedContent');
    this.#move('expectCount');
    for (const known of this.#all(['saved'])) {
      const { relationships, inverses } = this.#typeOf(known);
      for (const name of [...relationships.keys(), ...inverses.keys()]) this.#on('expectRelated', known, name);
    }
    return this.#player.played.map(({ move }) => move);
  }

  #move(adder: Move['adder'], rest: Partial<Move> = {}): Known | undefined {
    const id = this.#player.played.length;
    const token = this.#player.play({ id, adder, args: [], ...rest });
    if (token) this.#tokens.set(id, token);
    return token && { id, head: this.#player.case.head(token) };
  }

  #on(adder: Move['adder'], subject: Known | undefined, ...args: Json[]): Known | undefined {
    if (!subject) return undefined;
    if (adder.startsWith('stage') && !this.#isOpen && !this.#chance(15)) this.#begin();
    return this.#move(adder, { subject: subject.id, args });
  }

  #begin(): void {
    this.#move('begin');
    this.#isOpen = true;
  }

  /** After a rejection it usually repairs what is staged, and commits again. */
  #commit(): void {
    if (!this.#isOpen && !this.#chance(10)) return;
    this.#move('commit');
    this.#isOpen = this.#player.played.at(-1)?.options?.status === 'rejected';
    if (!this.#isOpen || this.#chance(5)) return;
    for (const known of this.#all(['staged'])) {
      const missing = this.#properties(
        this.#typeOf(known),
        (name, required) => required && !Object.hasOwn(known.head.properties, name),
      );
      if (Object.keys(missing).length > 0) this.#on('set', known, missing);
    }
    this.#move('commit');
    this.#isOpen = false;
  }

  #add(name = this.#focus && !this.#chance(4) ? this.#pick([this.#focus.from, this.#focus.to]) : undefined): void {
    const type = name === undefined ? this.#pick([...this.model.types.values()]) : typeIn(this.model, name);
    if (!type) return;
    const properties = this.#properties(type, (_, required) =>
      required ? this.#keepsRequired(type) : this.#chance(2),
    );
    const transient = this.#move('create', { args: [type.name, { [type.key]: this.#key(type), ...properties }] });
    const staged = this.#on('stage', transient);
    if (this.#chance(2)) this.#link('relate', staged);
  }

  /** Often one that a staged entity links to, or that is already gone. */
  #delete(): void {
    const linked = new Set(this.#all(['staged']).flatMap(({ head }) => Object.values(head.links).flat()));
    const target = this.#pick(this.#all(['saved']).filter(({ head }) => linked.has(head.entity)));
    const known = (this.#chance(3) ? undefined : target) ?? this.#subject('saved');
    this.#on('delete', known);
    if (this.#chance(4)) this.#on('delete', known);
  }

  #version(): void {
    const version = this.#on('stageVersion', this.#subject('saved'));
    for (let edits = this.roll(3); edits > 0; edits--) this.#edit(version);
    // A store may check what is required only when it creates.
    const type = version && this.#typeOf(version);
    const required = type && this.#pick(Object.keys(this.#properties(type, (_, isRequired) => isRequired)));
    if (required !== undefined && type && !this.#keepsRequired(type)) this.#on('unset', version, [required]);
  }

  #clone(): void {
    const original = this.#subject('staged', 'saved');
    if (original) this.#on('stageClone', original, this.#key(this.#typeOf(original)));
  }

  #edit(known: Known | undefined): void {
    if (!known) return;
    const type = this.#typeOf(known);
    const name = this.#pick([...valuesOf(type, this.samples).keys()]);
    const kind = this.#pick([
      'set',
      'set',
      'set',
      'unset',
      'relate',
      'relate',
      'unrelate',
      'unrelate',
      'rename',
    ] as const);
    if (kind === 'relate' || kind === 'unrelate') this.#link(kind, known);
    else if (kind === 'rename') this.#on('set', known, { [type.key]: this.#key(type) });
    else if (name === undefined) return;
    else if (kind === 'set')
      this.#on(
        'set',
        known,
        this.#properties(type, (one) => one === name),
      );
    else if (!type.properties?.get(name)?.required || !this.#keepsRequired(type)) this.#on('unset', known, [name]);
  }

  #link(adder: 'relate' | 'unrelate', known: Known | undefined): void {
    const isFocused = known?.head.type === this.#focus?.from && !this.#chance(3);
    const relationship =
      known && (isFocused ? this.#focus : this.#pick([...this.#typeOf(known).relationships.values()]));
    if (!known || !relationship) return;
    const { name, to, single } = relationship;
    // Closing a cycle takes an update.
    const mayCycle = !this.driver.lacks?.some((lack) => lack.startsWith('versions'));
    const fitting = this.#all(this.#chance(15) ? undefined : ['staged', 'saved']).filter(
      ({ head }) =>
        head.type === to &&
        (mayCycle || head.state !== 'staged' || head.entity < known.head.entity) &&
        (adder === 'relate' || known.head.links[name]?.includes(head.entity)),
    );
    const picked = Array.from({ length: single ? 1 : 1 + this.roll(3) }, () => this.#pick(fitting)?.id);
    const targets = [...new Set(picked)].filter((id) => id !== undefined);
    if (targets.length > 0) this.#move(adder, { subject: known.id, args: [name], targets });
  }

  #traverse(known: Known | undefined): void {
    const type = known && this.#typeOf(known);
    const name = type && this.#pick([...type.relationships.keys(), ...type.inverses.keys()]);
    if (name !== undefined) this.#on('expectRelated', known, name);
  }

  #lookup(): void {
    const [type, keys] = this.#pick([...this.#keys]) ?? [];
    const key = keys && this.#pick([...keys]);
    if (type !== undefined && key !== undefined) this.#move('lookup', { args: [type, key] });
  }

  /** Each entity in one of these states, by any of its tokens. */
  #all(states?: readonly State[]): Known[] {
    const byEntity = new Map<number, Known>();
    for (const [id, token] of this.#tokens) {
      const head = this.#player.case.head(token);
      if (states?.includes(head.state) === false) continue;
      if (!byEntity.has(head.entity) || this.#chance(3)) byEntity.set(head.entity, { id, head });
    }
    return [...byEntity.values()];
  }

  /** Usually in the first of these states, and now and then in a wrong one. */
  #subject(...states: State[]): Known | undefined {
    return this.#pick(this.#all(this.#chance(12) ? undefined : this.#chance(3) ? states : states.slice(0, 1)));
  }

  /** Usually one that the script has not used. */
  #key(type: EntityType): string {
    const used = this.#keys.get(type.name) ?? new Set();
    const all = keysOf(type, this.samples);
    const fresh = all.filter((key) => !used.has(key));
    const key =
      (this.#chance(6) ? this.#pick([...used]) : this.#chance(6) ? fresh.at(-1) : undefined) ??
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
    return lacking(this.driver, `validation of ${name}`) !== undefined || !this.#chance(5);
  }

  #typeOf({ head }: Known): EntityType {
    return typeIn(this.model, head.type);
  }

  #pick<T>(items: readonly T[]): T | undefined {
    return items.length === 0 ? undefined : items[this.roll(items.length)];
  }

  #chance(oneIn: number): boolean {
    return this.roll(oneIn) === 0;
  }
}

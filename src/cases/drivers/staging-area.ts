import { DriverError } from '../errors.js';
import { type AnyModel, type EntityType, typeIn } from '../model.js';
import type { Properties } from '../values.js';
import type { Ref } from './driver.js';
import type { Id, Row } from './store.js';

/** An entity in the store. */
export interface Stored {
  readonly ref: Ref;
  readonly type: EntityType;
  id: Id;
  isGone: boolean;
  /** Whether this driver wrote it. */
  isOwn: boolean;
}

/** An entity that only the client has. */
export interface Pending {
  readonly ref: Ref;
  readonly type: EntityType;
  phase: 'transient' | 'staged' | 'abandoned';
  readonly transaction: number;
  properties: Properties;
  readonly links: Map<string, Held[]>;
  readonly versionOf?: Stored | undefined;
  became: Stored | undefined;
}

export type Held = Stored | Pending;

export const isStored = (held: Held): held is Stored => 'id' in held;
export const keyOf = ({ type, properties }: Pending): string => String(properties[type.key]);

/** A committed entity stands for what it became. */
export const present = (held: Held): Held => (isStored(held) ? held : (held.became ?? held));

export function phaseOf(held: Held): Pending['phase'] | 'saved' | 'gone' {
  if (isStored(held)) return held.isGone ? 'gone' : 'saved';
  return held.phase === 'staged' && held.versionOf?.isGone ? 'gone' : held.phase;
}

export function membersOf(pending: Pending, name: string): Held[] {
  const members = new Set(pending.links.get(name)?.map(present));
  return [...members].filter((member) => pending.phase === 'transient' || phaseOf(member) !== 'abandoned');
}

/** The client's side of a store: the references that it gave out, and the transaction that is open. */
export class StagingArea {
  readonly #held = new Map<Ref, Held>();
  readonly #stored = new Map<string, Stored>();
  /** Those staged in this transaction, by each key that they have had. */
  #claims = new Map<string, Pending[]>();
  #staged: Pending[] = [];
  #transaction = 0;
  isOpen = true;

  constructor(readonly model: AnyModel) {}

  get(ref: Ref): Held {
    const held = this.#held.get(ref);
    if (!held) throw new DriverError('invalid_reference', `This driver never gave out ${ref}.`);
    return present(held);
  }

  /** The entity with an id, as a link names it. That may be one which was deleted. */
  stored(type: string, id: Id): Stored {
    return this.#stored.get(`${type} ${id}`) ?? this.#add(type, id);
  }

  /** The entity that has an id now. A store may give a deleted entity's id to another. */
  existing(type: string, id: Id): Stored {
    const known = this.stored(type, id);
    return known.isGone ? this.#add(type, id) : known;
  }

  isReplaced(stored: Stored): boolean {
    return this.#stored.get(`${stored.type.name} ${stored.id}`) !== stored;
  }

  readdress(stored: Stored, id: Id): void {
    this.#stored.delete(`${stored.type.name} ${stored.id}`);
    this.#stored.set(`${stored.type.name} ${id}`, Object.assign(stored, { id }));
  }

  linksOf(type: EntityType, row: Row): Map<string, Held[]> {
    const ends = [...type.relationships.values()];
    return new Map(ends.map(({ name, to }) => [name, (row.links[name] ?? []).map((id) => this.stored(to, id))]));
  }

  hold({ type, phase, properties, links, versionOf }: Omit<Pending, 'ref' | 'transaction' | 'became'>): Pending {
    const [ref, transaction] = [`${phase} ${this.#held.size + 1}`, this.#transaction];
    const pending = { ref, type, phase, transaction, properties, links, versionOf, became: undefined };
    this.#held.set(pending.ref, pending);
    if (pending.phase !== 'staged') return pending;
    this.#staged.push(pending);
    this.claim(pending);
    return pending;
  }

  claim(pending: Pending): void {
    const slot = `${pending.type.name} ${keyOf(pending)}`;
    this.#claims.set(slot, [...(this.#claims.get(slot) ?? []).filter((one) => one.phase === 'staged'), pending]);
  }

  claimants(type: string, key: string): Pending[] {
    const claims = this.#claims.get(`${type} ${key}`) ?? [];
    return claims.filter((one) => phaseOf(one) === 'staged' && one.type.name === type && keyOf(one) === key);
  }

  staged(): Pending[] {
    return this.#staged.filter((pending) => phaseOf(pending) === 'staged');
  }

  isLeftBehind(held: Held): boolean {
    return !isStored(held) && phaseOf(held) === 'staged' && held.transaction !== this.#transaction;
  }

  turn(isOpen: boolean): void {
    this.#transaction++;
    this.#staged = [];
    this.#claims = new Map();
    this.isOpen = isOpen;
  }

  #add(type: string, id: Id): Stored {
    const name = `${type} ${id}`;
    const ref = this.#held.has(name) ? `${name} (${this.#held.size})` : name;
    const stored = { ref, type: typeIn(this.model, type), id, isGone: false, isOwn: false };
    this.#held.set(ref, stored);
    this.#stored.set(name, stored);
    return stored;
  }
}

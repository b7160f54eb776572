import { DriverError } from '../errors.js';
import { type AnyModel, type EntityType, type Relationship, typeIn } from '../model.js';
import type { Properties } from '../values.js';
import type { Ref } from './driver.js';
import { type Id, type Member, type Row, type Store, typedIdOf } from './store.js';

/** An entity that is, or was, in the store. */
export class StoredEntity {
  state: 'saved' | 'deleted' = 'saved';
  /** Whether this driver wrote it. */
  isOwn = false;
  /** Where links dangle: the members that this driver saved, with those of them that have been deleted. */
  readonly savedLinks = new Map<string, StoredEntity[]>();

  constructor(
    readonly ref: Ref,
    readonly type: EntityType,
    public id: Id,
  ) {}

  /** Whether its link to this id leads to an entity that was deleted, and not to one that has the id now. */
  dangles(name: string, { type, id }: { type: string; id: Id }): boolean {
    const linked = this.savedLinks.get(name)?.filter((one) => one.type.name === type && `${one.id}` === `${id}`) ?? [];
    return linked.length > 0 && linked.every(({ state }) => state === 'deleted');
  }
}

/** An entity that only the client has. It is transient unless it was staged in a `transaction`. */
export class PendingEntity {
  isAbandoned = false;
  savedAs: StoredEntity | undefined;

  constructor(
    readonly ref: Ref,
    readonly type: EntityType,
    public properties: Properties,
    readonly links: Map<string, KnownEntity[]>,
    readonly transaction?: number,
    readonly versionOf?: StoredEntity,
  ) {}

  get key(): string {
    return String(this.properties[this.type.key]);
  }

  /** A staged version counts as deleted once its lineage is. */
  get state(): 'transient' | 'staged' | 'abandoned' | 'deleted' {
    if (this.transaction === undefined) return 'transient';
    if (this.isAbandoned) return 'abandoned';
    return this.versionOf?.state === 'deleted' ? 'deleted' : 'staged';
  }

  /** A relationship's members, without duplicates. Only a transient entity keeps abandoned ones. */
  members(name: string): KnownEntity[] {
    const members = new Set(this.links.get(name)?.map(current));
    return [...members].filter((member) => this.state === 'transient' || member.state !== 'abandoned');
  }
}

/** Any entity that the driver has given out a reference for. */
export type KnownEntity = StoredEntity | PendingEntity;

/** Resolves a committed entity to the stored entity that it became. */
const current = (entity: KnownEntity): KnownEntity => (entity instanceof PendingEntity && entity.savedAs) || entity;

/** A stored entity's row, without its dangling links. */
export async function readRow(store: Store<Member>, entity: StoredEntity): Promise<Row<Member>> {
  const row = await store.read(entity.type.name, entity.id);
  if (!store.danglingLinks) return row;
  const links = [...entity.type.relationships.values()].map(({ name, targets }) => [
    name,
    row.links[name]?.filter((member) => !entity.dangles(name, typedIdOf(targets, member))) ?? [],
  ]);
  return { ...row, links: Object.fromEntries(links) };
}

/** The client-side state of a store driver: the references that it gave out, and the open transaction. */
export class StagingArea {
  readonly #byRef = new Map<Ref, KnownEntity>();
  readonly #byId = new Map<string, StoredEntity>();
  /** The entities staged in this transaction, under every key that they have had. */
  #claims = new Map<string, PendingEntity[]>();
  #staged: PendingEntity[] = [];
  #transaction = 0;
  isOpen = true;

  constructor(readonly model: AnyModel) {}

  get(ref: Ref): KnownEntity {
    const entity = this.#byRef.get(ref);
    if (!entity) throw new DriverError('invalid_reference', `This driver never gave out ${ref}.`);
    return current(entity);
  }

  /** The entity that a link with this id refers to, which may have been deleted. */
  stored(type: string, id: Id): StoredEntity {
    return this.#byId.get(`${type} ${id}`) ?? this.#add(type, id);
  }

  /** The entity that has this id now. A store may reuse a deleted entity's id. */
  existing(type: string, id: Id): StoredEntity {
    const known = this.stored(type, id);
    return known.state === 'deleted' ? this.#add(type, id) : known;
  }

  isReplaced(stored: StoredEntity): boolean {
    return this.#byId.get(`${stored.type.name} ${stored.id}`) !== stored;
  }

  changeId(stored: StoredEntity, id: Id): void {
    this.#byId.delete(`${stored.type.name} ${stored.id}`);
    this.#byId.set(`${stored.type.name} ${id}`, Object.assign(stored, { id }));
  }

  member(types: readonly string[], member: Member): StoredEntity {
    const { type, id } = typedIdOf(types, member);
    return this.stored(type, id);
  }

  linksOf(type: EntityType, row: Row<Member>): Map<string, KnownEntity[]> {
    const members = ({ name, targets }: Relationship) =>
      (row.links[name] ?? []).map((one) => this.member(targets, one));
    return new Map([...type.relationships].map(([name, relationship]) => [name, members(relationship)]));
  }

  addTransient(type: EntityType, properties: Properties): Ref {
    const ref = `transient ${this.#byRef.size + 1}`;
    this.#byRef.set(ref, new PendingEntity(ref, type, properties, new Map()));
    return ref;
  }

  addStaged(type: EntityType, properties: Properties, links: PendingEntity['links'], versionOf?: StoredEntity): Ref {
    const ref = `staged ${this.#byRef.size + 1}`;
    const pending = new PendingEntity(ref, type, properties, links, this.#transaction, versionOf);
    this.#byRef.set(ref, pending);
    this.#staged.push(pending);
    this.claim(pending);
    return ref;
  }

  claim(pending: PendingEntity): void {
    const slot = `${pending.type.name} ${pending.key}`;
    this.#claims.set(slot, [...(this.#claims.get(slot) ?? []).filter((entity) => entity.state === 'staged'), pending]);
  }

  claimants(type: string, key: string): PendingEntity[] {
    const claims = this.#claims.get(`${type} ${key}`) ?? [];
    return claims.filter((entity) => entity.state === 'staged' && entity.type.name === type && entity.key === key);
  }

  staged(): PendingEntity[] {
    return this.#staged.filter((pending) => pending.state === 'staged');
  }

  isStranded(entity: KnownEntity): boolean {
    return entity instanceof PendingEntity && entity.state === 'staged' && entity.transaction !== this.#transaction;
  }

  nextTransaction(isOpen: boolean): void {
    this.#transaction++;
    this.#staged = [];
    this.#claims = new Map();
    this.isOpen = isOpen;
  }

  #add(type: string, id: Id): StoredEntity {
    const name = `${type} ${id}`;
    const ref = this.#byRef.has(name) ? `${name} (${this.#byRef.size})` : name;
    const stored = new StoredEntity(ref, typeIn(this.model, type), id);
    this.#byRef.set(ref, stored);
    this.#byId.set(name, stored);
    return stored;
  }
}

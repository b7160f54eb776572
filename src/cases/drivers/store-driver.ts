import { callerSite } from '../call-site.js';
import { AuthoringError, atCallSite, DriverError, type ErrorName, refusalCode } from '../errors.js';
import {
  type AnyModel,
  checkModel,
  type EntityType,
  memberTypesOf,
  relationshipOf,
  typeIn,
  whyRuledOut,
} from '../model.js';
import { type Properties, repr } from '../values.js';
import type { Driver, Ref } from './driver.js';
import { type KnownEntity, PendingEntity, readRow, StagingArea, StoredEntity } from './staging-area.js';
import type { Id, Member, Store } from './store.js';
import { commitTo } from './store-commit.js';
import { tryDuplicateKey, tryInvalidValues } from './store-refusals.js';

const STORE_METHODS = ['create', 'update', 'read', 'delete', 'find', 'inverse', 'count'] as const;

/** A driver built on a `Store`. */
export interface StoreDriver extends Driver {
  /** For custom steps: these convert between a saved entity's reference and the store's id. */
  idOf(saved: Ref): Id;
  refOf(type: string, id: Id): Ref;
}

function refuse(error: ErrorName, why: string): never {
  throw new DriverError(error, why);
}

/** A driver that keeps transient and staged entities on the client, and sends them to `store` at a commit. */
export function storeDriver<M extends Member = Id>(model: AnyModel, backend: Store<M>): StoreDriver {
  const store: Store<Member> = backend;
  atCallSite(callerSite(), () => {
    checkModel(model);
    const missing = STORE_METHODS.filter((name) => typeof store?.[name] !== 'function');
    if (missing.length > 0)
      throw new AuthoringError(`The store has no ${missing.join(', ')}. Add each as an async method.`);
  });
  const staging = new StagingArea(model);

  function inState(ref: Ref, ...states: KnownEntity['state'][]): KnownEntity {
    const entity = staging.get(ref);
    return states.includes(entity.state) ? entity : refuse('invalid_reference', `It is ${entity.state}.`);
  }

  function writable(ref: Ref): PendingEntity {
    const entity = inState(ref, 'transient', 'staged', 'saved', 'abandoned');
    if (entity instanceof StoredEntity || entity.isAbandoned) refuse('not_accessible', `It is ${entity.state}.`);
    return entity;
  }

  const targetsFor = (entity: PendingEntity, refs: readonly Ref[]): KnownEntity[] =>
    refs.map((ref) => notStranded(inState(ref, 'staged', 'saved', entity.state)));

  function notStranded(entity: KnownEntity): KnownEntity {
    if (staging.isStranded(entity)) refuse('cross_transaction', 'The target is from an earlier transaction.');
    return entity;
  }

  function checkOpen(): void {
    if (!staging.isOpen) refuse('transaction_closed', 'No transaction is open.');
  }

  /** The entity to ask the store about. It is asked about a deleted one too, unless that id has been reused. */
  function stored(entity: KnownEntity): StoredEntity {
    if (entity instanceof PendingEntity || staging.isReplaced(entity)) refuse('not_found', 'It is deleted.');
    return entity;
  }

  async function contentOf(entity: KnownEntity): Promise<Pick<PendingEntity, 'properties' | 'links'>> {
    if (entity instanceof PendingEntity) {
      const links = [...entity.type.relationships.keys()].map((name) => [name, entity.members(name)] as const);
      return { properties: entity.properties, links: new Map(links) };
    }
    const row = await readRow(store, stored(entity));
    return { properties: row.properties, links: staging.linksOf(entity.type, row) };
  }

  async function checkFree(type: EntityType, key: string, versionOf?: StoredEntity): Promise<void> {
    const taken = `Another ${type.name} has the key ${repr(key)}.`;
    if (staging.claimants(type.name, key).some((entity) => !versionOf || entity.versionOf !== versionOf))
      refuse('duplicate', taken);
    const id = await store.find(type.name, key);
    const holder = id === undefined ? undefined : staging.existing(type.name, id);
    if (!holder || holder === versionOf) return;
    if (holder.isOwn) await tryDuplicateKey(store, holder, key, versionOf);
    refuse('duplicate', holder.isOwn ? taken : `${taken} If an earlier run left it, use cleanUp or unique().`);
  }

  async function checkValues(type: EntityType, values: Properties, entity?: PendingEntity): Promise<void> {
    const why = whyRuledOut(type, values, !entity);
    if (why === undefined) return;
    await tryInvalidValues(store, type, values, entity);
    refuse('rejected', why);
  }

  async function stageCopy(original: KnownEntity, key?: string): Promise<Ref> {
    checkOpen();
    const { type } = original;
    const { properties: copied, links } = await contentOf(original);
    for (const member of [...links.values()].flat())
      if (notStranded(member).state === 'transient') refuse('invalid_reference', 'It links to a transient entity.');
    const properties = key === undefined ? copied : { ...copied, [type.key]: key };
    await checkFree(type, String(properties[type.key]));
    return staging.addStaged(type, properties, links);
  }

  const refsOf = (members: KnownEntity[]): Ref[] => members.map(({ ref }) => ref);

  return {
    lacks: store.lacks ?? [],
    idOf: (ref) => stored(staging.get(ref)).id,
    refOf: (type, id) => staging.existing(type, id).ref,

    async create(type, properties) {
      await checkValues(typeIn(model, type), properties);
      return staging.addTransient(typeIn(model, type), { ...properties });
    },
    stage: async (ref) => stageCopy(inState(ref, 'transient')),
    stageClone: async (ref, key) => stageCopy(inState(ref, 'staged', 'saved'), key),
    async stageVersion(ref) {
      const versionOf = inState(ref, 'saved') as StoredEntity;
      checkOpen();
      const { properties, links } = await contentOf(versionOf);
      return staging.addStaged(versionOf.type, properties, links, versionOf);
    },
    async set(ref, properties) {
      const entity = writable(ref);
      await checkValues(entity.type, properties, entity);
      const key = Object.hasOwn(properties, entity.type.key) ? String(properties[entity.type.key]) : entity.key;
      const isRenamed = key !== entity.key && entity.state === 'staged' && !staging.isStranded(entity);
      if (isRenamed) await checkFree(entity.type, key, entity.versionOf);
      entity.properties = { ...entity.properties, ...properties };
      if (isRenamed) staging.claim(entity);
    },
    async unset(ref, names) {
      const entity = writable(ref);
      const remaining = Object.entries(entity.properties).filter(([name]) => !names.includes(name));
      entity.properties = Object.fromEntries(remaining);
    },
    async relate(ref, name, refs) {
      const entity = writable(ref);
      const remaining = relationshipOf(entity.type, name).single ? [] : entity.members(name);
      entity.links.set(name, [...remaining, ...targetsFor(entity, refs)]);
    },
    async unrelate(ref, name, refs) {
      const entity = writable(ref);
      const leaving = new Set(targetsFor(entity, refs));
      const remaining = entity.members(name).filter((member) => !leaving.has(member));
      entity.links.set(name, remaining);
    },
    async abandon(ref) {
      (inState(ref, 'staged') as PendingEntity).isAbandoned = true;
    },
    begin: async () => staging.nextTransaction(true),
    async commit() {
      checkOpen();
      return commitTo(store, staging);
    },
    async delete(ref) {
      const entity = stored(inState(ref, 'saved', 'deleted'));
      await store.delete(entity.type.name, entity.id);
      if (entity.state === 'deleted' && store.repeatableDeletes) refuse('not_found', 'It is deleted.');
      entity.state = 'deleted';
    },
    async lookup(type, key) {
      const id = await store.find(type, key);
      if (id === undefined) refuse('not_found', `No ${type} has the key ${repr(key)}.`);
      return staging.existing(type, id).ref;
    },
    async read(ref) {
      const entity = staging.get(ref);
      const links: Record<string, Ref[]> = {};
      if (entity instanceof PendingEntity && entity.state !== 'deleted') {
        for (const name of entity.links.keys()) links[name] = refsOf(entity.members(name));
        return { properties: { ...entity.properties }, links };
      }
      const row = await readRow(store, stored(entity)).catch((error) => {
        // A cascade or a custom step may have deleted it.
        if (refusalCode(error) === 'not_found' && entity instanceof StoredEntity) entity.state = 'deleted';
        throw error;
      });
      for (const [name, members] of staging.linksOf(entity.type, row)) links[name] = refsOf(members);
      return { properties: row.properties, links, version: row.version };
    },
    async related(ref, name) {
      const entity = inState(ref, 'transient', 'staged', 'saved');
      const forward = entity.type.inverses.get(name);
      if (!forward) return refsOf((await contentOf(entity)).links.get(name) ?? []);
      const lineage = entity instanceof StoredEntity ? entity : entity.versionOf;
      if (!lineage) return [];
      const target = { type: entity.type.name, id: stored(lineage).id };
      const members = await store.inverse(target.type, target.id, name);
      const holders = members.map((member) => staging.member(memberTypesOf(entity.type, name), member));
      return refsOf(
        holders.filter(
          (holder) => !forward.some((by) => by.from === holder.type.name && holder.dangles(by.name, target)),
        ),
      );
    },
    count: async () => store.count(),
  };
}

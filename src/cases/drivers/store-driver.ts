import { callersSite } from '../call-site.js';
import { AuthoringError, at, DriverError, type ErrorName, refusalIn } from '../errors.js';
import { type AnyModel, checkModel, type EntityType, relationshipOf, typeIn } from '../model.js';
import { shown } from '../values.js';
import type { Driver, Ref } from './driver.js';
import { lacking } from './lacks.js';
import {
  type Held,
  isStored,
  keyOf,
  membersOf,
  type Pending,
  phaseOf,
  StagingArea,
  type Stored,
} from './staging-area.js';
import { type Id, STORE_METHODS, type Store } from './store.js';
import { commitTo } from './store-commit.js';

export interface StoreDriver extends Driver {
  /** For a step of your own: the store's id for a saved entity, and the reference for one that it saved. */
  idOf(saved: Ref): Id;
  refOf(type: string, id: Id): Ref;
}

function refuse(error: ErrorName, why: string): never {
  throw new DriverError(error, why);
}

/** A driver that keeps transient and staged entities on the client, and sends them to `store` at a commit. */
export function storeDriver(model: AnyModel, store: Store): StoreDriver {
  at(callersSite(), () => {
    checkModel(model);
    const missing = STORE_METHODS.filter((name) => typeof store?.[name] !== 'function');
    if (missing.length > 0)
      throw new AuthoringError(`The store has no ${missing.join(', ')}. Add each as an async method.`);
  });
  const workspace = new StagingArea(model);

  function held(ref: Ref, ...phases: ReturnType<typeof phaseOf>[]): Held {
    const one = workspace.get(ref);
    return phases.includes(phaseOf(one)) ? one : refuse('invalid_reference', `It is ${phaseOf(one)}.`);
  }

  function writable(ref: Ref): Pending {
    const one = held(ref, 'transient', 'staged', 'saved', 'abandoned');
    return isStored(one) || one.phase === 'abandoned' ? refuse('not_accessible', `It is ${phaseOf(one)}.`) : one;
  }

  function target(ref: Ref): Held {
    return notLeftBehind(held(ref, 'staged', 'saved'));
  }

  function notLeftBehind(one: Held): Held {
    return workspace.isLeftBehind(one) ? refuse('cross_transaction', 'The target is of an earlier transaction.') : one;
  }

  function checkOpen(): void {
    if (!workspace.isOpen) refuse('transaction_closed', 'No transaction is open.');
  }

  /** Where a deleted entity may be. The store is asked about it, unless its id now belongs to another. */
  function address(one: Held): [type: string, id: Id] {
    return isStored(one) && !workspace.isReplaced(one)
      ? [one.type.name, one.id]
      : refuse('not_found', 'It is deleted.');
  }

  async function contentOf(one: Held): Promise<Pick<Pending, 'properties' | 'links'>> {
    if (!isStored(one)) {
      const links = [...one.type.relationships.keys()].map((name) => [name, membersOf(one, name)] as const);
      return { properties: one.properties, links: new Map(links) };
    }
    const row = await store.read(...address(one));
    return { properties: row.properties, links: workspace.linksOf(one.type, row) };
  }

  async function checkFree(type: EntityType, key: string, versionOf?: Stored): Promise<void> {
    const taken = `Another ${type.name} has the key ${shown(key)}.`;
    if (workspace.claimants(type.name, key).some((one) => !versionOf || one.versionOf !== versionOf))
      refuse('duplicate', taken);
    const id = await store.find(type.name, key);
    const holder = id === undefined ? undefined : workspace.existing(type.name, id);
    if (!holder || holder === versionOf) return;
    if (holder.isOwn) await offerKey(holder, key, versionOf);
    refuse('duplicate', holder.isOwn ? taken : `${taken} If an earlier run left it, use cleanUp or unique().`);
  }

  /** Only a write shows that the store itself keeps keys unique: a second entity, or the renaming of another. */
  async function offerKey(holder: Stored, key: string, renamed: Stored | undefined): Promise<void> {
    const { name } = holder.type;
    if ((!renamed && store.overwrites?.(name)) || lacking(store, `unique keys of ${name}`)) return;
    const row = await store.read(...address(renamed ?? holder));
    const twin = { ...row, properties: { ...row.properties, [holder.type.key]: key } };
    const id = await (renamed ? store.update(name, renamed.id, twin, row) : store.create(name, twin)).catch((error) => {
      if (refusalIn(error) !== 'duplicate' && refusalIn(error) !== 'rejected') throw error;
    });
    if (id === undefined) return;
    if (id !== holder.id) await (renamed ? store.update(name, id, row, twin) : store.delete(name, id)).catch(() => {});
    throw new Error(
      `The store ${renamed ? 'renamed' : 'saved'} a second ${name} with that key, where it had to refuse.`,
    );
  }

  async function stageCopy(original: Held, key?: string): Promise<Ref> {
    checkOpen();
    const { type } = original;
    const { properties: copied, links } = await contentOf(original);
    for (const members of links.values()) members.forEach(notLeftBehind);
    const properties = key === undefined ? copied : { ...copied, [type.key]: key };
    await checkFree(type, String(properties[type.key]));
    return workspace.hold({ type, phase: 'staged', properties, links }).ref;
  }

  const refsOf = (members: Held[]): Ref[] => members.map(({ ref }) => ref);

  return {
    lacks: store.lacks ?? [],
    idOf: (ref) => address(workspace.get(ref))[1],
    refOf: (type, id) => workspace.existing(type, id).ref,

    async create(name, properties) {
      const type = typeIn(model, name);
      return workspace.hold({
        type,
        phase: 'transient',
        properties: { ...properties },
        links: new Map(),
      }).ref;
    },
    stage: async (ref) => stageCopy(held(ref, 'transient')),
    stageClone: async (ref, key) => stageCopy(held(ref, 'staged', 'saved'), key),
    async stageVersion(ref) {
      const versionOf = held(ref, 'saved') as Stored;
      checkOpen();
      return workspace.hold({ type: versionOf.type, phase: 'staged', ...(await contentOf(versionOf)), versionOf }).ref;
    },
    async set(ref, properties) {
      const one = writable(ref);
      const key = Object.hasOwn(properties, one.type.key) ? String(properties[one.type.key]) : keyOf(one);
      const isRenamed = key !== keyOf(one) && one.phase === 'staged' && !workspace.isLeftBehind(one);
      if (isRenamed) await checkFree(one.type, key, one.versionOf);
      one.properties = { ...one.properties, ...properties };
      if (isRenamed) workspace.claim(one);
    },
    async unset(ref, names) {
      const one = writable(ref);
      one.properties = Object.fromEntries(Object.entries(one.properties).filter(([name]) => !names.includes(name)));
    },
    async relate(ref, name, refs) {
      const one = writable(ref);
      const kept = relationshipOf(one.type, name).single ? [] : membersOf(one, name);
      one.links.set(name, [...kept, ...refs.map(target)]);
    },
    async unrelate(ref, name, refs) {
      const one = writable(ref);
      const leaving = new Set(refs.map(target));
      one.links.set(
        name,
        membersOf(one, name).filter((member) => !leaving.has(member)),
      );
    },
    async abandon(ref) {
      (held(ref, 'staged') as Pending).phase = 'abandoned';
    },
    begin: async () => workspace.turn(true),
    async commit() {
      checkOpen();
      return commitTo(store, workspace);
    },
    async delete(ref) {
      const one = held(ref, 'saved', 'gone');
      await store.delete(...address(one));
      (one as Stored).isGone = true;
    },
    async lookup(type, key) {
      const id = await store.find(type, key);
      return id === undefined
        ? refuse('not_found', `No ${type} has the key ${shown(key)}.`)
        : workspace.existing(type, id).ref;
    },
    async read(ref) {
      const one = workspace.get(ref);
      const links: Record<string, Ref[]> = {};
      if (!isStored(one) && phaseOf(one) !== 'gone') {
        for (const name of one.links.keys()) links[name] = refsOf(membersOf(one, name));
        return { properties: { ...one.properties }, links };
      }
      const row = await store.read(...address(one)).catch((error) => {
        // A step of the user's own may have deleted it.
        if (refusalIn(error) === 'not_found' && isStored(one)) one.isGone = true;
        throw error;
      });
      for (const [name, members] of workspace.linksOf(one.type, row)) links[name] = refsOf(members);
      return { properties: row.properties, links, version: row.version };
    },
    async related(ref, name) {
      const one = held(ref, 'transient', 'staged', 'saved');
      const forward = one.type.inverses.get(name);
      if (!forward) return refsOf((await contentOf(one)).links.get(name) ?? []);
      const stored = isStored(one) ? one : one.versionOf;
      const ids = stored ? await store.inverse(...address(stored), name) : [];
      return ids.map((id) => workspace.stored(forward.from, id).ref);
    },
    count: async () => store.count(),
  };
}

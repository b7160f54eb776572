// Writes that a store must refuse. Each throws if the store takes it, after an attempt to undo that.
import { isDeepStrictEqual } from 'node:util';
import { ifFound, refusalCode } from '../errors.js';
import type { EntityType } from '../model.js';
import { type Properties, repr } from '../values.js';
import { findLack } from './lacks.js';
import { type PendingEntity, readRow, StoredEntity } from './staging-area.js';
import { type Id, type Member, memberOf, type Row, type Store } from './store.js';

const ignore = (): void => {};

/** Resolves to the id if the write is taken, and to undefined if it is refused. */
function attempt(write: Promise<Id>): Promise<Id | undefined> {
  return write.catch((error) => {
    if (!['duplicate', 'rejected', 'conflict'].includes(refusalCode(error) ?? '')) throw error;
    return undefined;
  });
}

async function restore(store: Store<Member>, type: string, id: Id, row: Row<Member>): Promise<void> {
  await store
    .read(type, id)
    .then((now) => store.update(type, id, row, now))
    .catch(ignore);
}

/** Tests that the store itself keeps keys unique, by creating a second entity or renaming another. */
export async function tryDuplicateKey(
  store: Store<Member>,
  holder: StoredEntity,
  key: string,
  renamed?: StoredEntity,
): Promise<void> {
  const { name } = holder.type;
  if ((!renamed && store.overwrites?.(name)) || findLack(store, `unique keys of ${name}`)) return;
  const row = await readRow(store, renamed ?? holder);
  const duplicate = { ...row, properties: { ...row.properties, [holder.type.key]: key } };
  const id = await attempt(renamed ? store.update(name, renamed.id, duplicate, row) : store.create(name, duplicate));
  if (id === undefined) return;
  if (id !== holder.id) await (renamed ? restore(store, name, id, row) : store.delete(name, id).catch(ignore));
  throw new Error(`The store ${renamed ? 'renamed' : 'saved'} a second ${name} with that key, instead of refusing.`);
}

/** Tests the optimistic lock, by sending what an entity was `before` its last update, with the version that it had then. */
export async function tryStaleWrite(
  store: Store<Member>,
  { type, id }: StoredEntity,
  before: Row<Member>,
): Promise<void> {
  if (!store.locks?.(type.name) || isDeepStrictEqual((await store.read(type.name, id)).version, before.version)) return;
  if ((await attempt(store.update(type.name, id, before, before))) === undefined) return;
  const key = repr(before.properties[type.key]);
  throw new Error(
    `The store took a write to ${type.name} ${key} with the stale version ${repr(before.version)}, instead of refusing.`,
  );
}

/** Tests that the store refuses values that the model rules out, in a new entity or a change to `entity`, and keeps nothing of them. */
export async function tryInvalidValues(
  store: Store<Member>,
  type: EntityType,
  values: Properties,
  entity?: PendingEntity,
): Promise<void> {
  const { name } = type;
  const hasKey = Object.hasOwn(values, type.key);
  const [isTaken, isKept] = entity?.versionOf
    ? hasKey && findLack(store, `renames of ${name}`)
      ? []
      : await tryUpdate(store, entity.versionOf, values)
    : await tryCreate(store, type, { properties: { ...entity?.properties, ...values }, links: savedLinksOf(entity) });
  if (isTaken) throw new Error(`The store took ${repr(values)}, which the model rules out, instead of refusing.`);
  if (isKept) throw new Error(`The store refused ${repr(values)}, but changed its data all the same.`);
}

async function tryUpdate(store: Store<Member>, entity: StoredEntity, values: Properties): Promise<boolean[]> {
  const [{ name }, before] = [entity.type, await readRow(store, entity)];
  const id = await attempt(
    store.update(name, entity.id, { ...before, properties: { ...before.properties, ...values } }, before),
  );
  if (id === undefined) return [false, !isDeepStrictEqual(await readRow(store, entity), before)];
  await restore(store, name, id, before);
  return [true];
}

async function tryCreate(
  store: Store<Member>,
  { name, key: keyName, rules }: EntityType,
  row: Row<Member>,
): Promise<boolean[]> {
  const key = row.properties[keyName];
  const isKey = typeof key === 'string' && key !== '' && !rules.get(keyName)?.violation(key);
  const find = async (): Promise<Id | undefined> => (isKey ? ifFound(store.find(name, key)) : undefined);
  // Either of these could overwrite an entity that is not the case's.
  if (isKey ? (await find()) !== undefined : store.overwrites?.(name)) return [];
  const taken = await attempt(store.create(name, row));
  const id = taken ?? (await find());
  if (id !== undefined) await store.delete(name, id).catch(ignore);
  return [taken !== undefined, id !== undefined];
}

/** With these, the values are the only thing that is wrong with a new entity whose links are required. */
function savedLinksOf(entity?: PendingEntity): Row<Member>['links'] {
  const links = [...(entity?.type.relationships.values() ?? [])].map(({ name, targets }) => [
    name,
    entity
      ?.members(name)
      .flatMap((one) =>
        one instanceof StoredEntity && one.state === 'saved'
          ? [memberOf(targets, { type: one.type.name, id: one.id })]
          : [],
      ),
  ]);
  return Object.fromEntries(links);
}

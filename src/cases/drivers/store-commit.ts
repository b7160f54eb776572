import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../base/errors.js';
import { refusalCode } from '../errors.js';
import type { CommitResult } from './driver.js';
import { type KnownEntity, PendingEntity, readRow, type StagingArea, StoredEntity } from './staging-area.js';
import { type Id, type Member, memberKey, memberOf, type Row, type Store, type Writer } from './store.js';
import { tryStaleWrite } from './store-refusals.js';

/** Sends what is staged to the store. The store alone decides whether it is rejected. */
export async function commitTo(store: Store<Member>, staging: StagingArea): Promise<CommitResult> {
  const staged = staging.staged();
  const commit = new CommitWriter();
  for (const { versionOf } of staged) {
    if (versionOf) commit.before.set(versionOf, await readRow(store, versionOf));
  }
  const savable = inOrderOfRequiredLinks(inOrderOfLinks(staged.filter((pending) => !lacksRequired(pending))));
  const invalid = savable.size === staged.length ? [] : staged.filter((pending) => !savable.has(pending));
  const valid = [
    ...[...savable].filter(({ versionOf }) => !versionOf),
    ...commit.versionsToSend(staged.filter((one) => savable.has(one))),
  ];
  try {
    // Invalid entities go last if the store has transactions, to test its rollback. Otherwise they go first, so that
    // nothing is written before the refusal.
    if (store.transaction) await store.transaction((writer) => commit.write(writer, [...valid, ...invalid]));
    else await commit.write(store, [...invalid, ...valid]);
  } catch (error) {
    const refusal = refusalCode(error);
    if (refusal !== 'rejected' && refusal !== 'duplicate') throw error;
    if (!store.transaction) recordIds(staging, commit);
    const saved = staged.flatMap(({ ref, savedAs }) => (savedAs ? [{ staged: ref, saved: savedAs.ref }] : []));
    return { status: 'rejected', saved, reason: messageOf(error) };
  }
  const [reason] = commit.refusals;
  const isComplete = !reason && staged.every((pending) => targetsOf(pending).every(({ state }) => state !== 'deleted'));
  recordIds(staging, commit);
  staging.nextTransaction(false);
  const saved = staged.map((pending) => {
    pending.savedAs ??= pending.versionOf;
    return { staged: pending.ref, saved: staging.get(pending.ref).ref };
  });
  if (store.danglingLinks) valid.forEach(recordLinks);
  for (const [entity, before] of commit.before) await tryStaleWrite(store, entity, before);
  return { status: isComplete ? 'complete' : 'incomplete', saved, ...(reason && { reason }) };
}

function recordIds(staging: StagingArea, { ids }: CommitWriter): void {
  for (const [entity, id] of ids) {
    if (entity instanceof StoredEntity) staging.changeId(entity, id);
    else entity.savedAs = Object.assign(staging.existing(entity.type.name, id), { isOwn: true });
  }
}

function recordLinks(pending: PendingEntity): void {
  const known = pending.savedAs?.savedLinks;
  for (const name of pending.type.relationships.keys()) {
    const deleted = known?.get(name)?.filter(({ state }) => state === 'deleted') ?? [];
    known?.set(name, [...deleted, ...pending.members(name).filter((member) => member instanceof StoredEntity)]);
  }
}

function lacksRequired({ type, properties }: PendingEntity): boolean {
  return [...(type.properties ?? [])].some(([name, { required }]) => required && !Object.hasOwn(properties, name));
}

const targetsOf = (pending: PendingEntity): KnownEntity[] =>
  [...pending.links.keys()].flatMap((name) => pending.members(name));
const lineageOf = (entity: KnownEntity): KnownEntity => (entity instanceof PendingEntity && entity.versionOf) || entity;

/** Orders entities after the new ones that they link to, as far as cycles allow. */
function inOrderOfLinks(staged: PendingEntity[]): PendingEntity[] {
  const waiting = new Set<KnownEntity>(staged.filter(({ versionOf }) => !versionOf));
  const order: PendingEntity[] = [];
  for (const first of staged) {
    const path = waiting.delete(first) ? [{ pending: first, targets: targetsOf(first) }] : [];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const next = top.targets.pop();
      if (!next) order.push(top.pending) && path.pop();
      else if (next instanceof PendingEntity && waiting.delete(next))
        path.push({ pending: next, targets: targetsOf(next) });
    }
  }
  return [...order, ...staged.filter(({ versionOf }) => versionOf)];
}

/** Moves each entity after a target of each of its required links. One that has no such place is left out. */
function inOrderOfRequiredLinks(entities: PendingEntity[]): Set<PendingEntity> {
  const placed = new Set<PendingEntity>();
  const isThere = (target: KnownEntity): boolean =>
    lineageOf(target).state === 'saved' || (target instanceof PendingEntity && placed.has(target));
  const isReady = (pending: PendingEntity): boolean =>
    [...pending.type.relationships.values()].every(
      ({ name, required }) => !required || pending.members(name).some(isThere),
    );
  for (let before = -1; placed.size > before; ) {
    before = placed.size;
    for (const pending of entities) if (isReady(pending)) placed.add(pending);
  }
  return placed;
}

class CommitWriter {
  readonly before = new Map<StoredEntity, Row<Member>>();
  /** The id that the store returned for each write. */
  readonly ids = new Map<KnownEntity, Id>();
  /** Why the store refused each link that it did. */
  readonly refusals: string[] = [];

  /** One version for each lineage. An unchanged one is still sent if it is the only one, to see what the store makes of it. */
  versionsToSend(staged: PendingEntity[]): Iterable<PendingEntity> {
    const versions = new Map<StoredEntity, PendingEntity>();
    for (const pending of staged) {
      const { versionOf } = pending;
      if (versionOf && (!versions.has(versionOf) || this.#isChange(pending, versionOf)))
        versions.set(versionOf, pending);
    }
    return versions.values();
  }

  async write(writer: Writer<Member>, order: PendingEntity[]): Promise<void> {
    const incomplete: [PendingEntity, Row<Member>][] = [];
    for (const pending of order) {
      const { row, isComplete } = this.#rowOf(pending);
      await this.#send(writer, pending, row, pending.versionOf && this.before.get(pending.versionOf));
      if (!isComplete)
        incomplete.push([pending, { ...row, properties: { ...pending.type.defaults, ...row.properties } }]);
    }
    for (const [pending, sent] of incomplete) await this.#send(writer, pending, this.#rowOf(pending).row, sent);
  }

  async #send(writer: Writer<Member>, pending: PendingEntity, row: Row<Member>, before?: Row<Member>): Promise<void> {
    const { name } = pending.type;
    const id = this.#idOf(pending);
    const onRefused = (why: string): void => void this.refusals.push(why);
    const written =
      id !== undefined && before
        ? writer.update(name, id, row, before, onRefused)
        : writer.create(name, row, onRefused);
    this.ids.set(lineageOf(pending), await written);
  }

  #idOf(entity: KnownEntity): Id | undefined {
    const lineage = lineageOf(entity);
    return this.ids.get(lineage) ?? (lineage instanceof StoredEntity ? lineage.id : undefined);
  }

  /** The row is incomplete if a target has no id yet. `write` then sends it again at the end. */
  #rowOf(pending: PendingEntity): { row: Row<Member>; isComplete: boolean } {
    let isComplete = true;
    const links: Record<string, Member[]> = {};
    for (const { name, targets } of pending.type.relationships.values()) {
      const members = new Set(pending.members(name).map(lineageOf));
      links[name] = [...members].flatMap((member) => {
        if (member.state === 'deleted') return [];
        const id = this.#idOf(member);
        isComplete &&= id !== undefined;
        return id === undefined ? [] : [memberOf(targets, { type: member.type.name, id })];
      });
    }
    // Stores differ on whether an update applies a default, so only a creation leaves that to them.
    const defaults = this.#idOf(pending) === undefined ? {} : pending.type.defaults;
    return { row: { properties: { ...defaults, ...pending.properties }, links }, isComplete };
  }

  #isChange(version: PendingEntity, of: StoredEntity): boolean {
    const { row, isComplete } = this.#rowOf(version);
    const comparable = (content: Row<Member> | undefined): unknown[] => [
      { ...content?.properties },
      ...[...of.type.relationships.values()].map(({ name, ordered }) => {
        const members = (content?.links[name] ?? []).map(memberKey);
        return ordered ? members : members.sort();
      }),
    ];
    return !isComplete || !isDeepStrictEqual(comparable(row), comparable(this.before.get(of)));
  }
}

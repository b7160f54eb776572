import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../base/errors.js';
import { refusalCode } from '../errors.js';
import type { CommitResult } from './driver.js';
import { type KnownEntity, PendingEntity, type StagingArea, StoredEntity } from './staging-area.js';
import type { Id, Row, Store, Writer } from './store.js';

/** Sends what is staged to the store. The store alone decides whether it is rejected. */
export async function commitTo(store: Store, staging: StagingArea): Promise<CommitResult> {
  const staged = staging.staged();
  const commit = new CommitWriter();
  for (const { versionOf } of staged) {
    if (versionOf) commit.before.set(versionOf, await store.read(versionOf.type.name, versionOf.id));
  }
  const invalid = new Set(staged.filter(lacksRequired));
  const valid = commit.inOrder(staged.filter((pending) => !invalid.has(pending)));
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
  const isComplete = staged.every((pending) => targetsOf(pending).every((target) => target.state !== 'deleted'));
  recordIds(staging, commit);
  staging.nextTransaction(false);
  const saved = staged.map((pending) => {
    pending.savedAs ??= pending.versionOf;
    return { staged: pending.ref, saved: staging.get(pending.ref).ref };
  });
  return { status: isComplete ? 'complete' : 'incomplete', saved };
}

function recordIds(staging: StagingArea, { ids }: CommitWriter): void {
  for (const [entity, id] of ids) {
    if (entity instanceof StoredEntity) staging.changeId(entity, id);
    else entity.savedAs = Object.assign(staging.existing(entity.type.name, id), { isOwn: true });
  }
}

function lacksRequired({ type, properties }: PendingEntity): boolean {
  return [...(type.properties ?? [])].some(([name, { required }]) => required && !Object.hasOwn(properties, name));
}

const targetsOf = (pending: PendingEntity): KnownEntity[] =>
  [...pending.links.keys()].flatMap((name) => pending.members(name));
const lineageOf = (entity: KnownEntity): KnownEntity => (entity instanceof PendingEntity && entity.versionOf) || entity;

class CommitWriter {
  readonly before = new Map<StoredEntity, Row>();
  /** The id that the store returned for each write. */
  readonly ids = new Map<KnownEntity, Id>();

  /** Orders new entities after their targets, as far as cycles allow, and then one version for each lineage. */
  inOrder(staged: PendingEntity[]): PendingEntity[] {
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
    const versions = new Map<StoredEntity, PendingEntity>();
    for (const pending of staged) {
      const { versionOf } = pending;
      // An unchanged version is still sent if it is the only one, to check that the store writes nothing.
      if (versionOf && (!versions.has(versionOf) || this.#isChange(pending, versionOf)))
        versions.set(versionOf, pending);
    }
    return [...order, ...versions.values()];
  }

  async write(writer: Writer, order: PendingEntity[]): Promise<void> {
    const incomplete: [PendingEntity, Row][] = [];
    for (const pending of order) {
      const { row, isComplete } = this.#rowOf(pending);
      await this.#send(writer, pending, row, pending.versionOf && this.before.get(pending.versionOf));
      if (!isComplete) incomplete.push([pending, row]);
    }
    for (const [pending, sent] of incomplete) await this.#send(writer, pending, this.#rowOf(pending).row, sent);
  }

  async #send(writer: Writer, pending: PendingEntity, row: Row, before: Row | undefined): Promise<void> {
    const { name } = pending.type;
    const id = this.#idOf(pending);
    const written = id !== undefined && before ? writer.update(name, id, row, before) : writer.create(name, row);
    this.ids.set(lineageOf(pending), await written);
  }

  #idOf(entity: KnownEntity): Id | undefined {
    const lineage = lineageOf(entity);
    return this.ids.get(lineage) ?? (lineage instanceof StoredEntity ? lineage.id : undefined);
  }

  /** The row is incomplete if a target has no id yet. `write` then sends it again at the end. */
  #rowOf(pending: PendingEntity): { row: Row; isComplete: boolean } {
    let isComplete = true;
    const links: Record<string, Id[]> = {};
    for (const name of pending.type.relationships.keys()) {
      const members = pending.members(name).filter((member) => member.state !== 'deleted');
      const ids = members.map((member) => this.#idOf(member));
      isComplete &&= !ids.includes(undefined);
      links[name] = [...new Set(ids)].filter((id) => id !== undefined);
    }
    return { row: { properties: pending.properties, links }, isComplete };
  }

  #isChange(version: PendingEntity, of: StoredEntity): boolean {
    const { row, isComplete } = this.#rowOf(version);
    const comparable = (content: Row | undefined): unknown[] => [
      { ...content?.properties },
      ...[...of.type.relationships.values()].map(({ name, ordered }) => {
        const ids = (content?.links[name] ?? []).map(String);
        return ordered ? ids : ids.sort();
      }),
    ];
    return !isComplete || !isDeepStrictEqual(comparable(row), comparable(this.before.get(of)));
  }
}

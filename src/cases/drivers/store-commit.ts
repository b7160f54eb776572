import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../base/errors.js';
import { refusalIn } from '../errors.js';
import type { CommitResult } from './driver.js';
import {
  type Held,
  isStored,
  membersOf,
  type Pending,
  phaseOf,
  type StagingArea,
  type Stored,
} from './staging-area.js';
import type { Id, Row, Store, Writer } from './store.js';

/** Sends what is staged to the store. The store alone decides whether it is rejected. */
export async function commitTo(store: Store, workspace: StagingArea): Promise<CommitResult> {
  const staged = workspace.staged();
  const commit = new Commit();
  for (const { versionOf } of staged) {
    if (versionOf) commit.before.set(versionOf, await store.read(versionOf.type.name, versionOf.id));
  }
  const suspects = new Set(staged.filter(lacksRequired));
  const sound = commit.inOrder(staged.filter((pending) => !suspects.has(pending)));
  try {
    // A store with transactions must undo what came before a refusal. One without must refuse before anything is written.
    if (store.transaction) await store.transaction((writer) => commit.write(writer, [...sound, ...suspects]));
    else await commit.write(store, [...suspects, ...sound]);
  } catch (error) {
    const refusal = refusalIn(error);
    if (refusal !== 'rejected' && refusal !== 'duplicate') throw error;
    if (!store.transaction) settle(workspace, commit);
    const saved = staged.flatMap(({ ref, became }) => (became ? [{ staged: ref, saved: became.ref }] : []));
    return { status: 'rejected', saved, reason: messageOf(error) };
  }
  const isWhole = staged.every((pending) => targetsOf(pending).every((target) => phaseOf(target) !== 'gone'));
  settle(workspace, commit);
  workspace.turn(false);
  const saved = staged.map((pending) => {
    pending.became ??= pending.versionOf;
    return { staged: pending.ref, saved: workspace.get(pending.ref).ref };
  });
  return { status: isWhole ? 'complete' : 'incomplete', saved };
}

function settle(workspace: StagingArea, { ids }: Commit): void {
  for (const [held, id] of ids) {
    if (isStored(held)) workspace.readdress(held, id);
    else held.became = Object.assign(workspace.existing(held.type.name, id), { isOwn: true });
  }
}

function lacksRequired({ type, properties }: Pending): boolean {
  return [...(type.properties ?? [])].some(([name, { required }]) => required && !Object.hasOwn(properties, name));
}

const targetsOf = (pending: Pending): Held[] => [...pending.links.keys()].flatMap((name) => membersOf(pending, name));
const lineageOf = (held: Held): Held => (isStored(held) ? held : (held.versionOf ?? held));

class Commit {
  readonly before = new Map<Stored, Row>();
  /** What the store answered to each write. */
  readonly ids = new Map<Held, Id>();

  /** New entities, each after those that it links to where a cycle allows, and then one version a lineage. */
  inOrder(staged: Pending[]): Pending[] {
    const waiting = new Set<Held>(staged.filter(({ versionOf }) => !versionOf));
    const order: Pending[] = [];
    for (const first of staged) {
      const path = waiting.delete(first) ? [{ pending: first, targets: targetsOf(first) }] : [];
      for (let top = path.at(-1); top; top = path.at(-1)) {
        const next = top.targets.pop();
        if (!next) order.push(top.pending) && path.pop();
        else if (!isStored(next) && waiting.delete(next)) path.push({ pending: next, targets: targetsOf(next) });
      }
    }
    const versions = new Map<Stored, Pending>();
    for (const pending of staged) {
      const { versionOf } = pending;
      // One with no change is sent too, if it is alone, to see that the store writes nothing.
      if (versionOf && (!versions.has(versionOf) || this.#isChange(pending, versionOf)))
        versions.set(versionOf, pending);
    }
    return [...order, ...versions.values()];
  }

  async write(writer: Writer, order: Pending[]): Promise<void> {
    const early: [Pending, Row][] = [];
    for (const pending of order) {
      const { row, isWhole } = this.#rowOf(pending);
      await this.#send(writer, pending, row, pending.versionOf && this.before.get(pending.versionOf));
      if (!isWhole) early.push([pending, row]);
    }
    for (const [pending, sent] of early) await this.#send(writer, pending, this.#rowOf(pending).row, sent);
  }

  async #send(writer: Writer, pending: Pending, row: Row, before: Row | undefined): Promise<void> {
    const { name } = pending.type;
    const id = this.#idOf(pending);
    const written = id !== undefined && before ? writer.update(name, id, row, before) : writer.create(name, row);
    this.ids.set(lineageOf(pending), await written);
  }

  #idOf(held: Held): Id | undefined {
    const lineage = lineageOf(held);
    return this.ids.get(lineage) ?? (isStored(lineage) ? lineage.id : undefined);
  }

  /** It is whole unless a target has no id yet. */
  #rowOf(pending: Pending): { row: Row; isWhole: boolean } {
    let isWhole = true;
    const links: Record<string, Id[]> = {};
    for (const name of pending.type.relationships.keys()) {
      const members = membersOf(pending, name).filter((member) => phaseOf(member) !== 'gone');
      const ids = members.map((member) => this.#idOf(member));
      isWhole &&= !ids.includes(undefined);
      links[name] = [...new Set(ids)].filter((id) => id !== undefined);
    }
    return { row: { properties: pending.properties, links }, isWhole };
  }

  #isChange(version: Pending, of: Stored): boolean {
    const { row, isWhole } = this.#rowOf(version);
    const comparable = (one: Row | undefined): unknown[] => [
      { ...one?.properties },
      ...[...of.type.relationships.values()].map(({ name, ordered }) => {
        const ids = (one?.links[name] ?? []).map(String);
        return ordered ? ids : ids.sort();
      }),
    ];
    return !isWhole || !isDeepStrictEqual(comparable(row), comparable(this.before.get(of)));
  }
}

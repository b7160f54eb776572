import { AuthoringError } from '../errors.js';
import { type AnyModel, type Relationship, typeIn } from '../model.js';
import { frozenList, shown } from '../values.js';
import {
  type Content,
  isToken,
  LIVE,
  type Links,
  mint,
  type Snapshot,
  type State,
  type TestReference,
} from './token.js';

/** One logical entity. Its state is its head's. */
interface FixtureEntity {
  head: Snapshot;
  lastLive: Snapshot;
  /** The first entity of its lineage: itself, unless it is a version. */
  readonly lineage: number;
  /** The transaction in which it began. */
  readonly transaction: number;
  /** A version that has committed is its lineage from then on. */
  isMerged: boolean;
  /** Entities that link to it or once did. */
  referrers: Set<number> | undefined;
  /** Its versions that have not committed, and perhaps others. */
  readonly versions: number[];
}

const slotOf = (type: string, key: string): string => `${type.length} ${type}${key}`;

/** What a case predicts of its entities while it is built. Nothing else moves a head or mints a token. */
export class FixtureEntities {
  readonly #all: FixtureEntity[] = [];
  /** Who holds each key: saved and looked-up entities, and those staged in this transaction. */
  readonly #holders = new Map<string, number[]>();
  #staged = new Set<number>();
  #transaction = 1;
  isOpen = true;
  savedCount = 0;

  constructor(readonly model: AnyModel) {}

  /** The head of the entity that a token means now. */
  headOf(token: unknown): Snapshot {
    if (isToken(token, this)) return this.head(token.expected.entity);
    if (isToken(token)) throw new AuthoringError('That token is from another case. Make the entity in this one.');
    throw new AuthoringError(`${shown(token)} is not a token. Pass what an adder such as create() returned.`);
  }

  head(entity: number): Snapshot {
    const { isMerged, lineage, head } = this.#get(entity);
    return isMerged ? this.#get(lineage).head : head;
  }

  heads(): Snapshot[] {
    return this.#all.map((_, entity) => this.head(entity));
  }

  /** What a step on this head acts on. */
  derive(head: Snapshot): Snapshot {
    return head.state === 'deleted' ? this.#get(head.entity).lastLive : head;
  }

  lineageOf(head: Snapshot): number {
    return this.#get(head.entity).lineage;
  }

  /** A token that moves no head. */
  select(head: Snapshot): TestReference {
    return mint(this, this.derive(head), head);
  }

  isStranded(head: Snapshot): boolean {
    return head.state === 'staged' && this.#get(head.entity).transaction !== this.#transaction;
  }

  /** In this transaction, in order. */
  staged(): Snapshot[] {
    return [...this.#staged].map((entity) => this.head(entity));
  }

  holdersOf(type: string, key: string): Snapshot[] {
    return (this.#holders.get(slotOf(type, key)) ?? []).map((entity) => this.head(entity));
  }

  stagedVersionsOf(head: Snapshot): Snapshot[] {
    return this.#get(head.entity)
      .versions.map((entity) => this.#get(entity))
      .flatMap(({ isMerged, head: version }) => (!isMerged && version.state === 'staged' ? [version] : []));
  }

  /** The heads of a relationship's members, each once. */
  members(snapshot: Content, name: string): Snapshot[] {
    return [...new Set(snapshot.links[name]?.map((entity) => this.head(entity)))];
  }

  /** The entities in a state that link to this one. */
  referrers(target: Snapshot, state: State, by?: Relationship): Snapshot[] {
    const heads = new Set([...(this.#get(target.entity).referrers ?? [])].map((entity) => this.head(entity)));
    return [...heads].filter(
      (head) =>
        head.state === state &&
        (by ? head.type === by.from : true) &&
        (by ? [by.name] : Object.keys(head.links)).some((name) => head.links[name]?.includes(target.entity)),
    );
  }

  /** Fresh links, with each member as the head that `keep` gives for it, or without it. */
  linksOf(snapshot: Content, keep: (member: Snapshot) => Snapshot | false = (member) => member): Links {
    const links: Record<string, number[]> = {};
    for (const name of Object.keys(snapshot.links)) {
      const kept = this.members(snapshot, name).map(keep);
      links[name] = [...new Set(kept.flatMap((member) => (member ? [member.entity] : [])))];
    }
    return links;
  }

  begin(): void {
    for (const head of this.staged()) this.#release(head);
    this.#staged = new Set();
    this.#transaction++;
    this.isOpen = true;
  }

  /** Adds an entity. A version names its lineage. */
  introduce(type: string, state: State, content: Content, source?: Snapshot, lineage?: number): TestReference {
    const entity = this.#all.length;
    const head = this.#snapshot(entity, type, state, content);
    this.#all.push({
      head,
      lastLive: head,
      lineage: lineage ?? entity,
      transaction: this.#transaction,
      isMerged: false,
      referrers: undefined,
      versions: [],
    });
    if (lineage !== undefined) this.#get(lineage).versions.push(entity);
    this.#index(head);
    return mint(this, source ?? head, head);
  }

  /** Gives an entity a new head. */
  move(head: Snapshot, state: State, content: Content = head): TestReference {
    const entity = this.#get(head.entity);
    const next = this.#snapshot(head.entity, head.type, state, content);
    this.#unindex(head, next);
    entity.head = next;
    if (LIVE.includes(state)) entity.lastLive = next;
    this.#index(next);
    return mint(this, head, next);
  }

  /** Makes a committed version mean its lineage. */
  merge(version: Snapshot): TestReference {
    this.#unindex(version);
    this.#get(version.entity).isMerged = true;
    return mint(this, version, this.head(version.entity));
  }

  #snapshot(entity: number, type: string, state: State, content: Content): Snapshot {
    const { key, relationships } = typeIn(this.model, type);
    const links: Record<string, readonly number[]> = {};
    for (const name of relationships.keys()) links[name] = frozenList(content.links[name]);
    const properties = Object.freeze(content.properties);
    return Object.freeze({
      entity,
      type,
      key: String(properties[key]),
      state,
      properties,
      links: Object.freeze(links),
    });
  }

  #index(head: Snapshot): void {
    const { entity, type, key, state, links } = head;
    const isStaged = state === 'staged' && !this.isStranded(head);
    if (isStaged) this.#staged.add(entity);
    if (state === 'saved') this.savedCount++;
    if (isStaged || state === 'saved' || state === 'saved_lookup') {
      const slot = slotOf(type, key);
      this.#holders.set(slot, [...(this.#holders.get(slot) ?? []), entity]);
    }
    for (const members of Object.values(links))
      for (const member of members) {
        const target = this.#get(member);
        target.referrers = (target.referrers ?? new Set<number>()).add(entity);
      }
  }

  #unindex(head: Snapshot, next?: Snapshot): void {
    if (next?.state !== 'staged') this.#staged.delete(head.entity);
    if (head.state === 'saved') this.savedCount--;
    this.#release(head);
  }

  #release({ entity, type, key }: Snapshot): void {
    const holders = this.#holders.get(slotOf(type, key));
    if (holders?.includes(entity)) holders.splice(holders.indexOf(entity), 1);
  }

  #get(entity: number): FixtureEntity {
    const found = this.#all[entity];
    if (!found) throw new AuthoringError(`The case has no entity ${shown(entity)}. Use the \`entity\` of a snapshot.`);
    return found;
  }
}

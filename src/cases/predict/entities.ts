import { AuthoringError } from '../errors.js';
import { type AnyModel, type Relationship, typeIn } from '../model.js';
import { frozenList, repr } from '../values.js';
import { createToken, type EntityContent, LIVE_STATES, type Snapshot, type State, TestReference } from './token.js';

interface EntityRecord {
  head: Snapshot;
  lastLive: Snapshot;
  /** A lineage is an entity with all its versions. It has the number of the first of them. */
  readonly lineage: number;
  /** The transaction in which the entity was added. */
  readonly transaction: number;
  /** Set when a version commits. From then on, it is an alias of its lineage. */
  isMerged: boolean;
  /** Entities that link to it or once did. */
  referrers: Set<number> | undefined;
  /** Every version that was staged from it, committed or not. */
  readonly versions: number[];
}

const indexKey = (type: string, key: string): string => `${type.length} ${type}${key}`;

/** The predicted state of a case's entities while it is built. Only this class changes a head or creates a token. */
export class PredictedEntities {
  readonly #all: EntityRecord[] = [];
  /** The entities that have each key: saved, looked up, or staged in this transaction. */
  readonly #holders = new Map<string, number[]>();
  #staged = new Set<number>();
  #transaction = 1;
  isOpen = true;
  savedCount = 0;

  constructor(readonly model: AnyModel) {}

  /** The current snapshot of a token's entity. */
  headOf(token: unknown): Snapshot {
    if (TestReference.is(token, this)) return this.head(token.expected.entity);
    if (TestReference.is(token))
      throw new AuthoringError('That token is from another case. Make the entity in this one.');
    throw new AuthoringError(`${repr(token)} is not a token. Pass what an adder such as create() returned.`);
  }

  head(entity: number): Snapshot {
    const { isMerged, lineage, head } = this.#get(entity);
    return isMerged ? this.#get(lineage).head : head;
  }

  heads(): Snapshot[] {
    return this.#all.map((_, entity) => this.head(entity));
  }

  lineageOf(head: Snapshot): number {
    return this.#get(head.entity).lineage;
  }

  lineageHead(head: Snapshot): Snapshot {
    return this.head(this.lineageOf(head));
  }

  /** A token for a step that leaves the entity unchanged. A deleted entity's source is its last live snapshot. */
  tokenFor(head: Snapshot): TestReference {
    return createToken(this, head.state === 'deleted' ? this.#get(head.entity).lastLive : head, head);
  }

  /** Whether the entity was left staged in an earlier transaction, and so can never be saved. */
  isStranded(head: Snapshot): boolean {
    return head.state === 'staged' && this.#get(head.entity).transaction !== this.#transaction;
  }

  /** The entities staged in this transaction, in order. */
  staged(): Snapshot[] {
    return [...this.#staged].map((entity) => this.head(entity));
  }

  holdersOf(type: string, key: string): Snapshot[] {
    return (this.#holders.get(indexKey(type, key)) ?? []).map((entity) => this.head(entity));
  }

  stagedVersionsOf(head: Snapshot): Snapshot[] {
    const versions = this.#get(head.entity).versions.map((entity) => this.head(entity));
    return versions.filter(({ state }) => state === 'staged');
  }

  /** The heads of a relationship's members, without duplicates. */
  members(snapshot: EntityContent, name: string): Snapshot[] {
    return [...new Set(snapshot.links[name]?.map((entity) => this.head(entity)))];
  }

  /** The entities in `state` that link to `target`, through `by` or any relationship. */
  referrers(target: Snapshot, state: State, by?: Relationship): Snapshot[] {
    const heads = new Set([...(this.#get(target.entity).referrers ?? [])].map((entity) => this.head(entity)));
    return [...heads].filter(
      (head) =>
        head.state === state &&
        (!by || head.type === by.from) &&
        (by ? [by.name] : Object.keys(head.links)).some((name) => head.links[name]?.includes(target.entity)),
    );
  }

  /** Copies the links. `keep` may replace a member, or return false to drop it. */
  linksOf(snapshot: EntityContent, keep = (member: Snapshot): Snapshot | false => member): EntityContent['links'] {
    const links: Record<string, number[]> = {};
    for (const name of Object.keys(snapshot.links)) {
      const members = this.members(snapshot, name).map(keep);
      links[name] = [...new Set(members.flatMap((member) => (member ? [member.entity] : [])))];
    }
    return links;
  }

  begin(): void {
    for (const head of this.staged()) this.#release(head);
    this.#staged = new Set();
    this.#transaction++;
    this.isOpen = true;
  }

  /** Adds an entity. For a version, pass its `lineage`. */
  add(type: string, state: State, content: EntityContent, source?: Snapshot, lineage?: number): TestReference {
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
    return createToken(this, source ?? head, head);
  }

  /** Gives an entity a new head. */
  move(head: Snapshot, state: State, content: EntityContent = head): TestReference {
    const entity = this.#get(head.entity);
    const next = this.#snapshot(head.entity, head.type, state, content);
    this.#unindex(head, next);
    entity.head = next;
    if (LIVE_STATES.includes(state)) entity.lastLive = next;
    this.#index(next);
    return createToken(this, head, next);
  }

  /** Makes a committed version an alias of its lineage. */
  merge(version: Snapshot): TestReference {
    this.#unindex(version);
    this.#get(version.entity).isMerged = true;
    return createToken(this, version, this.head(version.entity));
  }

  #snapshot(entity: number, type: string, state: State, content: EntityContent): Snapshot {
    const { key: keyName, relationships } = typeIn(this.model, type);
    const links: Record<string, readonly number[]> = {};
    for (const name of relationships.keys()) links[name] = frozenList(content.links[name]);
    const properties = Object.freeze(content.properties);
    const key = String(properties[keyName]);
    return Object.freeze({ entity, type, key, state, properties, links: Object.freeze(links) });
  }

  #index(head: Snapshot): void {
    const { entity, type, key, state, links } = head;
    const isStaged = state === 'staged' && !this.isStranded(head);
    if (isStaged) this.#staged.add(entity);
    if (state === 'saved') this.savedCount++;
    if (isStaged || state === 'saved' || state === 'saved_lookup') {
      const slot = indexKey(type, key);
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
    const holders = this.#holders.get(indexKey(type, key));
    if (holders?.includes(entity)) holders.splice(holders.indexOf(entity), 1);
  }

  #get(entity: number): EntityRecord {
    const found = this.#all[entity];
    if (!found) throw new AuthoringError(`The case has no entity ${repr(entity)}. Use the \`entity\` of a snapshot.`);
    return found;
  }
}

import type { Json, Properties } from '../values.js';
import type { Lack } from './lacks.js';

/** The store's own identity for an entity, among those of its type. */
export type Id = string | number;

/** An entity's type and id. */
export interface TypedId {
  readonly type: string;
  readonly id: Id;
}

/** A member of a relationship or an inverse. It has its type only where it could have one of several. */
export type Member = Id | TypedId;

/** A saved entity as a store holds it. Its links are the store's own ids. */
export interface Row<M extends Member = Id> {
  readonly properties: Properties;
  readonly links: Readonly<Record<string, readonly M[]>>;
  readonly version?: Json | undefined;
}

/**
 * A store's writes. They throw a `DriverError`: `rejected` for invalid content, `duplicate` for a key in use. One that
 * saves the entity without one of its links calls `onLinkRefused` with the reason.
 */
export interface Writer<M extends Member = Id> {
  create(type: string, row: Row<M>, onLinkRefused?: (why: string) => void): Promise<Id>;
  /** Replaces the content, which was `before`. Resolves to the id, which a new key may have changed. */
  update(type: string, id: Id, row: Row<M>, before: Row<M>, onLinkRefused?: (why: string) => void): Promise<Id>;
}

/** Ways in which an ordinary store may differ from the model. */
export interface StoreTolerances {
  /** Links to a deleted entity stay. They are ignored, even once its id has been reused. */
  readonly danglingLinks?: boolean;
  /** A second delete may succeed. */
  readonly repeatableDeletes?: boolean;
}

/** A backend that knows only saved entities. `storeDriver` turns it into a full driver. */
export interface Store<M extends Member = Id> extends Writer<M>, StoreTolerances {
  readonly lacks?: readonly Lack[];
  /** `read` and `delete` refuse an unknown id with `not_found`. */
  read(type: string, id: Id): Promise<Row<M>>;
  /** Refuses with `conflict` if a link restricts that. */
  delete(type: string, id: Id): Promise<void>;
  find(type: string, key: string): Promise<Id | undefined>;
  /** The entities that link to this one, by the inverse's name. */
  inverse(type: string, id: Id, name: string): Promise<readonly M[]>;
  count(): Promise<number>;
  /** Whether `create` replaces an entity that has the same key, and so cannot be asked to refuse one. */
  overwrites?(type: string): boolean;
  /** Whether `update` refuses if `before.version` is stale. That has no version if the same commit created the entity. */
  locks?(type: string): boolean;
  /** Keeps all the writes of `work`, or none if `work` or the commit throws. */
  transaction?(work: (writer: Writer<M>) => Promise<void>): Promise<void>;
}

/** An entity as a member of a relationship or an inverse whose members can have these types. */
export const memberOf = (types: readonly string[], { type, id }: TypedId): Member =>
  types.length > 1 ? { type, id } : id;

/** The opposite of `memberOf`. */
export const typedIdOf = ([type = '']: readonly string[], member: Member): TypedId =>
  typeof member === 'object' ? member : { type, id: member };

/** A text that is equal for equal members, whether the store gives an id as a number or as text. */
export const memberKey = (member: Member): string =>
  typeof member === 'object' ? `${member.type} ${member.id}` : `${member}`;

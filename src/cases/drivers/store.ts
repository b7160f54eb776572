import type { Json, Properties } from '../values.js';
import type { Lack } from './lacks.js';

/** The store's own identity for an entity, among those of its type. */
export type Id = string | number;

export interface Row {
  readonly properties: Properties;
  readonly links: Readonly<Record<string, readonly Id[]>>;
  readonly version?: Json | undefined;
}

/** Each refuses invalid content with `new DriverError('rejected')`, and a key that is taken with `duplicate`. */
export interface Writer {
  create(type: string, row: Row): Promise<Id>;
  /** Replaces the content, which was `before`. Resolves to the id, which a new key may have changed. */
  update(type: string, id: Id, row: Row, before: Row): Promise<Id>;
}

/** Something that knows only saved entities. `storeDriver` makes a whole driver of it. */
export interface Store extends Writer {
  readonly lacks?: readonly Lack[];
  /** These two refuse with `not_found`. */
  read(type: string, id: Id): Promise<Row>;
  delete(type: string, id: Id): Promise<void>;
  find(type: string, key: string): Promise<Id | undefined>;
  /** The entities that link to this one, by the inverse's name. */
  inverse(type: string, id: Id, name: string): Promise<readonly Id[]>;
  count(): Promise<number>;
  /** Whether `create` replaces an entity that has the same key, and so cannot be asked to refuse one. */
  overwrites?(type: string): boolean;
  /** Makes all the writes of `work`, or none if it or the commit throws. */
  transaction?(work: (writer: Writer) => Promise<void>): Promise<void>;
}

export const STORE_METHODS = ['create', 'update', 'read', 'delete', 'find', 'inverse', 'count'] as const;

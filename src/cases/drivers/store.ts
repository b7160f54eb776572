import type { Json, Properties } from '../values.js';
import type { Lack } from './lacks.js';

/** The store's own identity for an entity, among those of its type. */
export type Id = string | number;

/** A saved entity as a store holds it. Its links are the store's own ids. */
export interface Row {
  readonly properties: Properties;
  readonly links: Readonly<Record<string, readonly Id[]>>;
  readonly version?: Json | undefined;
}

/** A store's writes. They throw a `DriverError`: `rejected` for invalid content, `duplicate` for a key in use. */
export interface Writer {
  create(type: string, row: Row): Promise<Id>;
  /** Replaces the content, which was `before`. Resolves to the id, which a new key may have changed. */
  update(type: string, id: Id, row: Row, before: Row): Promise<Id>;
}

/** A backend that knows only saved entities. `storeDriver` turns it into a full driver. */
export interface Store extends Writer {
  readonly lacks?: readonly Lack[];
  /** `read` and `delete` refuse an unknown id with `not_found`. */
  read(type: string, id: Id): Promise<Row>;
  delete(type: string, id: Id): Promise<void>;
  find(type: string, key: string): Promise<Id | undefined>;
  /** The entities that link to this one, by the inverse's name. */
  inverse(type: string, id: Id, name: string): Promise<readonly Id[]>;
  count(): Promise<number>;
  /** Whether `create` replaces an entity that has the same key, and so cannot be asked to refuse one. */
  overwrites?(type: string): boolean;
  /** Keeps all the writes of `work`, or none if `work` or the commit throws. */
  transaction?(work: (writer: Writer) => Promise<void>): Promise<void>;
}

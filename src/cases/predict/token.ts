import { type Properties, shown } from '../values.js';

export type State = 'transient' | 'staged' | 'saved' | 'saved_lookup' | 'abandoned' | 'deleted';

export const LIVE: readonly State[] = ['transient', 'staged', 'saved', 'saved_lookup'];

/** The members of each relationship, as numbers of fixture entities. */
export type Links = Readonly<Record<string, readonly number[]>>;

export interface Content {
  readonly properties: Properties;
  readonly links: Links;
}

/** One fixture entity at one moment. It is deeply frozen. */
export interface Snapshot extends Content {
  readonly entity: number;
  readonly type: string;
  readonly key: string;
  readonly state: State;
}

export function labelOf({ type, key }: { type: string; key: string }): string {
  return `${type} ${shown(key)}`;
}

const MINT = Symbol('mint');

let isTokenOf: (value: unknown, owner: object | undefined) => boolean;

/** The handle that an adder gives back. Any token of an entity, however old, means that entity as it is now. */
export class TestReference<Type extends string = string> {
  readonly #owner: object;
  readonly type: Type;
  /** What its step acts on. */
  readonly source: Snapshot;
  /** What its step must result in. */
  readonly expected: Snapshot;

  /** Only the fixture entities can call this. */
  constructor(permit: never, owner: object, source: Snapshot, expected: Snapshot) {
    if (permit !== MINT) throw new TypeError('A token cannot be made by hand. Take one from an adder.');
    this.#owner = owner;
    this.type = expected.type as Type;
    this.source = source;
    this.expected = expected;
    Object.freeze(this);
  }

  static {
    isTokenOf = (value, owner) =>
      typeof value === 'object' && value !== null && #owner in value && value.#owner === (owner ?? value.#owner);
  }
}
Object.freeze(TestReference.prototype);

export function mint(owner: object, source: Snapshot, expected: Snapshot): TestReference {
  return new TestReference(MINT as never, owner, source, expected);
}

/** With no owner, whether it is a token of any case. */
export function isToken(value: unknown, owner?: object): value is TestReference {
  return isTokenOf(value, owner);
}

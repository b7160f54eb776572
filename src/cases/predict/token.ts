import { type Properties, repr } from '../values.js';

/** Where an entity is in its life. `saved_lookup` means that it was saved outside the case. */
export type State = 'transient' | 'staged' | 'saved' | 'saved_lookup' | 'abandoned' | 'deleted';

/** The states of an entity that has been neither abandoned nor deleted. */
export const LIVE_STATES: readonly State[] = ['transient', 'staged', 'saved', 'saved_lookup'];

/** What an entity holds, apart from its identity and state. */
export interface EntityContent {
  readonly properties: Properties;
  /** The members of each relationship, as entity numbers. */
  readonly links: Readonly<Record<string, readonly number[]>>;
}

/** The predicted state of one entity at one step, deeply frozen. An entity's latest snapshot is its *head*. */
export interface Snapshot extends EntityContent {
  readonly entity: number;
  readonly type: string;
  readonly key: string;
  readonly state: State;
}

/** Names an entity in a message, as in `Book "Dune"`. */
export function labelOf({ type, key }: { type: string; key: string }): string {
  return `${type} ${repr(key)}`;
}

const PERMIT = Symbol('permit');

/** A *token*: the handle that an adder returns. Any token of an entity, however old, refers to its current state. */
export class TestReference<Type extends string = string> {
  readonly #owner: object;
  readonly type: Type;
  /** The snapshot that the step acts on. */
  readonly source: Snapshot;
  /** The snapshot that the step must produce. */
  readonly expected: Snapshot;

  /** Only `createToken` has the permit. */
  constructor(permit: never, owner: object, source: Snapshot, expected: Snapshot) {
    if (permit !== PERMIT) throw new TypeError('A token cannot be made by hand. Take one from an adder.');
    this.#owner = owner;
    this.type = expected.type as Type;
    this.source = source;
    this.expected = expected;
    Object.freeze(this);
  }

  /** Whether a value is a token of `owner` or, with no owner, of any case. */
  static is(value: unknown, owner?: object): value is TestReference {
    return typeof value === 'object' && value !== null && #owner in value && value.#owner === (owner ?? value.#owner);
  }
}
Object.freeze(TestReference);
Object.freeze(TestReference.prototype);

/** Creates a token that belongs to `owner`, the predicted entities of one case. */
export function createToken(owner: object, source: Snapshot, expected: Snapshot): TestReference {
  return new TestReference(PERMIT as never, owner, source, expected);
}

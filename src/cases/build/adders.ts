import type { CallSite } from '../call-site.js';
import type { BrokerEvent, CommitStatus } from '../drivers/driver.js';
import type { ErrorName } from '../errors.js';
import type { CaseStep } from '../execute/execution.js';
import type { AnyModel, Model } from '../model.js';
import type {
  ChangesOf,
  Definition,
  LinkName,
  MemberType,
  PropertiesOf,
  PropertyName,
  TraversalName,
  TypeName,
} from '../model-types.js';
import type { Snapshot, TestReference } from '../predict/token.js';
import type { CustomStep } from '../steps/custom-step.js';
import type { Properties } from '../values.js';

/** The last argument of most adders. */
export interface StepOptions {
  /** The step must fail with this error, and change nothing. */
  error?: ErrorName;
}

type Members<D, T extends keyof D, Name> = readonly TestReference<NoInfer<MemberType<D, T, Name>>>[];

type Link<D> = { [T in TypeName<D>]: readonly [TestReference<T>, LinkName<D, T>, TestReference] }[TypeName<D>];

/** The type of a case on a model, for a helper's argument: `CaseOf<typeof model>`. */
export type CaseOf<M> = M extends Model<infer D> ? TestCase<D> : never;

/** A case under construction. Each *adder* method appends a step and predicts its result, with no I/O. */
export interface TestCase<D = Definition> {
  /** A new transient entity. */
  create<T extends TypeName<D>>(type: T, properties: NoInfer<PropertiesOf<D, T>>): TestReference<T>;
  /** Sends properties that the model rules out. The store must refuse them, and keep nothing. */
  create(type: TypeName<D>, properties: Properties, options: { error: 'rejected' }): void;
  /** A new staged entity. The transient one stays as it was. */
  stage<T extends TypeName<D>>(transient: TestReference<T>, options?: StepOptions): TestReference<T>;
  /** A new staged entity with the same properties and links, another key and no lineage. */
  stageClone<T extends TypeName<D>>(original: TestReference<T>, key: string, options?: StepOptions): TestReference<T>;
  /** A new staged entity in the same lineage. Once it commits, every token of the lineage refers to it. */
  stageVersion<T extends TypeName<D>>(saved: TestReference<T>, options?: StepOptions): TestReference<T>;
  set<T extends TypeName<D>>(
    entity: TestReference<T>,
    properties: NoInfer<ChangesOf<D, T>>,
    options?: StepOptions,
  ): TestReference<T>;
  set<T extends TypeName<D>>(
    entity: TestReference<T>,
    properties: Properties,
    options: { error: 'rejected' },
  ): TestReference<T>;
  unset<T extends TypeName<D>>(
    entity: TestReference<T>,
    names: readonly NoInfer<PropertyName<D, T>>[],
    options?: StepOptions,
  ): TestReference<T>;
  relate<T extends TypeName<D>, Name extends LinkName<D, T>>(
    entity: TestReference<T>,
    name: Name,
    targets: Members<D, T, Name>,
    options?: StepOptions,
  ): TestReference<T>;
  unrelate<T extends TypeName<D>, Name extends LinkName<D, T>>(
    entity: TestReference<T>,
    name: Name,
    targets: Members<D, T, Name>,
    options?: StepOptions,
  ): TestReference<T>;
  /** Withdraws a staged entity. It stays readable, is never saved, and is dropped from the links of staged entities. */
  abandon<T extends TypeName<D>>(staged: TestReference<T>, options?: StepOptions): TestReference<T>;
  /** Opens a transaction. Whatever an open one had staged is stranded: it is never saved. */
  begin(): void;
  /** Saves what this transaction staged. `refused` names the links that the store is to refuse, which makes it incomplete. */
  commit(options?: StepOptions & { status?: CommitStatus; refused?: readonly Link<D>[] }): void;
  /** Deletes the lineage, with the saved links to it and whatever cascades from it. It needs no transaction. */
  delete<T extends TypeName<D>>(saved: TestReference<T>, options?: StepOptions): TestReference<T>;
  /** Finds a saved entity. One from outside the case can be linked to and traversed, but not changed or counted. */
  lookup<T extends TypeName<D>>(type: T, key: string): TestReference<T>;
  lookup(type: TypeName<D>, key: string, options: StepOptions): void;
  /** Traverses a relationship or an inverse. With no targets, the predicted ones are expected. */
  expectRelated<T extends TypeName<D>, Name extends TraversalName<D, T>>(
    entity: TestReference<T>,
    name: Name,
    targets?: Members<D, T, Name>,
    options?: StepOptions,
  ): TestReference<T>;
  /** Checks how many saved lineages the case has added. With no number, the predicted one is expected. */
  expectCount(count?: number): void;
  /** Rereads each saved entity, and compares its properties and definitional links. */
  matchSavedContent(): void;
  publish(event: BrokerEvent): void;
  /** Waits, by default for 5,000 ms, until the entity exists with at least these properties. */
  eventually<T extends TypeName<D>>(
    type: T,
    key: string,
    properties?: NoInfer<ChangesOf<D, T>>,
    options?: { withinMs?: number },
  ): TestReference<T>;
  /** Appends a step of a kind from `defineStep`. */
  add<Input, T extends string>(
    kind: CustomStep<Input, T>,
    input: NoInfer<Input>,
    options?: { error?: string },
  ): TestReference<T>;
  add<T extends string>(kind: CustomStep<undefined, T>): TestReference<T>;

  /** Marks the steps that `build` adds as set-up, and returns what it returns. */
  setUp<Result>(build: () => Result): Result;
  /** Names a token, so that a helper can leave it for the case. */
  bind<T extends TypeName<D>>(name: string, token: TestReference<T>): TestReference<T>;
  bound<T extends TypeName<D>>(name: string, type?: T): TestReference<T>;
  /** The predicted state of an entity after the steps so far. */
  head(token: TestReference): Snapshot;
  /** Finishes the case. Call it once, after the last step. */
  finalize(): FinalCase;
}

/** A finished, immutable case, which can be run any number of times. */
export interface FinalCase {
  readonly name: string;
  /** The id of the expectation that it asserts. */
  readonly expectation: string | undefined;
  readonly model: AnyModel;
  readonly steps: readonly CaseStep[];
  /** The transient entities as they were created. */
  readonly transients: readonly Snapshot[];
  /** The last snapshot of each entity, indexed by entity number. */
  readonly heads: readonly Snapshot[];
  readonly site: CallSite;
}

import { callerSite } from '../call-site.js';
import type { Driver, Ref } from '../drivers/driver.js';
import { AuthoringError, atCallSite } from '../errors.js';
import { type CaseExecution, PredictionMismatch } from '../execute/execution.js';
import { relationshipOf } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import { labelOf, type Snapshot, type State, type TestReference } from '../predict/token.js';
import { checkKeys, frozenJson, type Json, repr } from '../values.js';
import { predictDeletion } from './saved.js';
import { type CaseStepKind, stepKind } from './step-kind.js';

/** An editable copy of an entity's content. A member of a relationship is the `entity` number of its snapshot. */
export interface Draft {
  properties: Record<string, Json | undefined>;
  links: Record<string, number[]>;
}

/** How a custom adder predicts. It may call one of `changes`, `deletes` and `saves`, which applies only on success. */
export interface Fixture {
  /** Sets the entity that the step acts on, and returns its head. An unlisted state fails with `invalid_reference`. */
  source(token: TestReference, states: readonly State[]): Snapshot;
  /** The head of another entity. */
  head(token: TestReference): Snapshot;
  /** Predicts that the step fails. `why` is shown to an author who does not expect that. */
  fails(error: string, why: string): void;
  /** Predicts that the source changes as `edit` changes the draft. */
  changes(edit: (draft: Draft) => void): void;
  /** Predicts that the source, which must be saved, is deleted. */
  deletes(): void;
  /** Predicts that a new entity is saved. The executor must return its reference. */
  saves(type: string, edit: (draft: Draft) => void): void;
}

/** What a custom step's executor can use. */
export interface StepRun<D extends Driver = Driver> {
  readonly driver: D;
  /** The driver's reference to the source. */
  readonly input: Ref;
  /** The driver's reference to the entity with that number. */
  refOf(entity: number): Ref;
  /** Ends the case with a divergence. */
  diverge(message: string, sides?: { expected: unknown; actual: unknown }): never;
}

/** The argument of `defineStep`. */
export interface StepDefinition<Input, Data, D extends Driver, Type extends string> {
  name: string;
  /** For the type checker: the type of the step's token, where that is not the type of its input's. */
  gives?: Type;
  /** Predicts, with no I/O. What it returns must be JSON, and is handed to `execute`. */
  add(fixture: Fixture, input: Input): Data;
  /** Performs the step. The result is then read back and compared, as for any other. */
  execute(run: StepRun<D>, data: Data): Promise<unknown>;
}

/** A step kind to pass to `add`. */
export interface CustomStep<Input, Type extends string = string> {
  readonly name: string;
  /** Only for the type checker. */
  readonly input?: (input: Input) => Type;
}

/** The entity type of the input, if it is a token, or of the tokens in it. */
type TypeIn<Input> = Input extends TestReference ? Input['type'] : Extract<Input[keyof Input], TestReference>['type'];

const kinds = new WeakMap<object, CaseStepKind>();

/** Defines a custom kind of step, to pass to a case's `add`. */
export function defineStep<
  Input = undefined,
  Data = void,
  D extends Driver = Driver,
  Type extends string = TypeIn<Input>,
>(definition: StepDefinition<Input, Data, D, Type>): CustomStep<Input, Type> {
  const { name, add, execute } = atCallSite(callerSite(), () => {
    checkKeys(definition, ['name', 'gives', 'add', 'execute'], 'A step kind');
    const hasFunctions = typeof definition.add === 'function' && typeof definition.execute === 'function';
    if (hasFunctions && typeof definition.name === 'string' && definition.name !== '') return definition;
    throw new AuthoringError('A step kind needs a name, an add function and an execute function.');
  });
  const custom = Object.freeze({ name });
  const kind = stepKind<[Input], Data>({
    name,
    add(step, input) {
      const data = add(fixtureOf(step), input);
      if (data instanceof Promise) throw new AuthoringError('An adder cannot be async. Do the waiting in execute.');
      return data === undefined ? data : (frozenJson(data, 'What add returned') as Data);
    },
    async execute(run, data) {
      const expected = run.step.token?.expected;
      if (expected?.state === 'saved') await run.cleanup?.track(expected);
      const result = await execute(stepRunOf(run) as StepRun<D>, data);
      return typeof result === 'string' ? result : undefined;
    },
  });
  kinds.set(custom, kind);
  return custom;
}

/** The step kind behind a handle from `defineStep`. Any other value throws. */
export function kindOf(custom: object): CaseStepKind {
  const kind = kinds.get(custom);
  if (!kind) throw new AuthoringError('That is not a step kind. Make one with defineStep().');
  return kind;
}

/** Wraps the builder, so that a custom adder can describe a result but cannot create tokens itself. */
function fixtureOf(step: CaseStepBuilder): Fixture {
  const { entities } = step;
  let head: Snapshot | undefined;
  const source = (): Snapshot => {
    if (!head) throw new AuthoringError('The step has no source entity. Call source() first.');
    return head;
  };
  return Object.freeze<Fixture>({
    source(token, states) {
      head = step.source(token, states);
      return head;
    },
    head: (token) => entities.headOf(token),
    fails: (error, why) => step.fails(error, why),
    changes(edit) {
      const { state } = source();
      if (state === 'abandoned' || state === 'deleted') step.fails('invalid_reference', `it is ${state}`);
      if (!step.failure) step.changes(source(), applyEdit(step, source(), edit));
    },
    deletes() {
      if (source().state !== 'saved') step.fails('invalid_reference', `it is ${source().state}, and must be saved`);
      predictDeletion(step, source());
    },
    saves(type, edit) {
      if (step.failure) return;
      const content = applyEdit(step, { type, state: 'saved', properties: {}, links: {} }, edit);
      const key = String(content.properties[step.type(type).key]);
      step.entity ??= { type, key };
      step.takesKey(type, key);
      step.onSuccess(() => entities.add(type, 'saved', content, head));
    },
  });
}

function applyEdit(step: CaseStepBuilder, from: Omit<Snapshot, 'entity' | 'key'>, edit: (draft: Draft) => void) {
  const type = step.type(from.type);
  const members = (link: string): number[] => step.entities.members(from, link).map(({ entity }) => entity);
  const draft: Draft = {
    properties: structuredClone(from.properties),
    links: Object.fromEntries([...type.relationships.keys()].map((link) => [link, members(link)])),
  };
  edit(draft);
  const given = step.properties(type, draft.properties, true);
  const properties = from.state === 'saved' ? { ...type.defaults, ...given } : given;
  const content = { properties, links: draft.links };
  for (const link of Object.keys(draft.links)) {
    const relationship = relationshipOf(type, link);
    const old = new Set(members(link));
    const added = step.entities.members(content, link).filter(({ entity }) => !old.has(entity));
    const tokens = added.map((head) => step.entities.tokenFor(head));
    for (const target of step.targets(tokens, relationship, from.state)) {
      if (from.state !== 'saved' || target.state !== 'staged') continue;
      step.fails('invalid_reference', `a saved entity cannot link to the staged ${labelOf(target)}`);
    }
  }
  return { properties, links: step.entities.linksOf(content) };
}

function stepRunOf(run: CaseExecution): StepRun {
  const { driver, registry } = run;
  return Object.freeze({
    driver,
    get input() {
      return run.input;
    },
    refOf: (entity: number) => registry.resolve(registry.latest(entity)),
    diverge(message: string, sides?: { expected: unknown; actual: unknown }): never {
      throw new PredictionMismatch(message, sides && { expected: repr(sides.expected), actual: repr(sides.actual) });
    },
  });
}

import { callersSite } from '../call-site.js';
import type { Driver, Ref } from '../drivers/driver.js';
import { AuthoringError, at } from '../errors.js';
import { Difference, type Execution } from '../execute/execution.js';
import { checkKey, checkProperties, relationshipOf } from '../model.js';
import type { StepBuilder } from '../predict/step-builder.js';
import { type Content, labelOf, type Snapshot, type State, type TestReference } from '../predict/token.js';
import { checkKeys, frozenJson, type Json, shown } from '../values.js';
import { deletes } from './saved.js';
import { type StepKind, stepKind } from './step-kind.js';

/** A fresh clone of an entity's content. A member of a relationship is the `entity` of its snapshot. */
export interface Draft {
  properties: Record<string, Json | undefined>;
  links: Record<string, number[]>;
}

/** What an adder can say. It has at most one of `changes`, `deletes` and `saves`, which happens only if the step is to succeed. */
export interface Fixture {
  /** Puts the step on an entity, and gives its head. In any other state, the step fails with `invalid_reference`. */
  source(token: TestReference, states: readonly State[]): Snapshot;
  /** The head of another entity. */
  head(token: TestReference): Snapshot;
  /** The step must fail with this error, for a reason that the author is told. */
  fails(error: string, why: string): void;
  /** The source changes as `edit` changes the draft. */
  changes(edit: (draft: Draft) => void): void;
  /** The source, which is saved, is deleted. */
  deletes(): void;
  /** A new entity is saved. The executor returns its reference. */
  saves(type: string, edit: (draft: Draft) => void): void;
}

export interface StepRun<D extends Driver = Driver> {
  readonly driver: D;
  /** The driver's reference to the source. */
  readonly input: Ref;
  /** The driver's reference to the entity with that number. */
  refOf(entity: number): Ref;
  /** Ends the case with a divergence. */
  diverge(message: string, sides?: { expected: unknown; actual: unknown }): never;
}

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

/** The type of the token that is the input, or of those in it. */
type TypeIn<Input> = Input extends TestReference ? Input['type'] : Extract<Input[keyof Input], TestReference>['type'];

const kinds = new WeakMap<object, StepKind>();

export function defineStep<
  Input = undefined,
  Data = void,
  D extends Driver = Driver,
  Type extends string = TypeIn<Input>,
>(definition: StepDefinition<Input, Data, D, Type>): CustomStep<Input, Type> {
  const { name, add, execute } = at(callersSite(), () => {
    checkKeys(definition, ['name', 'gives', 'add', 'execute'], 'A step kind');
    const isWhole = typeof definition.add === 'function' && typeof definition.execute === 'function';
    if (isWhole && typeof definition.name === 'string' && definition.name !== '') return definition;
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
      if (expected?.state === 'saved') await run.litter?.mayWrite(expected);
      const result = await execute(stepRunOf(run) as StepRun<D>, data);
      return typeof result === 'string' ? result : undefined;
    },
  });
  kinds.set(custom, kind);
  return custom;
}

export function kindOf(custom: object): StepKind {
  const kind = kinds.get(custom);
  if (!kind) throw new AuthoringError('That is not a step kind. Make one with defineStep().');
  return kind;
}

/** It hides the fixture entities, so that an adder can describe a result and never mint one. */
function fixtureOf(step: StepBuilder): Fixture {
  const { entities } = step;
  let head: Snapshot | undefined;
  const source = (): Snapshot => {
    if (!head) throw new AuthoringError('The step is on no entity. Call source() first.');
    return head;
  };
  return Object.freeze({
    source(token: TestReference, states: readonly State[]) {
      head = step.source(token, states);
      return head;
    },
    head: (token: TestReference) => entities.headOf(token),
    fails: (error: string, why: string) => step.fails(error, why),
    changes(edit: (draft: Draft) => void) {
      const { state } = source();
      if (state === 'abandoned' || state === 'deleted') step.fails('invalid_reference', `it is ${state}`);
      if (!step.isFailing) step.changes(source(), edited(step, source().type, state, source(), edit));
    },
    deletes() {
      if (source().state !== 'saved') step.fails('invalid_reference', `it is ${source().state}, and must be saved`);
      deletes(step, source());
    },
    saves(type: string, edit: (draft: Draft) => void) {
      if (step.isFailing) return;
      const content = edited(step, type, 'saved', { properties: {}, links: {} }, edit);
      const key = String(content.properties[step.type(type).key]);
      step.entity ??= { type, key };
      step.takes(type, key);
      step.results(() => entities.introduce(type, 'saved', content, head));
    },
  });
}

function edited(step: StepBuilder, name: string, state: State, from: Content, edit: (draft: Draft) => void): Content {
  const type = step.type(name);
  const members = (link: string): number[] => step.entities.members(from, link).map(({ entity }) => entity);
  const draft: Draft = {
    properties: structuredClone(from.properties),
    links: Object.fromEntries([...type.relationships.keys()].map((link) => [link, members(link)])),
  };
  edit(draft);
  const properties = checkProperties(type, draft.properties);
  checkKey(type, properties[type.key]);
  for (const link of Object.keys(draft.links)) {
    const relationship = relationshipOf(type, link);
    const old = new Set(members(link));
    const added = step.entities
      .members({ properties, links: draft.links }, link)
      .filter(({ entity }) => !old.has(entity));
    for (const target of step.targets(
      added.map((one) => step.entities.select(one)),
      relationship,
    )) {
      if (state !== 'saved' || target.state !== 'staged') continue;
      step.fails('invalid_reference', `a saved entity cannot link to the staged ${labelOf(target)}`);
    }
  }
  return { properties, links: step.entities.linksOf({ properties, links: draft.links }) };
}

function stepRunOf(run: Execution): StepRun {
  const { driver, registry } = run;
  return Object.freeze({
    driver,
    get input() {
      return run.input;
    },
    refOf: (entity: number) => registry.resolve(registry.latest(entity)),
    diverge(message: string, sides?: { expected: unknown; actual: unknown }): never {
      throw new Difference(message, sides && { expected: shown(sides.expected), actual: shown(sides.actual) });
    },
  });
}

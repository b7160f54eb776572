import type { CallSite } from '../call-site.js';
import type { Driver, Entity, Ref } from '../drivers/driver.js';
import { DriverError, ifFound, refusalIn } from '../errors.js';
import { type AnyModel, typeIn } from '../model.js';
import type { Snapshot, TestReference } from '../predict/token.js';
import { own, type Properties, same, shown } from '../values.js';
import type { CleanupTracker } from './cleanup.js';
import { Registry } from './registry.js';
import type { Watchdog } from './timeout.js';

/** The half of a step kind that runs against a driver. */
export interface StepExecutor<Data = unknown> {
  readonly name: string;
  /** Resolves to the driver's reference to the result, if that is not the step's input. */
  execute(run: Execution, data: Data): Promise<unknown>;
  /** Runs once, before the first step of a case that uses this kind. It receives the case's final heads. */
  prepare?(run: Execution, heads: readonly Snapshot[]): Promise<void>;
}

/** One step of a case, with its predicted result. */
export interface Step {
  /** Counts from 1. */
  readonly number: number;
  readonly kind: StepExecutor;
  readonly data: unknown;
  readonly token: TestReference | undefined;
  /** Tokens for the other entities that the step changes. The author never sees these. */
  readonly moved: readonly TestReference[];
  /** The error that the step is expected to fail with. */
  readonly error: string | undefined;
  /** The entity to name in a report. */
  readonly entity: { readonly type: string; readonly key: string } | undefined;
  /** The driver abilities that the step needs, such as `deletes of Book`. */
  readonly needs: readonly string[];
  readonly isSetUp: boolean;
  readonly site: CallSite;
}

interface Sides {
  /** Left out, it is the step's. */
  entity?: Snapshot | Ref;
  expected?: string;
  actual?: string;
}

/** What an executor throws when the store did not do as predicted. */
export class Difference extends Error {
  constructor(
    message: string,
    readonly sides: Sides = {},
  ) {
    super(message);
  }
}

const SHOWN = 20;

function list(items: readonly string[], total = items.length): string {
  return total === 0
    ? 'none'
    : `${items.slice(0, SHOWN).join(', ')}${total > SHOWN ? ` and ${total - SHOWN} more` : ''}`;
}

/** The two sides of those properties that differ. */
export function differenceIn(names: string[], expected: Properties, actual: Properties): Sides | undefined {
  const differing = names.filter((name) => !same(own(expected, name), own(actual, name)));
  if (differing.length === 0) return undefined;
  const side = (from: Properties): string =>
    list(
      [...new Set(differing)].map((name) =>
        own(from, name) === undefined ? `no ${name}` : `${name}: ${shown(from[name])}`,
      ),
    );
  return { expected: side(expected), actual: side(actual) };
}

/** One run of a case: it has each step performed, and compares what the store then holds with the prediction. */
export class Execution {
  readonly registry = new Registry();
  /** For counts: how many entities there were, and which of those to be looked up were not among them. */
  readonly atStart = { count: 0, absent: [] as number[] };
  step!: Step;

  constructor(
    readonly model: AnyModel,
    readonly driver: Driver,
    readonly watchdog: Watchdog,
    /** Present if the case is to clean up. */
    readonly litter: CleanupTracker | undefined,
  ) {}

  /** What the step acts on. */
  get input(): Ref {
    return this.registry.resolve(this.step.token?.source);
  }

  /** The same, for an operation that no store would refuse on an entity which the case only looked up. */
  ownInput(): Ref {
    if (this.step.token?.source.state === 'saved_lookup') throw new DriverError('invalid_reference');
    return this.input;
  }

  async perform(step: Step): Promise<void> {
    this.step = step;
    const { kind, data, token, moved, error } = step;
    let result: unknown;
    try {
      result = await kind.execute(this, data);
    } catch (thrown) {
      const refusal = refusalIn(thrown);
      if (refusal === undefined) throw thrown;
      if (refusal !== error) {
        const said = thrown instanceof Error && thrown.message !== refusal ? ` ${thrown.message}` : '';
        throw new Difference(`The store refused it.${said}`, { expected: error ?? 'success', actual: refusal });
      }
      if (token && token.expected.state !== 'saved_lookup') await this.#check(token.expected);
      return;
    }
    if (error !== undefined)
      throw new Difference('It succeeded, and had to fail.', { expected: error, actual: 'success' });

    if (token) await this.#take(token, result);
    for (const { source, expected } of moved) {
      if (this.registry.has(expected)) continue;
      this.registry.record(expected, this.registry.resolve(source));
      await this.#check(expected);
    }
  }

  async #take({ source, expected }: TestReference, result: unknown): Promise<void> {
    const { registry, step } = this;
    if (registry.has(expected)) return;
    const isNew = source === expected || source.entity !== expected.entity;
    if (isNew && typeof result !== 'string')
      throw new Error(`${step.kind.name} gave ${shown(result)} for a reference, not text.`);
    registry.record(expected, typeof result === 'string' && isNew ? result : this.input);
    if (expected.state === 'saved_lookup') this.litter?.spare(expected);
    await this.#check(expected);
    // A copy leaves its original as it was.
    if (source.entity !== expected.entity) await this.#check(source);
  }

  async #check(entity: Snapshot): Promise<void> {
    if (entity.state !== 'deleted') return void (await this.compare(entity));
    const found = await ifFound(this.driver.read(this.registry.resolve(entity)));
    if (found) throw new Difference('It was deleted, and can still be read.', { entity });
  }

  async read(entity: Snapshot): Promise<Entity> {
    const found = await ifFound(this.driver.read(this.registry.resolve(entity)));
    if (!found) throw new Difference(`It should be ${entity.state}, and cannot be found.`, { entity });
    return found;
  }

  /** Of a saved entity's links, only the definitional ones are compared. Of a looked-up entity, only its key. */
  async compare(entity: Snapshot): Promise<Entity> {
    const { state, properties, links } = entity;
    const found = await this.read(entity);
    const type = typeIn(this.model, entity.type);
    const names =
      state === 'saved_lookup' ? [type.key] : [...Object.keys(properties), ...Object.keys(found.properties)];
    const difference = differenceIn(names, properties, found.properties);
    if (difference) throw new Difference('Its properties differ.', { ...difference, entity });
    if (state === 'saved_lookup' || state === 'abandoned') return found;
    for (const { name, definitional, ordered = false } of type.relationships.values()) {
      if (state === 'saved' && !definitional) continue;
      const expected = new Set(links[name]?.map((member) => this.registry.resolve(this.registry.latest(member))));
      this.compareMembers(name, [...expected], own(found.links, name) ?? [], ordered, entity);
    }
    return found;
  }

  compareMembers(name: string, expected: Ref[], actual: readonly Ref[], isOrdered: boolean, entity?: Snapshot): void {
    const agree = (a: readonly Ref[], b: readonly Ref[]) =>
      a.length === b.length && a.every((ref, at) => ref === b[at]);
    if (agree(expected, actual)) return;
    const isReordered = agree(expected.toSorted(), actual.toSorted());
    if (isReordered && !isOrdered) return;
    const side = (refs: readonly Ref[]) =>
      list(
        refs.slice(0, SHOWN).map((ref) => this.registry.describe(ref)),
        refs.length,
      );
    const how = isReordered ? 'are in another order' : 'differ';
    throw new Difference(`The members of "${name}" ${how}.`, {
      entity,
      expected: side(expected),
      actual: side(actual),
    });
  }
}

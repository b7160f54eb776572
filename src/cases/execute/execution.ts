import type { CallSite } from '../call-site.js';
import type { Driver, Entity, Ref } from '../drivers/driver.js';
import { DriverError, ifFound, refusalCode } from '../errors.js';
import { type AnyModel, typeIn } from '../model.js';
import type { Snapshot, TestReference } from '../predict/token.js';
import { isEqual, ownValue, type Properties, repr } from '../values.js';
import type { CleanupTracker } from './cleanup.js';
import { RefRegistry } from './registry.js';
import type { DriverWatchdog } from './timeout.js';

/** The half of a step kind that runs against a driver. */
export interface CaseStepExecutor<Data = unknown> {
  readonly name: string;
  /** Resolves to the driver's reference to the result, if that is not the step's input. */
  execute(run: CaseExecution, data: Data): Promise<unknown>;
  /** Runs once, before the first step of a case that uses this kind. It receives the case's final heads, and its steps. */
  prepare?(run: CaseExecution, heads: readonly Snapshot[], steps: readonly CaseStep[]): Promise<void>;
}

/** One step of a case, with its predicted result. */
export interface CaseStep {
  /** Counts from 1. */
  readonly number: number;
  readonly kind: CaseStepExecutor;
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

/** What a report shows of a difference. */
export interface MismatchDetails {
  /** Defaults to the step's entity. */
  entity?: Snapshot | Ref;
  expected?: string;
  actual?: string;
}

/** Thrown by an executor when the store did not behave as predicted. */
export class PredictionMismatch extends Error {
  constructor(
    message: string,
    readonly details: MismatchDetails = {},
  ) {
    super(message);
  }
}

const MAX_LISTED = 20;

function list<T>(items: readonly T[], format: (item: T) => string): string {
  const more = items.length > MAX_LISTED ? ` and ${items.length - MAX_LISTED} more` : '';
  return items.length === 0 ? 'none' : items.slice(0, MAX_LISTED).map(format).join(', ') + more;
}

/** Describes the expected and actual values of the named properties that differ, if any do. */
export function diffProperties(names: string[], expected: Properties, actual: Properties): MismatchDetails | undefined {
  const differing = names.filter((name) => !isEqual(ownValue(expected, name), ownValue(actual, name)));
  if (differing.length === 0) return undefined;
  const side = (from: Properties): string =>
    list([...new Set(differing)], (name) =>
      ownValue(from, name) === undefined ? `no ${name}` : `${name}: ${repr(from[name])}`,
    );
  return { expected: side(expected), actual: side(actual) };
}

/** One run of a case. It performs each step, and compares what the store then holds with the prediction. */
export class CaseExecution {
  readonly registry = new RefRegistry();
  /** For `expectCount`: the initial count, and the looked-up entities that did not exist yet. */
  readonly atStart = { count: 0, absent: [] as number[] };
  step!: CaseStep;

  constructor(
    readonly model: AnyModel,
    readonly driver: Driver,
    readonly watchdog: DriverWatchdog,
    /** Set if the run cleans up afterwards. */
    readonly cleanup: CleanupTracker | undefined,
  ) {}

  /** The reference to the entity that the step acts on. */
  get input(): Ref {
    return this.registry.resolve(this.step.token?.source);
  }

  /** Like `input`, but refuses a looked-up entity, because no store would refuse the operation itself. */
  ownInput(): Ref {
    if (this.step.token?.source.state === 'saved_lookup') throw new DriverError('invalid_reference');
    return this.input;
  }

  /** A faulty store may save what this step expects it to refuse, and clean-up must then find that. */
  async trackIfRefused(type: string, properties: Properties): Promise<void> {
    const { key: name, rules } = typeIn(this.model, type);
    const key = properties[name];
    if (this.step.error === 'rejected' && typeof key === 'string' && key !== '' && !rules.get(name)?.violation(key))
      await this.cleanup?.track({ type, key });
  }

  async perform(step: CaseStep): Promise<void> {
    this.step = step;
    const { kind, data, token, moved, error } = step;
    let result: unknown;
    try {
      result = await kind.execute(this, data);
    } catch (thrown) {
      const refusal = refusalCode(thrown);
      if (refusal === undefined) throw thrown;
      if (refusal !== error) {
        const detail = thrown instanceof Error && thrown.message !== refusal ? ` ${thrown.message}` : '';
        const sides = { expected: error ?? 'success', actual: refusal };
        throw new PredictionMismatch(`The store refused it.${detail}`, sides);
      }
      if (token && token.expected.state !== 'saved_lookup') await this.#check(token.expected);
      return;
    }
    if (error !== undefined)
      throw new PredictionMismatch('It succeeded, but should have failed.', { expected: error, actual: 'success' });

    if (token) await this.#recordResult(token, result);
    for (const { source, expected } of moved) {
      if (this.registry.has(expected)) continue;
      this.registry.record(expected, this.registry.resolve(source));
      await this.#check(expected);
    }
  }

  async #recordResult({ source, expected }: TestReference, result: unknown): Promise<void> {
    const { registry, step } = this;
    if (registry.has(expected)) return;
    const isNew = source === expected || source.entity !== expected.entity;
    if (isNew && typeof result !== 'string')
      throw new Error(`${step.kind.name} returned ${repr(result)}, but a reference must be text.`);
    registry.record(expected, typeof result === 'string' && isNew ? result : this.input);
    if (expected.state === 'saved_lookup') this.cleanup?.untrack(expected);
    await this.#check(expected);
    // Staging a copy must leave the original unchanged.
    if (source.entity !== expected.entity) await this.#check(source);
  }

  async #check(entity: Snapshot): Promise<void> {
    if (entity.state !== 'deleted') return void (await this.compare(entity));
    const found = await ifFound(this.driver.read(this.registry.resolve(entity)));
    const how =
      entity.entity === this.step.token?.expected.entity ? 'It was deleted' : 'It should have been deleted too';
    if (found) throw new PredictionMismatch(`${how}, and can still be read.`, { entity });
  }

  async read(entity: Snapshot): Promise<Entity> {
    const found = await ifFound(this.driver.read(this.registry.resolve(entity)));
    if (!found) throw new PredictionMismatch(`It should be ${entity.state}, but cannot be found.`, { entity });
    return found;
  }

  /** Reads an entity and compares it. If saved, only definitional links count; if looked up, only the key does. */
  async compare(entity: Snapshot): Promise<Entity> {
    const { state, properties, links } = entity;
    const found = await this.read(entity);
    const type = typeIn(this.model, entity.type);
    const names =
      state === 'saved_lookup' ? [type.key] : [...Object.keys(properties), ...Object.keys(found.properties)];
    const difference = diffProperties(names, properties, found.properties);
    if (difference) throw new PredictionMismatch('Its properties differ.', { ...difference, entity });
    if (state === 'saved_lookup' || state === 'abandoned') return found;
    for (const { name, definitional, ordered = false } of type.relationships.values()) {
      if (state === 'saved' && !definitional) continue;
      const expected = new Set(links[name]?.map((member) => this.registry.resolve(this.registry.latest(member))));
      this.compareMembers(name, [...expected], ownValue(found.links, name) ?? [], ordered, entity);
    }
    return found;
  }

  compareMembers(name: string, expected: Ref[], actual: readonly Ref[], isOrdered: boolean, entity?: Snapshot): void {
    const areEqual = (a: readonly Ref[], b: readonly Ref[]) =>
      a.length === b.length && a.every((ref, at) => ref === b[at]);
    if (areEqual(expected, actual)) return;
    const isReordered = areEqual(expected.toSorted(), actual.toSorted());
    if (isReordered && !isOrdered) return;
    const side = (refs: readonly Ref[]) => list(refs, (ref) => this.registry.describe(ref));
    const message = `The members of "${name}" ${isReordered ? 'are in another order' : 'differ'}.`;
    throw new PredictionMismatch(message, { entity, expected: side(expected), actual: side(actual) });
  }
}

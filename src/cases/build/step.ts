import type { CallSite } from '../call-site.js';
import type { AnyModel } from '../model.js';
import type { Execution } from '../run/execution.js';
import type { StepBuilder } from './step-builder.js';
import type { Snapshot, TestReference } from './token.js';

/** An adder and its executor. `Data` is what the one leaves for the other. */
export interface StepKind<Input = never, Data = unknown> {
  readonly name: string;
  add(step: StepBuilder, input: Input): Data;
  /** Resolves to the driver's reference to the result, if that is not the step's input. */
  execute(run: Execution, data: Data): Promise<unknown>;
  /** Runs once, before the first step of a case that has this kind. */
  prepare?(run: Execution): Promise<void>;
}

export interface Step {
  /** From 1. */
  readonly number: number;
  readonly kind: StepKind;
  readonly data: unknown;
  readonly token: TestReference | undefined;
  /** The tokens of other heads that it moves, which no author holds. */
  readonly moved: readonly TestReference[];
  /** The error with which it must fail. */
  readonly error: string | undefined;
  /** What it is about, for a report. */
  readonly entity: { readonly type: string; readonly key: string } | undefined;
  /** Abilities of the driver, as `deletes of Book`. */
  readonly needs: readonly string[];
  readonly isSetUp: boolean;
  readonly site: CallSite;
}

/** All that crosses into execution. */
export interface FinalCase {
  readonly name: string;
  /** The id of the expectation that it asserts. */
  readonly expectation: string | undefined;
  readonly model: AnyModel;
  readonly steps: readonly Step[];
  /** The transient entities as they were created. */
  readonly transients: readonly Snapshot[];
  /** The last head of each fixture entity, by its number. */
  readonly heads: readonly Snapshot[];
  readonly site: CallSite;
}

export function stepKind<Input, Data>(kind: StepKind<Input, Data>): StepKind<Input, Data> {
  return Object.freeze(kind);
}

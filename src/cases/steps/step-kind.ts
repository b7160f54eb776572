import type { CaseStepExecutor } from '../execute/execution.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';

/** One kind of step: an adder, which predicts while the case is built, and the executor that receives its `Data`. */
export interface CaseStepKind<Args extends unknown[] = never[], Data = unknown> extends CaseStepExecutor<Data> {
  add(step: CaseStepBuilder, ...args: Args): Data;
}

/** Freezes a step kind, and infers its types from `add`. */
export function stepKind<Args extends unknown[], Data>(kind: CaseStepKind<Args, Data>): CaseStepKind<Args, Data> {
  return Object.freeze(kind);
}

import type * as z from 'zod';
import type { SourceLocation } from '../input/problems.js';
import type { ValuePath } from '../input/zod-issues.js';
import type { Extension } from '../runtime/extensions/types.js';
import type { Workflow } from '../workflow/workflow.js';
import type { expectationSchema, ScenarioStepKind, STEPS } from './schema.js';

export const MANIFEST = 'scenario.yaml';
export const FIXTURES = 'artifacts';
/** The id of every scenario's run. */
export const RUN = 'scenario';

export type StepExpectation = z.output<typeof expectationSchema>;

/** Where something was written. */
export interface StepSource {
  /** Within its file. */
  path: ValuePath;
  /** The line of a part of it, or its own. */
  place(part?: ValuePath): SourceLocation;
  /** The `include` steps that led here, innermost first. */
  includedFrom: SourceLocation[];
}

/** Once loaded, a step's `path` is set even if it named an `artifact`, and its `fixture` is absolute. */
export type ScenarioStep<Kind extends ScenarioStepKind = Exclude<ScenarioStepKind, 'include'>> = {
  [K in Kind]: { kind: K; value: z.output<(typeof STEPS)[K]>; source: StepSource };
}[Kind];

/** What a scenario's run starts from. */
export type ScenarioSetup = Omit<Scenario, 'steps' | 'source'>;

/** A scenario that is ready to play: includes expanded, every name checked, and its expectation as the last step. */
export interface Scenario {
  workflow: Workflow;
  workflowFile: string;
  extensions: Extension[];
  project?: string;
  task: string;
  tier?: string;
  skip: string[];
  reviewers: string[];
  steps: ScenarioStep[];
  source: StepSource;
}

/** The first phase's `when` may run a command, so the `command` steps that come first, one a name, hold at the start. */
export function openingCommands(steps: ScenarioStep[]): ScenarioStep<'command'>[] {
  const opening: ScenarioStep<'command'>[] = [];
  for (const step of steps) {
    if (step.kind !== 'command' || opening.some(({ value }) => value.name === step.value.name)) break;
    opening.push(step);
  }
  return opening;
}

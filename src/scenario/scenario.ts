import type * as z from 'zod';
import type { SourceLocation } from '../input/problems.js';
import type { ValuePath } from '../input/zod-issues.js';
import type { Extension } from '../runtime/extensions/types.js';
import type { Workflow } from '../workflow/workflow.js';
import type { expectationSchema, ScenarioStepKind, STEPS } from './schema.js';

/** The file that defines a scenario, in its folder. */
export const MANIFEST = 'scenario.yaml';
/** The subfolder that holds a scenario's fixture files. */
export const FIXTURES = 'artifacts';
/** The id of every scenario's run. */
export const RUN = 'scenario';

/** The value of an `expect`, whether a checkpoint or the final one. */
export type StepExpectation = z.output<typeof expectationSchema>;

/** An item of `events` or `never`: an event's name, or a mapping of some of an entry's fields. */
export type EventMatcher = NonNullable<StepExpectation['events']>[number];

/** Where a step is written, for error messages. */
export interface StepSource {
  /** The path to the step within its YAML file. */
  path: ValuePath;
  /** The location of a part of the step, or of the step itself. */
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
  inputs?: Record<string, string | number | boolean>;
  skip: string[];
  reviewers: string[];
  steps: ScenarioStep[];
  source: StepSource;
}

/** The leading `command` steps, one per name. They apply before the start, as the first phase's `when` may need them. */
export function openingCommands(steps: ScenarioStep[]): ScenarioStep<'command'>[] {
  const opening: ScenarioStep<'command'>[] = [];
  for (const step of steps) {
    if (step.kind !== 'command' || opening.some(({ value }) => value.name === step.value.name)) break;
    opening.push(step);
  }
  return opening;
}

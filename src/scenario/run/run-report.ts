import type { RuntimeDeps } from '../../runtime/facts/fact-loader.js';
import type { Result } from '../../runtime/result.js';
import { describeEntry, type EntryText } from '../../runtime/views/describe-entry.js';
import type { Condition } from '../../workflow/condition.js';
import { conditionsWithPaths } from '../../workflow/condition-paths.js';
import type { Workflow } from '../../workflow/workflow.js';
import type { Scenario } from '../scenario.js';
import { type PhaseVisit, walkOf } from '../trace.js';
import { describeStep } from './describe-step.js';
import type { StepAction } from './perform-step.js';
import type { StepObserver } from './step-runner.js';

/** What a played scenario did, for coverage, mutation and reports. */
export interface ScenarioReport {
  workflowFile: string;
  project?: string;
  tier?: string;
  seconds: number;
  /** The `coverageKey` of everything that the run reached. */
  covered: string[];
  /** The start, and each step but the checkpoints. */
  steps: StepReport[];
}

/** What one step did. */
export interface StepReport {
  description?: string;
  outcome: Result['outcome'];
  /** The phases that it entered or skipped. */
  visits: PhaseVisit[];
  events: EntryText[];
}

/** Makes the key of each thing that a run can reach. A condition is named by its phase and its path there. */
export const coverageKey = {
  tier: (name: string): string => `tier ${name}`,
  phase: (id: string): string => `phase ${id}`,
  condition: (name: string, holds: boolean): string => `${holds} ${name}`,
  wayBack: (from: string, via: 'changes' | 'blocked' | 'halted'): string => `${via} ${from}`,
  review: (phase: string): string => `review ${phase}`,
  outcome: (phase: string, outcome: Result['outcome']): string => `outcome ${phase} ${outcome}`,
};

const names = new WeakMap<Workflow, Map<Condition, string>>();

/** Builds a ScenarioReport while a scenario plays. */
export class ScenarioReportCollector {
  private readonly startedAt = performance.now();
  private readonly covered = new Set<string>();
  private readonly steps: StepReport[] = [];
  private phase?: string;

  constructor(private readonly scenario: Scenario) {}

  /** Looks conditions up in the workflow that it is passed, because a restart loads another copy. */
  readonly onCondition: RuntimeDeps['onCondition'] = (workflow, condition, holds) => {
    const known = names.get(workflow) ?? new Map(conditionsWithPaths(workflow).map((one) => [one.condition, one.name]));
    names.set(workflow, known);
    if (holds !== 'unknown') this.covered.add(coverageKey.condition(known.get(condition) ?? '', holds));
  };

  observer(next?: StepObserver): StepObserver {
    return (result, step) => {
      this.record(result, step);
      return next?.(result, step);
    };
  }

  finish(): ScenarioReport {
    const { workflowFile, project, tier, workflow } = this.scenario;
    const seconds = (performance.now() - this.startedAt) / 1000;
    const { steps, covered } = this;
    return { workflowFile, project, tier: tier ?? workflow.default_tier, seconds, covered: [...covered], steps };
  }

  private record({ outcome, reasons, entries }: Result, step?: StepAction): void {
    const { covered, phase } = this;
    const events = entries.filter(({ event }) => event !== 'hook.delivered').map(describeEntry);
    const action = step && describeStep(step, outcome === 'refused');
    const description = outcome === 'refused' ? `${action ?? 'The start'}. Refused: ${reasons.join(' ')}` : action;
    this.steps.push({ description, outcome, visits: walkOf(entries), events });
    if (phase !== undefined) covered.add(coverageKey.outcome(phase, outcome));
    for (const entry of entries) {
      if (entry.event === 'run.started' && entry.tier !== null) covered.add(coverageKey.tier(entry.tier));
      if (entry.event === 'review.requested') covered.add(coverageKey.review(entry.phase));
      if (entry.event === 'run.halted') covered.add(coverageKey.wayBack(entry.phase, 'halted'));
      if (entry.event === 'phase.reopened' && (entry.via === 'changes' || entry.via === 'blocked'))
        covered.add(coverageKey.wayBack(entry.from, entry.via));
      if (entry.event !== 'phase.entered') continue;
      covered.add(coverageKey.phase(entry.phase));
      this.phase = entry.phase;
    }
  }
}

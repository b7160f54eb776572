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
export interface RunReport {
  workflowFile: string;
  project?: string;
  tier?: string;
  seconds: number;
  /** Made by `mark`. */
  covered: string[];
  /** The start, and each step but the checkpoints. */
  steps: StepReport[];
}

export interface StepReport {
  description?: string;
  outcome: Result['outcome'];
  /** The phases that it entered or skipped. */
  visits: PhaseVisit[];
  events: EntryText[];
}

/** The names of the things that a run can reach. A condition is named by its phase and its place there. */
export const coverageKey = {
  tier: (name: string): string => `tier ${name}`,
  phase: (id: string): string => `phase ${id}`,
  condition: (name: string, holds: boolean): string => `${holds} ${name}`,
  wayBack: (from: string, via: 'changes' | 'blocked' | 'halted'): string => `${via} ${from}`,
  review: (phase: string): string => `review ${phase}`,
  outcome: (phase: string, outcome: Result['outcome']): string => `outcome ${phase} ${outcome}`,
};

const names = new WeakMap<Workflow, Map<Condition, string>>();

export class RunReportCollector {
  private readonly startedAt = performance.now();
  private readonly covered = new Set<string>();
  private readonly steps: StepReport[] = [];
  private phase?: string;

  constructor(private readonly scenario: Scenario) {}

  /** By the workflow that it is given: after a restart, that is another copy. */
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

  finish(): RunReport {
    const { workflowFile, project, tier, workflow } = this.scenario;
    const seconds = (performance.now() - this.startedAt) / 1000;
    return {
      workflowFile,
      project,
      tier: tier ?? workflow.default_tier,
      seconds,
      covered: [...this.covered],
      steps: this.steps,
    };
  }

  private record({ outcome, reasons, entries }: Result, step?: StepAction): void {
    const { covered: marks, phase } = this;
    const events = entries.filter(({ event }) => event !== 'hook.delivered').map(describeEntry);
    const deed = step && describeStep(step, outcome === 'refused');
    this.steps.push({
      description: outcome === 'refused' ? `${deed ?? 'The start'}. Refused: ${reasons.join(' ')}` : deed,
      outcome,
      visits: walkOf(entries),
      events,
    });
    if (phase !== undefined) marks.add(coverageKey.outcome(phase, outcome));
    for (const entry of entries) {
      if (entry.event === 'run.started' && entry.tier !== null) marks.add(coverageKey.tier(entry.tier));
      if (entry.event === 'review.requested') marks.add(coverageKey.review(entry.phase));
      if (entry.event === 'run.halted') marks.add(coverageKey.wayBack(entry.phase, 'halted'));
      if (entry.event === 'phase.reopened' && entry.via !== 'reviewer')
        marks.add(coverageKey.wayBack(entry.from, entry.via));
      if (entry.event !== 'phase.entered') continue;
      marks.add(coverageKey.phase(entry.phase));
      this.phase = entry.phase;
    }
  }
}

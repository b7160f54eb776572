import type { Edges } from '../../runtime/facts/fact-loader.js';
import type { Result } from '../../runtime/result.js';
import { type Telling, tell } from '../../runtime/views/describe-entry.js';
import type { Condition } from '../../workflow/condition.js';
import { placedConditions } from '../../workflow/condition-paths.js';
import type { Workflow } from '../../workflow/workflow.js';
import type { Scenario } from '../scenario.js';
import { type Stride, walkOf } from '../trace.js';
import { deedInWords } from './describe-step.js';
import type { Action } from './perform-step.js';
import type { Watcher } from './step-runner.js';

/** What a played scenario did, for coverage, mutation and reports. */
export interface Account {
  workflowFile: string;
  project?: string;
  tier?: string;
  seconds: number;
  /** Made by `mark`. */
  marks: string[];
  /** The start, and each step but the checkpoints. */
  scenes: Scene[];
}

export interface Scene {
  deed?: string;
  outcome: Result['outcome'];
  /** The phases that it entered or skipped. */
  way: Stride[];
  events: Telling[];
}

/** The names of the things that a run can reach. A condition is named by its phase and its place there. */
export const mark = {
  tier: (name: string): string => `tier ${name}`,
  phase: (id: string): string => `phase ${id}`,
  condition: (name: string, holds: boolean): string => `${holds} ${name}`,
  wayBack: (from: string, via: 'changes' | 'blocked' | 'halted'): string => `${via} ${from}`,
  review: (phase: string): string => `review ${phase}`,
  outcome: (phase: string, outcome: Result['outcome']): string => `outcome ${phase} ${outcome}`,
};

const names = new WeakMap<Workflow, Map<Condition, string>>();

export class Accountant {
  private readonly began = performance.now();
  private readonly marks = new Set<string>();
  private readonly scenes: Scene[] = [];
  private phase?: string;

  constructor(private readonly scenario: Scenario) {}

  /** By the workflow that it is given: after a restart, that is another copy. */
  readonly onCondition: Edges['onCondition'] = (workflow, condition, holds) => {
    const known = names.get(workflow) ?? new Map(placedConditions(workflow).map((one) => [one.condition, one.name]));
    names.set(workflow, known);
    if (holds !== 'unknown') this.marks.add(mark.condition(known.get(condition) ?? '', holds));
  };

  watching(next?: Watcher): Watcher {
    return (result, step) => {
      this.note(result, step);
      return next?.(result, step);
    };
  }

  close(): Account {
    const { workflowFile, project, tier, workflow } = this.scenario;
    const seconds = (performance.now() - this.began) / 1000;
    return {
      workflowFile,
      project,
      tier: tier ?? workflow.default_tier,
      seconds,
      marks: [...this.marks],
      scenes: this.scenes,
    };
  }

  private note({ outcome, reasons, entries }: Result, step?: Action): void {
    const { marks, phase } = this;
    const events = entries.filter(({ event }) => event !== 'hook.delivered').map(tell);
    const deed = step && deedInWords(step, outcome === 'refused');
    this.scenes.push({
      deed: outcome === 'refused' ? `${deed ?? 'The start'}. Refused: ${reasons.join(' ')}` : deed,
      outcome,
      way: walkOf(entries),
      events,
    });
    if (phase !== undefined) marks.add(mark.outcome(phase, outcome));
    for (const entry of entries) {
      if (entry.event === 'run.started' && entry.tier !== null) marks.add(mark.tier(entry.tier));
      if (entry.event === 'review.requested') marks.add(mark.review(entry.phase));
      if (entry.event === 'run.halted') marks.add(mark.wayBack(entry.phase, 'halted'));
      if (entry.event === 'phase.reopened' && entry.via !== 'reviewer') marks.add(mark.wayBack(entry.from, entry.via));
      if (entry.event !== 'phase.entered') continue;
      marks.add(mark.phase(entry.phase));
      this.phase = entry.phase;
    }
  }
}

import type { Entry } from '../../engine/entries.js';
import type { RuntimeDeps } from '../../runtime/facts/fact-loader.js';
import type { Result } from '../../runtime/result.js';
import { describeEntry, type EntryText } from '../../runtime/views/describe-entry.js';
import type { Condition } from '../../workflow/condition.js';
import { conditionsWithPaths } from '../../workflow/condition-paths.js';
import type { Workflow } from '../../workflow/workflow.js';
import { childAt } from '../child-address.js';
import { fileOf } from '../load/load.js';
import type { Scenario } from '../scenario.js';
import { type PhaseVisit, walkOf } from '../trace.js';
import { describeStep } from './describe-step.js';
import { addressIn, type StepAction, type StepOutcome } from './perform-step.js';
import type { StepObserver } from './step-runner.js';

/** What a played scenario did, for coverage, mutation and reports. */
export interface ScenarioReport {
  workflowFile: string;
  project?: string;
  tier?: string;
  seconds: number;
  /** The `coverageKey` of everything that the run and its children reached, by the file of each workflow. */
  covered: Record<string, string[]>;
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
  wayBack: (from: string, via: 'changes' | 'blocked' | 'halted' | 'rounds'): string => `${via} ${from}`,
  /** Every child of a `for_each` has the same key. */
  child: (phase: string, name = ''): string => `child ${phase} ${name}`,
  appended: (phase: string, artifact: string): string => `appended ${phase} ${artifact}`,
  review: (phase: string): string => `review ${phase}`,
  outcome: (phase: string, outcome: Result['outcome']): string => `outcome ${phase} ${outcome}`,
};

const names = new WeakMap<Workflow, Map<Condition, string>>();

/** Builds a ScenarioReport while a scenario plays. */
export class ScenarioReportCollector {
  private readonly startedAt = performance.now();
  private readonly covered = new Map<string, Set<string>>();
  private readonly steps: StepReport[] = [];
  /** The phase that each workflow's latest run is in, by its file. */
  private readonly phases = new Map<string, string>();

  constructor(private readonly scenario: Scenario) {}

  /** Looks conditions up in the workflow that it is passed, because a restart loads another copy. */
  readonly onCondition: RuntimeDeps['onCondition'] = (workflow, condition, holds) => {
    const known = names.get(workflow) ?? new Map(conditionsWithPaths(workflow).map((one) => [one.condition, one.name]));
    names.set(workflow, known);
    if (holds !== 'unknown') this.coveredIn(workflow).add(coverageKey.condition(known.get(condition) ?? '', holds));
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
    return {
      workflowFile,
      project,
      tier: tier ?? workflow.default_tier,
      seconds,
      covered: Object.fromEntries([...covered].map(([file, keys]) => [file, [...keys]])),
      steps,
    };
  }

  private coveredIn(workflow: Workflow): Set<string> {
    const file = fileOf(workflow, this.scenario.project);
    const keys = this.covered.get(file) ?? new Set();
    this.covered.set(file, keys);
    return keys;
  }

  private record({ outcome, reasons, entries, children = [] }: StepOutcome, step?: StepAction): void {
    const top = this.scenario.workflow;
    const describe = (some: Entry[], prefix = ''): EntryText[] =>
      some
        .filter(({ event }) => event !== 'hook.delivered')
        .map(describeEntry)
        .map((text) => ({ ...text, line: prefix + text.line }));
    const events = [...children.flatMap((child) => describe(child.entries, `${child.id}: `)), ...describe(entries)];
    const action = step && describeStep(step, outcome === 'refused');
    const description = outcome === 'refused' ? `${action ?? 'The start'}. Refused: ${reasons.join(' ')}` : action;
    this.steps.push({ description, outcome, visits: walkOf(entries), events });

    const addressed = childAt(top, step && addressIn(step))?.workflow ?? top;
    const phase = this.phases.get(addressed.source ?? '');
    const covered = this.coveredIn(addressed);
    if (phase !== undefined) covered.add(coverageKey.outcome(phase, outcome));
    if (phase !== undefined && step?.kind === 'emit' && outcome === 'accepted') {
      const appends = addressed.phases.find(({ id }) => id === phase)?.appends ?? [];
      for (const path of appends)
        if (step.value.path?.endsWith(`/${path}`)) covered.add(coverageKey.appended(phase, path));
    }
    for (const run of [{ workflow: top, entries }, ...children])
      for (const entry of run.entries) this.cover(run.workflow, entry);
  }

  private cover(workflow: Workflow, entry: Entry): void {
    const covered = this.coveredIn(workflow);
    if (entry.event === 'run.started' && entry.tier !== null) covered.add(coverageKey.tier(entry.tier));
    if (entry.event === 'review.requested') covered.add(coverageKey.review(entry.phase));
    if (entry.event === 'run.halted')
      covered.add(coverageKey.wayBack(entry.phase, entry.note === undefined ? 'halted' : 'rounds'));
    if (entry.event === 'phase.reopened' && (entry.via === 'changes' || entry.via === 'blocked'))
      covered.add(coverageKey.wayBack(entry.from, entry.via));
    if (entry.event === 'child.finished')
      for (const name of [entry.name, '']) covered.add(coverageKey.child(entry.phase, name));
    if (entry.event !== 'phase.entered') return;
    covered.add(coverageKey.phase(entry.phase));
    this.phases.set(workflow.source ?? '', entry.phase);
  }
}

import type { Entry, FileHash } from '../../engine/entries.js';
import {
  artifactsOf,
  COMPLETE,
  coveredBy,
  covers,
  invariantsFor,
  isFullyConfirmed,
  labelOf,
  phaseOf,
  positionOf,
  type Workflow,
} from '../../workflow/workflow.js';
import type { RunTrace, StepTrace } from '../trace.js';

/** The rules that every run must follow, as failures describe them. */
export const RULES = {
  order: 'phases come in order',
  left: 'no phase is left without an approval, a recorded skip or a reopening',
  reentered: 'no phase is entered again without a reopen',
  locked: "on each step forward, the earlier phases' artifacts are locked",
  label: 'the label follows each transition, unless it is degraded',
  invariant: "the workflow's invariants hold",
  log: 'the execution log mirrors the ledger',
};

interface ConformanceViolation {
  rule: keyof typeof RULES;
  /** The index of the trace step in which it was found. */
  step: number;
  found: string;
}

/** Every way in which a trace breaks the rules that hold for any run. It shares no logic with the engine. */
export function checkConformance(workflow: Workflow, { steps, executionLog }: RunTrace): ConformanceViolation[] {
  const checker = new ConformanceChecker(workflow);
  for (const step of steps) checker.check(step);
  const entries = steps.flatMap((step) => step.entries);
  const mismatch = logMismatch(entries, executionLog);
  if (mismatch !== undefined) checker.report('log', mismatch);
  return checker.violations;
}

class ConformanceChecker {
  readonly violations: ConformanceViolation[] = [];
  private readonly approved = new Map<string, Entry<'phase.approved'>>();
  private readonly skipped = new Set<string>();
  /** The phase that was entered last, or `complete`. */
  private current?: string;
  /** The position of the last phase that was entered or skipped. */
  private reached = -1;
  private reopened?: string;
  private tier?: string;
  private degraded = false;
  private step = -1;

  constructor(private readonly workflow: Workflow) {}

  report(rule: ConformanceViolation['rule'], found: string): void {
    this.violations.push({ rule, step: this.step, found });
  }

  check({ entries, labels, artifacts = [] }: StepTrace): void {
    this.step++;
    for (const entry of entries) this.apply(entry, artifacts);
    const label = this.current === undefined ? undefined : labelOf(this.workflow, this.current);
    if (!this.degraded && labels.join('\n') !== (label ?? '')) {
      this.report('label', `the ticket has [${labels.join(', ')}], not [${label ?? ''}]`);
    }
  }

  private apply(entry: Entry, artifacts: FileHash[]): void {
    const { phase = '' } = entry;
    if (entry.event.startsWith('phase.') && !this.workflow.phases.some(({ id }) => id === phase)) {
      this.report('order', `the workflow has no phase "${phase}"`);
      return;
    }
    switch (entry.event) {
      case 'run.started':
        this.tier = entry.tier ?? undefined;
        break;
      case 'phase.approved':
        if (phase === this.current) this.approved.set(phase, entry);
        else this.report('order', `${phase} was approved while the run was at ${this.current}`);
        break;
      case 'phase.skipped':
        if (phase !== this.current || this.hasPassed(phase)) this.stepTo(phase);
        this.skipped.add(phase);
        break;
      case 'phase.reopened':
        this.reopen(phase);
        break;
      case 'phase.entered':
      case 'run.completed':
        this.enter(entry.event === 'run.completed' ? COMPLETE : phase, artifacts);
        break;
      case 'hook.degraded':
      case 'hook.recovered':
        if (entry.hook === 'label') this.degraded = entry.event === 'hook.degraded';
    }
  }

  private reopen(phase: string): void {
    const position = positionOf(this.workflow, phase);
    if (position > this.reached) this.report('order', `${phase} was reopened before it was reached`);
    for (const { id } of this.workflow.phases.slice(position)) {
      this.approved.delete(id);
      this.skipped.delete(id);
    }
    this.reopened = phase;
  }

  private enter(target: string, artifacts: FileHash[]): void {
    if (this.reopened === undefined) {
      this.stepTo(target);
      this.checkLocks(target, artifacts);
    } else if (this.reopened !== target) {
      this.report('order', `${this.reopened} was reopened, but ${target} was entered`);
    }
    this.reopened = undefined;
    this.current = target;
    this.reached = positionOf(this.workflow, target);
    for (const { before, approved } of invariantsFor(this.workflow, this.tier)) {
      const lacking = approved.filter((id) => before === target && !this.isApprovedByPerson(id));
      for (const id of lacking) this.report('invariant', `${target} was reached with no person's approval of ${id}`);
    }
  }

  private isApprovedByPerson(id: string): boolean {
    const approval = this.approved.get(id);
    return approval !== undefined && (!approval.auto || isFullyConfirmed(phaseOf(this.workflow, id)));
  }

  private stepTo(target: string): void {
    const position = positionOf(this.workflow, target);
    const { current, reached } = this;
    if (position <= reached) this.report('reentered', `the run came to ${target} again, with no reopen`);
    else if (position > reached + 1) {
      this.report('order', `the run came to ${target} before ${this.workflow.phases[reached + 1]?.id}`);
    }
    if (position > reached && current !== undefined && !this.hasPassed(current)) {
      this.report('left', `${current} was left for ${target}, neither approved nor skipped`);
    }
    this.reached = position;
  }

  private hasPassed(phase: string): boolean {
    return this.approved.has(phase) || this.skipped.has(phase);
  }

  private checkLocks(target: string, artifacts: FileHash[]): void {
    const report = (path: string, what: string): void =>
      this.report('locked', `${path} ${what} when the run came to ${target}`);
    for (const phase of this.workflow.phases.slice(0, positionOf(this.workflow, target))) {
      if (this.skipped.has(phase.id)) continue;
      const locks = new Map(this.approved.get(phase.id)?.locks.map(({ path, hash }) => [path, hash]));
      for (const name of phase.artifacts_out) {
        if (![...locks.keys()].some((path) => covers(name, path))) report(name, 'had no lock');
      }
      for (const { path, hash } of artifacts.filter((file) => coveredBy(artifactsOf(phase), file.path))) {
        if (locks.get(path) !== hash) report(path, 'was not as it had been approved');
        locks.delete(path);
      }
      for (const path of locks.keys()) report(path, 'was missing');
    }
  }
}

function logMismatch(entries: Entry[], log: string): string | undefined {
  const wanted = entries
    .filter(({ event }) => /^(run|phase|gate|review)\./.test(event))
    .map(({ seq, at, event, phase = '' }) => `| ${seq} | ${at} | ${event} | ${phase} |`);
  const rows = log.split('\n').filter((line) => /^\| \d/.test(line));
  const index = wanted.findIndex((start, at) => !rows[at]?.startsWith(start));
  if (index !== -1) return `row ${index + 1} should begin "${wanted[index]}"`;
  return rows.length > wanted.length ? `row ${wanted.length + 1} has no entry in the ledger` : undefined;
}

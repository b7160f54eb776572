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
  children: 'a phase with children is approved only once each has finished',
  orphan: 'a child has finished only if it is complete, and is open only while its parent waits for it',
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
  const checker = new ConformanceChecker(workflow, executionLog !== undefined);
  for (const step of steps) checker.check(step);
  const entries = steps.flatMap((step) => step.entries);
  const mismatch = executionLog === undefined ? undefined : logMismatch(entries, executionLog);
  if (mismatch !== undefined) checker.report('log', mismatch);
  return checker.violations;
}

/** Compares each child's entries with its parent's, and describes the first that do not agree. */
export function findOrphan(ledgers: Map<string, Entry[]>): string | undefined {
  const endOf = (id: string): string | undefined =>
    ledgers.get(id)?.findLast(({ event }) => ['run.completed', 'run.cancelled', 'phase.entered'].includes(event))
      ?.event;
  const awaited = new Set<string>();
  for (const entries of ledgers.values()) {
    let open = new Map<string, string>();
    for (const entry of entries) {
      if (['phase.entered', 'run.completed', 'run.cancelled'].includes(entry.event)) open = new Map();
      if (entry.event === 'children.started') open = new Map(entry.children.map(({ name, id }) => [name, id]));
      if (entry.event !== 'child.finished') continue;
      const id = open.get(entry.name) ?? entry.name;
      if (!open.delete(entry.name) || endOf(id) !== 'run.completed')
        return `${id} finished, though it was not awaited or not complete`;
    }
    for (const id of open.values()) awaited.add(id);
  }
  const orphan = [...ledgers.keys()].slice(1).find((id) => endOf(id) === 'phase.entered' && !awaited.has(id));
  return orphan && `${orphan} is open, and its parent does not wait for it`;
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
  /** The last of those that sets a label. */
  private labelled?: string;
  /** The names of the current phase's children that have not finished. */
  private unfinished = new Set<string>();
  private tier?: string;
  private degraded = false;
  private step = -1;

  constructor(
    private readonly workflow: Workflow,
    private readonly hasLabels: boolean,
  ) {}

  report(rule: ConformanceViolation['rule'], found: string): void {
    this.violations.push({ rule, step: this.step, found });
  }

  check({ entries, labels, artifacts = [] }: StepTrace): void {
    this.step++;
    for (const entry of entries) this.apply(entry, artifacts);
    const label = this.labelled === undefined ? undefined : labelOf(this.workflow, this.labelled);
    if (this.hasLabels && !this.degraded && labels.join('\n') !== (label ?? '')) {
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
      case 'children.started':
        this.unfinished = new Set(entry.children.map(({ name }) => name));
        break;
      case 'child.finished':
        this.unfinished.delete(entry.name);
        break;
      case 'phase.approved':
        for (const name of this.unfinished)
          this.report('children', `${phase} was approved before ${name} had finished`);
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
    this.unfinished = new Set();
    if (target === COMPLETE || !phaseOf(this.workflow, target).keep_label) this.labelled = target;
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
        const appenders = this.workflow.phases
          .filter(({ appends }) => appends?.includes(path))
          .map(({ id }) => this.approved.get(id));
        const appended = appenders.at(-1)?.appended?.find((lock) => lock.path === path)?.hash;
        const isGrowing = locks.has(path) && appenders.includes(undefined);
        if (!isGrowing && (appended ?? locks.get(path)) !== hash) report(path, 'was not as it had been approved');
        locks.delete(path);
      }
      for (const path of locks.keys()) report(path, 'was missing');
    }
  }
}

function logMismatch(entries: Entry[], log: string): string | undefined {
  const wanted = entries
    .filter(({ event }) => /^(run|phase|gate|review|children)\.|^child\.finished/.test(event))
    .map(({ seq, at, event, phase = '' }) => `| ${seq} | ${at} | ${event} | ${phase} |`);
  const rows = log.split('\n').filter((line) => /^\| \d/.test(line));
  const index = wanted.findIndex((start, at) => !rows[at]?.startsWith(start));
  if (index !== -1) return `row ${index + 1} should begin "${wanted[index]}"`;
  return rows.length > wanted.length ? `row ${wanted.length + 1} has no entry in the ledger` : undefined;
}

import type { Usage } from '../../base/usage.js';
import type { Run } from '../../engine/commands.js';
import type { CommandExit, PullRequest, TrackerHook, Violation, Worktree } from '../../engine/entries.js';
import { backTarget, describeChangedFile, replacedBy } from '../../engine/handlers/answers.js';
import { reopenTarget } from '../../engine/handlers/transitions.js';
import { type Approvals, approvalsOf, approversOf } from '../../engine/rules/approvals.js';
import { hasAgent } from '../../engine/rules/children.js';
import { declaredSkip } from '../../engine/rules/invariants.js';
import { type BrokenLock, brokenLocks, commandEvidence, hasLapsed } from '../../engine/rules/locks.js';
import { openViolations } from '../../engine/rules/violations.js';
import { type Decision, isOpen, phaseState, type Status } from '../../engine/state.js';
import { recordedBy, type Widget, type WidgetOption } from '../../engine/widget.js';
import { hasChildren } from '../../workflow/children.js';
import type { Inputs } from '../../workflow/inputs.js';
import type { Access } from '../../workflow/sandbox.js';
import { artifactsDirOf, type Phase, phaseOf } from '../../workflow/workflow.js';
import type { Passage } from '../extensions/passage.js';
import { type ChildSummary, childSummaries } from '../facts/child-summaries.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { type LastStop, lastStop } from '../facts/last-stop.js';
import { openDenials } from '../guard/denial-log.js';
import { sandboxSettingsOf } from '../guard/scope.js';
import { usageOf } from './run-usage.js';

/** One phase in a run's status. */
export interface PhaseSummary {
  id: string;
  name: string;
  state: 'approved' | 'skipped' | 'current' | 'to_skip' | 'ahead';
  role: string;
  artifacts_out: string[];
  private: string[];
  skippable: boolean;
  /** How it starts child runs, if it does. */
  children?: 'parallel' | 'for_each';
  /** The earlier phases that a request for changes or a blocked claim goes back to. */
  ways_back: string[];
  /** Who approved it. */
  by?: string;
}

/** What an answer would do: the decision that it records, and those that it replaces. */
export interface AnswerEffect {
  records?: { type: string; subject: string };
  replaces: Decision[];
}

/** The open review in a run's status. */
export interface ReviewSummary {
  id: number;
  artifacts: string[];
  /** Present if the project's rules ask for more than one approval by any reviewer. */
  approvals?: Approvals;
  /** If the review also covers project files: the run's base commit. */
  base?: string;
  commands: (Omit<CommandExit, 'tree'> & { phase: string; stale: boolean })[];
  views: Passage[];
}

/** Where a run is, and what it waits for. */
export interface RunSummary {
  id: string;
  status: Status;
  phase: string | null;
  workflow: string;
  task: string;
  tier: string | null;
  inputs?: Inputs;
  /** For a child run: its parent's id. */
  parent?: string;
  /** Set for a child whose parent has gone back, and has archived its artifacts. */
  discarded?: true;
  /** Those of all its phases so far. */
  children?: ChildSummary[];
  /** Artifacts that a way back has kept, and that have yet to be approved again. */
  drafts?: string[];
  seq: number;
  /** Set once it has been given to the workers. */
  queued?: true;
  /** From the project root, which is the worktree's if the run has one. */
  artifacts_dir: string;
  /** The absolute path of the folder with the run's ledger, private artifacts and transcripts. */
  state_dir: string;
  /** `path` is absolute, and leads to the project root inside it. Absent once it has been removed. */
  worktree?: Worktree;
  /** As it was when GitHub was last asked. */
  pull_request?: PullRequest;
  phases: PhaseSummary[];
  /** Whether an agent works in the current phase. None does where children do. */
  has_agent: boolean;
  question?: string;
  widget?: Omit<Widget, 'options'> & Partial<AnswerEffect> & { options?: (WidgetOption & AnswerEffect)[] };
  /** What extensions show beside a file that the widget asks a reviewer to confirm. */
  widget_views?: Passage[];
  /** Whether a phase ran before this one, for a widget's *back*. */
  can_go_back: boolean;
  /** The phase that the open widget's *back* would reopen. */
  back_to?: string;
  review?: ReviewSummary;
  /** What the agent last showed in this phase. */
  shown: Widget[];
  /** Why the last claim or approval was blocked. */
  blocked: string[];
  /** Why the last supervised agent stopped short, until the run moves or another starts. */
  stopped?: LastStop;
  /** What its supervised agents have spent in all. */
  usage?: Usage;
  /** For a halted run, the phase that its blocked claims or its requests for changes went back to. */
  retry?: string;
  /** Why the run was last sent back, until that phase passes. */
  feedback?: { from: string; to: string; note: string };
  broken_locks: Omit<BrokenLock, 'lock'>[];
  violations: Violation[];
  sandbox: 'on' | 'off';
  /** What reviewers have opened in the sandbox. */
  allowed: Access[];
  /** What the agent's code was recently denied, and a reviewer could allow. */
  denials: Access[];
  decisions: Decision[];
  lapsed: Decision[];
  degraded: TrackerHook[];
}

/** The status of the run whose facts these are. */
export async function summarize(facts: FactLoader): Promise<RunSummary> {
  const { run, storage } = facts;
  const { workflow, state } = run;
  const { root, home } = storage.project;
  const context = { ...run, facts };
  const decisions = facts.decisions();
  const isDiscarded = await facts.isDiscarded();
  const latest = [...state.feedback.values()].flatMap((notes) => notes.slice(-1)).sort((a, b) => b.seq - a.seq)[0];
  return {
    id: state.id,
    status: state.status,
    phase: state.phase ?? null,
    workflow: workflow.name,
    task: state.task,
    tier: state.tier ?? null,
    inputs: workflow.inputs && state.inputs,
    parent: state.parent?.run,
    discarded: isDiscarded || undefined,
    children: await childSummaries(run, facts.relatives),
    drafts: state.drafts.length > 0 ? state.drafts.map(({ path }) => path) : undefined,
    seq: state.seq,
    queued: state.queuedAt === undefined ? undefined : true,
    artifacts_dir: artifactsDirOf(workflow, state.id),
    state_dir: storage.dir,
    worktree: root === home ? undefined : { path: root, branch: state.worktree?.branch ?? '' },
    pull_request: state.pullRequest,
    phases: workflow.phases.map((phase) => phaseSummary(run, phase)),
    has_agent: state.phase !== undefined && hasAgent(run),
    question: state.question?.text,
    widget: state.widget && withConsequences(run, state.widget),
    widget_views: state.widget?.widget === 'artifact-gate' ? await besideFile(state.widget, facts) : undefined,
    can_go_back: backTarget(run) !== undefined,
    back_to: state.widget && backTarget(run)?.id,
    review: state.review && {
      id: state.review.id,
      approvals: approvalsOf(state),
      artifacts: state.review.artifacts.map(({ path }) => path),
      base: state.review.tree === undefined ? undefined : state.base,
      commands: (await facts.ask(() => commandEvidence(context))).map(({ tree: _, ...command }) => command),
      views: await facts.host.passages('views', decisions),
    },
    shown: state.shown,
    blocked: state.blocked,
    stopped: await lastStop(storage, state),
    usage: await usageOf(facts, state),
    retry: state.status === 'halted' ? retryTarget(run) : undefined,
    feedback: latest && { from: latest.from, to: latest.to, note: latest.note },
    broken_locks: (isDiscarded ? [] : brokenLocks(context)).map(({ lock: _, ...broken }) => broken),
    violations: openViolations(context),
    sandbox: (await sandboxSettingsOf(run, storage.project)).isOff ? 'off' : 'on',
    allowed: state.allowed,
    denials: isOpen(state.status) ? openDenials(storage.dir, state) : [],
    decisions,
    lapsed: [...state.decisions.values()].filter((decision) => hasLapsed(decision, context)),
    degraded: state.degraded,
  };
}

function retryTarget(run: Run): string {
  const { id, on_changes, on_blocked, review_rounds } = phaseOf(run.workflow, run.state.phase);
  const isOutOfRounds = review_rounds && phaseState(run.state, id).changeRequests === review_rounds;
  return reopenTarget(run, isOutOfRounds ? on_changes : on_blocked?.reopen).id;
}

/** A confirmation is for the file as it was when the widget was presented, so nothing is shown of another version. */
async function besideFile(widget: Widget, facts: FactLoader): Promise<Passage[]> {
  if (facts.reader.get(widget.artifact ?? '')?.hash === widget.hash)
    return facts.host.passages('views', facts.decisions());
  return [{ title: 'The file has changed', body: describeChangedFile(widget), tone: 'bad' }];
}

function phaseSummary(run: Run, phase: Phase): PhaseSummary {
  const { id, name, role, artifacts_out } = phase;
  const { approval, skipped } = phaseState(run.state, id);
  const unfinished = id === run.state.phase ? 'current' : declaredSkip(run, id) ? 'to_skip' : 'ahead';
  const state = approval ? 'approved' : skipped ? 'skipped' : unfinished;
  const ways_back = [...new Set([phase.on_changes, phase.on_blocked?.reopen ?? id])].filter((target) => target !== id);
  return {
    id,
    name,
    state,
    role,
    artifacts_out,
    private: phase.private,
    skippable: phase.skippable,
    children: hasChildren(phase) ? (phase.parallel ? 'parallel' : 'for_each') : undefined,
    ways_back,
    by: approval?.by && approversOf(approval),
  };
}

function withConsequences({ state }: Run, widget: Widget): RunSummary['widget'] {
  const of = (option?: WidgetOption): AnswerEffect => ({
    records: recordedBy(widget, option),
    replaces: replacedBy(state, widget, option),
  });
  const { options, ...rest } = widget;
  return options ? { ...rest, options: options.map((option) => ({ ...option, ...of(option) })) } : { ...rest, ...of() };
}

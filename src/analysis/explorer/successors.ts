// The successor function: the commands to try in each state, less those that cannot reach a new state.
import { matchesWrites } from '../../checkout/write-scope.js';
import type { ReviewerCommand } from '../../engine/commands.js';
import { phaseState } from '../../engine/state.js';
import type { WidgetRequest } from '../../engine/widget.js';
import {
  artifactsOf,
  effectiveAdvance,
  invariantsFor,
  lookUp,
  type Phase,
  phaseOf,
  phasesThrough,
} from '../../workflow/workflow.js';
import type { DecisionVariable } from './domain.js';
import { samplePaths } from './glob-samples.js';
import type { ExploredCommand } from './state-path.js';
import { type StateNode, type StateSpace, skipsOf, withStep } from './state-space.js';
import { decisionFor, type WorkVariant } from './work-variants.js';

/**
 * Which moves a search tries. `alone`: only the agent's. `forward`: all that do not go back. `unaided`: also the
 * workflow's own backward moves, but no reopen by a reviewer. `everything`: all of them.
 */
type MoveSet = 'alone' | 'forward' | 'unaided' | 'everything';

const by = { name: 'owner' };
/** A reopen's result does not depend on where it is given, so phases further back are reopened only from the end. */
const NEAR_PHASES = 4;

/** Generates the states that the agent and the reviewers can reach in one move. */
export class Successors {
  private readonly reopenedFrom = new Set<string>();

  constructor(
    readonly space: StateSpace,
    readonly moveSet: MoveSet,
  ) {}

  /** A skip at the start costs one step, as a later skip does. */
  start(tier: string | undefined, skip: string[] = []): Generator<StateNode> {
    return this.space.apply(
      { ...this.space.initial, cost: skip.length },
      { kind: 'start', run: 'walk', task: 'A task', by, tier, skip },
    );
  }

  /**
   * The initial states. Skips at the start are tried singly, since several lead to the same states as skipping each
   * phase when it is reached. The exception is that they lift the invariants that guard those phases.
   */
  *starts(tiers = tiersOf(this.space)): Generator<StateNode> {
    const skippable = this.moveSet === 'everything' ? this.space.workflow.phases.filter((one) => one.skippable) : [];
    const ids = skippable.map(({ id }) => id);
    const guarded = ids.filter((id) => this.space.workflow.invariants.some(({ before }) => before === id));
    for (const skip of [[], ...ids.map((id) => [id]), ...(guarded.length > 1 ? [guarded] : [])])
      for (const tier of tiers) yield* this.start(tier, skip);
  }

  *from(node: StateNode): Generator<StateNode> {
    const { space, moveSet } = this;
    const [{ status, phase: id }] = node.states;
    if (node.breach || node.differs || status === 'cancelled') return;
    const apply = (command: ExploredCommand): Generator<StateNode> => space.apply(node, command);
    // Inside a loop only the attempt count is new, so the path heads straight for the gate that counts.
    const mayGoBack = (moveSet === 'unaided' || moveSet === 'everything') && !(node.loop ?? node.revisiting);

    if (status !== 'complete') {
      const phase = phaseOf(space.workflow, id);
      if (status === 'working') {
        yield* this.differingWrites(node, phase);
        for (const variant of space.enumerator(phase.id, moveSet !== 'alone').from(node.facts, node.states[0])) {
          if (variant.passes || mayGoBack || node.loop === id) yield* this.claim(node, phase, variant);
        }
      }
      if (moveSet === 'alone') return;
      if (status === 'awaiting_review') yield* apply({ kind: 'approve', by });
      if (status === 'awaiting_review' && moveSet === 'everything' && mayGoBack) yield* this.revisit(node, phase);
      if (phase.skippable) yield* apply({ kind: 'skip', by });
      if (status === 'awaiting_review' && mayGoBack) yield* apply({ kind: 'request_changes', by, note: 'Once more.' });
    }
    if (moveSet === 'everything' && mayGoBack) for (const command of this.otherCommands(node)) yield* apply(command);
  }

  /** A reopened phase is not skipped again, so reopening an earlier one leads back into it with no forced review. */
  private *revisit(node: StateNode, { id, when }: Phase): Generator<StateNode> {
    const { workflow } = this.space;
    const [state] = node.states;
    const mayBeSkipped = when || state.skip.includes(id) || lookUp(workflow.tiers, state.tier)?.skip.includes(id);
    if (!mayBeSkipped || !phaseState(state, id).wasReopened) return;
    // That matters only to an invariant, or if the workflows differ in who approves the phase.
    const approvers = this.space.workflows.map((variant) => {
      const phases = variant.phases.filter((phase) => phase.id === id);
      return JSON.stringify(phases.map((phase) => [effectiveAdvance(variant, phase, state.tier), phase.review_if]));
    });
    const hasInvariant = invariantsFor(workflow, state.tier).some(({ approved }) => approved.includes(id));
    if (!hasInvariant && new Set(approvers).size === 1) return;
    for (const approved of this.space.apply(node, { kind: 'approve', by })) {
      for (const earlier of phasesThrough(workflow, id).slice(0, -1)) {
        if (!approved.differs && !approved.breach)
          yield* this.space.apply({ ...approved, revisiting: id }, { kind: 'reopen', by, phase: earlier.id });
      }
    }
  }

  /** Records a decision, by presenting a widget and answering it. */
  record(node: StateNode, { type: decision, subject, artifact }: DecisionVariable): StateNode {
    const title = `${decision}: ${subject}`;
    const options = [{ id: 'yes', label: 'Yes', subject }];
    const widget: WidgetRequest = artifact
      ? { widget: 'artifact-gate', title, decision, subject, artifact }
      : { widget: 'select', title, decision, options };
    const answer = artifact ? { confirm: true } : { choose: ['yes'] };
    return this.applyOne(this.applyOne(node, { kind: 'present', widget }), { kind: 'answer', by, answer });
  }

  /** The remaining commands. Those that do not depend on the past are tried once per tier, status and phase. */
  private otherCommands(node: StateNode): ExploredCommand[] {
    const { workflow } = this.space;
    const [{ tier, status, phase, decisions }] = node.states;
    const reopen = (id: string): ReviewerCommand => ({ kind: 'reopen', by, phase: id });
    const near = [...skipsOf(node).map((entry) => entry.phase), ...(phase === undefined ? [] : [phase])];
    const place = `${tier} ${status} ${phase}`;
    if (this.reopenedFrom.has(place)) return near.map(reopen);
    this.reopenedFrom.add(place);
    const reached = status === 'complete' ? workflow.phases : phasesThrough(workflow, phase).slice(-NEAR_PHASES);
    const own = [...decisions.values()].filter((decision) => decision.phase === phase);
    return [
      ...reached.map(({ id }) => reopen(id)),
      ...own.map(({ type, subject }): ReviewerCommand => ({ kind: 'retract', by, type, subject })),
      status === 'working' ? { kind: 'ask', question: 'Which way?' } : { kind: 'reply', by, text: 'This way.' },
      { kind: 'cancel', by },
    ];
  }

  /** Takes the steps that produce this variant of the work, and then claims the phase. */
  private claim(from: StateNode, phase: Phase, { facts }: WorkVariant): Generator<StateNode> {
    const { domain } = facts;
    let node = from;
    // Rewriting a file would make its confirmation lapse, so retract that first.
    for (const variable of domain.variablesOf(phase)) if (variable.artifact) node = this.retract(node, variable);

    const changes = facts.changes.slice(from.facts.changes.length);
    const ticked = changes.flatMap((change) => ('ticked' in change ? change.ticked : []));
    for (const path of [...domain.filesUnder(artifactsOf(phase)), ...ticked]) {
      const file = facts.files.get(path) ?? null;
      if (file || from.facts.files.get(path)) node = withStep(node, { kind: 'file', phase: phase.id, path, file });
    }
    for (const change of changes) {
      if ('written' in change)
        node = withStep(node, { kind: 'write', phase: phase.id, path: change.written, isAllowed: true });
    }
    node = { ...node, facts };
    for (const [variable, isWanted] of facts.variables) {
      const current = decisionFor(node.states[0], variable);
      // An earlier phase's decision cannot be retracted, but the one that replaces it can.
      if (isWanted ? !current : current && current.phase !== phase.id) node = this.record(node, variable);
      if (!isWanted) node = this.retract(node, variable);
    }
    return this.space.apply({ ...node, facts }, { kind: 'complete' });
  }

  private retract(node: StateNode, variable: DecisionVariable): StateNode {
    const { type, subject } = variable;
    return decisionFor(node.states[0], variable) ? this.applyOne(node, { kind: 'retract', by, type, subject }) : node;
  }

  /** Applies a command that has exactly one outcome. */
  private applyOne(node: StateNode, command: ExploredCommand): StateNode {
    const [next] = this.space.apply(node, command);
    if (!next) throw new Error(`The explorer's ${command.kind} was refused.`);
    return next;
  }

  /** `decide` does not check writes, so the paths that only some of the workflows allow are tried here. */
  private *differingWrites(node: StateNode, phase: Phase): Generator<StateNode> {
    const { workflow, workflows } = this.space;
    const phases = workflows.map((one) => phaseOf(one, phase.id));
    if (phases.every(({ writes }) => writes.join('\n') === phase.writes.join('\n'))) return;
    for (const path of samplePaths(workflow, phases)) {
      const isAllowed = matchesWrites(phase, path);
      if (phases.every((other) => matchesWrites(other, path) === isAllowed)) continue;
      yield withStep({ ...node, entries: [], differs: true }, { kind: 'write', phase: phase.id, path, isAllowed });
    }
  }
}

/** The tiers with the default first, so that a shortest path takes the default if any tier will do. */
export function tiersOf({ workflow }: StateSpace): (string | undefined)[] {
  return [...new Set([workflow.default_tier, ...Object.keys(workflow.tiers)])];
}

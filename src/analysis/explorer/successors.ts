// The successor function: the commands to try in each state, less those that cannot reach a new state.
import { memoize } from '../../base/memoize.js';
import type { ReviewerCommand } from '../../engine/commands.js';
import type { PlannedChild } from '../../engine/entries.js';
import { currentChildren, phaseState, type RunState, unfinishedChildren } from '../../engine/state.js';
import type { WidgetRequest } from '../../engine/widget.js';
import { childTier, isChildArtifact } from '../../workflow/children.js';
import type { Inputs } from '../../workflow/inputs.js';
import {
  artifactsOf,
  effectiveAdvance,
  invariantsFor,
  lookUp,
  type Phase,
  phaseOf,
  phasesThrough,
} from '../../workflow/workflow.js';
import { differingChanges } from './differing-changes.js';
import type { DecisionVariable } from './domain.js';
import { search } from './search.js';
import { inputsOf, tiersOf } from './starts.js';
import { type ChildEnding, type ExploredCommand, stepsOf } from './state-path.js';
import { type ChildSpace, type StateNode, type StateSpace, skipsOf, withStep } from './state-space.js';
import type { Amendment } from './symbolic-facts.js';
import { decisionFor, type Endings, type WorkVariant } from './work-variants.js';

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
  readonly mayReopen: boolean;
  private readonly reopenedFrom = new Set<string>();
  /** By the child's space, and then by its tier and inputs. */
  private readonly knownEndings = memoize((_: StateSpace) => new Map<string, ChildEnding[]>());

  constructor(
    readonly space: StateSpace,
    readonly moveSet: MoveSet,
  ) {
    this.mayReopen = moveSet === 'everything';
  }

  /** A skip at the start costs one step, as a later skip does. */
  start(tier: string | undefined, inputs: Inputs, skip: string[] = []): Generator<StateNode> {
    return this.space.apply(
      { ...this.space.initial, cost: skip.length },
      { kind: 'start', run: 'walk', task: 'A task', by, tier, inputs, skip },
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
      for (const inputs of inputsOf(this.space)) for (const tier of tiers) yield* this.start(tier, inputs, skip);
  }

  *from(node: StateNode): Generator<StateNode> {
    const { space, moveSet } = this;
    const [{ status, phase: id }] = node.states;
    // A parent takes a complete child's work at once.
    if (node.breach || node.differs || status === 'cancelled' || (status === 'complete' && space.observers)) return;
    const apply = (command: ExploredCommand): Generator<StateNode> => space.apply(node, command);
    // Inside a loop only the attempt count is new, so the path heads straight for the gate that counts.
    const mayGoBack = (moveSet === 'unaided' || moveSet === 'everything') && !(node.loop ?? node.revisiting);

    if (status !== 'complete') {
      const phase = phaseOf(space.workflow, id);
      if (status === 'working') yield* this.work(node, phase, mayGoBack);
      if (moveSet === 'alone') return;
      if (status === 'awaiting_review') yield* apply({ kind: 'approve', by });
      if (status === 'awaiting_review' && moveSet === 'everything' && mayGoBack) yield* this.revisit(node, phase);
      if (phase.skippable) yield* apply({ kind: 'skip', by });
      if (status === 'awaiting_review' && (mayGoBack || (node.loop === id && phase.review_rounds)))
        yield* apply({ kind: 'request_changes', by, note: 'Once more.' });
    }
    if (moveSet === 'everything' && mayGoBack) for (const command of this.otherCommands(node)) yield* apply(command);
  }

  /** The ways to do a phase's work, or to have its children do it, and to claim it. */
  private *work(node: StateNode, phase: Phase, mayGoBack: boolean): Generator<StateNode> {
    const { space, moveSet } = this;
    const [state] = node.states;
    if (!currentChildren(state)) yield* differingChanges(space, node, phase);
    const endings = new Map(unfinishedChildren(state).map((child) => [child.name, this.endingsOf(state, child)]));
    const isStuck =
      (currentChildren(state) && phaseState(state, phase.id).itemErrors) ||
      [...endings.values()].some((ways) => ways.length === 0);
    const mayWait = this.mayReopen && [...endings.values()].flat().some(({ steps }) => steps.length > 1);
    if (mayGoBack && (isStuck || mayWait)) yield* space.apply(node, { kind: 'complete' });
    if (isStuck) return;
    for (const variant of space.enumerator(phase.id, moveSet !== 'alone').from(node.facts, state, endings)) {
      const maySkip = phase.skippable && moveSet !== 'alone' && endings.size > 0 && phase.for_each;
      if (!variant.passes && !mayGoBack && node.loop !== phase.id && !maySkip) continue;
      const worked = this.withWork(node, phase, variant, endings);
      if (variant.passes || mayGoBack || node.loop === phase.id) yield* space.apply(worked, { kind: 'complete' });
      // A skip discards the children's files, but the items stay ticked.
      if (maySkip) yield* space.apply(worked, { kind: 'skip', by });
    }
  }

  /** Explores a child's run by itself, once for each tier and inputs. So the parent's search has no interleavings. */
  private endingsOf({ phase, tier: parentTier }: RunState, { name, inputs }: PlannedChild): ChildEnding[] {
    const { space } = this.childAt(phase, name);
    const tier = childTier(space.workflow, parentTier);
    const key = JSON.stringify([tier, space.inputs.map((one) => inputs[one])]);
    const known = this.knownEndings(space).get(key);
    if (known) return known;
    const successors = new Successors(space, this.moveSet === 'forward' ? 'unaided' : this.moveSet);
    const found = new Map<string, ChildEnding>();
    for (const node of search(successors, successors.start(tier, inputs))) {
      const kind = node.states[0].status === 'complete' && !node.breach && space.keyOf(node, false);
      if (kind && !found.has(kind)) found.set(kind, { files: [...node.facts.files], steps: stepsOf(node.path) });
    }
    this.knownEndings(space).set(key, [...found.values()]);
    return [...found.values()];
  }

  /** Every item of a `for_each` is like its first. */
  private childAt(phase: string | undefined, name: string): ChildSpace {
    const children = this.space.children.filter((child) => child.phase === phase);
    return children.find((child) => child.name === name) ?? (children[0] as ChildSpace);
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

  /** Takes the steps that produce this variant of the work. */
  private withWork(from: StateNode, phase: Phase, { facts }: WorkVariant, endings: Endings): StateNode {
    const { domain } = facts;
    let node = from;
    const children = [...facts.endings].map(([name, index]) => ({
      name,
      alike: this.childAt(phase.id, name).alike,
      steps: endings.get(name)?.[index]?.steps ?? [],
    }));
    if (children.length > 0) {
      node = withStep(this.space.finishChildren(node, facts), { kind: 'children', phase: phase.id, children });
      node.cost += children.reduce((sum, { steps }) => sum + steps.length - 1, 0);
    }
    // Rewriting a file would make its confirmation lapse, so retract that first.
    for (const variable of domain.variablesOf(phase)) if (variable.artifact) node = this.retract(node, variable);

    const write = (path: string, file = facts.files.get(path) ?? null, how?: Amendment): StateNode =>
      withStep(node, { kind: 'file', phase: phase.id, path, file, how, items: domain.itemsIn(path) });
    for (const path of domain.filesUnder(artifactsOf(phase))) {
      if (!isChildArtifact(phase, path) && (facts.files.get(path) || from.facts.files.get(path))) node = write(path);
    }
    for (const change of facts.changes.slice(from.facts.changes.length)) {
      node =
        'written' in change
          ? withStep(node, { kind: 'write', phase: phase.id, path: change.written, isAllowed: true })
          : write(change.amended, change.file, change.how);
    }
    node = { ...node, facts };
    for (const [variable, isWanted] of facts.variables) {
      const current = decisionFor(node.states[0], variable);
      // An earlier phase's decision cannot be retracted, but the one that replaces it can.
      if (isWanted ? !current : current && current.phase !== phase.id) node = this.record(node, variable);
      if (!isWanted) node = this.retract(node, variable);
    }
    return { ...node, facts };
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
}

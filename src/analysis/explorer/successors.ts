import { matchesWrites } from '../../checkout/write-scope.js';
import type { AgentCommand, ReviewerCommand } from '../../engine/commands.js';
import { phaseState } from '../../engine/state.js';
import type { WidgetRequest } from '../../engine/widget.js';
import {
  artifactsOf,
  invariantsFor,
  lookUp,
  type Phase,
  phaseIdsOf,
  phaseOf,
  phasesThrough,
} from '../../workflow/workflow.js';
import type { DecisionVariable } from './domain.js';
import { samplePaths } from './glob-samples.js';
import { type StateNode, type StateSpace, skipsOf, withStep } from './state-space.js';
import { decisionFor, type WorkVariant } from './work-variants.js';

/**
 * How much may happen on a walk: only what the agent can do `alone`; all that leads `forward`; the workflow's own ways
 * back too, `unaided` by a reviewer's reopen; or `everything`.
 */
export type MoveSet = 'alone' | 'forward' | 'unaided' | 'everything';

const by = { name: 'owner' };
/** Where a reopen leads does not depend on where it comes from, so those further back are tried from the end alone. */
const NEAR_PHASES = 4;

/** What the agent and the reviewers can do next. */
export class Successors {
  private readonly reopenedFrom = new Set<string>();

  constructor(
    readonly space: StateSpace,
    readonly moveSet: MoveSet,
  ) {}

  /** A skip costs a step here as it does later. */
  start(tier: string | undefined, skip: string[] = []): Generator<StateNode> {
    return this.space.apply(
      { ...this.space.initial, cost: skip.length },
      { kind: 'start', run: 'walk', task: 'A task', by, tier, skip },
    );
  }

  /**
   * Skips at the start are tried one by one. Together they lead where skipping each phase in its turn does, except that
   * they lift the invariants that guard those phases.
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
    const apply = (command: AgentCommand | ReviewerCommand): Generator<StateNode> => space.apply(node, command);
    // Inside a loop only its count is new, so the walk makes straight for the gate that keeps it.
    const mayGoBack =
      (moveSet === 'unaided' || moveSet === 'everything') && (node.loop ?? node.revisiting) === undefined;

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

  /** A phase that was reopened is not passed over again, so one more way back enters it with no person called for. */
  private *revisit(node: StateNode, { id, when }: Phase): Generator<StateNode> {
    const { workflow } = this.space;
    const [state] = node.states;
    const mayBePassedOver = when || state.skip.includes(id) || lookUp(workflow.tiers, state.tier)?.skip.includes(id);
    if (!mayBePassedOver || !phaseState(state, id).wasReopened) return;
    // That is new only to an invariant, or to workflows that differ in who approves it.
    const approvers = this.space.workflows.map(({ phases, tiers }) =>
      JSON.stringify([
        phases.filter((one) => one.id === id).map(({ advance, review_if }) => [advance, review_if]),
        lookUp(tiers, state.tier)?.auto_approve.includes(id),
      ]),
    );
    const isPromised = invariantsFor(workflow, state.tier).some(({ approved }) => approved.includes(id));
    if (!isPromised && new Set(approvers).size === 1) return;
    for (const approved of this.space.apply(node, { kind: 'approve', by })) {
      for (const earlier of phasesThrough(workflow, id).slice(0, -1)) {
        if (!approved.differs && !approved.breach)
          yield* this.space.apply({ ...approved, revisiting: id }, { kind: 'reopen', by, phase: earlier.id });
      }
    }
  }

  /** Has a reviewer record a decision. */
  record(node: StateNode, { type: decision, subject, artifact }: DecisionVariable): StateNode {
    const title = `${decision}: ${subject}`;
    const options = [{ id: 'yes', label: 'Yes', subject }];
    const widget: WidgetRequest = artifact
      ? { widget: 'artifact-gate', title, decision, subject, artifact }
      : { widget: 'select', title, decision, options };
    const answer = artifact ? { confirm: true } : { choose: ['yes'] };
    return this.applyOne(this.applyOne(node, { kind: 'present', widget }), { kind: 'answer', by, answer });
  }

  /** The rest of what a reviewer can do. Where the past makes no difference, it is tried once for each place. */
  private otherCommands(node: StateNode): (AgentCommand | ReviewerCommand)[] {
    const { workflow } = this.space;
    const [{ tier, status, phase, decisions }] = node.states;
    const reopen = (id: string): ReviewerCommand => ({ kind: 'reopen', by, phase: id });
    const near = [...skipsOf(node).map((entry) => entry.phase), ...(phase === undefined ? [] : [phase])];
    const place = `${tier} ${status} ${phase}`;
    if (this.reopenedFrom.has(place)) return near.map(reopen);
    this.reopenedFrom.add(place);
    const reached =
      status === 'complete'
        ? phaseIdsOf(workflow)
        : phasesThrough(workflow, phase)
            .slice(-NEAR_PHASES)
            .map(({ id }) => id);
    const own = [...decisions.values()].filter((decision) => decision.phase === phase);
    return [
      ...reached.map(reopen),
      ...own.map(({ type, subject }): ReviewerCommand => ({ kind: 'retract', by, type, subject })),
      status === 'working' ? { kind: 'ask', question: 'Which way?' } : { kind: 'reply', by, text: 'This way.' },
      { kind: 'cancel', by },
    ];
  }

  /** The acts that bring the work to this draft, and then the claim. */
  private claim(from: StateNode, phase: Phase, { facts }: WorkVariant): Generator<StateNode> {
    const { domain } = facts;
    let node = from;
    // A confirmation would lapse once its file is written again.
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

  /** For a command that has one outcome. */
  private applyOne(node: StateNode, command: AgentCommand | ReviewerCommand): StateNode {
    const [next] = this.space.apply(node, command);
    if (!next) throw new Error(`The explorer's ${command.kind} was refused.`);
    return next;
  }

  /** The guard is not `decide`'s, so where the workflows allow different writes, those are tried here. */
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

/** The default tier first, so that it is the one which a walk takes if any will do. */
export function tiersOf({ workflow }: StateSpace): (string | undefined)[] {
  return [...new Set([workflow.default_tier, ...Object.keys(workflow.tiers)])];
}

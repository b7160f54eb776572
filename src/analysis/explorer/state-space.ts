// The transition system. It applies commands with the real engine's `decide`, and says which states count as equal.
import type { DecideResult, InvariantViolation } from '../../engine/commands.js';
import { decide } from '../../engine/decide.js';
import type { Entry } from '../../engine/entries.js';
import { isApprovedByPerson } from '../../engine/rules/invariants.js';
import { emptyState, phaseState, type RunState, unfinishedChildren } from '../../engine/state.js';
import { walkOf } from '../../scenario/trace.js';
import { childFolder } from '../../workflow/children.js';
import { type Condition, filesReadBy } from '../../workflow/condition.js';
import { isPrivate } from '../../workflow/privacy.js';
import { invariantsFor, positionOf, type Workflow } from '../../workflow/workflow.js';
import type { SearchBudget } from './budget.js';
import { type ExploredChild, exploredChildren, inputsReadBy, withObservers, withoutAlike } from './child-kinds.js';
import { ExplorerDomain } from './domain.js';
import { StateKeyBuilder } from './state-key.js';
import type { ExploredCommand, PathStep, StatePath } from './state-path.js';
import { SymbolicFacts } from './symbolic-facts.js';
import { WorkEnumerator } from './work-variants.js';

type NonEmpty<T> = [T, ...T[]];

/** A state of a run, with one shortest path to it. */
export interface StateNode {
  /** One for each workflow. They have behaved the same so far, so the first represents them all. */
  states: NonEmpty<RunState>;
  facts: SymbolicFacts;
  path?: StatePath;
  /** The length of the path. */
  cost: number;
  /** What the last command recorded. */
  entries: Entry[];
  /** The phase whose `on_blocked` attempts and `review_rounds` are being counted. */
  loop?: string;
  /** A later phase that would be skipped if a reviewer had not once reopened it. The path is heading there. */
  revisiting?: string;
  /** Set if the last command was refused because of an invariant. The path ends here. */
  breach?: InvariantViolation;
  /** Set if the workflows behaved differently at the last step. The path ends here. */
  differs?: true;
}

/** The skips that the last command recorded. */
export function skipsOf({ entries }: StateNode): Entry<'phase.skipped'>[] {
  return entries.filter((entry) => entry.event === 'phase.skipped');
}

/** A copy of the node with one more step on its path. */
export function withStep(node: StateNode, step: PathStep): StateNode {
  // Spreading `node` is several times slower, and this is the search's hottest allocation.
  const { states, facts, path, cost, entries, loop, revisiting, breach, differs } = node;
  return { states, facts, path: { step, before: path }, cost: cost + 1, entries, loop, revisiting, breach, differs };
}

/** A child that is explored, with the states of its own run. */
export type ChildSpace = ExploredChild & { space: StateSpace };

/** The states of one workflow, or of several that run in lockstep on the same commands and facts. */
export class StateSpace {
  /** Without the children that others stand for. */
  readonly workflows: NonEmpty<Workflow>;
  readonly workflow: Workflow;
  readonly initial: StateNode;
  readonly children: ChildSpace[];
  readonly domain: ExplorerDomain;
  /** The inputs on which a run's path depends. */
  readonly inputs: string[];
  private readonly stateKeys: NonEmpty<StateKeyBuilder>;
  private readonly enumerators = new Map<string, WorkEnumerator>();
  /** The phases that the workflows go back to, where they disagree. It then matters whether each was skipped. */
  private readonly targets: string[];

  /** `observers` are present if this is the space of a child: see `ExploredChild`. */
  constructor(
    given: NonEmpty<Workflow>,
    readonly budget: SearchBudget,
    readonly observers?: Condition[],
  ) {
    const observed = (all: Workflow[]): NonEmpty<Workflow> =>
      all.map((one) => withObservers(one, observers ?? [])) as NonEmpty<Workflow>;
    const explored = exploredChildren(observed(given));
    const workflows = given.map((one) => withoutAlike(one, explored)) as NonEmpty<Workflow>;
    [this.workflows, this.workflow] = [workflows, workflows[0]];
    const spaces = new Map<string, StateSpace>();
    this.children = explored.map((child) => {
      const kind = JSON.stringify([child.workflow.source, child.observers]);
      const space = spaces.get(kind) ?? new StateSpace([child.workflow], budget, child.observers);
      spaces.set(kind, space);
      return { ...child, space };
    });
    const items = this.workflow.phases.flatMap(({ id, for_each }) =>
      for_each ? { file: for_each.items, count: explored.filter(({ phase }) => phase === id).length - 1 } : [],
    );
    this.domain = new ExplorerDomain(observed(workflows), this.children.flatMap(filesOf), items);
    this.inputs = [...new Set(given.flatMap(inputsReadBy))];
    this.stateKeys = observed(workflows).map((one) => new StateKeyBuilder(one)) as NonEmpty<StateKeyBuilder>;
    const states = workflows.map(emptyState) as NonEmpty<RunState>;
    this.initial = { states, facts: new SymbolicFacts(this.domain, budget), cost: 0, entries: [] };
    this.targets = this.workflow.phases.flatMap(({ id }) => {
      const phases = workflows.flatMap(({ phases }) => phases.filter((phase) => phase.id === id));
      const choices = [phases.map((phase) => phase.on_changes), phases.map((phase) => phase.on_blocked?.reopen ?? id)];
      return choices.filter((targets) => new Set(targets).size > 1).flat();
    });
  }

  enumerator(phase: string, attended: boolean): WorkEnumerator {
    const key = `${attended} ${phase}`;
    const enumerator = this.enumerators.get(key) ?? new WorkEnumerator(this.stateKeys, this.domain, phase, attended);
    this.enumerators.set(key, enumerator);
    return enumerator;
  }

  /** Has a run take the work of its unfinished children, which is in `facts`. It adds no step to the path. */
  finishChildren(node: StateNode, facts: SymbolicFacts): StateNode {
    const paths = [...facts.files.keys()];
    const finish = (workflow: Workflow, before: RunState): RunState =>
      unfinishedChildren(before).reduce((state, { id }) => {
        const result = decide(workflow, state, { kind: 'finish_child', id, paths }, facts);
        return 'state' in result ? result.state : state;
      }, before);
    const states = this.workflows.map((workflow, side) => finish(workflow, node.states[side] as RunState));
    return { ...node, facts, states: states as NonEmpty<RunState> };
  }

  /** Yields each successor under a command. A refusal has none, unless an invariant or only some workflows refuse. */
  *apply(node: StateNode, command: ExploredCommand): Generator<StateNode> {
    const decideAll = (facts: SymbolicFacts): DecideResult[] =>
      this.workflows.map((workflow, side) => decide(workflow, node.states[side] as RunState, command, facts));
    for (const [facts, results] of node.facts.branches(decideAll)) {
      const [result] = results as NonEmpty<DecideResult>;
      const differs =
        results.some((other) => other !== result && observable(other) !== observable(result)) || undefined;
      const isRefused = result.outcome === 'refused';
      if (isRefused && !differs && !result.invariantViolation) continue;

      const entries = isRefused ? [] : result.entries;
      const states = results.map((one, side) => ('state' in one ? one.state : node.states[side])) as NonEmpty<RunState>;
      const [{ status, phase }] = states;
      const step: PathStep = {
        kind: 'command',
        phase: node.states[0].phase,
        command,
        results: facts.results,
        outcome: result.outcome,
        reasons: isRefused ? [result.reason] : result.outcome === 'blocked' ? result.reasons : [],
        to: { status, phase, way: walkOf(entries) },
      };
      const next = {
        path: node.path,
        cost: node.cost,
        states,
        entries,
        differs,
        breach: isRefused ? result.invariantViolation : undefined,
        facts: factsAfter(facts, entries),
        loop: loopAfter(node.loop, entries),
        revisiting: endsPhase(node.revisiting, entries) ? undefined : node.revisiting,
      };
      yield withStep(next, step);
    }
  }

  /**
   * States with the same key are merged. Going back leads to states that have been explored already, so the key need
   * only cover what lies ahead. With `mayReopen`, that includes the phases that were just skipped.
   */
  keyOf(node: StateNode, mayReopen: boolean): string {
    const { states, facts, loop, breach } = node;
    const [state] = states;
    const { tier, status, phase = '' } = state;
    if (node.differs) return 'differs';
    if (breach)
      return `breach ${tier ?? breach.tier} ${this.workflow.invariants.indexOf(breach.invariant)} ${breach.phase}`;
    if (status === 'cancelled') return status;

    const justSkipped = mayReopen && !(loop ?? node.revisiting) ? skipsOf(node).map((entry) => entry.phase) : [];
    const parts = [
      tier,
      status,
      status === 'complete' || phase,
      justSkipped,
      node.revisiting,
      phaseState(state, phase).needsPerson === true,
    ];
    const { attempts, changeRequests } = phaseState(state, loop ?? '');
    let key = `${parts.join(' ')} ${loop} ${attempts ?? 0} ${changeRequests ?? 0}`;
    if (this.children.length > 0 && status !== 'complete') key += this.childrenKey(state);
    for (const id of this.targets) key += phaseState(state, id).skipped ? 's' : '-';
    for (const [side, stateKey] of this.stateKeys.entries()) {
      const workflow = this.workflows[side] as Workflow;
      const context = { state: states[side] as RunState, facts };
      for (const name of this.inputs) key += ` ${context.state.inputs[name]}`;
      const here = status === 'complete' ? workflow.phases.length : positionOf(workflow, phase);
      const first = justSkipped.length > 0 ? positionOf(workflow, justSkipped[0]) : here;
      // The phases after a loop are also reached without it, and no reviewer reopens a phase inside one.
      const horizon = mayReopen && loop !== undefined ? positionOf(workflow, loop) + 1 : undefined;
      key += `\n${stateKey.ahead(context, status === 'awaiting_review' ? here + 1 : here, horizon)}`;
      for (const id of justSkipped) key += `\n${stateKey.ahead(context, positionOf(workflow, id))}`;
      for (const { before, approved } of invariantsFor(workflow, tier)) {
        const mayBeApproved = (id: string): boolean =>
          positionOf(workflow, id) >= here || isApprovedByPerson({ workflow, state }, id);
        if (positionOf(workflow, before) >= first)
          key += `${approved.every(mayBeApproved) ? '+' : '-'}${state.skip.includes(before) ? 's' : ''}`;
      }
    }
    return key;
  }

  /** The children that a run waits for, and the later phases that will give feedback to one more. */
  private childrenKey(state: RunState): string {
    const { children, itemErrors } = phaseState(state, state.phase ?? '');
    const names = state.status === 'working' && children?.map(({ name, locks }) => `${name}${locks ? '+' : ''}`);
    const later = this.workflow.phases.slice(positionOf(this.workflow, state.phase) + 1);
    const revisited = later.flatMap(({ id }) => (phaseState(state, id).finishedItems?.length ? id : []));
    return ` ${names} ${itemErrors !== undefined} ${revisited}`;
  }
}

/** The files of a child that its parent can see, from the parent's folder. */
function filesOf({ phase, name, workflow, observers, space }: ChildSpace): string[] {
  const seen = space.domain.filesUnder(observers.flatMap(filesReadBy)).filter((path) => !isPrivate(workflow, path));
  return seen.map((path) => childFolder({ id: phase }, name) + path);
}

/** What a scenario can observe of a result, apart from the wording of its reasons. */
function observable(result: DecideResult): string {
  const summarize = (entry: Entry): unknown[] => [
    entry.event,
    entry.phase,
    'via' in entry && entry.via,
    'keep_label' in entry && entry.keep_label === true,
    'keep_drafts' in entry && entry.keep_drafts === true,
    entry.event === 'children.started' && entry.children.map(({ name }) => name),
  ];
  return result.outcome === 'refused' ? result.outcome : `${result.outcome} ${result.entries.map(summarize)}`;
}

const NOTHING = new Map<never, never>();

function factsAfter(facts: SymbolicFacts, entries: Entry[]): SymbolicFacts {
  const archived = entries.flatMap((entry) => ('archived' in entry && entry.archived) || []);
  const files =
    archived.length > 0 ? new Map([...facts.files].filter(([path]) => !archived.includes(path))) : undefined;
  return facts.with({ files, variables: NOTHING, results: NOTHING, endings: NOTHING });
}

/** Attempts and rounds are counted for one phase at a time, because each count affects only its own phase. */
function loopAfter(before: string | undefined, entries: Entry[]): string | undefined {
  const counted = entries.find((entry) => ('attempt' in entry && entry.attempt) || ('round' in entry && entry.round));
  const loop = counted?.phase ?? before;
  return endsPhase(loop, entries) ? undefined : loop;
}

function endsPhase(id: string | undefined, entries: Entry[]): boolean {
  return entries.some(
    ({ event, phase }) => phase === id && ['phase.approved', 'phase.skipped', 'run.halted'].includes(event),
  );
}

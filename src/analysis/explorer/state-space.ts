import type { AgentCommand, DecideResult, ReviewerCommand, StartCommand } from '../../engine/commands.js';
import { decide } from '../../engine/decide.js';
import type { Entry } from '../../engine/entries.js';
import type { InvariantViolation } from '../../engine/rules/invariants.js';
import { emptyState, phaseState, type RunState } from '../../engine/state.js';
import { walkOf } from '../../scenario/trace.js';
import { invariantsFor, positionOf, type Workflow } from '../../workflow/workflow.js';
import type { Budget } from './budget.js';
import { Domain } from './domain.js';
import { StateKey } from './state-key.js';
import { SymbolicFacts } from './symbolic-facts.js';
import type { PathStep, StatePath } from './walk.js';
import { WorkEnumerator } from './work-variants.js';

export type Some<T> = [T, ...T[]];

/** A state of a run, with one shortest walk to it. */
export interface StateNode {
  /** One for each workflow. They have gone alike so far, so the first stands for all. */
  states: Some<RunState>;
  world: SymbolicFacts;
  trail?: StatePath;
  /** The acts on the trail. */
  cost: number;
  /** What the last command recorded. */
  entries: Entry[];
  /** The phase whose attempts are being used up. */
  loop?: string;
  /** A phase ahead that is entered only because a reviewer once reopened it. The walk is on its way there. */
  kept?: string;
  /** Set if the last command was refused for an invariant's sake. The walk ends here. */
  breach?: InvariantViolation;
  /** Set if the workflows took the last act differently. The walk ends here. */
  differs?: true;
}

export function skipsOf({ entries }: StateNode): Entry<'phase.skipped'>[] {
  return entries.filter((entry) => entry.event === 'phase.skipped');
}

export function extended(node: StateNode, act: PathStep): StateNode {
  return { ...node, trail: { act, before: node.trail }, cost: node.cost + 1 };
}

/** The states of one workflow, or of several that are given the same commands and facts. Each step is `decide`'s. */
export class StateSpace {
  readonly workflow: Workflow;
  readonly origin: StateNode;
  private readonly layout: Domain;
  private readonly outlooks: Some<StateKey>;
  private readonly drafters = new Map<string, WorkEnumerator>();
  /** Where the workflows differ in a way back, it matters whether its target was skipped. */
  private readonly targets: string[];

  constructor(
    readonly workflows: Some<Workflow>,
    readonly budget: Budget,
  ) {
    [this.workflow] = workflows;
    this.layout = new Domain(workflows);
    this.outlooks = workflows.map((workflow) => new StateKey(workflow)) as Some<StateKey>;
    const states = workflows.map(emptyState) as Some<RunState>;
    this.origin = { states, world: new SymbolicFacts(this.layout, budget), cost: 0, entries: [] };
    this.targets = this.workflow.phases.flatMap(({ id }) => {
      const phases = workflows.flatMap(({ phases }) => phases.filter((phase) => phase.id === id));
      const ways = [phases.map((phase) => phase.on_changes), phases.map((phase) => phase.on_blocked?.reopen ?? id)];
      return ways.filter((targets) => new Set(targets).size > 1).flat();
    });
  }

  drafter(phase: string, attended: boolean): WorkEnumerator {
    const key = `${attended} ${phase}`;
    const drafter = this.drafters.get(key) ?? new WorkEnumerator(this.outlooks, this.layout, phase, attended);
    this.drafters.set(key, drafter);
    return drafter;
  }

  /** Each state that a command can lead to. A refusal leads nowhere, unless it is for an invariant's sake. */
  *after(node: StateNode, command: StartCommand | AgentCommand | ReviewerCommand): Generator<StateNode> {
    const verdictsIn = (world: SymbolicFacts): DecideResult[] =>
      this.workflows.map((workflow, side) => decide(workflow, node.states[side] as RunState, command, world));
    for (const [world, verdicts] of node.world.branches(verdictsIn)) {
      const [verdict] = verdicts as Some<DecideResult>;
      const differs = verdicts.some((other) => other !== verdict && seen(other) !== seen(verdict)) || undefined;
      const isRefused = verdict.outcome === 'refused';
      if (isRefused && !differs && !verdict.breach) continue;

      const entries = isRefused ? [] : verdict.entries;
      const states = verdicts.map((one, side) => ('state' in one ? one.state : node.states[side])) as Some<RunState>;
      const [{ status, phase }] = states;
      const next = { ...node, states, entries, differs, breach: isRefused ? verdict.breach : undefined };
      yield extended(
        {
          ...next,
          world: afterwards(world, entries),
          loop: loopAfter(node.loop, entries),
          kept: isOver(node.kept, entries) ? undefined : node.kept,
        },
        {
          kind: 'command',
          phase: node.states[0].phase,
          command,
          results: world.results,
          outcome: verdict.outcome,
          reasons: isRefused ? [verdict.reason] : verdict.outcome === 'blocked' ? verdict.reasons : [],
          to: { status, phase, way: walkOf(entries) },
        },
      );
    }
  }

  /**
   * States with the same key count as one. Going back leads to a past that was explored when it was the present, so the
   * key need only tell apart what lies ahead. With `mayReopen` that includes the phases which were just passed over.
   */
  keyOf(node: StateNode, mayReopen: boolean): string {
    const { states, world, loop, breach } = node;
    const [state] = states;
    const { tier, status, phase = '' } = state;
    if (node.differs) return 'differs';
    if (breach)
      return `breach ${tier ?? breach.tier} ${this.workflow.invariants.indexOf(breach.invariant)} ${breach.phase}`;
    if (status === 'cancelled') return status;

    const passedOver = mayReopen && (loop ?? node.kept) === undefined ? skipsOf(node).map((entry) => entry.phase) : [];
    const isBehind = status === 'awaiting_review' || status === 'complete';
    const parts = [
      tier,
      status,
      status === 'complete' || phase,
      passedOver,
      node.kept,
      phaseState(state, phase).needsPerson === true,
    ];
    let key = `${parts.join(' ')} ${loop && `${loop} ${phaseState(state, loop).attempts}`}`;
    for (const id of this.targets) key += phaseState(state, id).skipped ? 's' : '-';
    for (const [side, outlook] of this.outlooks.entries()) {
      const { workflow } = outlook;
      const view = { state: states[side] as RunState, world };
      const here = status === 'complete' ? workflow.phases.length : positionOf(workflow, phase);
      const first = passedOver.length > 0 ? positionOf(workflow, passedOver[0]) : here;
      // What lies beyond a loop is also reached without it, and no reviewer steps in before its end.
      const horizon = mayReopen && loop !== undefined ? positionOf(workflow, loop) + 1 : undefined;
      key += `\n${outlook.ahead(view, isBehind ? here + 1 : here, horizon)}`;
      for (const id of passedOver) key += `\n${outlook.ahead(view, positionOf(workflow, id))}`;
      for (const { before, approved } of invariantsFor(workflow, tier)) {
        const isKept = (id: string): boolean =>
          positionOf(workflow, id) >= here || phaseState(state, id).approval?.auto === false;
        if (positionOf(workflow, before) >= first)
          key += `${approved.every(isKept) ? '+' : '-'}${state.skip.includes(before) ? 's' : ''}`;
      }
    }
    return key;
  }
}

/** What a scenario can see of a verdict, apart from the wording of its reasons. */
function seen(verdict: DecideResult): string {
  const told = (entry: Entry): unknown[] => [entry.event, entry.phase, 'via' in entry && entry.via];
  return verdict.outcome === 'refused' ? verdict.outcome : `${verdict.outcome} ${verdict.entries.map(told)}`;
}

const NOTHING = new Map<never, never>();

function afterwards(world: SymbolicFacts, entries: Entry[]): SymbolicFacts {
  const archived = entries.flatMap((entry) => ('archived' in entry && entry.archived) || []);
  const files =
    archived.length > 0 ? new Map([...world.files].filter(([path]) => !archived.includes(path))) : undefined;
  return world.with({ files, slots: NOTHING, results: NOTHING });
}

/** Attempts are counted for one phase at a time: each count bears on its own phase alone. */
function loopAfter(before: string | undefined, entries: Entry[]): string | undefined {
  const counted = entries.find((entry) => entry.event === 'gate.blocked' && entry.attempt !== undefined);
  const loop = counted?.phase ?? before;
  return isOver(loop, entries) ? undefined : loop;
}

function isOver(id: string | undefined, entries: Entry[]): boolean {
  return entries.some(
    ({ event, phase }) => phase === id && ['phase.approved', 'phase.skipped', 'run.halted'].includes(event),
  );
}

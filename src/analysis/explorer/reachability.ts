// Explores a whole state space, and records which phases can be entered, skipped, passed and blocked.
import { childFolder } from '../../workflow/children.js';
import { withinBound } from './budget.js';
import { nearest, search } from './search.js';
import type { StateNode, StateSpace } from './state-space.js';
import { Successors } from './successors.js';

/** What a search reached. Each map goes from a phase to the end of a shortest path on which that happens to it. */
export interface Reachability {
  states: number;
  /** False if the bound stopped the search. */
  isComplete: boolean;
  entered: Map<string, StateNode>;
  skipped: Map<string, StateNode>;
  passed: Map<string, StateNode>;
  blocked: Map<string, StateNode>;
  /** The folder of each child that can be started. */
  started: Set<string>;
  /** States in which a command was refused because of an invariant, shortest path first. */
  violations: StateNode[];
}

const MILESTONES: Record<string, 'entered' | 'skipped' | 'passed' | 'blocked' | undefined> = {
  'phase.entered': 'entered',
  'phase.skipped': 'skipped',
  'review.requested': 'passed',
  'phase.approved': 'passed',
  'gate.blocked': 'blocked',
};

/** Visits every state that the moves of `moveSet` can reach, up to the bound. */
export function exploreReachability(space: StateSpace, moveSet: 'forward' | 'everything'): Reachability {
  const successors = new Successors(space, moveSet);
  const seen: Reachability = {
    states: 0,
    isComplete: false,
    entered: new Map(),
    skipped: new Map(),
    passed: new Map(),
    blocked: new Map(),
    started: new Set(),
    violations: [],
  };
  const onStep = (node: StateNode): void => {
    for (const entry of node.entries) {
      const { event, phase = '' } = entry;
      if (event === 'children.started')
        for (const { name } of entry.children) seen.started.add(childFolder({ id: phase }, name));
      const reached = MILESTONES[event] && seen[MILESTONES[event]];
      if (reached && node.cost < (reached.get(phase)?.cost ?? Number.POSITIVE_INFINITY)) reached.set(phase, node);
    }
  };
  withinBound(() => {
    for (const node of search(successors, successors.starts(), { onStep })) {
      if (node.breach) seen.violations.push(node);
      else seen.states++;
    }
    seen.isComplete = true;
  });
  return seen;
}

/** The end of a shortest path on which a run of this tier completes with no action by a person. */
export function unattendedPath(space: StateSpace, tier: string | undefined): StateNode | undefined {
  const successors = new Successors(space, 'alone');
  return nearest(
    successors,
    successors.starts([tier]),
    ({ states, breach }) => !breach && states[0].status === 'complete',
  );
}

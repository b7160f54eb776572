import { withinBound } from './budget.js';
import { nearest, search } from './search.js';
import type { StateNode, StateSpace } from './state-space.js';
import { Successors } from './successors.js';

/** What was seen on all walks of one freedom. Each map gives the end of a shortest walk, by phase. */
export interface Reachability {
  states: number;
  /** False if the bound stopped it. */
  isComplete: boolean;
  entered: Map<string, StateNode>;
  skipped: Map<string, StateNode>;
  passed: Map<string, StateNode>;
  blocked: Map<string, StateNode>;
  /** Commands that were refused for an invariant's sake, shortest first. */
  violations: StateNode[];
}

const MILESTONES: Record<string, 'entered' | 'skipped' | 'passed' | 'blocked' | undefined> = {
  'phase.entered': 'entered',
  'phase.skipped': 'skipped',
  'review.requested': 'passed',
  'phase.approved': 'passed',
  'gate.blocked': 'blocked',
};

export function exploreReachability(space: StateSpace, moveSet: 'forward' | 'everything'): Reachability {
  const successors = new Successors(space, moveSet);
  const seen: Reachability = {
    states: 0,
    isComplete: false,
    entered: new Map(),
    skipped: new Map(),
    passed: new Map(),
    blocked: new Map(),
    violations: [],
  };
  const onStep = (node: StateNode): void => {
    for (const { event, phase = '' } of node.entries) {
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

/** A shortest walk to completion in a tier on which no person does anything. */
export function unattendedPath(space: StateSpace, tier: string | undefined): StateNode | undefined {
  const successors = new Successors(space, 'alone');
  return nearest(
    successors,
    successors.start(tier),
    ({ states, breach }) => !breach && states[0].status === 'complete',
  );
}

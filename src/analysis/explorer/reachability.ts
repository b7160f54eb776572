import { withinBound } from './budget.js';
import { nearest, search } from './search.js';
import type { StateNode, StateSpace } from './state-space.js';
import { Successors } from './successors.js';

/** What was seen on all walks of one freedom. Each map gives the end of a shortest walk, by phase. */
export interface Reachability {
  states: number;
  /** False if the bound stopped it. */
  isWhole: boolean;
  entered: Map<string, StateNode>;
  skipped: Map<string, StateNode>;
  passed: Map<string, StateNode>;
  blocked: Map<string, StateNode>;
  /** Commands that were refused for an invariant's sake, shortest first. */
  breaches: StateNode[];
}

const SIGHTS: Record<string, 'entered' | 'skipped' | 'passed' | 'blocked' | undefined> = {
  'phase.entered': 'entered',
  'phase.skipped': 'skipped',
  'review.requested': 'passed',
  'phase.approved': 'passed',
  'gate.blocked': 'blocked',
};

export function survey(space: StateSpace, freedom: 'forward' | 'everything'): Reachability {
  const moves = new Successors(space, freedom);
  const seen: Reachability = {
    states: 0,
    isWhole: false,
    entered: new Map(),
    skipped: new Map(),
    passed: new Map(),
    blocked: new Map(),
    breaches: [],
  };
  const onStep = (node: StateNode): void => {
    for (const { event, phase = '' } of node.entries) {
      const sights = SIGHTS[event] && seen[SIGHTS[event]];
      if (sights && node.cost < (sights.get(phase)?.cost ?? Number.POSITIVE_INFINITY)) sights.set(phase, node);
    }
  };
  withinBound(() => {
    for (const node of search(moves, moves.starts(), { onStep })) {
      if (node.breach) seen.breaches.push(node);
      else seen.states++;
    }
    seen.isWhole = true;
  });
  return seen;
}

/** A shortest walk to completion in a tier on which no person does anything. */
export function unattendedWalk(space: StateSpace, tier: string | undefined): StateNode | undefined {
  const moves = new Successors(space, 'alone');
  return nearest(moves, moves.start(tier), ({ states, breach }) => !breach && states[0].status === 'complete');
}

// Finds dead ends. It lists the routes that cannot complete by forward moves, then checks for each that the workflow's
// own backward moves do not save it.
import { groupBy } from '../../base/group-by.js';
import { memoize } from '../../base/memoize.js';
import type { SkipCause } from '../../engine/entries.js';
import { phaseState } from '../../engine/state.js';
import type { Inputs } from '../../workflow/inputs.js';
import { positionOf } from '../../workflow/workflow.js';
import { search } from './search.js';
import { type StateNode, type StateSpace, skipsOf } from './state-space.js';
import { Successors } from './successors.js';

/** The choices that lead up to `phase`: a tier, inputs, and the phases that were skipped on the way. */
interface ForwardRoute {
  tier?: string;
  inputs: Inputs;
  skipped: { phase: string; via: SkipCause }[];
  phase: string;
}

/** A route on which no run completes, with a blocked claim at the furthest gate that it reaches. */
export interface DeadEnd {
  route: ForwardRoute;
  claim: StateNode;
}

interface Edge {
  to: string;
  skipped: ForwardRoute['skipped'];
}

interface Vertex {
  tier?: string;
  inputs: Inputs;
  phase: string;
  status: string;
  steps: Edge[];
}

/**
 * The routes on which a run cannot complete unless a reviewer reopens a phase. A run that could have avoided getting
 * stuck, such as by writing an optional file that a later gate needs, does not count.
 */
export function deadEnds(space: StateSpace): DeadEnd[] {
  return stuckRoutes(space).flatMap((route) => {
    const claim = furthestClaim(space, route);
    return claim ? [{ route, claim }] : [];
  });
}

/** Tracks the set of states that each route can be in, so that routes with the same set are expanded once. */
function stuckRoutes(space: StateSpace): ForwardRoute[] {
  const graph = forwardGraph(space);
  const completes = memoize((key: string): boolean => {
    const { status, steps = [] } = graph.get(key) ?? {};
    return status === 'complete' || steps.some(({ to }) => completes(to));
  });
  // Fill the cache from the end, so that a long workflow needs no deep recursion.
  for (const key of [...graph.keys()].reverse()) completes(key);
  const onward = (key: string): Edge[] =>
    (graph.get(key)?.steps ?? []).flatMap((step) =>
      graph.get(step.to)?.status === 'awaiting_review' ? onward(step.to) : step,
    );

  const stuck: ForwardRoute[] = [];
  const seen = new Set<string>();
  const queue = [{ keys: [''], skipped: [] as ForwardRoute['skipped'] }];
  for (const { keys, skipped } of queue) {
    for (const steps of groupBy(keys.flatMap(onward), (step) =>
      JSON.stringify([graph.get(step.to)?.tier, graph.get(step.to)?.inputs, step.skipped]),
    )) {
      const next = [...new Set(steps.map(({ to }) => to))].sort();
      const { tier, inputs = {}, phase = '' } = graph.get(next[0] ?? '') ?? {};
      if (seen.has(next.join('\0'))) continue;
      seen.add(next.join('\0'));
      space.budget.countState();
      const route = { tier, inputs, phase, skipped: [...skipped, ...steps[0].skipped] };
      if (next.some(completes)) queue.push({ keys: next, skipped: route.skipped });
      else stuck.push(route);
    }
  }
  return stuck;
}

function forwardGraph(space: StateSpace): Map<string, Vertex> {
  const successors = new Successors(space, 'forward');
  const graph = new Map<string, Vertex>([['', { inputs: {}, phase: '', status: '', steps: [] }]]);
  const onStep = (node: StateNode, key: string, from = ''): void => {
    const [{ tier, inputs, phase = '', status }] = node.states;
    if (!graph.has(key)) graph.set(key, { tier, inputs, phase, status, steps: [] });
    graph.get(from)?.steps.push({ to: key, skipped: skipsOf(node).map(({ phase, via }) => ({ phase, via })) });
  };
  for (const _ of search(successors, successors.starts(), { onStep, admits: ({ breach }) => !breach }));
  return graph;
}

/** Undefined if the run can complete by going back, or if an invariant is what stops it. */
function furthestClaim(space: StateSpace, { tier, inputs, skipped, phase }: ForwardRoute): StateNode | undefined {
  const { workflow } = space;
  const position = (id: string | undefined): number => positionOf(workflow, id);
  const isOnRoute = ({ states: [state], breach }: StateNode): boolean => {
    const isSkippedAsRouted = ({ id }: { id: string }): boolean =>
      (phaseState(state, id).skipped !== undefined) === skipped.some((skip) => skip.phase === id);
    const isWithin = !breach && state.status !== 'complete' && position(state.phase) <= position(phase);
    return isWithin && workflow.phases.slice(0, position(state.phase)).every(isSkippedAsRouted);
  };
  const forward = new Successors(space, 'forward');
  // Declare the skips at the start, so that those phases stay skipped when the run goes back.
  const declared = skipped.filter(({ via }) => via === 'reviewer').map((skip) => skip.phase);
  const given = Object.entries(inputs).filter(([name, value]) => value !== workflow.inputs?.[name]?.default);
  const start = forward.start(tier, Object.fromEntries(given), declared);
  const arrivals = [...search(forward, start, { admits: isOnRoute })].filter(
    ({ states: [state] }) => state.phase === phase && state.status === 'working',
  );

  // Prefer the latest phase, then an invariant violation, then fewer reasons, then the shorter path.
  let furthest: { node: StateNode; rank: number[] } | undefined;
  const onStep = (node: StateNode): void => {
    const step = node.path?.step;
    if (step?.kind !== 'command' || step.outcome === 'accepted') return;
    const rank = [position(step.phase), node.breach ? 1 : 0, -step.reasons.length, -node.cost];
    const advantage = rank.map((one, index) => one - (furthest?.rank[index] ?? 0)).find((gap) => gap !== 0) ?? 0;
    if (!furthest || advantage > 0) furthest = { node, rank };
  };
  for (const { states } of search(new Successors(space, 'unaided'), arrivals, { onStep })) {
    if (states[0].status === 'complete') return undefined;
  }
  return furthest?.node.breach ? undefined : furthest?.node;
}

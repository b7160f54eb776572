// Uniform-cost search over the state space. The frontier is a list of buckets, one for each path length.
import type { StateNode, StateSpace } from './state-space.js';

/** The moves that a search follows. */
interface Moves {
  space: StateSpace;
  /** Whether they include a reviewer's reopen. */
  mayReopen: boolean;
  from(node: StateNode): Iterable<StateNode>;
}

interface SearchOptions {
  /** Called for each transition, even one to a known state. `from` is absent for a seed. */
  onStep?(node: StateNode, key: string, from?: string): void;
  /** A state that this rejects is neither yielded nor expanded. */
  admits?(node: StateNode): boolean;
}

/** Yields each state that is reachable from the seeds, once, in order of its shortest path. */
export function* search(
  successors: Moves,
  seeds: Iterable<StateNode>,
  { onStep, admits }: SearchOptions = {},
): Generator<StateNode> {
  const { space, mayReopen } = successors;
  const costs = new Map<string, number>();
  const frontier: (Map<string, StateNode> | undefined)[] = [];
  const reach = (node: StateNode, from?: string): void => {
    if (admits && !admits(node)) return;
    const key = space.keyOf(node, mayReopen);
    onStep?.(node, key, from);
    const known = costs.get(key);
    if (known !== undefined && known <= node.cost) return;
    if (known === undefined) space.budget.countState();
    else frontier[known]?.delete(key);
    costs.set(key, node.cost);
    frontier[node.cost] = (frontier[node.cost] ?? new Map()).set(key, node);
  };

  for (const seed of seeds) reach(seed);
  for (let cost = 0; cost < frontier.length; cost++) {
    for (const [key, node] of frontier[cost] ?? []) {
      yield node;
      for (const next of successors.from(node)) reach(next, key);
    }
    frontier[cost] = undefined;
  }
}

/** The state with the shortest path among those that pass `test`. */
export function nearest(
  successors: Moves,
  seeds: Iterable<StateNode>,
  test: (node: StateNode) => boolean,
): StateNode | undefined {
  for (const node of search(successors, seeds)) if (test(node)) return node;
  return undefined;
}

import type { StateNode } from './state-space.js';
import type { Successors } from './successors.js';

export interface StateSearchOptions {
  /** Told of each step, also of one to a state that is known. `from` is absent for a seed. */
  onStep?(node: StateNode, key: string, from?: string): void;
  /** A state that this turns down is neither given nor gone on from. */
  admits?(node: StateNode): boolean;
}

/** Each state that can be reached from the seeds, once, in the order of their shortest walks. */
export function* search(
  successors: Successors,
  seeds: Iterable<StateNode>,
  { onStep, admits }: StateSearchOptions = {},
): Generator<StateNode> {
  const { space, moveSet } = successors;
  const costs = new Map<string, number>();
  const frontier: (Map<string, StateNode> | undefined)[] = [];
  const reach = (node: StateNode, from?: string): void => {
    if (admits && !admits(node)) return;
    const key = space.keyOf(node, moveSet === 'everything');
    onStep?.(node, key, from);
    const known = costs.get(key);
    if (known !== undefined && known <= node.cost) return;
    if (known === undefined) space.budget.state();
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

/** The state with the shortest walk of those that pass a test. */
export function nearest(
  successors: Successors,
  seeds: Iterable<StateNode>,
  test: (node: StateNode) => boolean,
): StateNode | undefined {
  for (const node of search(successors, seeds)) if (test(node)) return node;
  return undefined;
}

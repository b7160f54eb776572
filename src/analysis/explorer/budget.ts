// Bounds a search, so that a workflow with too many states ends as "not proved" instead of running forever.

/** The default of `--max-states`. */
export const DEFAULT_MAX_STATES = 100_000;

/** A gate can have very many outcomes that all lead to a few states, so branches are bounded too. */
const BRANCHES_PER_STATE = 40;

class BoundReached extends Error {}

/** Counts the states and branches that one analysis visits, and aborts it at the bound. */
export class SearchBudget {
  private states = 0;
  private branches = 0;

  /** `onProgress` is called at each new state. */
  constructor(
    readonly maxStates = DEFAULT_MAX_STATES,
    private readonly onProgress?: () => void,
  ) {}

  countState(): void {
    if (++this.states > this.maxStates) throw new BoundReached();
    this.onProgress?.();
  }

  countBranch(): void {
    if (++this.branches > this.maxStates * BRANCHES_PER_STATE) throw new BoundReached();
  }
}

/** Runs `work`, and returns undefined if its `Budget` ran out. */
export function withinBound<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof BoundReached) return undefined;
    throw error;
  }
}

export const DEFAULT_MAX_STATES = 100_000;

/** A gate can have very many outcomes that all lead to a few states, so those are counted too. */
const BRANCHES_PER_STATE = 40;

/** Ends a search that has used up its budget. */
class BoundReached extends Error {}

/** The work that one question about a workflow may take. */
export class Budget {
  private states = 0;
  private branches = 0;

  /** `onProgress` is called at each new state. */
  constructor(
    readonly maxStates = DEFAULT_MAX_STATES,
    private readonly onProgress?: () => void,
  ) {}

  state(): void {
    if (++this.states > this.maxStates) throw new BoundReached();
    this.onProgress?.();
  }

  branch(): void {
    if (++this.branches > this.maxStates * BRANCHES_PER_STATE) throw new BoundReached();
  }
}

/** Undefined if the bound stopped the work. */
export function withinBound<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof BoundReached) return undefined;
    throw error;
  }
}

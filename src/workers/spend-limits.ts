import type { UsageLimits } from '../agents/supervisor/usage-meter.js';
import { serialQueue } from '../base/serial-queue.js';
import type { Usage } from '../base/usage.js';
import type { RunState } from '../engine/state.js';
import { NO_SPEND, type RunStore, type Spend } from '../store/run-store.js';

/** A limit that has been reached. One for the day ends at `until`. */
export interface ReachedLimit {
  message: string;
  until?: number;
}

const DAY_MS = 86_400_000;

/** Counts one job's spend towards the totals of its run and of the day, which all workers share. */
export class SpendLimits {
  reached?: ReachedLimit;
  /** The dollars that the run and the day both have left, if either has a limit. */
  costLeft?: number;
  private counted = NO_SPEND;
  private readonly queue = serialQueue();

  /** `top` is the top run of the job's tree. Its total begins again each time that a person queues it. */
  constructor(
    private readonly store: RunStore,
    private readonly limits: UsageLimits,
    private readonly top: RunState,
  ) {}

  /** Takes the job's total so far, if it has one, and resolves to whether a limit has been reached. */
  count(usage?: Usage): Promise<boolean> {
    return this.queue(async () => {
      const { store, limits, top, counted } = this;
      const total = usage ? { turns: usage.turns, tokens: usage.input + usage.output, cost: usage.cost ?? 0 } : counted;
      const added = {
        turns: total.turns - counted.turns,
        tokens: total.tokens - counted.tokens,
        cost: total.cost - counted.cost,
      };
      const now = Date.now();
      const day = await store.addSpend(`day ${new Date(now).toISOString().slice(0, 10)}`, added);
      const run = await store.addSpend(`run ${top.id} ${top.startedAt} ${top.queuedAt}`, added);
      this.counted = total;
      const left = Math.min((limits.cost ?? Infinity) - run.cost, (limits.daily_cost ?? Infinity) - day.cost);
      this.costLeft = Number.isFinite(left) ? left : undefined;
      const [ofRun, ofDay] = [
        firstReached(run, limits),
        firstReached(day, { tokens: limits.daily_tokens, cost: limits.daily_cost }),
      ];
      if (ofRun) this.reached = { message: `The limit on ${ofRun}, has been reached.` };
      else if (ofDay)
        this.reached = {
          message: `The day's limit on ${ofDay}, has been reached. Work goes on at midnight UTC.`,
          until: now - (now % DAY_MS) + DAY_MS,
        };
      return this.reached !== undefined;
    });
  }
}

function firstReached(spent: Spend, limits: Partial<Spend>): string | undefined {
  const name = (['cost', 'tokens', 'turns'] as const).find(
    (one) => spent[one] >= (limits[one] ?? Number.POSITIVE_INFINITY),
  );
  return name && `${name}, ${limits[name]}`;
}

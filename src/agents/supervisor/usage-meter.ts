import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import type { AgentSettings } from '../../workflow/settings/agent-settings.js';

/** The most that one supervisor's agents may use, with those of its children. */
export type UsageLimits = AgentSettings['limits'];

const DEFAULTS = { turns: 1000, seconds: 14_400, reminders: 2, children: 8 };

/** What the agents of one run have used. The limits are on its whole tree, where time counts while any agent works. */
export class UsageMeter {
  readonly limits: UsageLimits & typeof DEFAULTS;
  private readonly sessions = new Map<object, Usage>();
  private readonly top: UsageMeter;
  /** The sessions of the whole tree. */
  private readonly all: Map<object, Usage>;
  private spentMs = 0;
  private since = 0;
  private working = 0;

  constructor(limits: UsageLimits = {}, parent?: UsageMeter) {
    const given = Object.entries(limits).filter(([, value]) => value !== undefined);
    this.limits = { ...DEFAULTS, ...Object.fromEntries(given) };
    this.top = parent?.top ?? this;
    this.all = parent?.all ?? new Map();
  }

  /** Of this run's own agents. */
  get own(): Usage {
    return [...this.sessions.values()].reduce(addUsage, NO_USAGE);
  }

  /** Of the whole tree. */
  get usage(): Usage {
    return [...this.all.values()].reduce(addUsage, NO_USAGE);
  }

  get seconds(): number {
    const { spentMs, working, since } = this.top;
    return (spentMs + (working > 0 ? performance.now() - since : 0)) / 1000;
  }

  /** The dollars left, if there is a limit. */
  get budget(): number | undefined {
    return this.limits.cost === undefined ? undefined : this.limits.cost - (this.usage.cost ?? 0);
  }

  record(session: object, usage: Usage): void {
    for (const sessions of [this.sessions, this.all]) sessions.set(session, usage);
  }

  async time<T>(work: () => Promise<T>): Promise<T> {
    const { top } = this;
    if (top.working++ === 0) top.since = performance.now();
    try {
      return await work();
    } finally {
      if (--top.working === 0) top.spentMs += performance.now() - top.since;
    }
  }

  /** The limit that has been reached, if one has. */
  reached(): 'turns' | 'seconds' | 'tokens' | 'cost' | undefined {
    const { turns, input, output, cost = 0 } = this.usage;
    const used = { turns, seconds: this.seconds, tokens: input + output, cost };
    const names = Object.keys(used) as (keyof typeof used)[];
    return names.find((name) => used[name] >= (this.limits[name] ?? Number.POSITIVE_INFINITY));
  }
}

import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import type { AgentSettings } from '../../workflow/load/agent-settings.js';

/** The most that one supervisor's agents may use. */
export type UsageLimits = AgentSettings['limits'];

const DEFAULTS = { turns: 1000, seconds: 14_400, reminders: 2 };

/** What the agents of one supervisor have used, against its limits. Time spent waiting for a person does not count. */
export class UsageMeter {
  readonly limits: UsageLimits & typeof DEFAULTS;
  private readonly sessions = new Map<object, Usage>();
  private spentMs = 0;
  private since?: number;

  constructor(limits: UsageLimits = {}) {
    const given = Object.entries(limits).filter(([, value]) => value !== undefined);
    this.limits = { ...DEFAULTS, ...Object.fromEntries(given) };
  }

  get usage(): Usage {
    return [...this.sessions.values()].reduce(addUsage, NO_USAGE);
  }

  get seconds(): number {
    return (this.spentMs + (this.since === undefined ? 0 : performance.now() - this.since)) / 1000;
  }

  /** The dollars left, if there is a limit. */
  get budget(): number | undefined {
    return this.limits.cost === undefined ? undefined : this.limits.cost - (this.usage.cost ?? 0);
  }

  record(session: object, usage: Usage): void {
    this.sessions.set(session, usage);
  }

  async time<T>(work: () => Promise<T>): Promise<T> {
    this.since = performance.now();
    try {
      return await work();
    } finally {
      this.spentMs = this.seconds * 1000;
      this.since = undefined;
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

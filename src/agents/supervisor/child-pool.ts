import { setTimeout as sleep } from 'node:timers/promises';
import { RunthroughError } from '../../base/errors.js';
import type { Run } from '../../engine/commands.js';
import { isOpen, unfinishedChildren } from '../../engine/state.js';
import type { RunHandle } from '../../runtime/run-handle.js';

/** How often to look whether a person or another process has moved a child. */
const POLL_MS = 250;

interface ChildPoolOptions<Stop> {
  /** How many children are supervised at the same time. */
  size: number;
  signal: AbortSignal;
  supervise(id: string, signal: AbortSignal): Promise<Stop>;
  /** Called whenever the parent may have new entries. */
  onProgress(): Promise<void>;
}

/** Supervises the children of one visit to a phase, each as soon as it has started. */
export class ChildPool<Stop> {
  private readonly running = new Map<string, Promise<void>>();
  /** Why each child's supervisor stopped, and where the child was then. */
  private readonly stops = new Map<string, { stop: Stop; movedAt: number }>();
  private readonly ended = new AbortController();
  private failure?: { error: unknown };

  constructor(
    private readonly parent: RunHandle,
    private readonly options: ChildPoolOptions<Stop>,
  ) {}

  /** Resolves once no child can go on, or the parent has moved, with why each unfinished child stopped. */
  async run({ state: { enteredAt } }: Run): Promise<Map<string, Stop>> {
    const { parent, options, running } = this;
    try {
      while (!this.failure && !options.signal.aborted) {
        const wasIdle = running.size === 0;
        const { state } = await parent.open();
        await options.onProgress();
        if (state.enteredAt !== enteredAt || state.status !== 'working') break;
        const isElsewhere = await this.fill();
        if (wasIdle && running.size === 0 && !isElsewhere) break;
        const tick = new AbortController();
        const pause = running.size > 0 || isElsewhere ? POLL_MS : 0;
        await Promise.race([...running.values(), sleep(pause, undefined, { signal: tick.signal })]).finally(() =>
          tick.abort(),
        );
      }
    } finally {
      this.ended.abort();
      await Promise.all(running.values());
    }
    if (this.failure) throw this.failure.error;
    const unfinished = unfinishedChildren(parent.latest.state).map(({ id }) => id);
    return new Map([...this.stops].flatMap(([id, { stop }]) => (unfinished.includes(id) ? [[id, stop]] : [])));
  }

  /** Starts a supervisor for each child that has work, and resolves to whether another process supervises one. */
  private async fill(): Promise<boolean> {
    let isElsewhere = false;
    for (const { id } of unfinishedChildren(this.parent.latest.state)) {
      const child = this.parent.family.handleOf(id);
      if (this.running.size >= this.options.size || !(await this.parent.family.hasStarted(id))) break;
      if (this.running.has(id)) continue;
      const { status, movedAt } = (await child.read()).state;
      if (!isOpen(status) || status === 'halted' || this.stops.get(id)?.movedAt === movedAt) continue;
      if (await child.supervisor()) isElsewhere = true;
      else
        this.running.set(
          id,
          this.supervise(child).finally(() => this.running.delete(id)),
        );
    }
    return isElsewhere;
  }

  private async supervise(child: RunHandle): Promise<void> {
    const { id } = child.latest.state;
    try {
      const stop = await this.options.supervise(id, AbortSignal.any([this.options.signal, this.ended.signal]));
      this.stops.set(id, { stop, movedAt: child.latest.state.movedAt });
    } catch (error) {
      if (!(error instanceof RunthroughError && error.code === 'busy')) this.failure ??= { error };
    }
  }
}

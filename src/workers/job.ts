// One job: work on a run until it waits. It begins from the ledger alone, so it can be repeated at any point.
import { Supervisor, type SupervisorOptions } from '../agents/supervisor/supervisor.js';
import { BACKOFF_MS } from '../agents/supervisor/usage-limit.js';
import { isOpen, unfinishedChildren } from '../engine/state.js';
import type { LastStop } from '../runtime/facts/last-stop.js';
import type { RunHandle } from '../runtime/run-handle.js';
import type { Runtime } from '../runtime/runtime.js';
import { hasPendingEffects } from '../runtime/tracker/outbox.js';
import { LEASES } from '../store/layout.js';
import { type ReachedLimit, SpendLimits } from './spend-limits.js';

/** What a job is given. `signal` is aborted when its worker stops. */
export type JobOptions = Pick<SupervisorOptions, 'resolveAgent' | 'limits' | 'allowedEnv' | 'emit'> & {
  signal: AbortSignal;
  /** Has some worker look at a run again. */
  later(run: string, afterMs?: number): Promise<void>;
};

const RETRY_MS = { children: 1000, outbox: 60_000, dailyLimit: 600_000 };

/** Takes a queued run as far as it goes without a person. Its children get jobs of their own. */
export async function workOn(runtime: Runtime, id: string, options: JobOptions): Promise<void> {
  const handle = runtime.handle(id);
  const isWorking = (): boolean => handle.latest.state.status === 'working' && !handle.latest.state.stopped;
  const hasChildren = (): boolean => unfinishedChildren(handle.latest.state).length > 0;
  await handle.open();
  if (isWorking() && !hasChildren()) await supervise(runtime, handle, options, async () => hasChildren());
  if (isWorking() && hasChildren()) await handOnChildren(runtime, handle, options);

  for (const entry of await handle.deliver(await handle.read())) options.emit?.({ type: 'entry', entry });
  const { latest } = handle;
  const { status, parent, degraded } = latest.state;
  const isUnsent = degraded.length > 0 && (hasPendingEffects(latest) || latest.state.notification !== undefined);
  if (isUnsent) await options.later(id, RETRY_MS.outbox);
  if (isOpen(status)) return;
  if (parent) await options.later(parent.run);
  else if (!isUnsent) await handle.dropCopy();
}

/** Records that no worker is to try again until a person acts. */
export async function giveUp(
  handle: RunHandle,
  { reason, message }: LastStop,
  emit: JobOptions['emit'],
): Promise<void> {
  const { entries } = await handle.commit({ kind: 'stop', reason, message: message.slice(0, 4000) }, handle.latest);
  for (const entry of entries) emit?.({ type: 'entry', entry });
}

async function supervise(
  runtime: Runtime,
  handle: RunHandle,
  options: JobOptions,
  isDone: () => Promise<boolean>,
): Promise<void> {
  const { id, parent } = handle.latest.state;
  const asleep = await handle.lastStop();
  const sleepMs = Date.parse(asleep?.resumes_at ?? '') - Date.now();
  if (asleep?.reason === 'usage_limit' && sleepMs > 0) return options.later(id, sleepMs);
  const spend = new SpendLimits(
    runtime.store,
    options.limits ?? {},
    (await runtime.handle(parent?.root ?? id).read()).state,
  );
  if (await spend.count()) return atLimit(handle, spend.reached as ReachedLimit, options);

  const overspent = new AbortController();
  const emit: JobOptions['emit'] = (event) => {
    // A count that fails is made good by the next.
    if (event.type === 'usage')
      spend.count(event.usage).then(
        (isOver) => isOver && overspent.abort(),
        () => {},
      );
    options.emit?.(event);
  };
  const signal = AbortSignal.any([options.signal, overspent.signal]);
  // Claude Code reports its cost only when it stops, so it is told how much is left.
  const limits = { ...options.limits, cost: spend.costLeft };
  const stop = await new Supervisor(runtime, id, { ...options, limits, signal, emit, isDone }).supervise();
  await spend.count(stop.usage);
  if (spend.reached && ['interrupted', 'limit'].includes(stop.reason)) return atLimit(handle, spend.reached, options);
  if (stop.reason === 'interrupted') return options.later(id);
  if (stop.reason === 'usage_limit') {
    // With no time for the reset, the wait grows with the time since the run last got anywhere.
    const stalledMs = Date.now() - Date.parse(handle.latest.state.at);
    const backoff = Math.min(Math.max(stalledMs / 4, BACKOFF_MS.first), BACKOFF_MS.longest);
    const until = Math.max(Date.parse(stop.resets_at ?? '') || Date.now() + backoff, Date.now()) + 1000;
    const [cause] = stop.message.split(/\n(?=.*$)/);
    await sleep(handle, { ...stop, message: `${cause}\nA worker goes on once the limit is reset.` }, until, options);
    await options.later(id, until - Date.now());
  } else if ('message' in stop) await giveUp(handle, stop, options.emit);
}

async function atLimit(handle: RunHandle, { message, until }: ReachedLimit, options: JobOptions): Promise<void> {
  if (until === undefined) return giveUp(handle, { reason: 'limit', message }, options.emit);
  await sleep(handle, { reason: 'daily_limit', message }, until, options);
  // The limit may be raised before the day is over.
  await options.later(handle.latest.state.id, Math.min(until - Date.now(), RETRY_MS.dailyLimit));
}

async function sleep(handle: RunHandle, stop: LastStop, until: number, { emit }: JobOptions): Promise<void> {
  if ((await handle.lastStop())?.message !== stop.message) emit?.({ type: 'sleeping', message: stop.message });
  await handle.recordStop({ ...stop, resumes_at: new Date(until).toISOString() });
}

async function handOnChildren(runtime: Runtime, handle: RunHandle, { later, emit }: JobOptions): Promise<void> {
  const { id, parent } = (await handle.open()).state;
  // Whoever is starting a child may still be setting its worktree up.
  if (await runtime.store.holder(parent?.root ?? id, LEASES.family)) return later(id, RETRY_MS.children);
  for (const { id: childId } of unfinishedChildren(handle.latest.state)) {
    if (!(await runtime.has(childId))) break;
    const child = runtime.handle(childId);
    const { status, stopped } = (await child.read()).state;
    if (status === 'working' && !stopped && !(await child.supervisor())) await later(childId);
  }
  if (await hasOpenChildren(handle)) return;
  const { seq } = handle.latest.state;
  const run = await handle.open();
  if (run.state.seq !== seq || unfinishedChildren(run.state).length === 0) return later(id);
  // The gate says which child cannot go on, and why.
  const { outcome, reasons } = await handle.perform({ kind: 'complete' }, run);
  const isStuck = outcome === 'blocked' && !(await hasOpenChildren(handle));
  if (isStuck) await giveUp(handle, { reason: 'blocked', message: reasons.join('\n') }, emit);
}

async function hasOpenChildren(handle: RunHandle): Promise<boolean> {
  for await (const { latest } of handle.family.activeBelow(handle.latest)) if (isOpen(latest.state.status)) return true;
  return false;
}

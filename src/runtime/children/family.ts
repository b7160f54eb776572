// Keeps the runs of one tree in step with their parents' ledgers. Each step is worked out afresh from those ledgers and can
// be repeated, so the next command finishes whatever a killed one began.
import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf, RunthroughError, toUserError } from '../../base/errors.js';
import { memoize } from '../../base/memoize.js';
import { waitForLock } from '../../base/process/lock.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Run } from '../../engine/commands.js';
import { scheduleOf } from '../../engine/rules/children.js';
import { brokenLocks } from '../../engine/rules/locks.js';
import { currentChildren, isOpen, type RunState, unfinishedChildren } from '../../engine/state.js';
import { LEASES } from '../../store/layout.js';
import { hasChildWorktree, removeChildWorktree } from '../files/child-worktree.js';
import { abandonChild, finishChild, removeMergedWorktree } from './end-child.js';
import { startChild } from './start-child.js';
import type { FamilyMember } from './types.js';

/** One thing to do, and the run that it is for. */
interface Step {
  id: string;
  work(): Promise<unknown>;
}

/** Set during a step, whose own commands must not wait for it. */
const inStep = new AsyncLocalStorage<true>();

/** Whether a run is a child, or has had any. */
export const hasFamily = ({ parent, childIds }: RunState): boolean => parent !== undefined || childIds.length > 0;

/** Whether a run's ledger has it wait for a verdict or an answer. */
export const isAsking = ({ status }: Pick<RunState, 'status'>): boolean =>
  status === 'awaiting_review' || status === 'awaiting_input';

/** Starts, merges and cancels the children of a project's runs. */
export class Family<Handle extends FamilyMember> {
  /** Why the last step for a child failed, by its id. It is tried again at each command. */
  readonly failures = new Map<string, string>();
  /** Abandoned children for which nothing is left to do. */
  private readonly ended = new Set<string>();
  private readonly queueOf = memoize((_: string) => serialQueue());

  constructor(readonly handleOf: (id: string) => Handle) {}

  /** Whether a planned child has had its turn to start. */
  hasStarted(id: string): Promise<boolean> {
    return this.handleOf(id).storage.exists();
  }

  /** The runs above one, nearest first. */
  async ancestorsOf({ state }: Run): Promise<Handle[]> {
    const parent = state.parent && this.handleOf(state.parent.run);
    return parent ? [parent, ...(await this.ancestorsOf(await parent.read()))] : [];
  }

  /** Whether every run above this one still waits for it. */
  async isAwaited(run: Run): Promise<boolean> {
    let { id } = run.state;
    for (const { latest } of await this.ancestorsOf(run)) {
      if (!unfinishedChildren(latest.state).some((child) => child.id === id)) return false;
      id = latest.state.id;
    }
    return true;
  }

  /** The children that have started and not finished, each before its own. One that cannot be read is left out. */
  async *activeBelow({ state }: Run): AsyncGenerator<Handle> {
    for (const { id } of unfinishedChildren(state)) {
      const child = this.handleOf(id);
      if (!(await child.storage.exists())) return;
      const run = await child.read().catch(() => undefined);
      if (!run) continue;
      yield child;
      yield* this.activeBelow(run);
    }
  }

  /** Before a command: does what is due for a run's children, or cancels a child that nobody waits for. */
  async catchUp(handle: Handle): Promise<void> {
    const { latest } = handle;
    if (inStep.getStore()) return;
    const isOrphan = isOpen(latest.state.status) && !(await this.isAwaited(latest));
    if (isOrphan || (latest.state.childIds.length > 0 && (await this.nextStep(handle, new Set()))))
      await this.settle(handle);
  }

  /** Does all that is due in a run's tree. If another process is slow at that, the rest is left to it. */
  async settle(handle: Handle): Promise<void> {
    if (inStep.getStore()) return;
    const root = (await this.ancestorsOf(handle.latest)).at(-1) ?? handle;
    const { store, id } = root.storage;
    const failed = new Set<string>();
    const isOrphan = async (): Promise<boolean> =>
      isOpen((await handle.read()).state.status) && !(await this.isAwaited(handle.latest));
    const next = async (): Promise<Step | undefined> => {
      const step = await this.nextStep(root, failed);
      const [parent] =
        step || failed.has(handle.storage.id) || !(await isOrphan()) ? [] : await this.ancestorsOf(handle.latest);
      return parent ? { id: handle.storage.id, work: () => abandonChild(parent, handle) } : step;
    };
    const drain = async (): Promise<void> => {
      while (await next()) {
        const lease = await waitForLock(`the children of ${id}`, () => store.acquire(id, LEASES.family));
        try {
          await root.open();
          for (let step = await next(); step; step = await next()) await this.attempt(step, failed);
        } finally {
          await lease.release();
        }
      }
    };
    await this.queueOf(id)(() => inStep.run(true, drain)).catch((error) => {
      if (!(error instanceof RunthroughError && error.code === 'busy')) throw error;
    });
  }

  /** One child's failure must not keep a person from cancelling or reopening its parent, whose gate reports it. */
  private async attempt({ id, work }: Step, failed: Set<string>): Promise<void> {
    try {
      await work();
      this.failures.delete(id);
    } catch (cause) {
      const error = toUserError(cause);
      if (!(error instanceof RunthroughError)) throw error;
      failed.add(id);
      this.failures.set(id, messageOf(error));
    }
  }

  private async nextStep(handle: Handle, failed: Set<string>): Promise<Step | undefined> {
    for await (const step of this.stepsUnder(handle)) if (!failed.has(step.id)) return step;
    const step = await this.relayStep(handle);
    return step && !failed.has(step.id) ? step : undefined;
  }

  private async *stepsUnder(parent: Handle): AsyncGenerator<Step> {
    const known = await parent.read();
    if (known.state.childIds.length === 0) return;
    const run = await parent.readWithFiles();
    if (parent.storage.isReviewCopy(run.state)) return;
    yield* this.abandonedSteps(parent, run.state);
    const children = currentChildren(run.state);
    if (!children || run.state.status === 'cancelled' || parent.project.hasLostWorktree) return;
    const { atOnce, hasWorktrees } = scheduleOf(run);
    const last = hasWorktrees ? children.findLast(({ locks }) => locks) : undefined;
    if (last && hasChildWorktree(parent.project, last.id))
      yield { id: last.id, work: () => removeMergedWorktree(parent, this.handleOf(last.id)) };

    let open = 0;
    for (const [index, planned] of unfinishedChildren(run.state).entries()) {
      const { id } = planned;
      const child = this.handleOf(id);
      if (!(await child.storage.exists())) {
        const start = (): Promise<void> => startChild(parent, child, planned).finally(() => this.ended.delete(id));
        if (open < atOnce) yield { id, work: () => this.inOrder(parent, run, start) };
        return;
      }
      const own = await child.read().catch(() => undefined);
      if (own) yield* this.stepsUnder(child);
      const isComplete = own?.state.status === 'complete';
      // Worktrees are merged in the children's order, and one that waits for that leaves room for another.
      const done = isComplete && (!hasWorktrees || index === 0) ? await child.readWithFiles() : undefined;
      if (done && brokenLocks({ ...done, facts: child.facts(done) }).length === 0)
        yield { id, work: () => this.inOrder(parent, run, () => finishChild(parent, child)) };
      if (!isComplete || !hasWorktrees) open++;
    }
  }

  /** A parent's last command may have files to archive, which must be gone before a child's take their place. */
  private async inOrder(parent: Handle, planned: Run, work: () => Promise<void>): Promise<void> {
    if ((await parent.open()).state.enteredAt === planned.state.enteredAt && isOpen(parent.latest.state.status))
      await work();
  }

  private async *abandonedSteps(parent: Handle, { abandoned, base }: RunState): AsyncGenerator<Step> {
    for (const id of abandoned.filter((one) => !this.ended.has(one))) {
      const child = this.handleOf(id);
      if (await child.storage.exists()) {
        const own = await child.read().catch(() => undefined);
        if (own && isOpen(own.state.status)) yield { id, work: () => abandonChild(parent, child) };
        else if (own) yield* this.abandonedSteps(child, own.state);
        if (own && !isOpen(own.state.status) && own.state.abandoned.every((one) => this.ended.has(one)))
          this.ended.add(id);
      } else if (base !== undefined && hasChildWorktree(parent.project, id)) {
        yield { id, work: () => removeChildWorktree(parent.project, id) };
      } else {
        // Whoever may be starting it now looks again afterwards, and cancels it.
        this.ended.add(id);
      }
    }
  }

  /** The tracker shows one descendant's request at a time, so that a comment can mean only one. */
  private async relayStep(root: Handle): Promise<Step | undefined> {
    const run = root.latest;
    const { id, tracked, relayed } = run.state;
    if (!tracked) return undefined;
    const asking: RunState[] = [];
    for await (const { latest } of this.activeBelow(run)) if (isAsking(latest.state)) asking.push(latest.state);
    const [first] = asking;
    const isShown = relayed ? asking.some((one) => one.id === relayed.run && one.movedAt === relayed.request) : !first;
    return isShown
      ? undefined
      : { id, work: () => root.commit({ kind: 'relay_request', run: first?.id, request: first?.movedAt }, run) };
  }
}

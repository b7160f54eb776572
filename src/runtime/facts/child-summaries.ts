// What a run's children are doing, for its status, its gate and its task document. This writes nothing.
import { messageOf } from '../../base/errors.js';
import { firstLine } from '../../base/text/printable.js';
import type { Run } from '../../engine/commands.js';
import type { PlannedChild } from '../../engine/entries.js';
import { phaseState, type Status } from '../../engine/state.js';
import type { RunStorage } from '../run-storage.js';
import { type LastStop, lastStop } from './last-stop.js';

/** One child in its parent's status. A `queued` one has yet to start, and has no ledger. */
export interface ChildSummary {
  id: string;
  name: string;
  status: Status | 'queued' | 'damaged';
  phase: string | null;
  /** The parent's phase that started it. */
  parent_phase: string;
  /** The first line of its item. */
  item?: string;
  stopped?: LastStop;
  /** Why it cannot be read, started or merged. */
  error?: string;
  /** Its own. */
  children?: ChildSummary[];
}

/** Reads the other runs of a tree. */
export interface Relatives {
  /** Undefined if the run has not started. */
  read(id: string): Promise<{ run: Run; storage: RunStorage } | undefined>;
  failureOf(id: string): string | undefined;
}

/** The children of each of a run's phases, without those that a way back has discarded. Undefined if there are none. */
export async function childSummaries(
  { workflow, state }: Run,
  relatives: Relatives,
): Promise<ChildSummary[] | undefined> {
  const phases = workflow.phases.filter(({ id }) => phaseState(state, id).children);
  const all = phases.flatMap(({ id }) =>
    (phaseState(state, id).children ?? []).map((child) => childSummary(child, id, relatives)),
  );
  const summaries = await Promise.all(all);
  const asEnded = (child: ChildSummary): ChildSummary =>
    child.status === 'queued' ? { ...child, status: 'cancelled' } : child;
  return phases.length === 0 ? undefined : state.status === 'cancelled' ? summaries.map(asEnded) : summaries;
}

/** One child of a phase. */
export async function childSummary(
  { id, name, item }: PlannedChild,
  parent_phase: string,
  relatives: Relatives,
): Promise<ChildSummary> {
  const about = { id, name, parent_phase, item: item && firstLine(item, 200), error: relatives.failureOf(id) };
  try {
    const { run, storage } = (await relatives.read(id)) ?? {};
    if (!run || !storage) return { ...about, status: 'queued', phase: null };
    const { status, phase = null } = run.state;
    return {
      ...about,
      status,
      phase,
      stopped: await lastStop(storage, run.state),
      children: await childSummaries(run, relatives),
    };
  } catch (error) {
    return { ...about, status: 'damaged', phase: null, error: messageOf(error) };
  }
}

/** Why a child blocks its parent's gate, with the remedy. `position` is its place among those that have not finished. */
export function describeUnfinished(
  { id, name, status, phase, parent_phase, error }: ChildSummary,
  position: number,
): string {
  const child = `The child ${name} (${id})`;
  if (error !== undefined) return `${child} cannot go on. ${error}`;
  switch (status) {
    case 'halted':
      return `${child} has halted at ${phase}. A reviewer can reopen one of its phases, or reopen ${parent_phase}.`;
    case 'cancelled':
      return `${child} was cancelled. A reviewer can reopen ${parent_phase}, which starts its children again.`;
    case 'complete':
      return position === 0
        ? `${child} is complete, but an artifact that it approved has changed. A reviewer can restore that, in ${id}.`
        : `${child} is complete, and its work is taken after that of the children before it.`;
    case 'queued':
      return `${child} waits for its turn.`;
    default:
      return `${child} is ${status}, at ${phase}.`;
  }
}

/** Each of these children, and then its own, at any depth. */
export function flatChildren(children: ChildSummary[] = []): ChildSummary[] {
  return children.flatMap((child) => [child, ...flatChildren(child.children)]);
}

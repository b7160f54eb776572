// Moves a run on where no agent or person here has to: by its tracker's comments, its pull request, and phases with no agent.
import { checkArgument } from '../base/check-arguments.js';
import { messageOf } from '../base/errors.js';
import { maskerFor } from '../base/text/secrets.js';
import type { Comment } from '../engine/commands.js';
import { hasAgent } from '../engine/rules/children.js';
import { isOpen, unfinishedChildren } from '../engine/state.js';
import { COMMENT } from './commands/schemas.js';
import { accepted, type Result } from './result.js';
import type { RunHandle } from './run-handle.js';
import { isPermanent } from './tracker/types.js';

/** Gives a comment to the run, or to the child whose request the tracker shows. */
export async function takeComment(handle: RunHandle, comment: Comment): Promise<Result> {
  checkArgument('comment', comment, COMMENT);
  const { relayed, comments } = (await handle.open()).state;
  const isForChild = relayed && !comments.has(comment.id) && Date.parse(comment.at) > Date.parse(relayed.at);
  if (!isForChild) return handle.perform({ kind: 'comment', comment }, handle.latest);
  const { outcome, reasons } = await takeComment(handle.family.handleOf(relayed.run), comment);
  const counted = await handle.perform({ kind: 'relayed_comment', comment }, await handle.open());
  return outcome === 'blocked' ? { ...counted, outcome, reasons } : counted;
}

/** Polls a run and its children, and claims each phase that has no agent. */
export async function advanceRun(handle: RunHandle): Promise<Result> {
  const polled = await pollRun(handle);
  const hasWork = await advanceChildren(handle);
  const run = await handle.read();
  if (run.state.status !== 'working' || hasAgent(run) || hasWork) return polled;
  const claim = await handle.perform({ kind: 'complete' }, run);
  if (claim.outcome === 'refused') return polled;
  return { ...polled, ...claim, entries: [...polled.entries, ...claim.entries] };
}

/** Resolves to whether the parent has to wait. It need not once every child has finished, or one cannot. */
async function advanceChildren(handle: RunHandle): Promise<boolean> {
  const { family } = handle;
  const advanced = new Set<string>();
  const next = async (): Promise<string | undefined> => {
    const id = unfinishedChildren((await handle.read()).state).find((child) => !advanced.has(child.id))?.id;
    return id !== undefined && (await family.handleOf(id).storage.exists()) ? id : undefined;
  };
  let isStuck = false;
  for (let id = await next(); id !== undefined; id = await next()) {
    advanced.add(id);
    const child = family.handleOf(id);
    if (isOpen((await child.read()).state.status)) await advanceRun(child);
    isStuck ||= ['halted', 'cancelled'].includes(child.latest.state.status);
  }
  const unfinished = unfinishedChildren(handle.latest.state);
  return unfinished.length > 0 && !isStuck && !unfinished.some(({ id }) => family.failures.has(id));
}

/** Reads the tracker and the pull request, and sends what is pending. */
export async function pollRun(handle: RunHandle): Promise<Result> {
  const run = await handle.open();
  const entries = await handle.auditPending();
  entries.push(...(await handle.followBase(handle.latest)));
  const tracker = await handle.trackerOf(run);
  let failure: Pick<Result, 'unread' | 'permanent'> = {};
  // In an outage, what is new waits for the next poll.
  const unread = (error: unknown): undefined => {
    failure = { unread: maskerFor(handle.project.env)(messageOf(error)), permanent: isPermanent(error) || undefined };
  };
  for (const comment of (await tracker?.comments(handle.storage.id).catch(unread)) ?? []) {
    if (!run.state.comments.has(comment.id)) entries.push(...(await takeComment(handle, comment)).entries);
  }
  entries.push(...(await handle.deliver(await handle.read())));
  const report = failure.unread ? undefined : await tracker?.pullRequest?.().catch(unread);
  if (report) entries.push(...(await handle.perform({ kind: 'pull_request', report }, await handle.open())).entries);
  const synced = report?.needsSync ? await (await import('./sync.js')).syncRun(handle, true).catch(unread) : undefined;
  if (synced?.code === 'not_allowed') failure = { unread: synced.reasons.join('\n'), permanent: true };
  return { ...accepted([...entries, ...(synced?.entries ?? [])]), ...failure };
}

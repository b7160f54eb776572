import { messageOf } from '../../base/errors.js';
import { waitForLock } from '../../base/process/lock.js';
import type { SecretMasker } from '../../base/text/secrets.js';
import type { Run, TrackerReport } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { AGENT_MARKER } from '../../engine/rules/comment-verdict.js';
import { LEASES } from '../../store/layout.js';
import { COMPLETE, labelOf, labelsOf } from '../../workflow/workflow.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { maskerOf } from '../guard/project-access.js';
import type { RunStorage } from '../run-storage.js';
import { bodyOf, relayedBody } from './comment-text.js';
import { isPermanent, type Tracker } from './types.js';

/** Undefined until a phase has set one. */
function presentLabel({ workflow, state }: Run): string | undefined {
  const phase = state.status === 'complete' ? COMPLETE : state.labelled;
  return phase && labelOf(workflow, phase);
}

/** After a failure the tracker may hold any of our labels, so the present one is sent again. */
function isLabelPending(run: Run): boolean {
  return run.state.label !== presentLabel(run) || run.state.degraded.includes('label');
}

/** Whether a label or a comment has yet to be sent to the tracker. */
export function hasPendingEffects(run: Run): boolean {
  return run.state.tracked && (isLabelPending(run) || run.state.posts.size > 0);
}

/** What the outbox needs of a run's handle. */
interface OutboxOwner {
  readonly storage: RunStorage;
  readonly latest: Run;
  read(): Promise<Run>;
  readWithFiles(): Promise<Run>;
  facts(run: Run): FactLoader;
  trackerOf(run: Run): Promise<Tracker | undefined>;
  requireLeases(): Promise<void>;
}

/** Sends what is pending, and has each result recorded. The lease keeps two processes from posting twice, or out of order. */
export async function deliverOutbox(
  handle: OutboxOwner,
  run: Run,
  record: (report: TrackerReport) => Promise<Entry[]>,
): Promise<Entry[]> {
  const { storage } = handle;
  const tracker = hasPendingEffects(run) ? await handle.trackerOf(run) : undefined;
  const notify = run.state.notification && (await (await import('./notifier.js')).notifierOf(storage));
  if (!tracker && !notify) return [];
  const { store, id } = storage;
  return storage.holding(await waitForLock(`the outbox of ${id}`, () => store.acquire(id, LEASES.outbox)), async () => {
    const entries: Entry[] = [];
    const facts = handle.facts(await (tracker ? handle.readWithFiles() : handle.read()));
    for await (const report of tracker ? deliverEffects(tracker, facts, () => maskerOf(storage.project)) : [])
      entries.push(...(await record(report)));
    if (notify && handle.latest.state.notification) {
      await handle.requireLeases();
      entries.push(...(await record(await notify(handle.latest))));
    }
    return entries;
  });
}

/** Sends the tracker the pending label and comments, and yields the result of each attempt. */
async function* deliverEffects(
  tracker: Tracker,
  facts: FactLoader,
  findSecrets: () => Promise<SecretMasker>,
): AsyncGenerator<TrackerReport> {
  const { run } = facts;
  const { id, posts } = run.state;
  let masker: Promise<SecretMasker> | undefined;
  const mask = async (text: string): Promise<string> => {
    masker ??= findSecrets();
    return (await masker)(text);
  };
  const failed = async (error: unknown) => ({
    error: (await mask(messageOf(error))).slice(0, 1000),
    ...(isPermanent(error) && { permanent: true as const }),
  });
  const label = isLabelPending(run) && presentLabel(run);
  if (label) yield { kind: 'effect', hook: 'label', result: await setLabel(tracker, run, label).catch(failed) };
  for (const post of posts.values()) {
    const send = async (): Promise<{ post: number; comment: string }> => {
      const text = post.kind === 'child' ? await relayedBody(facts) : bodyOf(post, run, facts.reader);
      const body = `${await mask(text)}\n\n${AGENT_MARKER}`;
      return { post: post.seq, comment: await tracker.post(id, { key: `${id}:${post.seq}`, body }) };
    };
    const result = await send().catch(failed);
    yield { kind: 'effect', hook: 'comment', result };
    if ('error' in result) return;
  }
}

async function setLabel(tracker: Tracker, run: Run, label: string): Promise<{ label: string }> {
  const { id } = run.state;
  const present = await tracker.labels(id);
  if (!present.includes(label)) await tracker.addLabel(id, label);
  const ours = labelsOf(run.workflow);
  for (const old of present) if (old !== label && ours.includes(old)) await tracker.removeLabel(id, old);
  return { label };
}

import { messageOf } from '../../base/errors.js';
import { artifactsFolderIn } from '../../checkout/artifacts/folders.js';
import { diffSince } from '../../checkout/git/diff.js';
import { changedSinceReview, diffHashes } from '../../engine/rules/locks.js';
import { phasesThrough } from '../../workflow/workflow.js';
import { recordingOf, textsAt } from '../facts/command-recording.js';
import type { FactLoader } from '../facts/fact-loader.js';
import type { RunHandle } from '../run-handle.js';

/** What a reviewer is shown of the work. */
export interface ReviewEvidence {
  /** Those under review, or the one that a widget asks about. `text` is absent for a file that is not text, or is too large. */
  artifacts: { path: string; text?: string }[];
  /** The project against the commit that the run began at, new files included. Absent if the review covers no code. */
  diff?: string;
  /** Files that have changed since the review was requested. They are shown as they are now, and cannot be approved so. */
  drifted?: string[];
  /** What differs from an earlier review of this phase. A text is absent where there was no such file. */
  changes?: { since: number; artifacts: { path: string; before?: string; after?: string }[]; files: string[] };
}

/** What a person needs in order to judge a run's open review. `since` is an earlier review to compare with. */
export async function reviewEvidence(handle: RunHandle, since?: number): Promise<ReviewEvidence> {
  const { run, facts } = await handle.view();
  const { review, widget, base } = run.state;
  const paths = review?.artifacts.map(({ path }) => path) ?? [widget?.artifact ?? []].flat();
  const artifacts = paths.map((path) => ({ path, text: facts.reader.get(path)?.text }));
  const changes = review && (await changesSince(handle, facts, since));
  const moved = await facts.ask(() => changedSinceReview({ ...run, facts }));
  const shown = { artifacts, changes, drifted: moved.length > 0 ? moved : undefined };
  if (review?.tree === undefined) return shown;
  const checkout = facts.files.git;
  if (base === undefined || !checkout) return { ...shown, diff: 'No diff: the run did not begin at a git commit.' };
  const { project } = handle;
  const diff = checkout.scan().then((files) => diffSince(files, base, artifactsFolderIn(project, run.workflow)));
  return { ...shown, diff: await diff.catch((error) => `No diff: ${messageOf(error)}`) };
}

/** Both versions come from the recording, so that a masked secret makes no difference. */
async function changesSince(handle: RunHandle, facts: FactLoader, since?: number): Promise<ReviewEvidence['changes']> {
  const { workflow, state } = facts.run;
  const { review, phase } = state;
  const reviews = (await handle.entriesSince(0)).filter((entry) => entry.event === 'review.requested');
  const earlier = reviews.findLast(
    (one) => one.phase === phase && one.seq < (review?.id ?? 0) && one.seq <= (since ?? one.seq),
  );
  if (!review || !earlier) return undefined;
  const recording = await recordingOf(handle);
  const [before, after] = [await textsAt(recording, earlier.seq), await textsAt(recording, review.id)];
  const artifacts = [];
  for (const { path } of diffHashes(earlier.artifacts, review.artifacts))
    artifacts.push({ path, before: await before(path), after: await after(path) });
  const scope = { phases: phasesThrough(workflow, phase), ticks: [] };
  const { tree } = earlier;
  return {
    since: earlier.seq,
    artifacts,
    files: tree === undefined ? [] : await facts.ask(() => facts.changedSince(tree, scope)),
  };
}

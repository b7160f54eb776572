import { messageOf } from '../../base/errors.js';
import { artifactsFolderIn } from '../../checkout/artifacts/folders.js';
import { diffSince } from '../../checkout/git/diff.js';
import type { Run } from '../../engine/commands.js';
import { changedSinceReview, differences } from '../../engine/rules/locks.js';
import { phasesThrough } from '../../workflow/workflow.js';
import { textsAt } from '../facts/command-recording.js';
import type { FactLoader } from '../facts/fact-loader.js';
import type { RunCache } from '../run-cache.js';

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

export async function reviewEvidence(
  run: Run,
  facts: FactLoader,
  cache: RunCache,
  since?: number,
): Promise<ReviewEvidence> {
  const { review, widget, base } = run.state;
  const paths = review?.artifacts.map(({ path }) => path) ?? [widget?.artifact ?? []].flat();
  const artifacts = paths.map((path) => ({ path, text: facts.reader.get(path)?.text }));
  const changes = review && (await changesSince(run, facts, cache, since));
  const moved = await facts.ask(() => changedSinceReview({ ...run, facts }));
  const shown = { artifacts, changes, drifted: moved.length > 0 ? moved : undefined };
  if (review?.tree === undefined) return shown;
  const checkout = facts.files.git;
  if (base === undefined || !checkout) return { ...shown, diff: 'No diff: the run did not begin at a git commit.' };
  const { project } = cache.folder;
  const diff = checkout.scan().then((files) => diffSince(files, base, artifactsFolderIn(project, run.workflow)));
  return { ...shown, diff: await diff.catch((error) => `No diff: ${messageOf(error)}`) };
}

/** Both versions come from the tape, so that what it masks is no difference. */
async function changesSince(
  { workflow, state }: Run,
  facts: FactLoader,
  cache: RunCache,
  since?: number,
): Promise<ReviewEvidence['changes']> {
  const { review, phase } = state;
  const reviews = (await cache.since(0)).filter((entry) => entry.event === 'review.requested');
  const earlier = reviews.findLast(
    (one) => one.phase === phase && one.seq < (review?.id ?? 0) && one.seq <= (since ?? one.seq),
  );
  if (!review || !earlier) return undefined;
  const [before, after] = [earlier.seq, review.id].map((seq) => textsAt(cache.folder, seq));
  const artifacts = differences(earlier.artifacts, review.artifacts).map(({ path }) => ({
    path,
    before: before?.(path),
    after: after?.(path),
  }));
  const scope = { phases: phasesThrough(workflow, phase), ticks: [] };
  const { tree } = earlier;
  return {
    since: earlier.seq,
    artifacts,
    files: tree === undefined ? [] : await facts.ask(() => facts.changedSince(tree, scope)),
  };
}

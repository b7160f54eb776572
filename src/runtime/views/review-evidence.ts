import { messageOf } from '../../base/errors.js';
import { artifactsFolderIn } from '../../checkout/artifacts/folders.js';
import { diffOfSnapshot, diffSince } from '../../checkout/git/diff.js';
import type { WorkingFiles } from '../../checkout/git/working-files.js';
import type { Entry } from '../../engine/entries.js';
import { isVerdict } from '../../engine/rules/approvals.js';
import { changedSinceReview, diffHashes } from '../../engine/rules/locks.js';
import { phasesThrough } from '../../workflow/workflow.js';
import type { Passage } from '../extensions/passage.js';
import { changedOnBranch, changedSinceApproval } from '../facts/approved-files.js';
import { recordingOf, textsAt } from '../facts/command-recording.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { movedSnapshot, unrecordedBase } from '../files/base-move.js';
import { storedSnapshot } from '../files/snapshot.js';
import type { RunHandle } from '../run-handle.js';

/** What a reviewer is shown of the work. */
export interface ReviewEvidence {
  /** Those under review, or the one that a widget asks about. `text` is absent for a file that is not text, or is too large. */
  artifacts: { path: string; text?: string }[];
  /**
   * The project against the commit that the run began at, new files included. For a complete run, it is the project as
   * the run ended. Absent if no code is covered.
   */
  diff?: string;
  /** Files that have changed since the review was requested, the widget presented or the run completed. */
  drifted?: string[];
  /** What differs from an earlier review of this phase. A text is absent where there was no such file. */
  changes?: {
    since: number;
    /** Who gave a verdict on that review, if anyone did. */
    reviewer?: string;
    artifacts: { path: string; before?: string; after?: string }[];
    files: string[];
    diff?: string;
  };
  /** For a complete run, what its extensions show of the result. */
  result?: Passage[];
}

type ArtifactsFolder = (path: string) => string | undefined;
type EarlierReview = Entry<'review.requested'> & { reviewer?: string };

const unlessEmpty = (paths: string[]): string[] | undefined => (paths.length > 0 ? paths : undefined);

/** What a person needs in order to judge a run's open review, or its result. `since` is an earlier review to compare with. */
export async function reviewEvidence(handle: RunHandle, since?: number): Promise<ReviewEvidence> {
  const { run, facts } = await handle.view();
  const { review, widget, status } = run.state;
  if (status === 'complete') return finalEvidence(facts);
  const paths = review?.artifacts.map(({ path }) => path) ?? [widget?.artifact ?? []].flat();
  const artifacts = paths.map((path) => ({ path, text: facts.reader.get(path)?.text }));
  if (!review)
    return { artifacts, drifted: unlessEmpty(paths.filter((path) => facts.reader.get(path)?.hash !== widget?.hash)) };
  return {
    artifacts,
    changes: await changesSince(handle, facts, since),
    drifted: unlessEmpty(await facts.ask(() => changedSinceReview({ ...run, facts }))),
    diff:
      review.tree === undefined
        ? undefined
        : await diffWith(facts, (await unrecordedBase(run.state, handle.project)) ?? run.state.base, diffSince),
  };
}

async function finalEvidence(facts: FactLoader): Promise<ReviewEvidence> {
  const { workflow, state } = facts.run;
  const result = await facts.host.passages('result', facts.decisions());
  if (!workflow.phases.some(({ writes }) => writes.length > 0)) return { artifacts: [], result };
  const snapshot = await storedSnapshot(facts.storage, state.finalTree);
  const diff = await diffWith(facts, state.base, async ({ repository }, base, artifactsFolder) => {
    if (snapshot?.tree === undefined) throw new Error('the run has no copy of the files that it ended with.');
    return diffOfSnapshot(repository, base, { ...snapshot, tree: snapshot.tree }, artifactsFolder);
  });
  const onBranch = facts.reader.isKept ? await changedOnBranch(facts) : undefined;
  const drifted = unlessEmpty(onBranch ?? (await facts.ask(() => changedSinceApproval(facts))));
  return { artifacts: [], result, diff, drifted };
}

/** A diff, or a sentence that says why there is none. */
async function diffWith(
  { files, storage, run }: FactLoader,
  base: string | undefined,
  diff: (files: WorkingFiles, base: string, artifactsFolder: ArtifactsFolder) => Promise<string>,
): Promise<string> {
  if (base === undefined || !files.git) return 'No diff: the run did not begin at a git commit.';
  return files.git
    .scan()
    .then((scanned) => diff(scanned, base, artifactsFolderIn(storage.project, run.workflow)))
    .catch((error) => `No diff: ${messageOf(error)}`);
}

/** The earlier reviews of the current phase, each with whoever gave a verdict on it. */
async function earlierReviews(handle: RunHandle, { run: { state } }: FactLoader): Promise<EarlierReview[]> {
  const reviews: EarlierReview[] = [];
  for (const entry of await handle.entriesSince(0)) {
    if (entry.phase !== state.phase || entry.seq >= (state.review?.id ?? 0)) continue;
    const last = reviews.at(-1);
    if (entry.event === 'review.requested') reviews.push({ ...entry });
    else if (isVerdict(entry) && last) last.reviewer = entry.actor;
  }
  return reviews;
}

/** Both versions of an artifact come from the recording, so that a masked secret makes no difference. */
async function changesSince(handle: RunHandle, facts: FactLoader, since?: number): Promise<ReviewEvidence['changes']> {
  const { workflow, state } = facts.run;
  const { review, phase } = state;
  const reviews = await earlierReviews(handle, facts);
  // A review with no verdict may never have been looked at, so it is no default.
  const earlier =
    since === undefined
      ? (reviews.findLast(({ reviewer }) => reviewer !== undefined) ?? reviews[0])
      : reviews.findLast(({ seq }) => seq <= since);
  if (!review || !earlier) return undefined;
  const recording = await recordingOf(handle);
  const [before, after] = [await textsAt(recording, earlier.seq), await textsAt(recording, review.id)];
  const artifacts = [];
  for (const { path } of diffHashes(earlier.artifacts, review.artifacts))
    artifacts.push({ path, before: await before(path), after: await after(path) });
  const scope = { phases: phasesThrough(workflow, phase), ticks: [] };
  const { seq, reviewer } = earlier;
  const name = earlier.tree && movedSnapshot(earlier.tree, await handle.entriesSince(seq));
  const stored = (await storedSnapshot(facts.storage, name))?.tree;
  // Once `clean` has run, git may have collected the files of an old review.
  const isLost =
    stored !== undefined && !(await (await facts.files.git?.scan())?.repository.resolve(`${stored}^{tree}`));
  const [tree, gitTree] = isLost ? [] : [name, stored];
  return {
    since: seq,
    reviewer,
    artifacts,
    files: tree === undefined ? [] : await facts.ask(() => facts.changedSince(tree, scope)),
    diff: gitTree && (await diffWith(facts, gitTree, diffSince)),
  };
}

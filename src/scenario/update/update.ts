import { accessSync, chmodSync, constants, readFileSync, realpathSync, statSync } from 'node:fs';
import { replaceFile } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { groupBy } from '../../base/group-by.js';
import { bytesToText, editBytes } from '../../input/encoding.js';
import { withValues } from '../../input/yaml/edit.js';
import type { WorkflowCache } from '../load/load.js';
import { playScenario } from '../play/play-scenario.js';
import { type ExpectationEdit, expectationUpdater } from './expectation-edits.js';

interface Rewrite {
  file: string;
  before: string;
  after: string;
}

/** The files that an update rewrote, and those that it could not. */
export interface UpdateResult {
  rewrites: Rewrite[];
  /** Scenarios and included files with a stale trace that were left as they are. */
  left: { file: string; why: string }[];
}

interface TrialRun {
  file: string;
  edits: ExpectationEdit[];
  /** Why it fails even with its traces updated. */
  message?: string;
}

const placeOf = ({ file, path }: ExpectationEdit): string => JSON.stringify([file, path]);
const isChange = ({ value }: ExpectationEdit): boolean => value !== undefined;

/**
 * Rewrites the expected traces of scenarios that fail only because those are out of date. A scenario that would still
 * fail for another reason is left as it is. So is a shared checkpoint on which scenarios disagree.
 */
export async function updateScenarios(files: string[], onProgress?: (done: number) => void): Promise<UpdateResult> {
  const cache: WorkflowCache = new Map();
  const played: TrialRun[] = [];
  for (const file of files) {
    played.push(await playRevised(file, cache));
    onProgress?.(played.length);
  }
  const proposed = played.flatMap((one) => (one.message === undefined ? one.edits : []));
  const disputed = groupBy(proposed, placeOf).filter(
    (group) => new Set(group.map(({ value }) => JSON.stringify(value))).size > 1,
  );
  const places = new Set(disputed.map(([edit]) => placeOf(edit)));

  const update: UpdateResult = { rewrites: [], left: [] };
  const skip = (file: string, why: string): unknown => update.left.push({ file, why });
  const updatable: TrialRun[] = [];
  for (const one of played.filter(({ edits }) => edits.some(isChange))) {
    const dispute = one.edits.find((edit) => isChange(edit) && places.has(placeOf(edit)));
    if (one.message !== undefined) skip(one.file, `With its traces updated it would still fail.\n${one.message}`);
    else if (dispute)
      skip(one.file, `The checkpoint in ${displayPath(dispute.file)} needs different values each time.`);
    else updatable.push(one);
  }
  const changes = updatable.flatMap(({ edits }) => edits.filter(isChange));
  const distinct = new Map(changes.map((edit) => [placeOf(edit), edit]));
  for (const group of groupBy([...distinct.values()], ({ file }) => file)) {
    const [{ file }] = group;
    const users = updatable.filter(({ edits }) => edits.some((edit) => edit.file === file));
    const rewritten = await rewrite(file, group, users, cache);
    if (rewritten) update.rewrites.push(rewritten);
    else skip(file, 'An alias shares a value that must change, or nothing would be left to expect. Edit it by hand.');
  }
  return update;
}

async function playRevised(file: string, cache: WorkflowCache): Promise<TrialRun> {
  const edits: ExpectationEdit[] = [];
  const { message } = await playScenario(file, { cache, revise: expectationUpdater(edits), mayBeStale: true });
  return { file, edits, message };
}

/** Applies edits to a file, and replays its scenarios. If any still fails, restores the file and returns undefined. */
async function rewrite(
  file: string,
  edits: ExpectationEdit[],
  users: TrialRun[],
  cache: WorkflowCache,
): Promise<Rewrite | undefined> {
  const bytes = readFileSync(file);
  const before = bytesToText(bytes);
  const after = withValues(before, edits);
  if (after === undefined) return undefined;
  overwrite(
    file,
    editBytes(bytes, () => after),
  );
  for (const user of users) {
    const { message, edits: remaining } = await playRevised(user.file, cache);
    if (message === undefined && !remaining.some((edit) => edit.file === file && isChange(edit))) continue;
    overwrite(file, bytes);
    return undefined;
  }
  return { file, before, after };
}

/** Writes atomically, so that a full disk or a kill cannot lose the file. Keeps its mode, and any link to it. */
function overwrite(file: string, bytes: Buffer): void {
  const real = realpathSync.native(file);
  accessSync(real, constants.W_OK);
  const { mode } = statSync(real);
  replaceFile(real, bytes);
  chmodSync(real, mode);
}

import { accessSync, chmodSync, constants, readFileSync, realpathSync, statSync } from 'node:fs';
import { replaceFile } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { groupBy } from '../../base/group-by.js';
import { bytesToText, editBytes } from '../../input/encoding.js';
import { withValues } from '../../input/yaml/edit.js';
import type { WorkflowCache } from '../load/load.js';
import { playScenario } from '../play/play-scenario.js';
import { type ExpectationEdit, expectationUpdater } from './expectation-edits.js';

export interface Rewrite {
  file: string;
  before: string;
  after: string;
}

export interface UpdateResult {
  rewrites: Rewrite[];
  /** Scenarios and included files with a stale trace that were left as they are. */
  left: { file: string; why: string }[];
}

interface Played {
  file: string;
  wishes: ExpectationEdit[];
  /** Why it fails even with the traces that it has. */
  message?: string;
}

const placeOf = ({ file, path }: ExpectationEdit): string => JSON.stringify([file, path]);
const isChange = ({ value }: ExpectationEdit): boolean => value !== undefined;

/**
 * Rewrites the expected traces of scenarios that fail by those alone. A scenario that would still fail, by a step,
 * another expectation or conformance, is left as it is. So is a shared checkpoint on which scenarios disagree.
 */
export async function updateScenarios(files: string[], onProgress?: (done: number) => void): Promise<UpdateResult> {
  const cache: WorkflowCache = new Map();
  const played: Played[] = [];
  for (const file of files) {
    played.push(await playRevised(file, cache));
    onProgress?.(played.length);
  }
  const wishes = played.flatMap((one) => (one.message === undefined ? one.wishes : []));
  const disputed = groupBy(wishes, placeOf).filter(
    (group) => new Set(group.map(({ value }) => JSON.stringify(value))).size > 1,
  );
  const places = new Set(disputed.map(([wish]) => placeOf(wish)));

  const update: UpdateResult = { rewrites: [], left: [] };
  const mended: Played[] = [];
  for (const one of played.filter(({ wishes }) => wishes.some(isChange))) {
    const dispute = one.wishes.find((wish) => isChange(wish) && places.has(placeOf(wish)));
    const why =
      one.message === undefined
        ? dispute &&
          `The checkpoint in ${displayPath(dispute.file)} would need other values each time that it is played.`
        : `With its traces updated it would still fail.\n${one.message}`;
    if (why) update.left.push({ file: one.file, why });
    else mended.push(one);
  }
  const edits = [
    ...new Map(mended.flatMap(({ wishes }) => wishes.filter(isChange).map((wish) => [placeOf(wish), wish]))).values(),
  ];
  for (const group of groupBy(edits, ({ file }) => file)) {
    const [{ file }] = group;
    const users = mended.filter(({ wishes }) => wishes.some((wish) => wish.file === file));
    const rewritten = await rewrite(file, group, users, cache);
    if (rewritten) update.rewrites.push(rewritten);
    else
      update.left.push({
        file,
        why: 'An alias shares a value that is to change, or nothing would be left to expect. Edit it by hand.',
      });
  }
  return update;
}

async function playRevised(file: string, cache: WorkflowCache): Promise<Played> {
  const wishes: ExpectationEdit[] = [];
  const { message } = await playScenario(file, { cache, revise: expectationUpdater(wishes), mayBeStale: true });
  return { file, wishes, message };
}

/** Undefined, with the file as it was, unless its users then need no more of it. Some faults show only on reading it again. */
async function rewrite(
  file: string,
  edits: ExpectationEdit[],
  users: Played[],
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
    const { message, wishes } = await playRevised(user.file, cache);
    if (message === undefined && !wishes.some((wish) => wish.file === file && isChange(wish))) continue;
    overwrite(file, bytes);
    return undefined;
  }
  return { file, before, after };
}

/** In one step, so that a full disk or a kill cannot cost a person their file. Its mode and any link to it stay. */
function overwrite(file: string, bytes: Buffer): void {
  const real = realpathSync.native(file);
  accessSync(real, constants.W_OK);
  const { mode } = statSync(real);
  replaceFile(real, bytes);
  chmodSync(real, mode);
}

// How an attestation names a run's files. A clone lacks the run's git trees, so it gets one hash for all of them.
import { sha256 } from '../../base/hash.js';
import { rebaseTree } from '../../checkout/git/merge.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, editTree, listTree, SUBMODULE, type TreeEdit, writeTree } from '../../checkout/git/trees.js';
import { cleanSubmodules } from '../../checkout/hashed-checkout.js';
import type { CheckoutSnapshot } from '../../checkout/types.js';
import type { Run } from '../../engine/commands.js';
import type { ProjectFiles } from '../files/snapshot.js';
import { changedBeyondMerge, type UnrecordedMove } from './merged-files.js';

/** A larger change is attested by its hash alone. */
const MOST_CHANGES = 300;

/** The files with which a run ended. */
interface AttestedFiles extends Omit<CheckoutSnapshot, 'tree'> {
  /** Of every file in the snapshot's tree that a phase may write. Absent in a project with no git. */
  digest?: string;
  /** From the run's base to that tree. With them, a clone that has the base can name the files that differ. */
  changes?: TreeEdit[];
}

const WHOLE = 'The project';
const UNNAMED = 'The project (with all of its history, the files would be named)';

/** Describes a run's final snapshot in a way that a clone can check. */
export async function attestFiles(
  { state }: Run,
  project: ProjectFiles,
  snapshot: CheckoutSnapshot,
): Promise<AttestedFiles> {
  const { tree, repositories } = snapshot;
  if (tree === undefined || !project.git) return { files: snapshot.files, repositories };
  const { repository } = await project.git.scan();
  const clean = cleanSubmodules(snapshot);
  const files = snapshot.files.filter(
    ({ path }) => project.isWritable(path) && !clean.some((one) => path.startsWith(`${one.path}/`)),
  );
  const changes = (state.base === undefined ? [] : await diffTrees(repository, state.base, tree))
    .filter(({ path }) => repository.inFolder([path]).some(project.isWritable))
    .map(({ path, after }) => ({ path, after }));
  const digest = await digestOf(repository, tree, project, files);
  return { digest, changes: changes.length > MOST_CHANGES ? undefined : changes, files, repositories };
}

/** The paths in this checkout that are not as they were attested. */
export async function changedSinceAttested(
  run: Run,
  project: ProjectFiles,
  attested: AttestedFiles,
  move?: UnrecordedMove,
): Promise<string[]> {
  const changed = await changedOnSameBase(run, project, attested);
  const { digest, changes, files } = attested;
  if (!move || digest === undefined) return changed;
  let isUnknown = true;
  const beyond = await changedBeyondMerge(project, move, changed, async (repository, present) => {
    // A change too large to list is found by undoing the merge.
    const ended = changes
      ? await editTree(repository, move.from, changes)
      : await rebaseTree(repository, present, move.to, move.from);
    isUnknown = (await digestOf(repository, ended, project, files)) !== digest;
    return isUnknown ? undefined : ended;
  });
  return beyond.filter((path) => isUnknown || path !== WHOLE);
}

async function changedOnSameBase({ state }: Run, project: ProjectFiles, attested: AttestedFiles): Promise<string[]> {
  const { digest, changes, files, repositories } = attested;
  if (digest === undefined) return project.writableChanges({ files, repositories });
  if (!project.git) return ['The project, which is not in a git repository here,'];
  const working = await project.git.scan();
  const hashed = (await project.git.changedSince({ files, repositories })).filter(project.isWritable);
  return working.repository.withTemporaryObjects(async (repository) => {
    const present = await working.withIndex({ repository, idsOnly: true }, writeTree);
    if ((await digestOf(repository, present, project, files)) === digest) return hashed;
    const base = state.base && (await repository.resolve(`${state.base}^{tree}`));
    const ended = base && changes && (await editTree(repository, base, changes));
    const named = ended
      ? repository.inFolder((await diffTrees(repository, ended, present)).map(({ path }) => path))
      : [];
    const changed = named.filter((path) => project.isWritable(path) && !files.some((file) => file.path === path));
    return [...new Set([...hashed, ...(changed.length > 0 ? changed : [base ? WHOLE : UNNAMED])])];
  });
}

async function digestOf(
  repository: GitRepository,
  tree: string,
  project: ProjectFiles,
  hashed: CheckoutSnapshot['files'],
): Promise<string> {
  const skipped = new Set(hashed.map(({ path }) => path));
  const lines = [...(await listTree(repository, tree))].flatMap(([full, { mode, id }]) =>
    repository
      .inFolder([full])
      .filter((path) => mode !== SUBMODULE && project.isWritable(path) && !skipped.has(path))
      .map((path) => `${mode} ${id} ${path}\0`),
  );
  return sha256(lines.join(''));
}

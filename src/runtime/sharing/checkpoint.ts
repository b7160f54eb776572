// With a shared store, a run's files are on every machine that has looked at it. The store has their latest state.
import { join, posix } from 'node:path';
import { newerFormat } from '../../base/errors.js';
import { readIfPresent, replaceFile } from '../../base/fs/files.js';
import { tryParseJson } from '../../base/json.js';
import { LEDGER_WORKTREES } from '../../checkout/git/worktree-folder.js';
import type { Run } from '../../engine/commands.js';
import type { Worktree } from '../../engine/entries.js';
import type { RunState } from '../../engine/state.js';
import { LOCAL_FILES } from '../../store/layout.js';
import { artifactsDirOf } from '../../workflow/workflow.js';

const FORMAT = 1;

/** Files by their path from a folder. Each has the hash of its stored copy, followed by "x" if it is executable. */
export type FileVersions = Record<string, string>;

/** One checkout of a tree of runs: the top run's, or that of a child with a worktree of its own. */
export interface CheckoutVersion {
  /** Absent if the run works in the main checkout of the clone where it began. */
  worktree?: Worktree;
  head: string;
  /** The working files. Its artifacts are not kept up to date, since git may ignore or convert those. */
  tree: string;
  /** The last commit that may have reached origin, and so must not be amended. */
  pushed?: string;
  artifacts: FileVersions;
}

/** One run's own folder. */
export interface FolderVersion {
  files: FileVersions;
  /** The last entry whose work on the files is done. */
  reconciled: number;
  /** The fencing number of its last supervisor. */
  fence?: number;
}

/** The git objects that other clones need. */
export interface PackedObjects {
  /** The last commit of each pack, oldest first. Each is a parent of the next. */
  packs: string[];
  /** The commits and trees that the packs were made for. */
  packed: string[];
  /** Commits that the packs build on, and that origin has. */
  needs: string[];
  /** The hashes of files that git-lfs keeps outside the packs. */
  lfs: string[];
}

/** The files of a top run and its descendants. Checkouts and folders are by the id of their run. */
export interface Checkpoint extends PackedObjects {
  format: number;
  /** Of the top run. It tells that from an earlier run of the same id. */
  startedAt: string;
  artifactsDir: string;
  /** The workflow's `artifacts_dir`, before the run's id is put in. */
  artifactsPattern: string;
  checkouts: Record<string, CheckoutVersion>;
  folders: Record<string, FolderVersion>;
}

/** The part of a checkout that one run may change. `prefix` is from the top run's artifacts folder. */
export interface RunScope {
  owner: string;
  prefix: string;
  hasCode: boolean;
}

/** What this clone's files were last in step with. Whatever differs from that was changed here. */
export interface SyncedState extends Pick<Checkpoint, 'startedAt' | 'checkouts' | 'folders'> {
  /** The hash of that checkpoint. */
  version?: string;
  /** The worktrees that are this tree's, even if they were never finished. */
  claimed: string[];
  /** Those on which `setup` has yet to run. */
  needSetup: string[];
  /** The runs whose supervisor here has not saved its last work. */
  supervised: Record<string, RunScope & { fence: number }>;
}

/** The id of the run whose checkout a run works in. */
export const checkoutOwnerOf = ({ id, parent, worktree }: RunState): string =>
  worktree?.path.slice(LEDGER_WORKTREES.length).split('/')[1] ?? parent?.root ?? id;

/** Where other clones keep their copy of a run that has no worktree. `inner` is the project's folder in the repository. */
export const standInWorktree = (root: string, inner: string): Worktree => ({
  path: posix.join(LEDGER_WORKTREES, root, inner, '.'),
  branch: '',
});

/** A stored checkpoint, or else the one that a top run begins with. */
export function parseCheckpoint(bytes: Buffer | undefined, { workflow, state }: Run): Checkpoint {
  const { id, startedAt, worktree, firstBase: base = '' } = state;
  const stored = bytes && (JSON.parse(bytes.toString()) as Checkpoint);
  if (stored && stored.format > FORMAT)
    throw newerFormat(`The run ${id}`, `its checkpoint has format ${stored.format}`);
  return (
    stored ?? {
      ...{
        format: FORMAT,
        startedAt,
        artifactsDir: artifactsDirOf(workflow, id),
        artifactsPattern: workflow.artifacts_dir,
      },
      ...{ packs: [], packed: [], needs: [], lfs: [], folders: {} },
      checkouts: { [id]: { worktree, head: base, tree: base, artifacts: {} } },
    }
  );
}

/** The state in a top run's folder. With `startedAt`, that of any other run of the same id counts as none. */
export function readSynced(runDir: string, startedAt?: string): SyncedState {
  const stored = tryParseJson(readIfPresent(join(runDir, LOCAL_FILES.synced))?.toString() ?? '') as
    | SyncedState
    | undefined;
  if (stored && stored.startedAt === (startedAt ?? stored.startedAt)) return stored;
  return { startedAt: startedAt ?? '', checkouts: {}, folders: {}, claimed: [], needSetup: [], supervised: {} };
}

/** Saves that state. */
export function writeSynced(runDir: string, synced: SyncedState): void {
  replaceFile(join(runDir, LOCAL_FILES.synced), JSON.stringify(synced));
}

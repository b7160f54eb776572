import { dirname, join, posix, relative } from 'node:path';
import { entryAt, listFolder, readIfPresent } from '../../base/fs/files.js';
import { escapeRegExp, withSlashes } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { git, inRepository } from '../../base/process/git.js';
import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import { hashOf, unignored } from '../../checkout/file-hashes.js';
import { GitRepository } from '../../checkout/git/repository.js';
import { changedFiles, diffTrees, hashesInTree } from '../../checkout/git/trees.js';
import { WorkingFiles } from '../../checkout/git/working-files.js';
import type { Project } from '../../checkout/project.js';
import { matchesWrites, protectedIn } from '../../checkout/write-scope.js';
import type { Run } from '../../engine/commands.js';
import type { Violation } from '../../engine/entries.js';
import { fitsLock, lockOn } from '../../engine/rules/locks.js';
import { currentChildren, phaseState } from '../../engine/state.js';
import { isRunId } from '../../store/run-id.js';
import { isChildArtifact } from '../../workflow/children.js';
import { artifactPathOf } from '../../workflow/privacy.js';
import {
  artifactsDirOf,
  coveredBy,
  EXECUTION_LOG,
  isClutter,
  lookUp,
  ownerOf,
  type Phase,
} from '../../workflow/workflow.js';
import type { RunStorage } from '../run-storage.js';
import { type FileAccessRules, SETTINGS_FILES } from './project-access.js';

/** The files that an audit covers. No content is stored, since a snapshot is taken after each of an agent's commands. */
export interface AuditSnapshot {
  /** The tree of git's index. */
  tree?: string;
  /** The hash of each file that is not as the tree has it, by its path from the project root. Null for one that was deleted. */
  files: Record<string, string | null>;
}

/** A run and its files at the moment of an audit. */
export interface AuditContext {
  storage: RunStorage;
  run: Run;
  artifacts: ArtifactReader;
  access: FileAccessRules;
  /** A scan of the repository that the caller has made, since which nothing has changed files. */
  scanned?: WorkingFiles;
}

/** An artifact is hashed as its lock is, so that our own stamp is no change. */
export function auditHash(project: Project, artifacts: ArtifactReader, path: string): string | null {
  if (/(^|\/)\.git\/config$/.test(path)) return settingsHash(join(project.root, path));
  if (path.endsWith('/.git') && entryAt(join(project.root, path))?.isDirectory()) return 'repository';
  const artifact = artifacts.nameAt(path);
  return (artifact === undefined ? hashOf(project.locate(path)) : artifacts.get(artifact)?.lockHash) ?? null;
}

/** Hashes git's configuration without what each branch tracks, which a person's push or switch changes at any time. */
function settingsHash(file: string): string | null {
  const text = readIfPresent(file)?.toString();
  return text === undefined
    ? null
    : sha256(text.replace(/^\[branch "[^"\n]*"\]\n(\t(remote|merge|rebase) = .*\n)*/gm, ''));
}

/** Git's folder for this project, from its root. */
export async function gitDirOf({ root, env }: Project): Promise<string> {
  if (entryAt(join(root, '.git'))?.isDirectory() || !inRepository(root, env)) return '.git';
  const dir = await git(root, ['rev-parse', '--path-format=absolute', '--git-common-dir'], env);
  return withSlashes(relative(root, dir.trim()));
}

/** Every file that git does not ignore, this run's artifacts, and what decides which files git ignores or runs. */
export async function takeSnapshot(
  { storage: { project }, run, artifacts, scanned }: AuditContext,
  gitDir: string,
): Promise<AuditSnapshot> {
  const { workflow, state } = run;
  const { tree, listed, nested, ignoreFiles } = await listFiles(project, scanned);
  const hooks = listFolder(join(project.root, gitDir, 'hooks')).map(({ name }) => `hooks/${name}`);
  const paths = new Set([
    // Artifacts are taken by name below, also where their folder is a link.
    ...listed.filter((path) => artifacts.nameOf(join(project.root, path)) === undefined),
    // One that ignores itself is not listed, and would hide its neighbours.
    ...ignoreFiles,
    '.git',
    ...SETTINGS_FILES,
    // Git would run what a nested repository's configuration names.
    ...nested.map((path) => `${path}/.git`),
    ...['config', 'info/exclude', ...hooks].map((name) => `${gitDir}/${name}`),
    ...artifacts.paths().map((name) => artifactPathOf(workflow, state.id, name)),
    ...artifacts.misplaced().map((name) => `${artifactsDirOf(workflow, state.id)}/${name}`),
  ]);
  const hashed = [...paths].map((path) => [path, auditHash(project, artifacts, path)]);
  const deleted = listed.filter((path) => !entryAt(join(project.root, path))).map((path) => [path, null]);
  return { tree, files: Object.fromEntries([...deleted, ...hashed.filter(([, hash]) => hash !== null)]) };
}

/** In a repository, only the files that differ from `tree` are listed. */
async function listFiles(
  { root, env }: Project,
  scanned?: WorkingFiles,
): Promise<{ tree?: string; listed: string[]; nested: string[]; ignoreFiles: string[] }> {
  const beside = (paths: string[]): string[] => paths.map((path) => posix.join(dirname(path), '.gitignore'));
  const repository = scanned?.repository ?? (await GitRepository.at(root, env));
  if (!repository) {
    const { paths, nested } = await unignored(root, env);
    return { listed: paths, nested, ignoreFiles: beside(paths) };
  }
  const files = scanned ?? (await WorkingFiles.scan(repository));
  return {
    tree: await files.indexTree(),
    listed: repository.inFolder([...files.differing, ...files.inner.paths]),
    nested: repository.inFolder(files.inner.nested),
    ignoreFiles: repository.inFolder([...files.hiddenIgnoreFiles(), ...beside(files.inner.paths)]),
  };
}

/** The changes between two snapshots that the agent of a phase was not allowed to make. */
export async function violationsBetween(
  { storage, run, artifacts, access }: AuditContext,
  phase: Phase,
  before: AuditSnapshot,
  now: AuditSnapshot,
): Promise<Violation[]> {
  const { project } = storage;
  const reserved = protectedIn(project, run.workflow);
  const isAllowed = (path: string): boolean => {
    const artifact = artifacts.nameAt(path);
    if (artifact !== undefined)
      return artifacts.isClutter(artifact) || isAllowedChange(run, phase, artifact, artifacts);
    const file = join(project.root, path);
    const isWritable = matchesWrites(phase, path) || access.isOpened('write', file);
    if (isWritable && !reserved(path) && !path.startsWith('../') && !access.whyUnwritable(file)) return true;
    return isClutter(path) && artifacts.dir.startsWith(`${dirname(file)}/`);
  };

  const open = async (): Promise<GitRepository | undefined> => GitRepository.at(project.root, project.env);
  const moved = before.tree && now.tree && before.tree !== now.tree ? await open() : undefined;
  const staged = moved?.inFolder(changedFiles(await diffTrees(moved, before.tree ?? '', now.tree ?? ''))) ?? [];
  const changed = [...new Set([...Object.keys(before.files), ...Object.keys(now.files), ...staged])]
    // A file that git has come to ignore is not listed any more, and may still be there.
    .map((path) => ({ path, is: hashIn(now, path) ?? auditHash(project, artifacts, path) }))
    .filter(({ path, is }) => is !== hashIn(before, path) && !isAllowed(path));
  // Other runs go on in the same checkout, and their own locks protect their artifacts.
  const othersDirs = await foldersOfOthers(
    storage,
    run,
    changed.map(({ path }) => path),
  );
  const suspects = changed.filter(({ path }) => artifacts.nameAt(path) !== undefined || !coveredBy(othersDirs, path));
  const unlisted = suspects.map(({ path }) => path).filter((path) => hashIn(before, path) === undefined);
  const repository = before.tree && unlisted.length > 0 ? await open() : undefined;
  const inTree = repository && (await hashesInTree(repository, before.tree ?? '', unlisted));
  return suspects.flatMap(({ path, is }): Violation | [] => {
    const was = hashIn(before, path) ?? inTree?.get(path) ?? null;
    return is === was ? [] : { path, was, change: was === null ? 'added' : is === null ? 'deleted' : 'changed' };
  });
}

/** The artifact folders of other runs that hold any of these paths. */
async function foldersOfOthers(
  { id, store, project }: RunStorage,
  { workflow }: Run,
  paths: string[],
): Promise<string[]> {
  const folders: string[] = [];
  for (const dir of paths.length > 0 ? project.artifactsDirs() : []) {
    const pattern = new RegExp(`^${dir.split('{run}').map(escapeRegExp).join('([^/]+)')}/`);
    for (const other of new Set(
      paths.map((path) => pattern.exec(path)).flatMap((match) => (match ? (match[1] ?? '') : [])),
    )) {
      const exists = other === '' || (other !== id && isRunId(other) && (await store.version(other)) !== undefined);
      if (exists) folders.push(`${dir.replaceAll('{run}', other)}/`);
    }
  }
  return folders.filter((dir) => dir !== `${artifactsDirOf(workflow, id)}/`);
}

const hashIn = ({ files }: AuditSnapshot, path: string): string | null | undefined => lookUp(files, path);

/** This goes by the run's state and not by the snapshot, since a reviewer may archive or restore files while the agent works. */
function isAllowedChange(run: Run, phase: Phase, artifact: string, artifacts: ArtifactReader): boolean {
  const { workflow, state } = run;
  const owner = ownerOf(workflow, artifact);
  const isOwn = owner?.id === phase.id && state.phase === phase.id && !phaseState(state, phase.id).skipped;
  const isUnused = isChildArtifact(phase, artifact) && !currentChildren(state);
  if (artifact === EXECUTION_LOG || (isOwn && !isUnused && !coveredBy(phase.generated, artifact))) return true;
  const [file, lock] = [artifacts.get(artifact), owner && lockOn(run, owner.id, artifact)];
  return lock && phase.appends?.includes(artifact) ? fitsLock(file, lock) : file?.lockHash === lock?.hash;
}

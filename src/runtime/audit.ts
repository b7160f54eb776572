import { dirname, join, posix, relative } from 'node:path';
import { entryAt, listFolder, readIfPresent } from '../base/files.js';
import { git, inRepository } from '../base/git.js';
import { sha256 } from '../base/hash.js';
import { withSlashes } from '../base/paths.js';
import type { Run } from '../engine/commands.js';
import type { Violation } from '../engine/entries.js';
import { phaseState } from '../engine/state.js';
import { artifactPathOf } from '../workflow/privacy.js';
import { artifactsDirOf, coveredBy, EXECUTION_LOG, ownerOf, type Phase } from '../workflow/workflow.js';
import type { Artifacts } from './artifacts.js';
import { type ProjectAccess, SETTINGS_FILES } from './guard/project-access.js';
import type { Project } from './project.js';
import { hashOf, unignored } from './project-files.js';
import { matchesWrites, protectedIn } from './write-scope.js';

/** The hash of each file that an audit covers, by its path from the project root. */
export type Snapshot = Record<string, string>;

export interface Scene {
  project: Project;
  run: Run;
  artifacts: Artifacts;
  access: ProjectAccess;
}

/** An artifact is hashed as its lock is, so that our own stamp is no change. */
export function auditHash(project: Project, artifacts: Artifacts, path: string): string | null {
  if (/(^|\/)\.git\/config$/.test(path)) return settingsHash(join(project.root, path));
  if (path.endsWith('/.git') && entryAt(join(project.root, path))?.isDirectory()) return 'repository';
  const artifact = artifacts.nameAt(path);
  return (artifact === undefined ? hashOf(project.locate(path)) : artifacts.get(artifact)?.lockHash) ?? null;
}

/** Without what each branch tracks, which a person's push or switch changes at any time. */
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
export async function takeSnapshot({ project, run, artifacts }: Scene, gitDir: string): Promise<Snapshot> {
  const { workflow, state } = run;
  const { paths: listed, nested } = await unignored(project.root, project.env);
  const hooks = listFolder(join(project.root, gitDir, 'hooks')).map(({ name }) => `hooks/${name}`);
  const paths = new Set([
    // Artifacts are taken by name below, also where their folder is a link.
    ...listed.filter((path) => artifacts.nameOf(join(project.root, path)) === undefined),
    // One that ignores itself is not listed, and would hide its neighbours.
    ...new Set(listed.map((path) => posix.join(dirname(path), '.gitignore'))),
    '.git',
    ...SETTINGS_FILES,
    // Git would run what a nested repository's configuration names.
    ...nested.map((path) => `${path}/.git`),
    ...['config', 'info/exclude', ...hooks].map((name) => `${gitDir}/${name}`),
    ...artifacts.paths().map((name) => artifactPathOf(workflow, state.id, name)),
    ...artifacts.misplaced().map((name) => `${artifactsDirOf(workflow, state.id)}/${name}`),
  ]);
  const hashed = [...paths].map((path) => [path, auditHash(project, artifacts, path)]);
  return Object.fromEntries(hashed.filter(([, hash]) => hash !== null));
}

/** The changes between two snapshots that the agent of a phase had no right to make. */
export function violationsBetween(scene: Scene, phase: Phase, before: Snapshot, now: Snapshot): Violation[] {
  const { project, run, artifacts, access } = scene;
  const reserved = protectedIn(project, run.workflow);
  const othersDirs = (): string[] =>
    listFolder(project.runsDir)
      .filter(({ name }) => name !== run.state.id)
      .flatMap(({ name }) => project.artifactsDirs().map((dir) => `${dir.replaceAll('{run}', name)}/`))
      .filter((dir) => dir !== `${artifactsDirOf(run.workflow, run.state.id)}/`);
  let others: string[] | undefined;

  const found: Violation[] = [];
  for (const path of new Set([...Object.keys(before), ...Object.keys(now)])) {
    const was = Object.hasOwn(before, path) ? (before[path] ?? null) : null;
    // A file that git has come to ignore is not listed any more, and may still be there.
    const is = Object.hasOwn(now, path) ? now[path] : auditHash(project, artifacts, path);
    if (is === was) continue;
    const artifact = artifacts.nameAt(path);
    if (artifact !== undefined && isLawful(run, phase, artifact, is ?? null)) continue;
    if (artifact === undefined) {
      const file = join(project.root, path);
      const isWritable = matchesWrites(phase, path) || access.isOpened('write', file);
      if (isWritable && !reserved(path) && !path.startsWith('../') && !access.whyUnwritable(file)) continue;
      // Other runs go on in the same checkout, and their own locks answer for their artifacts.
      others ??= othersDirs();
      if (coveredBy(others, path)) continue;
    }
    found.push({ path, was, change: was === null ? 'added' : is === null ? 'deleted' : 'changed' });
  }
  return found;
}

/** By the run's state and not by the snapshot, since a reviewer may archive or restore files while the agent works. */
function isLawful({ workflow, state }: Run, phase: Phase, artifact: string, hash: string | null): boolean {
  const owner = ownerOf(workflow, artifact);
  const isOwn = owner?.id === phase.id && state.phase === phase.id && !phaseState(state, phase.id).skipped;
  if (artifact === EXECUTION_LOG || (isOwn && !coveredBy(phase.generated, artifact))) return true;
  const locks = owner && phaseState(state, owner.id).approval?.locks;
  return hash === (locks?.find(({ path }) => path === artifact)?.hash ?? null);
}

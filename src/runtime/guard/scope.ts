import { basename, dirname, join, relative } from 'node:path';
import { listFolder } from '../../base/fs/files.js';
import { realTarget, STATE_DIR, withSlashes } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { artifactsFolderIn } from '../../checkout/artifacts/folders.js';
import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import { isChildArtifact } from '../../workflow/children.js';
import { cacheGroupOf } from '../../workflow/privacy.js';
import { DEFAULT_SANDBOX, type SandboxSettings, withAllowed } from '../../workflow/sandbox.js';
import { artifactsOf, coveredBy, type Phase } from '../../workflow/workflow.js';
import type { RunStorage } from '../run-storage.js';

/** Each folder is a mount, so beyond this many the folder above them is protected in their place. */
const MOST_FOLDERS = 50;

/** A command in the first phase's `when` runs before the run exists, and must not make its folder. */
const runDirOf = ({ state }: Run, { dir }: RunStorage): string | undefined => (state.seq > 0 ? dir : undefined);

/** Where a run's values are pinned. A child shares the top run's, which were taken before any agent worked. */
export const pinDirOf = (run: Run, storage: RunStorage): string | undefined =>
  run.state.parent ? join(storage.project.runsDir, run.state.parent.root) : runDirOf(run, storage);

/** All that the sandbox needs to know of a run. It is plain JSON, because the tester's gates are another process. */
export interface SandboxInput extends Pick<Project, 'root' | 'home' | 'stateDir'> {
  /** Absent if there is no run. Then nothing is pinned or logged. */
  runDir?: string;
  pinDir?: string;
  seq: number;
  isOff: boolean;
  /** With what reviewers have allowed. */
  settings: SandboxSettings;
  allowedEnv: string[];
  /** The workflow's own files, and artifacts that are not this phase's. */
  protected: string[];
  unprotected: string[];
  /** The artifacts of the children that work beside this run. */
  hidden?: string[];
  cacheName: string;
}

/** A run's sandbox settings, with what reviewers have allowed. */
export async function sandboxSettingsOf(
  { workflow, state }: Run,
  { home }: Project,
): Promise<Pick<SandboxInput, 'isOff' | 'settings'>> {
  const given = workflow.sandbox ?? (await import('../../workflow/load/project-file.js')).projectSandbox(home);
  return { isOff: given === 'off', settings: withAllowed(given === 'off' ? DEFAULT_SANDBOX : given, state.allowed) };
}

/** The variables that look secret, and that the project lets commands have. */
export async function allowedEnvOf({ home }: Project): Promise<string[]> {
  return (await import('../../workflow/load/project-file.js')).projectAgentSettings(home).agent_env;
}

/** The scope for commands in a run's current phase. */
export async function scopeOf(run: Run, storage: RunStorage, artifacts: ArtifactReader): Promise<SandboxInput> {
  const { workflow, state } = run;
  const { root, home, stateDir } = storage.project;
  const phase = workflow.phases.find(({ id }) => id === state.phase);
  const folders = artifactRules(run, storage.project, artifacts, phase);
  const role = cacheGroupOf(workflow, phase);
  return {
    ...{ root, home, stateDir, runDir: runDirOf(run, storage), pinDir: pinDirOf(run, storage), seq: state.seq },
    ...(await sandboxSettingsOf(run, storage.project)),
    allowedEnv: await allowedEnvOf(storage.project),
    protected: [...workflow.own_files.map((file) => join(root, file)), ...folders.protected],
    unprotected: folders.unprotected,
    hidden: workflow.sibling_folders?.map((folder) => join(root, folder)),
    cacheName: cacheNameOf(home, role),
  };
}

/** The name of the package cache that one kind of command in a project shares. */
export const cacheNameOf = (home: string, user: string): string =>
  join(`${basename(home)}-${sha256(home).slice(0, 8)}`, user);

/** For commands that belong to no run. */
export async function projectScope(root: string, user: string): Promise<SandboxInput> {
  const { projectSandbox, projectAgentSettings } = await import('../../workflow/load/project-file.js');
  const given = projectSandbox(root);
  return {
    ...{ root, home: root, stateDir: join(root, STATE_DIR), seq: 0 },
    ...{ isOff: given === 'off', settings: given === 'off' ? DEFAULT_SANDBOX : given },
    ...{ protected: [], unprotected: [], cacheName: cacheNameOf(root, user) },
    allowedEnv: projectAgentSettings(root).agent_env,
  };
}

function artifactRules(
  { workflow }: Run,
  project: Project,
  artifacts: ArtifactReader,
  phase?: Phase,
): Pick<SandboxInput, 'protected' | 'unprotected'> {
  const folderOf = artifactsFolderIn(project, workflow);
  const isRuns = (path: string): boolean => folderOf(`${withSlashes(relative(project.root, path))}/`) !== undefined;
  const parents = [workflow.artifacts_dir, ...project.artifactsDirs()].map((dir) =>
    join(project.root, dirname(dir.split('{run}', 1).join() + (dir.includes('{run}') ? '_' : ''))),
  );
  const rules = { protected: [artifacts.dir], unprotected: [] as string[] };
  for (const parent of new Set(parents)) {
    const entries = listFolder(parent).map((entry) => ({
      path: join(parent, entry.name),
      isFolder: entry.isDirectory(),
    }));
    const runs = entries.filter(({ path, isFolder }) => isFolder && isRuns(path)).map(({ path }) => path);
    const others = entries.map(({ path }) => path).filter((path) => !runs.includes(path));
    const isWhole = runs.length > MOST_FOLDERS;
    rules.protected.push(...(isWhole ? [parent] : runs).map(realTarget));
    if (isWhole) rules.unprotected.push(...others);
  }
  const own = phase
    ? artifactsOf(phase).filter(
        (name) => !coveredBy([...phase.generated, ...phase.private], name) && !isChildArtifact(phase, name),
      )
    : [];
  if (own.length === 0) return rules;
  // A file that does not exist yet cannot be made writable by itself.
  const rest = artifacts.paths().filter((name) => !coveredBy(own, name) || coveredBy(phase?.generated ?? [], name));
  const top = rest.map(
    (name) => workflow.phases.flatMap(artifactsOf).find((one) => coveredBy([one], name) && !own.includes(one)) ?? name,
  );
  return {
    protected: [...rules.protected, ...new Set(top.map((name) => artifacts.locate(name.replace(/\/$/, ''))))],
    unprotected: [...rules.unprotected, artifacts.dir],
  };
}

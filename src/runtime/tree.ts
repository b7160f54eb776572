import { join } from 'node:path';
import { within } from '../base/paths.js';
import type { FileHash } from '../engine/entries.js';
import { differences } from '../engine/evidence.js';
import type { Scope } from '../engine/facts.js';
import { coveredBy, type Workflow } from '../workflow/workflow.js';
import type { Artifacts } from './artifacts.js';
import type { Project } from './project.js';
import { commitAt, hashOf, unignored } from './project-files.js';
import { presentSettings } from './verify/settings-files.js';
import { matchesWrites, reservedIn, writableIn } from './write-scope.js';

/** Every file that a phase may change without owning it. */
export interface Tree {
  files: FileHash[];
  ticked: FileHash[];
  /** Submodules, each with its commit for a hash. */
  repositories?: FileHash[];
  /** The files that set the run's rules, so that an approval records how it found them. */
  settings?: FileHash[];
}

export async function readTree(project: Project, workflow: Workflow, artifacts: Artifacts): Promise<Tree> {
  const hasWriters = workflow.phases.some((phase) => phase.writes.length > 0);
  const { paths, nested } = hasWriters ? await unignored(project.root, project.env) : { paths: [], nested: [] };
  const files = paths.filter(writableIn(project, workflow)).flatMap((path) => {
    const file = join(project.root, path);
    const hash = within(artifacts.dir, file) === undefined ? hashOf(file) : undefined;
    return hash === undefined ? [] : [{ path, hash }];
  });
  const repositories: FileHash[] = [];
  for (const path of nested) {
    if (reservedIn(project, workflow)(path)) continue;
    const hash = await commitAt(join(project.root, path), project.env);
    if (hash !== undefined) repositories.push({ path, hash });
  }
  const ticked = artifacts
    .under(workflow.phases.flatMap((phase) => phase.ticks))
    .map(({ path, hash }) => ({ path, hash }));
  const settings = hasWriters ? presentSettings(project.root, workflow, paths) : undefined;
  return { files, ticked, repositories: repositories.length > 0 ? repositories : undefined, settings };
}

export function changesBetween(before: Tree, now: Tree, { phases, ticks }: Scope): string[] {
  const changed = (key: keyof Tree): string[] => differences(before[key] ?? [], now[key] ?? []).map(({ path }) => path);
  const absent = checkedOutOnce(before, now);
  return [
    ...[...changed('repositories'), ...changed('files')]
      .filter((path) => !coveredBy(absent, path))
      .filter((path) => phases.some((phase) => matchesWrites(phase, path))),
    ...changed('ticked').filter((path) => coveredBy(ticks, path)),
  ];
}

/** The folders of submodules that are at one commit in both trees, and whose files one of them lacks. */
function checkedOutOnce(before: Tree, now: Tree): string[] {
  return (before.repositories ?? [])
    .filter(
      ({ path, hash }) =>
        !hash.endsWith('+') && now.repositories?.some((one) => one.path === path && one.hash === hash),
    )
    .map(({ path }) => `${path}/`)
    .filter((folder) => [before, now].some(({ files }) => !files.some(({ path }) => path.startsWith(folder))));
}

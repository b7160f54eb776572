import { join } from 'node:path';
import { within } from '../base/paths.js';
import type { FileHash } from '../engine/entries.js';
import { differences } from '../engine/evidence.js';
import type { Scope } from '../engine/facts.js';
import { coveredBy, type Workflow } from '../workflow/workflow.js';
import type { Artifacts } from './artifacts.js';
import type { Project } from './project.js';
import { hashOf, unignoredFiles } from './project-files.js';
import { matchesWrites, reservedIn } from './write-scope.js';

/** Every file that a phase may change without owning it. */
export interface Tree {
  files: FileHash[];
  ticked: FileHash[];
}

export async function readTree(project: Project, workflow: Workflow, artifacts: Artifacts): Promise<Tree> {
  const writers = workflow.phases.filter((phase) => phase.writes.length > 0);
  const reserved = reservedIn(project, workflow);
  const paths = writers.length > 0 ? await unignoredFiles(project.root, project.env) : [];
  const files = paths.flatMap((path) => {
    const file = join(project.root, path);
    if (!writers.some((phase) => matchesWrites(phase, path)) || reserved(path)) return [];
    const hash = within(artifacts.dir, file) === undefined ? hashOf(file) : undefined;
    return hash === undefined ? [] : [{ path, hash }];
  });
  const ticked = artifacts
    .under(workflow.phases.flatMap((phase) => phase.ticks))
    .map(({ path, hash }) => ({ path, hash }));
  return { files, ticked };
}

export function changesBetween(before: Tree, now: Tree, { phases, ticks }: Scope): string[] {
  const changed = (key: keyof Tree): string[] => differences(before[key], now[key]).map(({ path }) => path);
  return [
    ...changed('files').filter((path) => phases.some((phase) => matchesWrites(phase, path))),
    ...changed('ticked').filter((path) => coveredBy(ticks, path)),
  ];
}

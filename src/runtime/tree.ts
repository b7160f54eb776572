import { createHash } from 'node:crypto';
import { readSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../base/errors.js';
import { entryAt, walk, withFile } from '../base/files.js';
import { git, inRepository } from '../base/git.js';
import { linkTarget, STATE_DIR, within } from '../base/paths.js';
import type { FileHash } from '../engine/entries.js';
import { differences } from '../engine/evidence.js';
import type { Scope } from '../engine/facts.js';
import { coveredBy, type Workflow } from '../workflow/workflow.js';
import type { Artifacts } from './artifacts.js';
import type { Project } from './project.js';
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
  const buffer = Buffer.allocUnsafe(2 ** 16);
  const files = paths.flatMap((path) => {
    const file = join(project.root, path);
    if (!writers.some((phase) => matchesWrites(phase, path)) || reserved(path)) return [];
    const hash = within(artifacts.dir, file) === undefined ? hashOf(file, buffer) : undefined;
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

async function unignoredFiles(folder: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  if (!inRepository(folder, env)) return [...walk(folder, (name) => name !== STATE_DIR && name !== '.git')];
  const listed = await git(folder, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], env);
  const paths: string[] = [];
  for (const path of new Set(listed.split('\0').filter(Boolean).sort())) {
    // Git lists a submodule or a nested repository as one entry.
    const inner = path.replace(/\/$/, '');
    if (!entryAt(join(folder, inner, '.git'))) paths.push(path);
    else if (!entryAt(join(folder, inner))?.isDirectory()) paths.push(path);
    else for (const file of await unignoredFiles(join(folder, inner), env)) paths.push(`${inner}/${file}`);
  }
  return paths;
}

/** Covers what git would: the bytes, the executable bit, and a link's target. */
function hashOf(file: string, buffer: Buffer): string | undefined {
  const stats = entryAt(file);
  if (!stats || stats.isDirectory()) return undefined;
  if (!stats.isFile()) return `link ${linkTarget(file)}`;
  const hash = createHash('sha256').update(stats.mode & 0o100 ? 'x' : '-');
  try {
    withFile(file, 'r', (fd) => {
      for (let count = readSync(fd, buffer); count > 0; count = readSync(fd, buffer))
        hash.update(buffer.subarray(0, count));
    });
  } catch (error) {
    return `unreadable ${systemCode(error)} ${stats.size} ${stats.mtimeMs}`;
  }
  return hash.digest('hex');
}

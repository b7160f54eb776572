// Puts what a release stored into temporary folders, as it was.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { project, ROOT } from '../support/project.js';
import { writeFiles } from './file-list.js';
import { importHistory } from './history.js';

export const RELEASES = join(ROOT, 'tests/releases');

/** A stored JSON file, with real folders in place of `/project` and the like. */
export function storedJson(name, folders = {}) {
  const text = readFileSync(join(RELEASES, name), 'utf8');
  return JSON.parse(Object.entries(folders).reduce((soFar, [from, to]) => soFar.replaceAll(from, () => to), text));
}

/** The git project in which 0.1.0 left the worktree runs `working`, `in_review` and `complete`, and the run `plain`. */
export function projectWithWorktrees() {
  const place = project();
  importHistory(place.root, readFileSync(join(RELEASES, '0.1.0/worktrees/history.txt')));
  writeFiles(place.root, storedJson('0.1.0/worktrees/files.json', { '/project': place.root }));
  for (const id of ['working', 'in_review', 'complete']) place.git('-C', `.runthrough/worktrees/${id}`, 'reset');
  return place;
}

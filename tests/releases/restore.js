// Puts what a release stored into temporary folders, as it was.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { project, ROOT } from '../support/project.js';
import { writeFiles } from './file-list.js';
import { beginHistory, importHistory } from './history.js';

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

/** A release's stored project, with the real `folders` for `storedJson`. */
export function storedProject(version) {
  const place = project();
  const stored = (name) => join(RELEASES, version, name);
  cpSync(stored('project'), place.root, { recursive: true });
  // 0.1.0 had not committed its settings, and kept its state in the project's tree.
  if (version === '0.1.0') {
    beginHistory(place.root, 'workflow.yaml');
    return { ...place, folders: { '/project': place.root } };
  }
  const home = project().root;
  const folders = { '"/project': `"${place.root}`, ': /project': `: ${place.root}`, '/state-home': home };
  importHistory(place.root, readFileSync(stored('history.txt')));
  cpSync(stored('state'), place.path('.git/runthrough'), { recursive: true });
  const worktrees = storedJson(`${version}/worktrees.json`, folders);
  writeFiles(place.root, worktrees.project);
  writeFiles(home, worktrees['state-home']);
  for (const path of Object.keys(worktrees['state-home']).filter((one) => one.endsWith('/.git')))
    place.git('-C', join(home, path, '..'), 'reset');
  return { ...place, folders };
}

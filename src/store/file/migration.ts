// Moves state out of a project's tree, where 0.1.0 kept it and where a project with no git still does.
// Each step is a rename or can be repeated, so the next command finishes what a killed one began.

import { appendFileSync, cpSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { RunthroughError, systemCode } from '../../base/errors.js';
import { entryAt, listFolder, makeFolder, readIfPresent, removeFile, syncFolder } from '../../base/fs/files.js';
import { PROJECT_FILE, STATE_DIR } from '../../base/fs/paths.js';
import { lockHolder, withLockSync } from '../../base/process/lock.js';
import { linkWorktrees, prepareWorktrees } from '../../checkout/git/worktree-folder.js';
import { LEASES } from '../layout.js';

type Target = Parameters<typeof prepareWorktrees>[0];

const COPYING = '.copying-';
const COPIED = '.copied-';

/** Moves the state in `old` to the repository's state folder. */
export function migrateState(old: string, target: Target): void {
  const { home, stateDir, commonDir } = target;
  // In a folder of a repository, this may be all that marks the project's root.
  const marksRoot = ![PROJECT_FILE, '.git'].some((name) => entryAt(join(home, name)));
  if (marksRoot && listFolder(old).every(({ name }) => name === '.gitignore')) return;
  makeFolder(stateDir);
  withLockSync(join(stateDir, 'migration.lock'), () => {
    requireIdle(join(old, 'runs'));
    if (entryAt(join(old, 'worktrees'))) {
      const folder = prepareWorktrees(target);
      moveEach(join(old, 'worktrees'), folder, () => linkWorktrees(folder, commonDir));
    }
    const dirs = readIfPresent(join(old, 'artifacts-dirs'));
    if (dirs) appendFileSync(join(stateDir, 'artifacts-dirs'), dirs);
    removeFile(join(old, 'artifacts-dirs'));
    for (const name of ['runs', 'sql']) moveEach(join(old, name), join(stateDir, name));
    for (const { name } of listFolder(old)) if (name.endsWith('.lock')) removeFile(join(old, name));
    if (marksRoot || listFolder(old).some(({ name }) => name !== '.gitignore')) return;
    for (const path of [old, join(home, STATE_DIR)]) rmSync(path, { recursive: true, force: true });
  });
}

function requireIdle(runs: string): void {
  for (const { name } of listFolder(runs)) {
    const holder = lockHolder(join(runs, name, `${LEASES.supervisor}.lock`));
    if (holder === undefined) continue;
    const message = `The runs in ${STATE_DIR} must move out of the project's tree, but process ${holder} is running ${name}.`;
    throw new RunthroughError('busy', `${message} Let it finish, or end it.`);
  }
}

/** Moves a folder's entries, and removes the folder last. An entry whose name is taken in `to` stays where it is. */
function moveEach(from: string, to: string, afterwards = (): void => {}): void {
  if (!entryAt(from)) return;
  makeFolder(to);
  for (const { name } of listFolder(from)) {
    if (name.startsWith(COPIED)) finishCopy(from, to, name.slice(COPIED.length));
    else if (!entryAt(join(to, name))) move(join(from, name), join(to, name));
  }
  syncFolder(to);
  afterwards();
  if (listFolder(from).length === 0) rmdirSync(from);
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (systemCode(error) !== 'EXDEV') throw error;
    // Across file systems the original is renamed once its copy is whole, and only then removed.
    const name = basename(from);
    const copy = join(dirname(to), COPYING + name);
    rmSync(copy, { recursive: true, force: true });
    cpSync(from, copy, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    renameSync(from, join(dirname(from), COPIED + name));
    finishCopy(dirname(from), dirname(to), name);
  }
}

function finishCopy(from: string, to: string, name: string): void {
  if (entryAt(join(to, COPYING + name))) renameSync(join(to, COPYING + name), join(to, name));
  if (entryAt(join(to, name))) rmSync(join(from, COPIED + name), { recursive: true, force: true });
}

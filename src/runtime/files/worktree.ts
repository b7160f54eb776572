import { join, posix } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, listFolder, makeFolder, readIfFile, removeFolder } from '../../base/fs/files.js';
import { git, headCommit } from '../../base/process/git.js';
import { LEDGER_WORKTREES } from '../../checkout/git/worktree-folder.js';
import { type Project, prepareStateDir } from '../../checkout/project.js';
import type { Worktree } from '../../engine/entries.js';
import { shellWord } from '../../input/shell-line.js';
import { runExists } from '../../store/run-id.js';
import { type Result, refused } from '../result.js';
import type { RunStorage } from '../run-storage.js';

/** The name of the branch of a run's worktree. */
export const branchOf = (run: string): string => `runthrough/${run.replace(/\.lock$/, '-lock')}`;
const topOf = async (project: Project, run: string): Promise<string> => join(await project.worktreesDir(), run);

/** Why a run of this id cannot have a worktree, if something is in the way. */
export async function worktreeClash(project: Project, run: string): Promise<string | undefined> {
  const { home, env } = project;
  const [top, branch] = [await topOf(project, run), branchOf(run)];
  const isTaken = entryAt(top) || (await git(home, ['branch', '--list', branch], env)) !== '';
  if (!isTaken || (await isAsNew(project, top, run))) return undefined;
  // Git locks a worktree while it makes it, and only a second --force removes one that it did not finish.
  const removal = `git worktree remove --force --force ${shellWord(top)}; git branch -D ${branch}`;
  return `The branch ${branch} or ${top} exists already. Use another id or, if you need nothing in them, run: ${removal}`;
}

/** Whether a run's worktree is just as it would be made now, which is how a killed start leaves it. */
async function isAsNew({ home, env }: Project, top: string, run: string): Promise<boolean> {
  if (!entryAt(join(top, '.git'))?.isFile()) return false;
  const status = await git(top, ['status', '--porcelain=v2', '--branch', '--ignored', '-uall'], env).catch(() => '');
  return status === `# branch.oid ${await headCommit(home, env)}\n# branch.head ${branchOf(run)}\n`;
}

type Start = (worktree: Worktree) => Promise<Result>;

/** Makes a run's worktree and starts the run in it. If the run does not start, nothing of the worktree is left. */
export function startInWorktree(storage: RunStorage, start: Start): Promise<Result> {
  const { project, id } = storage;
  prepareStateDir(project.stateDir);
  return project.durability.lock(join(project.stateDir, `start-${id}.lock`), async () => {
    const clash = (await storage.exists()) ? runExists(id) : await worktreeClash(project, id);
    return clash ? refused('run_exists', clash) : startLocked(storage, start);
  });
}

async function startLocked(storage: RunStorage, start: Start): Promise<Result> {
  const { project: main, id: run } = storage;
  const { home, env } = main;
  const [top, branch] = [await topOf(main, run), branchOf(run)];
  const inner = (await git(home, ['rev-parse', '--show-prefix'], env)).trim();
  const worktree = { path: posix.join(LEDGER_WORKTREES, run, inner, '.'), branch };
  if (!entryAt(top)) {
    await main.durability.lock(join(main.stateDir, 'worktrees.lock'), () =>
      git(home, ['worktree', 'add', '--quiet', '-b', branch, top, 'HEAD'], env),
    );
  }
  let isRefused = false;
  try {
    makeFolder(join(top, inner));
    storage.project = main.inWorktree(worktree);
    const result = await start(worktree);
    // Another machine may have taken the id.
    isRefused = result.outcome === 'refused';
    return result;
  } finally {
    if (isRefused || !(await storage.exists())) {
      storage.project = main;
      await git(home, ['worktree', 'remove', '--force', top], env);
      await git(home, ['branch', '--delete', '--force', branch], env);
    }
  }
}

/** Removes git's record of one worktree. `git worktree prune` would also drop those on a disk that is not mounted. */
export function forgetWorktree(commonDir: string, top: string): void {
  for (const { name } of listFolder(join(commonDir, 'worktrees'))) {
    const record = join(commonDir, 'worktrees', name);
    if (readIfFile(join(record, 'gitdir'))?.toString().trim() === join(top, '.git')) removeFolder(record);
  }
}

/** The error for a command on a run whose worktree has been removed. */
export async function lostWorktree(project: Project, run: string): Promise<RunthroughError> {
  const remedy = `To go on with the run: git worktree add --force ${shellWord(await topOf(project, run))} ${branchOf(run)}`;
  return new RunthroughError('storage', `The run's worktree is gone. ${remedy}`);
}

import { appendFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Durability } from '../base/durability.js';
import { entryAt, isFolder, makeFolder, readIfPresent } from '../base/fs/files.js';
import { realFolderIn, STATE_DIR, within } from '../base/fs/paths.js';
import type { Worktree } from '../engine/entries.js';
import { gitLayoutOf } from './git/layout.js';
import { findWorktrees, LEDGER_WORKTREES, prepareWorktrees } from './git/worktree-folder.js';

/** Makes a project's state folder. It ignores itself, in case it lies in a tree that becomes a repository. */
export function prepareStateDir(stateDir: string): void {
  if (entryAt(join(stateDir, '.gitignore'))?.size) return;
  makeFolder(stateDir);
  writeFileSync(join(stateDir, '.gitignore'), '*\n');
}

/** A project's folders on this machine. Every path is real and absolute. */
export class Project {
  constructor(
    /** The main checkout. */
    readonly home: string,
    readonly stateDir: string,
    /** For git and for commands. */
    readonly env: NodeJS.ProcessEnv,
    readonly durability: Durability,
    /** Holds a folder for each run. */
    readonly runsDir = join(stateDir, 'runs'),
    /** Where the work is done: the main checkout, or a run's worktree. */
    readonly root = home,
    /** Whether `root` stands in for a worktree that is gone. */
    readonly hasLostWorktree = false,
  ) {}

  /** The same project, with its work done in a run's worktree, or in the main checkout if that is gone. */
  inWorktree(worktree: Worktree | undefined): Project {
    const { home, stateDir, env, durability, runsDir } = this;
    if (!worktree) return new Project(home, stateDir, env, durability, runsDir);
    const { path } = worktree;
    const root = join(findWorktrees(this.owner()) ?? join(stateDir, 'worktrees'), path.slice(LEDGER_WORKTREES.length));
    const isLost = !isFolder(root);
    return new Project(home, stateDir, env, durability, runsDir, isLost ? home : realpathSync.native(root), isLost);
  }

  /** The folder for runs' worktrees, which is made if there is none. */
  worktreesDir(): Promise<string> {
    prepareStateDir(this.stateDir);
    return this.durability.lock(join(this.stateDir, 'worktrees.lock'), () => prepareWorktrees(this.owner()));
  }

  /** Where a path from the project root is. Ledgers and scenarios name a run's own files `.runthrough/runs/…`, wherever those are. */
  locate(path: string): string {
    const written = resolve(this.root, path);
    const inState = within(join(this.root, STATE_DIR, 'runs'), written);
    return inState === undefined ? written : join(this.runsDir, inState);
  }

  /** Where a folder of the project really is. */
  folder(path: string): string {
    return realFolderIn(this.root, path);
  }

  /** The `artifacts_dir` of every workflow that was ever started here. */
  artifactsDirs(): string[] {
    return readIfPresent(join(this.stateDir, 'artifacts-dirs'))?.toString().split('\n').filter(Boolean) ?? [];
  }

  /** Makes the state folder, and adds to `artifactsDirs`. */
  prepareFor(artifactsDir: string): void {
    prepareStateDir(this.stateDir);
    if (this.artifactsDirs().includes(artifactsDir)) return;
    appendFileSync(join(this.stateDir, 'artifacts-dirs'), `\n${artifactsDir}\n`);
  }

  private owner(): Parameters<typeof findWorktrees>[0] {
    const { home, stateDir, env } = this;
    return { home, stateDir, env, commonDir: gitLayoutOf(home, env)?.commonDir ?? join(home, '.git') };
  }
}

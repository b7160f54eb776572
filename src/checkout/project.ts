import { appendFileSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isFolder, readIfPresent } from '../base/fs/files.js';
import { realTarget, STATE_DIR, within } from '../base/fs/paths.js';
import type { Worktree } from '../engine/entries.js';
import type { Disk } from '../store/file/durability.js';
import { leadsOut, openStateDir, prepareStateDir } from '../store/file/location.js';
import { gitLayoutOf } from './git/layout.js';
import { findWorktrees, LEDGER_WORKTREES, prepareWorktrees } from './git/worktree-folder.js';

/** A project's folders. */
export class Project {
  /** Where the work is done: the main checkout, or a run's worktree. */
  readonly root: string;
  /** The main checkout. */
  readonly home: string;
  readonly stateDir: string;
  readonly runsDir: string;

  /** `env` is given to git and to commands. */
  constructor(
    root: string,
    readonly env: NodeJS.ProcessEnv,
    readonly disk: Disk,
    main?: Pick<Project, 'home' | 'stateDir' | 'runsDir'>,
  ) {
    this.root = realpathSync.native(root);
    this.home = main?.home ?? this.root;
    this.stateDir = main?.stateDir ?? openStateDir(this.root, env);
    this.runsDir = main?.runsDir ?? join(this.stateDir, 'runs');
  }

  /** The same project, with its work done in a worktree. Undefined if that is gone. */
  inWorktree({ path }: Worktree): Project | undefined {
    const folder = findWorktrees(this.owner()) ?? join(this.stateDir, 'worktrees');
    const root = join(folder, path.slice(LEDGER_WORKTREES.length));
    return isFolder(root) ? new Project(root, this.env, this.disk, this) : undefined;
  }

  /** The folder for runs' worktrees, which is made if there is none. */
  worktreesDir(): Promise<string> {
    this.prepare();
    return this.disk.lock(join(this.stateDir, 'worktrees.lock'), () => prepareWorktrees(this.owner()));
  }

  /** Where a path from the project root is. Ledgers and scenarios name a run's own files `.runthrough/runs/…`, wherever those are. */
  locate(path: string): string {
    const written = resolve(this.root, path);
    const inState = within(join(this.root, STATE_DIR, 'runs'), written);
    return inState === undefined ? written : join(this.runsDir, inState);
  }

  /** Where a folder of the project really is. */
  folder(path: string): string {
    const known = this.disk.memory?.folders.get(path);
    if (known !== undefined) return known;
    const written = join(this.root, path);
    const real = realTarget(written);
    if (real === written) this.disk.memory?.folders.set(path, real);
    if (real === written || within(this.root, real)) return real;
    throw leadsOut(written, real);
  }

  /** The `artifacts_dir` of every workflow that was ever started here. */
  artifactsDirs(): string[] {
    return readIfPresent(join(this.stateDir, 'artifacts-dirs'))?.toString().split('\n').filter(Boolean) ?? [];
  }

  prepare(): void {
    prepareStateDir(this.stateDir);
  }

  prepareFor(artifactsDir: string): void {
    this.prepare();
    if (this.artifactsDirs().includes(artifactsDir)) return;
    appendFileSync(join(this.stateDir, 'artifacts-dirs'), `\n${artifactsDir}\n`);
  }

  private owner(): Parameters<typeof findWorktrees>[0] {
    const { home, stateDir, env } = this;
    return { home, stateDir, env, commonDir: gitLayoutOf(home, env)?.commonDir ?? join(home, '.git') };
  }
}

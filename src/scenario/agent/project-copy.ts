import { cpSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { entryAt, isFolder, listFolder, makeFolder, removeFolder, temporaryFolder, walk } from '../../base/fs/files.js';
import { linkTarget, realTarget, STATE_DIR, within } from '../../base/fs/paths.js';
import { hashOf } from '../../checkout/file-hashes.js';
import { decode } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';

const PACKAGES = 'node_modules';

/** A temporary copy of a user's project, which can report how it has changed. */
export class ProjectCopy {
  readonly dir = temporaryFolder('project');
  private before = new Map<string, string | undefined>();

  fill(project: string): void {
    const from = realpathSync.native(project);
    const filter = (path: string): boolean => {
      const name = basename(path);
      // A worktree's `.git` is a file that leads to the real repository.
      const isLeftOut = name === PACKAGES || name === STATE_DIR || (name === '.git' && !isFolder(path));
      return path === from || (!isLeftOut && path !== this.dir);
    };
    cpSync(from, this.dir, { recursive: true, verbatimSymlinks: true, filter });
    // An absolute link would lead back to the original.
    for (const path of [...walk(this.dir)]) {
      const target = linkTarget(join(this.dir, path));
      const inner = target !== undefined && isAbsolute(target) ? within(from, realTarget(target)) : undefined;
      if (inner === undefined) continue;
      rmSync(join(this.dir, path));
      symlinkSync(join(this.dir, inner), join(this.dir, path));
    }
    // Hooks may need the installed packages, which are too large to copy.
    for (const { name } of listFolder(join(from, PACKAGES))) {
      makeFolder(join(this.dir, PACKAGES));
      symlinkSync(join(from, PACKAGES, name), join(this.dir, PACKAGES, name));
    }
    this.before = this.hashes();
  }

  outcome(): { files: Record<string, string>; changed: string[] } {
    const { before, dir } = this;
    const now = this.hashes();
    const texts = [...now.keys()].flatMap((path) => {
      const stats = entryAt(join(dir, path));
      const text = stats?.isFile() && stats.size <= LIMITS.documentBytes && decode(readFileSync(join(dir, path)));
      return typeof text === 'string' ? [[path, text]] : [];
    });
    const changed = [...new Set([...before.keys(), ...now.keys()])].filter(
      (path) => before.get(path) !== now.get(path),
    );
    return { files: Object.fromEntries(texts), changed: changed.sort() };
  }

  remove(): void {
    removeFolder(this.dir);
  }

  private hashes(): Map<string, string | undefined> {
    return new Map([...walk(this.dir, (name) => name !== '.git')].map((path) => [path, hashOf(join(this.dir, path))]));
  }
}

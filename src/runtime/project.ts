import { appendFileSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RunthroughError } from '../base/errors.js';
import { readIfPresent } from '../base/files.js';
import { realTarget, STATE_DIR, shownPath, within } from '../base/paths.js';
import type { Disk } from './disk.js';

/** A project's folders, none of which may lead out of it. */
export class Project {
  readonly root: string;
  readonly stateDir: string;
  readonly runsDir: string;

  /** `env` is given to git and to commands. */
  constructor(
    root: string,
    readonly env: NodeJS.ProcessEnv,
    readonly disk: Disk,
  ) {
    this.root = realpathSync.native(root);
    this.stateDir = this.folder(STATE_DIR);
    this.runsDir = this.folder(`${STATE_DIR}/runs`);
  }

  /** Where a folder of the project really is. */
  folder(path: string): string {
    const written = join(this.root, path);
    const real = realTarget(written);
    if (real === written || within(this.root, real)) return real;
    const message = `${shownPath(written)} leads out of the project through a symbolic link, to ${real}.`;
    throw new RunthroughError('usage', `${message} Replace the link with a folder.`);
  }

  /** The `artifacts_dir` of every workflow that was ever started here. */
  artifactsDirs(): string[] {
    return readIfPresent(join(this.stateDir, 'artifacts-dirs'))?.toString().split('\n').filter(Boolean) ?? [];
  }

  prepareFor(artifactsDir: string): void {
    if (this.artifactsDirs().includes(artifactsDir) && readIfPresent(join(this.stateDir, '.gitignore'))?.length) return;
    mkdirSync(this.stateDir, { recursive: true });
    writeFileSync(join(this.stateDir, '.gitignore'), '*\n');
    appendFileSync(join(this.stateDir, 'artifacts-dirs'), `\n${artifactsDir}\n`);
  }
}

import { symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import {
  entryAt,
  isFolder,
  listFolder,
  makeFolder,
  readIfFile,
  removeFolder,
  temporaryFolder,
} from '../../base/fs/files.js';
import { realTarget } from '../../base/fs/paths.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import type { Guard } from '../../runtime/guard/guard.js';
import type { FileRule } from '../../sandbox/types.js';

const STARTER = String.raw`(?<=(?:^|[;&|(\n]|\b(?:node|python[\d.]*|(?:ba|z)?sh|ruby|perl|php|bun|tsx|run|exec)\s)(?:\s*-\S+\s)*\s*["']?)`;
const ROOT = String.raw`(?:(?:\$\{CLAUDE_PROJECT_DIR[^}]*\}|\$CLAUDE_PROJECT_DIR|\$\(git rev-parse --show-toplevel\))(["']?)/|\./)?`;
/** Matches a file that a command runs, as opposed to one that it is given. The groups are a quote and the path. */
const SCRIPT = new RegExp(String.raw`${STARTER}${ROOT}([\w.@+-]+(?:/[\w.@+-]+)*)`, 'g');

interface Script {
  path: string;
  mode: number;
  bytes: Buffer;
}

/**
 * The scripts that hooks and MCP servers start, as they were when the run began. The sandbox shows the original in the
 * place of one that an agent has changed. If that place is gone, it runs from a folder that links to the rest of the project.
 */
export class CommittedScripts {
  private folder?: string;

  private constructor(
    private readonly scripts: Script[],
    private readonly isSandboxed = false,
  ) {}

  static async of(guard: Guard, commands: string[]): Promise<CommittedScripts> {
    const named = commands.flatMap((command) => [...command.matchAll(SCRIPT)].map(([, , path = '']) => path));
    const { base } = guard.run.state;
    if (named.length === 0) return new CommittedScripts([]);
    const { isOff } = await guard.sandboxScope();
    if (base === undefined) return new CommittedScripts(pinnedScripts(guard, named), !isOff);
    // A script in a program's own folder has its helpers beside it.
    const folders = named.filter((path) => /^\.\w+\//.test(path)).map((path) => `${posix.dirname(path)}/`);
    const isHelper = (path: string): boolean => !path.endsWith('.md') && folders.some((one) => path.startsWith(one));
    const files = await filesAtCommit(guard.project, base, (path) => named.includes(path) || isHelper(path));
    return new CommittedScripts(
      files.filter(({ isLink }) => !isLink),
      !isOff,
    );
  }

  /** The words of a command that is to run in `cwd`, and what the sandbox must show to it. */
  resolve(words: string[], cwd: string): { words: string[]; files: FileRule[] } {
    const changed = this.scripts.filter((script) => !isIntact(script, cwd)).map(({ path }) => path);
    if (changed.length === 0) return { words, files: [] };
    const folder = this.writeCopies();
    if (this.isSandboxed && changed.every((path) => isPlainFile(join(cwd, path))))
      return {
        words,
        files: changed.map((path) => ({ path: join(cwd, path), access: 'read', source: join(folder, path) })),
      };
    this.linkOthers(folder, cwd);
    const redirect = (whole: string, quote: string | undefined, path: string): string =>
      this.scripts.some((script) => script.path === path) ? `${folder}${quote ?? ''}/${path}` : whole;
    return { words: words.map((word) => word.replace(SCRIPT, redirect)), files: [{ path: folder, access: 'read' }] };
  }

  remove(): void {
    if (this.folder) removeFolder(this.folder);
  }

  private writeCopies(): string {
    if (this.folder) return this.folder;
    // A command may name the folder without quotes, and the person's own temporary folder may have a space in its path.
    const folder = temporaryFolder('scripts', '/tmp');
    for (const { path, mode, bytes } of this.scripts) {
      makeFolder(dirname(join(folder, path)));
      writeFileSync(join(folder, path), bytes, { mode });
    }
    this.folder = folder;
    return folder;
  }

  /** A script may find the project's files from its own path. */
  private linkOthers(folder: string, cwd: string): void {
    const above = (path: string): string[] =>
      path === '.' ? [] : [posix.dirname(path), ...above(posix.dirname(path))];
    for (const inner of new Set(this.scripts.flatMap(({ path }) => above(path))))
      for (const { name } of isFolder(join(cwd, inner)) ? listFolder(join(cwd, inner)) : [])
        if (!entryAt(join(folder, inner, name))) symlinkSync(join(cwd, inner, name), join(folder, inner, name));
  }
}

const isPlainFile = (file: string): boolean => entryAt(file)?.isFile() === true && realTarget(file) === file;

/** A script that can no longer be executed has changed too. */
function isIntact({ path, mode, bytes }: Script, cwd: string): boolean {
  const file = join(cwd, path);
  const lostBits = mode & ~(entryAt(file)?.mode ?? 0) & 0o100;
  return isPlainFile(file) && lostBits === 0 && readIfFile(file)?.equals(bytes) === true;
}

/** With no commit to go back to, each script is kept as the first agent that needed it found it. */
function pinnedScripts(guard: Guard, paths: string[]): Script[] {
  return [...new Set(paths.filter((path) => !path.split('/').includes('..')))].flatMap((path) => {
    const file = join(guard.project.root, path);
    const { mode, data } = guard.pinned(`script-${encodeURIComponent(path)}`, () => ({
      mode: entryAt(file)?.mode ?? 0,
      data: entryAt(file)?.isFile() ? readIfFile(file)?.toString('base64') : undefined,
    }));
    return data === undefined ? [] : { path, mode, bytes: Buffer.from(data, 'base64') };
  });
}

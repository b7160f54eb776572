import { symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { entryAt, makeFolder, readIfFile, removeFolder, temporaryFolder } from '../../base/fs/files.js';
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
 * The scripts that hooks and MCP servers start, as they were when the run began. If an agent changes one, or its copy
 * of the project lacks one, the original runs from a temporary folder.
 */
export class CommittedScripts {
  private folder?: string;

  private constructor(private readonly scripts: Script[]) {}

  static async of(guard: Guard, commands: string[]): Promise<CommittedScripts> {
    const named = commands.flatMap((command) => [...command.matchAll(SCRIPT)].map(([, , path = '']) => path));
    const { base } = guard.run.state;
    if (named.length === 0) return new CommittedScripts([]);
    if (base === undefined) return new CommittedScripts(pinnedScripts(guard, named));
    // A script in a program's own folder has its helpers beside it.
    const folders = named.filter((path) => /^\.\w+\//.test(path)).map((path) => `${posix.dirname(path)}/`);
    const isHelper = (path: string): boolean => !path.endsWith('.md') && folders.some((one) => path.startsWith(one));
    const files = await filesAtCommit(guard.project, base, (path) => named.includes(path) || isHelper(path));
    return new CommittedScripts(files.filter(({ isLink }) => !isLink));
  }

  /** The words of a command that is to run in `cwd`, and what the sandbox must show to it. */
  resolve(words: string[], cwd: string): { words: string[]; files: FileRule[] } {
    if (this.scripts.every(({ path, bytes }) => readIfFile(join(cwd, path))?.equals(bytes)))
      return { words, files: [] };
    const folder = this.writeCopies(cwd);
    const redirect = (whole: string, quote: string | undefined, path: string): string =>
      this.scripts.some((script) => script.path === path) ? `${folder}${quote ?? ''}/${path}` : whole;
    return { words: words.map((word) => word.replace(SCRIPT, redirect)), files: [{ path: folder, access: 'read' }] };
  }

  remove(): void {
    if (this.folder) removeFolder(this.folder);
  }

  private writeCopies(cwd: string): string {
    if (this.folder) return this.folder;
    // A command may name the folder without quotes, and the person's own temporary folder may have a space in its path.
    const folder = temporaryFolder('scripts', '/tmp');
    for (const { path, mode, bytes } of this.scripts) {
      makeFolder(dirname(join(folder, path)));
      writeFileSync(join(folder, path), bytes, { mode });
    }
    for (const name of ['node_modules', 'package.json'].filter((one) => !entryAt(join(folder, one))))
      symlinkSync(join(cwd, name), join(folder, name));
    this.folder = folder;
    return folder;
  }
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

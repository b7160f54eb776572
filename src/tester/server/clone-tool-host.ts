import { writeFileSync } from 'node:fs';
import { dirname, isAbsolute, sep } from 'node:path';
import type { FileAccess } from '../../agents/tools/file-tools.js';
import { fileTools, useFileTool } from '../../agents/tools/toolset.js';
import type { PermissionResult, ToolHost, ToolRequest } from '../../agents/types.js';
import { messageOf } from '../../base/errors.js';
import { entryAt, makeFolder, walk } from '../../base/fs/files.js';
import { realTarget, within } from '../../base/fs/paths.js';
import type { AccessDenied, AccessResult } from '../../runtime/guard/guard.js';
import { accepted, type Result, refused } from '../../runtime/result.js';
import { refusal } from '../../runtime/tools/call.js';

export interface Writing {
  /** For the agent's sake. */
  roots: readonly string[];
  allows(path: string): boolean;
  onStray(path: string): void;
}

/** The guard of an agent in a clone. It reads there and nowhere else, and has no shell, so no token is within its reach. */
export class CloneToolHost implements ToolHost, FileAccess {
  readonly hasShell = false;
  readonly isReadOnly: boolean;
  readonly tools: ToolHost['tools'];
  /** What it was allowed to change. */
  readonly written = new Set<string>();

  /** With no `writing`, it has no tool that writes. */
  constructor(
    readonly cwd: string,
    private readonly writing?: Writing,
  ) {
    this.isReadOnly = !writing;
    this.tools = fileTools(
      (name) => name === 'list_files' || name === 'search' || (['remove', 'move'].includes(name) && !this.isReadOnly),
    );
  }

  readonly call: ToolHost['call'] = async (tool, args) => {
    const isOffered = this.tools.some(({ name }) => name === tool);
    const { text, outcome } = isOffered
      ? await useFileTool(this, tool, args, new AbortController().signal)
      : refusal(`There is no tool "${tool}".`);
    return { text, failed: outcome !== 'accepted' };
  };

  async authorize(deed: ToolRequest): Promise<PermissionResult> {
    if (deed.kind === 'shell') return this.run();
    const ruling = await (deed.kind === 'read' ? this.ruleOnRead(deed.path) : this.ruleOnWrite(deed.path));
    return 'refused' in ruling ? ruling : { path: ruling.file };
  }

  async paths(): Promise<string[]> {
    return [...walk(this.cwd, (name) => name !== '.git')];
  }

  async run(): Promise<AccessDenied> {
    return { refused: 'Nothing can be run here.' };
  }

  report({ refused }: AccessDenied): string {
    return refused;
  }

  /** What the agent writes is committed even if the repository ignores it. */
  async ignoredAmong(): Promise<Set<string>> {
    return new Set();
  }

  async ruleOnRead(path: string): Promise<AccessResult> {
    const found = this.locate(path);
    return 'why' in found ? { refused: `Cannot read ${path}: ${found.why}.` } : { file: found.file };
  }

  async write(path: string, bytes: Buffer): Promise<Result> {
    const ruling = await this.ruleOnWrite(path);
    if ('refused' in ruling) return refused(ruling.refused);
    makeFolder(dirname(ruling.file));
    writeFileSync(ruling.file, bytes);
    return accepted();
  }

  async ruleOnWrite(path: string): Promise<AccessResult> {
    const { writing } = this;
    const found = this.locate(path);
    if (!writing) return { refused: `Cannot write ${path}: proposing changes nothing.` };
    if ('inner' in found && entryAt(found.file)?.isDirectory())
      return { refused: `Cannot write ${path}: it is a folder.` };
    if ('inner' in found && writing.allows(found.inner)) {
      this.written.add(found.inner);
      return { file: found.file };
    }
    writing.onStray('inner' in found ? found.inner : path);
    return {
      refused: `Cannot write ${path}: tests go under ${writing.roots.join(', ')}, and nowhere else. This was reported.`,
    };
  }

  private locate(path: string): { file: string; inner: string } | { why: string } {
    try {
      const file = realTarget(isAbsolute(path) ? path : this.cwd + sep + path);
      const inner = within(this.cwd, file);
      if (inner === undefined) return { why: 'it is not inside the repository' };
      return inner.toLowerCase().split('/').includes('.git') ? { why: "it is git's own" } : { file, inner };
    } catch (error) {
      return { why: `it is not a usable path (${messageOf(error)})` };
    }
  }
}

import { writeFileSync } from 'node:fs';
import { dirname, isAbsolute, sep } from 'node:path';
import type { AgentWorkdir } from '../../../agents/tools/guarded-folder.js';
import { fileTools, useFileTool } from '../../../agents/tools/toolset.js';
import type { PermissionResult, ToolHost, ToolRequest } from '../../../agents/types.js';
import { messageOf } from '../../../base/errors.js';
import { entryAt, makeFolder, walk } from '../../../base/fs/files.js';
import { realTarget, within } from '../../../base/fs/paths.js';
import type { AccessResult, GuardRefusal } from '../../../runtime/guard/guard.js';
import { accepted, type Result, refused } from '../../../runtime/result.js';
import { refusal } from '../../../runtime/tools/call.js';
import type { CloneShell } from './clone-shell.js';

interface WriteScope {
  /** The folders that a refusal names. */
  roots: readonly string[];
  allows(path: string): boolean;
  onRefused(path: string): void;
  shell?: CloneShell | undefined;
}

/** The tools of an agent in a clone. They read nothing outside the clone, and any shell is in the sandbox, so it can reach no token. */
export class CloneToolHost implements ToolHost, AgentWorkdir {
  readonly hasShell: boolean;
  readonly isReadOnly: boolean;
  readonly tools: ToolHost['tools'];
  /** The paths that the agent was allowed to change. */
  readonly written = new Set<string>();

  /** With no `scope`, the agent gets no tool that writes. */
  constructor(
    readonly cwd: string,
    private readonly scope?: WriteScope,
  ) {
    this.isReadOnly = !scope;
    this.hasShell = scope?.shell !== undefined;
    const offered = ['list_files', 'search', ...(scope ? ['remove', 'move'] : [])];
    this.tools = fileTools((name) => offered.includes(name));
  }

  readonly call: ToolHost['call'] = async (tool, args) => {
    const isOffered = this.tools.some(({ name }) => name === tool);
    const { text, outcome } = isOffered
      ? await useFileTool(this, tool, args, new AbortController().signal)
      : refusal('unknown_tool', `There is no tool "${tool}".`);
    return { text, failed: outcome !== 'accepted' };
  };

  async authorize(request: ToolRequest): Promise<PermissionResult> {
    if (request.kind === 'shell' && this.scope?.shell) return this.scope.shell.authorize(request.command);
    if (!('path' in request)) return this.run();
    const access = await (request.kind === 'read' ? this.checkRead(request.path) : this.checkWrite(request.path));
    return 'refused' in access ? access : { path: access.file };
  }

  async paths(): Promise<string[]> {
    return [...walk(this.cwd, (name) => name !== '.git')];
  }

  async run(): Promise<GuardRefusal> {
    return { refused: 'Nothing can be run here.' };
  }

  report({ refused }: GuardRefusal): string {
    return refused;
  }

  /** What the agent writes is committed even if the repository ignores it. */
  async ignoredAmong(): Promise<Set<string>> {
    return new Set();
  }

  async checkRead(path: string): Promise<AccessResult> {
    const found = this.locate(path);
    return 'why' in found ? { refused: `Cannot read ${path}: ${found.why}.` } : { file: found.file };
  }

  async write(path: string, bytes: Buffer): Promise<Result> {
    const access = await this.checkWrite(path);
    if ('refused' in access) return refused('not_allowed', access.refused);
    makeFolder(dirname(access.file));
    writeFileSync(access.file, bytes);
    return accepted();
  }

  async checkWrite(path: string): Promise<AccessResult> {
    const { scope } = this;
    const found = this.locate(path);
    if (!scope) return { refused: `Cannot write ${path}: proposing changes nothing.` };
    if ('inner' in found && entryAt(found.file)?.isDirectory())
      return { refused: `Cannot write ${path}: it is a folder.` };
    if ('inner' in found && scope.allows(found.inner)) {
      this.written.add(found.inner);
      return { file: found.file };
    }
    scope.onRefused('inner' in found ? found.inner : path);
    const roots = scope.roots.join(', ');
    return { refused: `Cannot write ${path}: tests go under ${roots}, and nowhere else. This was reported.` };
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

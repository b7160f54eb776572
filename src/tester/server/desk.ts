import { rmSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, sep } from 'node:path';
import type { FilePlace } from '../../agents/file-tools.js';
import type { Deed, Desk, Permit } from '../../agents/session.js';
import { fileTools, useFileTool } from '../../agents/toolset.js';
import { messageOf } from '../../base/errors.js';
import { entryAt, makeFolder, walk } from '../../base/files.js';
import { realTarget, within } from '../../base/paths.js';
import type { Ruling } from '../../runtime/guard.js';
import { accepted, type Result, refused } from '../../runtime/result.js';
import { refusal } from '../../runtime/tools.js';

export interface Writing {
  /** For the agent's sake. */
  roots: readonly string[];
  allows(path: string): boolean;
  onStray(path: string): void;
}

/** The guard of an agent in a clone. It reads there and nowhere else, and has no shell, so no token is within its reach. */
export class CloneDesk implements Desk, FilePlace {
  readonly hasShell = false;
  readonly commandEnv = {};
  readonly isReadOnly: boolean;
  readonly tools: Desk['tools'];
  /** What it was allowed to change. */
  readonly written = new Set<string>();

  /** With no `writing`, it has no tool that writes. */
  constructor(
    readonly cwd: string,
    private readonly writing?: Writing,
  ) {
    this.isReadOnly = !writing;
    this.tools = fileTools(
      (name) => name === 'list_files' || name === 'search' || (name === 'remove' && !this.isReadOnly),
    );
  }

  readonly call: Desk['call'] = async (tool, args) => {
    const isOffered = this.tools.some(({ name }) => name === tool);
    const { text, outcome } = isOffered
      ? await useFileTool(this, tool, args, new AbortController().signal)
      : refusal(`There is no tool "${tool}".`);
    return { text, failed: outcome !== 'accepted' };
  };

  async permit(deed: Deed): Promise<Permit> {
    if (deed.kind === 'shell') return this.ruleOnShell();
    const ruling = deed.kind === 'read' ? this.ruleOnRead(deed.path) : this.ruleOnWrite(deed.path);
    return 'refused' in ruling ? ruling : { path: ruling.file };
  }

  async paths(): Promise<string[]> {
    return [...walk(this.cwd, (name) => name !== '.git')];
  }

  ruleOnShell(): { refused: string } {
    return { refused: 'Nothing can be run here.' };
  }

  ruleOnRead(path: string): Ruling {
    const found = this.locate(path);
    return 'why' in found ? { refused: `Cannot read ${path}: ${found.why}.` } : { file: found.file };
  }

  write(path: string, change: Buffer | 'remove'): Result {
    const ruling = this.ruleOnWrite(path);
    if ('refused' in ruling) return refused(ruling.refused);
    if (change === 'remove' && !entryAt(ruling.file)) return refused(`Cannot remove ${path}: there is no such file.`);
    makeFolder(dirname(ruling.file));
    if (change === 'remove') rmSync(ruling.file);
    else writeFileSync(ruling.file, change);
    return accepted();
  }

  private ruleOnWrite(path: string): Ruling {
    const { writing } = this;
    const found = this.locate(path);
    if (!writing) return { refused: `Cannot write ${path}: proposing changes nothing.` };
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

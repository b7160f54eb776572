import { readFileSync } from 'node:fs';
import { isAbsolute, join, sep } from 'node:path';
import { messageOf } from '../base/errors.js';
import { entryAt, walk } from '../base/files.js';
import { realTarget, STATE_DIR, within } from '../base/paths.js';
import { shellLine } from '../input/shell-line.js';
import { decode, withNewlines } from '../input/text.js';
import type { Guard, Ruling } from '../runtime/guard.js';
import { markAs } from '../runtime/origin.js';
import type { Project } from '../runtime/project.js';
import { unignoredFiles } from '../runtime/project-files.js';
import { type Result, refused } from '../runtime/result.js';
import { shellPrefixesOf } from '../workflow/workflow.js';
import { withheldFromCommands } from './environment.js';
import type { Deed, Edit, Permit } from './session.js';
import { ruleOnShell } from './shell-rule.js';

/** The guard as seen from the agent's folder, which is the project or else a copy of part of it. */
export class Workplace {
  readonly cwd: string;

  /** `kept` are the secret variables that its commands keep. */
  constructor(
    private readonly guard: Guard,
    readonly project: Project,
    private readonly kept: string[],
    readonly copy?: string,
  ) {
    this.cwd = copy ?? project.root;
  }

  /** For a command that we start ourselves. */
  get commandEnv(): NodeJS.ProcessEnv {
    const withheld = withheldFromCommands(this.project.env, this.kept);
    return Object.fromEntries(Object.entries(this.project.env).filter(([name]) => !withheld.includes(name)));
  }

  async paths(): Promise<string[]> {
    return this.copy === undefined ? unignoredFiles(this.cwd, this.project.env) : [...walk(this.cwd)];
  }

  permit(deed: Deed): Permit {
    if (deed.kind === 'shell') return this.ruleOnShell(deed.command);
    const ruling = deed.kind === 'read' ? this.ruleOnRead(deed.path) : this.ruleOnChange(deed);
    if ('refused' in ruling) return ruling;
    return { path: ruling.file, text: deed.kind === 'write' ? ruling.bytes?.toString() : undefined };
  }

  ruleOnRead(path: string): Ruling {
    return this.copy === undefined ? this.guard.ruleOnRead(path) : this.inCopy('read', path, () => ({ file: '' }));
  }

  /** Changes the project itself, also for an agent that works in a copy. */
  write(path: string, change: Buffer | 'remove'): Result {
    if (this.copy === undefined) return this.guard.write(path, change);
    const ruling = this.inCopy('write', path, () => ({ file: '' }));
    return 'refused' in ruling
      ? refused(ruling.refused)
      : this.guard.write(within(this.copy, ruling.file) ?? '', change);
  }

  ruleOnShell(command: string): { command: string } | { refused: string } {
    const { guard, project, cwd } = this;
    const { status } = guard.run.state;
    if (status !== 'working') return { refused: `Cannot run that: the run is ${status}.` };
    const prefixes = shellPrefixesOf(guard.run.workflow, guard.phase);
    const ruling = ruleOnShell(command, { prefixes, whyNot: (word) => this.whyNotAnArgument(word) });
    if ('refused' in ruling) return ruling;
    const marks = Object.entries(markAs('agent', project)).map(([name, value]) => `${name}=${value}`);
    const setup = [
      ['cd', cwd],
      ['unset', ...withheldFromCommands(project.env, this.kept)],
      ['export', ...marks],
    ];
    return {
      command: `(${shellLine(setup.map((words) => ({ words, joinsErrors: false, next: '&&' })))} { ${ruling.line}; })`,
    };
  }

  private ruleOnChange(deed: Extract<Deed, { kind: 'write' | 'edit' }>): Ruling {
    const text = deed.kind === 'write' ? deed.text : this.edited(deed.path, deed.edits);
    const rule = (path: string): Ruling =>
      this.guard.ruleOnWrite(path, text === undefined ? 'unknown' : Buffer.from(text));
    return this.copy === undefined ? rule(deed.path) : this.inCopy('write', deed.path, rule);
  }

  /** What a file would say after these edits, if each of them fits it exactly. */
  private edited(path: string, edits: Edit[]): string | undefined {
    const ruling = this.ruleOnRead(path);
    const text =
      'file' in ruling && entryAt(ruling.file)?.isFile() ? decode(readFileSync(ruling.file))?.text : undefined;
    return edits.reduce((before, edit) => before && applied(before, edit), text && withNewlines(text));
  }

  /** Rules on the project's counterpart of a file in the copy. */
  private inCopy(verb: string, path: string, rule: (path: string) => Ruling): Ruling {
    try {
      const inner = within(this.cwd, this.target(path));
      if (inner === undefined) return { refused: `Cannot ${verb} ${path}: it is not inside the project.` };
      const ruling = rule(inner);
      return 'refused' in ruling ? ruling : { ...ruling, file: join(this.cwd, inner) };
    } catch (error) {
      return { refused: `Cannot ${verb} ${path}: it is not a usable path (${messageOf(error)}).` };
    }
  }

  /** Any word may be a path. Most are not, so only one that leads to something hidden is held against a command. */
  private whyNotAnArgument(word: string): string | undefined {
    let file: string;
    try {
      file = this.target(word);
    } catch {
      return undefined;
    }
    const { home } = this.project;
    if (this.copy !== undefined && within(this.copy, file) !== undefined) return undefined;
    if (this.copy !== undefined)
      return within(home, file) === undefined ? undefined : 'is not in this copy of the project';
    const inner = within(this.cwd, file) ?? within(home, file);
    const isHidden = inner?.split('/').includes(STATE_DIR) && 'refused' in this.guard.ruleOnRead(file);
    return isHidden ? "is private, or is the engine's own state" : undefined;
  }

  private target(path: string): string {
    return realTarget(isAbsolute(path) ? path : this.cwd + sep + path);
  }
}

/** Undefined unless the text to replace is there, and but once if only one is to be replaced. */
export function applied(text: string, { from, to, everywhere }: Edit): string | undefined {
  const parts = from === '' ? [] : text.split(from);
  return parts.length === 2 || (everywhere && parts.length > 2) ? parts.join(to) : undefined;
}

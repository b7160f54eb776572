import { readFileSync } from 'node:fs';
import { isAbsolute, join, sep } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { entryAt, walk } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, realTarget, within } from '../../base/fs/paths.js';
import type { ProcessResult } from '../../base/process/run.js';
import { which, withTrustedPath } from '../../base/process/which.js';
import { unignoredFiles } from '../../checkout/file-hashes.js';
import { decode, withNewlines } from '../../input/encoding.js';
import type { AccessDenied, AccessResult, FileChange, Guard } from '../../runtime/guard/guard.js';
import { markAs } from '../../runtime/guard/process-origin.js';
import { RunSandbox } from '../../runtime/guard/run-sandbox.js';
import { shellOf } from '../../runtime/guard/shell-rules.js';
import { type Result, refused } from '../../runtime/result.js';
import { deniedCommand } from '../../sandbox/deny-rules.js';
import type { PermissionResult, TextEdit, ToolRequest } from '../types.js';
import { checkShellCommand } from './shell-policy.js';

const COMMAND_SECONDS = 600;

/** The folder in which an agent works, with the rules on it. */
export interface FileAccess {
  readonly cwd: string;
  /** Every file that may be worth listing. */
  paths(): Promise<string[]>;
  checkRead(path: string): Promise<AccessResult>;
  checkWrite(path: string, change: FileChange): Promise<AccessResult>;
  /** Those of these absolute paths that the agent may not change because git ignores them. */
  ignoredAmong(files: string[]): Promise<Set<string>>;
  /** The words for a refusal that the agent meets. */
  report(refusal: AccessDenied): string;
  write(path: string, bytes: Buffer): Promise<Result>;
  run(command: string, signal: AbortSignal): Promise<ProcessResult | AccessDenied>;
}

/** The guard as seen from the agent's folder, which is the project or else a copy of part of it. */
export class GuardedFolder implements FileAccess {
  readonly cwd: string;

  /** `kept` are the secret variables that its commands keep. */
  constructor(
    private readonly guard: Guard,
    private readonly allowedEnv: string[],
    readonly copy?: string,
  ) {
    this.cwd = copy ?? guard.project.root;
  }

  async paths(): Promise<string[]> {
    if (this.copy === undefined) return unignoredFiles(this.cwd, this.guard.project.env);
    return [...walk(this.cwd, (name) => !PACKAGE_FOLDERS.includes(name))];
  }

  /** A command that is allowed has yet to be run, with `run`. */
  async permit(request: ToolRequest): Promise<PermissionResult> {
    const ruling = request.kind === 'shell' ? this.ruleOnShell(request.command) : await this.ruleOnFile(request);
    if ('refused' in ruling) return { refused: this.report(ruling) };
    return 'line' in ruling
      ? {}
      : { path: ruling.file, text: request.kind === 'write' ? ruling.bytes?.toString() : undefined };
  }

  report(refusal: AccessDenied): string {
    return this.guard.report(refusal);
  }

  checkRead(path: string): Promise<AccessResult> {
    return this.copy === undefined ? this.guard.checkRead(path) : this.inCopy('read', path, async () => ({ file: '' }));
  }

  checkWrite(path: string, change: FileChange): Promise<AccessResult> {
    const rule = (inProject: string): Promise<AccessResult> => this.guard.checkWrite(inProject, change);
    return this.copy === undefined ? rule(path) : this.inCopy('write', path, rule);
  }

  async ignoredAmong(files: string[]): Promise<Set<string>> {
    const ignored = await this.guard.unnamedIgnored(files.flatMap((file) => within(this.cwd, file) ?? []));
    return new Set([...ignored].map((path) => join(this.cwd, path)));
  }

  /** Changes the project itself, also for an agent that works in a copy. */
  async write(path: string, bytes: Buffer): Promise<Result> {
    if (this.copy === undefined) return this.guard.write(path, bytes);
    const ruling = await this.inCopy('write', path, async () => ({ file: '' }));
    return 'refused' in ruling
      ? refused('not_allowed', ruling.refused)
      : this.guard.write(within(this.copy, ruling.file) ?? '', bytes);
  }

  async run(command: string, signal: AbortSignal, seconds = COMMAND_SECONDS): Promise<ProcessResult | AccessDenied> {
    const ruling = this.ruleOnShell(command);
    if ('refused' in ruling) return ruling;
    const { cwd, copy } = this;
    const { project, phase } = this.guard;
    const sandbox = new RunSandbox({ ...(await this.guard.sandboxScope()), allowedEnv: this.allowedEnv }, project.env);
    const shell = which('bash', withTrustedPath(project.env, project.root)) ?? 'sh';
    return sandbox.run(
      { kind: 'shell', isReadOnly: phase.writes.length === 0, copy },
      {
        argv: [shell, '-c', ruling.line],
        cwd,
        env: markAs('agent', project),
        timeoutSeconds: Math.min(seconds, COMMAND_SECONDS),
        signal,
      },
    );
  }

  private ruleOnShell(command: string): { line: string } | AccessDenied {
    const { run, access } = this.guard;
    if (run.state.status !== 'working') return { refused: `Cannot run that: the run is ${run.state.status}.` };
    const ruling = checkShellCommand(command, shellOf(run));
    const rule = 'line' in ruling && deniedCommand(access.claude, command);
    return rule ? { refused: `Cannot run that: the deny rule ${rule} forbids it.` } : ruling;
  }

  private async ruleOnFile(request: Exclude<ToolRequest, { kind: 'shell' }>): Promise<AccessResult> {
    if (request.kind === 'read') return this.checkRead(request.path);
    const text = request.kind === 'write' ? request.text : await this.edited(request.path, request.edits);
    return this.checkWrite(request.path, text === undefined ? 'unknown' : Buffer.from(text));
  }

  /** What a file would say after these edits, if each of them fits it exactly. */
  private async edited(path: string, edits: TextEdit[]): Promise<string | undefined> {
    const ruling = await this.checkRead(path);
    const text = 'file' in ruling && entryAt(ruling.file)?.isFile() ? decode(readFileSync(ruling.file)) : undefined;
    return edits.reduce((before, edit) => before && applied(before, edit), text && withNewlines(text));
  }

  /** Rules on the project's counterpart of a file in the copy. */
  private async inCopy(
    verb: string,
    path: string,
    rule: (path: string) => Promise<AccessResult>,
  ): Promise<AccessResult> {
    let inner: string | undefined;
    try {
      inner = within(this.cwd, realTarget(isAbsolute(path) ? path : this.cwd + sep + path));
    } catch (error) {
      return { refused: `Cannot ${verb} ${path}: it is not a usable path (${messageOf(error)}).` };
    }
    if (inner === undefined) return { refused: `Cannot ${verb} ${path}: it is not inside the project.` };
    const ruling = await rule(inner);
    return 'refused' in ruling ? ruling : { ...ruling, file: join(this.cwd, inner) };
  }
}

/** Undefined unless the text to replace is there, and but once if only one is to be replaced. */
export function applied(text: string, { from, to, everywhere }: TextEdit): string | undefined {
  const parts = from === '' ? [] : text.split(from);
  return parts.length === 2 || (everywhere && parts.length > 2) ? parts.join(to) : undefined;
}

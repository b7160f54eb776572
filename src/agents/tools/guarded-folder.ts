import { readFileSync } from 'node:fs';
import { isAbsolute, join, sep } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { entryAt, walk } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, realTarget, within } from '../../base/fs/paths.js';
import type { ProcessResult } from '../../base/process/run.js';
import { which, withTrustedPath } from '../../base/process/which.js';
import { maskerFor } from '../../base/text/secrets.js';
import { unignoredFiles } from '../../checkout/file-hashes.js';
import { decode, withNewlines } from '../../input/encoding.js';
import type { AccessResult, Guard, GuardRefusal, ProposedWrite } from '../../runtime/guard/guard.js';
import { markAs } from '../../runtime/guard/process-origin.js';
import { RunSandbox } from '../../runtime/guard/run-sandbox.js';
import { shellOf } from '../../runtime/guard/shell-rules.js';
import { type Result, refused } from '../../runtime/result.js';
import { deniedCommand, deniedTool } from '../../sandbox/deny-rules.js';
import type { CommandPurpose } from '../../sandbox/policy.js';
import type { ExecRequest } from '../../sandbox/types.js';
import type { PermissionResult, TextEdit, ToolRequest } from '../types.js';
import { checkShellCommand } from './shell-policy.js';
import { whyUnfetchable } from './web.js';

const COMMAND_SECONDS = 600;

/** The folder in which an agent works, and the checks on what it does there. */
export interface AgentWorkdir {
  readonly cwd: string;
  /** The files to list or search, before read access is checked. */
  paths(): Promise<string[]>;
  checkRead(path: string): Promise<AccessResult>;
  checkWrite(path: string, change: ProposedWrite): Promise<AccessResult>;
  /** Those of these absolute paths that the agent may not change because git ignores them. */
  ignoredAmong(files: string[]): Promise<Set<string>>;
  /** Records a refusal, and returns its text for the agent. */
  report(refusal: GuardRefusal): string;
  write(path: string, bytes: Buffer): Promise<Result>;
  run(command: string, signal: AbortSignal): Promise<ProcessResult | GuardRefusal>;
}

/** The guard as seen from the agent's folder, which is the project or else a copy of part of it. */
export class GuardedFolder implements AgentWorkdir {
  readonly cwd: string;

  /** `allowedEnv` names the secret variables that the agent's commands keep. */
  constructor(
    readonly guard: Guard,
    private readonly allowedEnv: string[],
    readonly copy?: string,
  ) {
    this.cwd = copy ?? guard.project.root;
  }

  async paths(): Promise<string[]> {
    if (this.copy === undefined) return unignoredFiles(this.cwd, this.guard.project.env);
    return [...walk(this.cwd, (name) => !PACKAGE_FOLDERS.includes(name))];
  }

  /** Checks a call of the program's own tool. An allowed command must then be started with `run`. */
  async authorize(request: ToolRequest): Promise<PermissionResult> {
    if (request.kind === 'fetch' || request.kind === 'search') return this.checkWeb(request);
    const verdict = request.kind === 'shell' ? this.checkShell(request.command) : await this.checkFile(request);
    if ('refused' in verdict) return { refused: this.report(verdict) };
    return 'line' in verdict
      ? {}
      : { path: verdict.file, text: request.kind === 'write' ? verdict.bytes?.toString() : undefined };
  }

  report(refusal: GuardRefusal): string {
    return this.guard.report(refusal);
  }

  checkRead(path: string): Promise<AccessResult> {
    return this.copy === undefined ? this.guard.checkRead(path) : this.inCopy('read', path);
  }

  checkWrite(path: string, change: ProposedWrite): Promise<AccessResult> {
    return this.copy === undefined ? this.guard.checkWrite(path, change) : this.inCopy('write', path, change);
  }

  async ignoredAmong(files: string[]): Promise<Set<string>> {
    const ignored = await this.guard.unnamedIgnored(files.flatMap((file) => within(this.cwd, file) ?? []));
    return new Set([...ignored].map((path) => join(this.cwd, path)));
  }

  /** Changes the project itself, also for an agent that works in a copy. */
  async write(path: string, bytes: Buffer): Promise<Result> {
    if (this.copy === undefined) return this.guard.write(path, bytes);
    const verdict = await this.inCopy('write', path);
    return 'refused' in verdict
      ? refused('not_allowed', verdict.refused)
      : this.guard.write(within(this.copy, verdict.file) ?? '', bytes);
  }

  async run(command: string, signal: AbortSignal, seconds = COMMAND_SECONDS): Promise<ProcessResult | GuardRefusal> {
    const verdict = this.checkShell(command);
    if ('refused' in verdict) return verdict;
    const timeoutSeconds = Math.min(seconds, COMMAND_SECONDS);
    return this.execute({ argv: [this.shell, '-c', verdict.line], env: {}, timeoutSeconds, signal });
  }

  get shell(): string {
    const { env, root } = this.guard.project;
    return which('bash', withTrustedPath(env, root)) ?? 'sh';
  }

  /** Runs a program with the rights of the agent's own commands, and `more`. The phase's `shell` has no say. */
  async execute(
    request: Omit<ExecRequest, 'cwd'>,
    more: Partial<CommandPurpose> = {},
    sandbox?: RunSandbox,
  ): Promise<ProcessResult> {
    const { cwd, copy } = this;
    const { project, phase } = this.guard;
    const purpose: CommandPurpose = { kind: 'shell', isReadOnly: phase.writes.length === 0, copy, ...more };
    const env = { ...request.env, ...markAs('agent', project) };
    return (sandbox ?? (await this.sandbox())).run(purpose, { ...request, cwd, env });
  }

  /** With a `cacheSuffix`, it has package caches of its own. */
  async sandbox(cacheSuffix?: string): Promise<RunSandbox> {
    const scope = await this.guard.sandboxScope();
    const cacheName = cacheSuffix ? `${scope.cacheName}-${cacheSuffix}` : scope.cacheName;
    return new RunSandbox({ ...scope, cacheName, allowedEnv: this.allowedEnv }, this.guard.project.env);
  }

  async mask(text: string): Promise<string> {
    return maskerFor(...(await this.guard.access.secretSources()))(text);
  }

  private async checkWeb(request: Extract<ToolRequest, { kind: 'fetch' | 'search' }>): Promise<PermissionResult> {
    const { phase, access } = this.guard;
    if (!phase.web) return { refused: `Cannot use the web: the phase ${phase.id} does not allow it.` };
    if (request.kind === 'search') {
      const rule = deniedTool(access.claude, 'WebSearch');
      return rule ? { refused: `Cannot search the web: the deny rule ${rule} forbids it.` } : {};
    }
    const why = await whyUnfetchable(request.url, access.claude);
    return why ? { refused: `Cannot fetch ${request.url}: ${why}.` } : {};
  }

  private checkShell(command: string): { line: string } | GuardRefusal {
    const { run, access } = this.guard;
    if (run.state.status !== 'working') return { refused: `Cannot run that: the run is ${run.state.status}.` };
    const verdict = checkShellCommand(command, shellOf(run));
    const rule = 'line' in verdict && deniedCommand(access.claude, command);
    return rule ? { refused: `Cannot run that: the deny rule ${rule} forbids it.` } : verdict;
  }

  private async checkFile(request: Extract<ToolRequest, { path: string }>): Promise<AccessResult> {
    if (request.kind === 'remove') return this.checkWrite(request.path, 'remove');
    if (request.kind === 'read') return this.checkRead(request.path);
    const text = request.kind === 'write' ? request.text : await this.edited(request.path, request.edits);
    return this.checkWrite(request.path, text === undefined ? 'unknown' : Buffer.from(text));
  }

  /** A file's text after these edits, or undefined if one of them does not apply. */
  private async edited(path: string, edits: TextEdit[]): Promise<string | undefined> {
    const ruling = await this.checkRead(path);
    const text = 'file' in ruling && entryAt(ruling.file)?.isFile() ? decode(readFileSync(ruling.file)) : undefined;
    return edits.reduce((before, edit) => before && applyEdit(before, edit), text && withNewlines(text));
  }

  /** Resolves a path in the copy. With a `change`, it also checks that write to the project's file of that name. */
  private async inCopy(verb: string, path: string, change?: ProposedWrite): Promise<AccessResult> {
    let inner: string | undefined;
    try {
      inner = within(this.cwd, realTarget(isAbsolute(path) ? path : this.cwd + sep + path));
    } catch (error) {
      return { refused: `Cannot ${verb} ${path}: it is not a usable path (${messageOf(error)}).` };
    }
    if (inner === undefined) return { refused: `Cannot ${verb} ${path}: it is not inside the project.` };
    const verdict = change ? await this.guard.checkWrite(inner, change) : undefined;
    return verdict && 'refused' in verdict ? verdict : { ...verdict, file: join(this.cwd, inner) };
  }
}

/** The edited text. Undefined unless `from` occurs exactly once, or at least once with `everywhere`. */
export function applyEdit(text: string, { from, to, everywhere }: TextEdit): string | undefined {
  const parts = from === '' ? [] : text.split(from);
  return parts.length === 2 || (everywhere && parts.length > 2) ? parts.join(to) : undefined;
}

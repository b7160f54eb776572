import { messageOf, toUserError } from '../../base/errors.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Run } from '../../engine/commands.js';
import { AuditSession } from '../../runtime/guard/audit-session.js';
import { prepareSandbox } from '../../runtime/guard/preflight.js';
import { sandboxSettingsOf } from '../../runtime/guard/scope.js';
import { mayRunCommands } from '../../runtime/guard/shell-rules.js';
import { accepted, type Result, refused } from '../../runtime/result.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { callTool, refusal, type ToolResult } from '../../runtime/tools/call.js';
import { type Phase, phaseOf } from '../../workflow/workflow.js';
import { callsOfRequest } from '../setup/hook-calls.js';
import { ProjectSetup } from '../setup/project-setup.js';
import { discardNotes } from '../tools/client-copy.js';
import { GuardedFolder } from '../tools/guarded-folder.js';
import { IsolatedCopy } from '../tools/isolated-copy.js';
import { SandboxedPrograms } from '../tools/sandboxed-programs.js';
import { type ShellOutcome, ShellRelay } from '../tools/shell-relay.js';
import { isFileTool, toolsOf, useFileTool } from '../tools/toolset.js';
import {
  type Agent,
  AgentFailure,
  type PermissionResult,
  type ProgramRequest,
  type SandboxedProgram,
  type ToolHost,
  type ToolOutput,
  type ToolRequest,
} from '../types.js';
import { FAREWELL } from './prompts.js';

const SESSION_OVER =
  'Your work here is over: the run has moved on, or you were stopped. Change nothing more, and end your turn.';
const refuseCall = (reason: string): ToolResult => refusal('wrong_status', reason);

/** What a PhaseToolHost reports to its session. */
export type ToolHostEvent =
  /** The guard's decision on a request, or the result of one of our tools. */
  | { type: 'verdict'; result: Result & { text?: string } }
  /** Changes in the agent's copy that did not reach the project. */
  | { type: 'discarded'; reasons: string[] }
  /** A hook of the project neither passed nor blocked. */
  | { type: 'hook_failed'; text: string }
  /** The agent program has been paused in mid-turn, until the run is its to work on again. */
  | { type: 'paused' }
  /** Runthrough itself failed, as on a damaged ledger or a full disk. */
  | { type: 'error'; error: unknown };

/** The tools and permissions of one agent in one visit to a phase. Once the run has moved on, it refuses everything. */
export class PhaseToolHost implements ToolHost {
  tools: ToolHost['tools'] = [];
  hasShell = false;
  readonly phase: Phase;
  /** True while a workflow tool runs, when the agent itself may be what moves the run. */
  isInWorkflowTool = false;
  setup!: ProjectSetup;
  afterToolUse?: ToolHost['afterToolUse'];
  startAgent?: ToolHost['startAgent'];
  private isolated?: IsolatedCopy;
  private auditSession?: AuditSession;
  private isAgentPausable = false;
  private readonly relay = new ShellRelay();
  private readonly queue = serialQueue();
  private readonly closed = new AbortController();
  private readonly programs = new SandboxedPrograms(this.closed.signal);
  /** What the agent is told with its next result, because there was no way to tell it at once. */
  private readonly notes: string[] = [];

  private constructor(
    private readonly handle: RunHandle,
    private readonly initialRun: Run,
    private readonly allowedEnv: string[],
    private readonly emit: (event: ToolHostEvent) => void,
  ) {
    this.phase = phaseOf(initialRun.workflow, initialRun.state.phase);
  }

  /** `allowedEnv` names the secret variables that the agent's commands keep. */
  static async open(
    handle: RunHandle,
    run: Run,
    agent: Agent,
    allowedEnv: string[],
    emit: (event: ToolHostEvent) => void,
  ): Promise<PhaseToolHost> {
    const host = Object.assign(new PhaseToolHost(handle, run, allowedEnv, emit), await toolsOf(handle, run));
    const onHookFailure = (text: string): void => emit({ type: 'hook_failed', text });
    host.setup = await ProjectSetup.of(await handle.guard(), { agent, signal: host.closed.signal, onHookFailure });
    if (host.setup.hooks.has('PostToolUse'))
      host.afterToolUse = (request) =>
        host.serve(String, (folder) => host.setup.hooks.afterCalls(folder, callsOfRequest(request, folder.cwd)));
    if (!(await sandboxSettingsOf(run, handle.project)).isOff) host.startAgent = (one) => host.startInSandbox(one);
    await prepareSandbox(handle, run);
    if (host.phase.reads) host.isolated = await IsolatedCopy.of(handle);
    return host;
  }

  /** Starts the phase's MCP servers and the hooks for a new session, and returns what those say. The audit must have begun. */
  connect(): Promise<string> {
    return this.queue(async () => {
      const folder = await this.folder();
      await this.setup.connect(folder, this.programs);
      this.tools.push(...this.setup.listings);
      const { isBlocked, text } = await this.setup.hooks.atStart(folder, this.initialRun.state.task);
      if (isBlocked) throw new AgentFailure('program', text);
      return text;
    });
  }

  get hasWeb(): boolean {
    return this.phase.web === true;
  }

  /** The folder of the copy, if the agent works in one. */
  get copy(): string | undefined {
    return this.isolated?.dir;
  }

  /** False once the run leaves this visit, goes to review, or allows a shell, which a running program cannot be given. */
  isCurrent(run: Run): boolean {
    const { enteredAt, status } = run.state;
    const isSameWork = enteredAt === this.initialRun.state.enteredAt && mayRunCommands(run) === this.hasShell;
    return isSameWork && ['working', 'awaiting_input'].includes(status);
  }

  readonly call: ToolHost['call'] = async (tool, args) => {
    const isWorkflowTool = !isFileTool(tool) && !this.setup.has(tool);
    const { images, ...result } = await this.serve<ToolResult & Pick<ToolOutput, 'images'>>(refuseCall, (folder) =>
      isWorkflowTool ? this.callWorkflowTool(folder, tool, args) : this.callWithHooks(folder, tool, args),
    );
    this.emit({ type: 'verdict', result });
    if (isWorkflowTool) this.isInWorkflowTool = false;
    if (isWorkflowTool && this.isAgentPausable && !this.auditSession) this.emit({ type: 'paused' });
    return { text: this.withNotes(result.text), failed: result.outcome !== 'accepted', images };
  };

  private async callWorkflowTool(folder: GuardedFolder, tool: string, args: unknown): Promise<ToolResult> {
    const hooks = tool === 'complete' && this.auditSession ? await this.setup.hooks.beforeClaim(folder) : undefined;
    if (hooks?.isBlocked) return refusal('not_allowed', `${hooks.text}\nDeal with that, and call \`complete\` again.`);
    this.isInWorkflowTool = true;
    this.programs.pause();
    await this.push();
    await this.auditSession?.audit();
    const run = await this.handle.open();
    const context = { handle: this.handle, run, farewell: FAREWELL, isInCopy: this.copy !== undefined };
    const result = this.isCurrent(run) ? await callTool(context, tool, args) : refuseCall(SESSION_OVER);
    await this.rebaseAudit();
    return result;
  }

  private async callWithHooks(folder: GuardedFolder, tool: string, args: unknown): Promise<ToolResult> {
    const { setup } = this;
    const calls = setup.hookCalls(tool, args, folder.cwd);
    const before = await setup.hooks.beforeCalls(folder, calls);
    if (before.isBlocked) return refusal('not_allowed', before.text);
    const output = setup.has(tool) ? await setup.call(tool, args, folder) : undefined;
    const result = output
      ? {
          ...(output.failed ? refused('tool_failed', output.text) : accepted()),
          text: output.text,
          images: output.images,
        }
      : await useFileTool(folder, tool, args, this.closed.signal);
    if (result.outcome !== 'accepted' || !setup.hooks.has('PostToolUse')) return this.noting(result, before.text);
    // A write goes to the project, and a hook looks at the copy.
    await this.push();
    await this.isolated?.pull();
    return this.noting(result, before.text, await setup.hooks.afterCalls(folder, calls, result.text));
  }

  async authorize(request: ToolRequest): Promise<PermissionResult> {
    const refuse = (reason: string): PermissionResult => ({ refused: reason });
    const permission = await this.serve(refuse, async (folder) => {
      const own = await folder.authorize(request);
      if ('refused' in own) return own;
      const checked = own.path ? { ...request, path: own.path } : request;
      const { isBlocked, text } = await this.setup.hooks.beforeCalls(folder, callsOfRequest(checked, folder.cwd));
      return isBlocked ? refuse(text) : this.noting(own, text);
    });
    this.emit({
      type: 'verdict',
      result: 'refused' in permission ? refused('not_allowed', permission.refused) : accepted(),
    });
    if (request.kind !== 'shell' || 'refused' in permission) return permission;
    return { command: await this.relay.commandFor((signal) => this.run(request, signal)) };
  }

  private async run(request: Extract<ToolRequest, { kind: 'shell' }>, abandoned: AbortSignal): Promise<ShellOutcome> {
    const refuse = (text: string): ShellOutcome => ({ text, exit: 1 });
    const { text, exit } = await this.serve(refuse, async (folder) => {
      const result = await folder.run(
        request.command,
        AbortSignal.any([abandoned, this.closed.signal]),
        request.seconds,
      );
      if ('refused' in result) return refuse(folder.report(result));
      if ('error' in result) return refuse(`${result.output}\nIt ${result.error}.`);
      const calls = result.exit === 0 ? callsOfRequest(request, folder.cwd) : [];
      const after = await this.setup.hooks.afterCalls(folder, calls, result.output);
      return this.noting({ text: result.output, exit: result.exit }, after);
    });
    return { text: this.withNotes(text), exit };
  }

  /** An agent's own tools write its artifacts too, also in a phase whose commands can write nothing. */
  private async startInSandbox(request: ProgramRequest): Promise<SandboxedProgram> {
    const folder = await this.folder();
    const { dir } = folder.guard.artifacts;
    const hasArtifacts = (await folder.guard.sandboxScope()).unprotected.includes(dir);
    const writable = request.writes ? (this.copy ?? (hasArtifacts ? dir : undefined)) : undefined;
    this.isAgentPausable ||= request.writes;
    return this.programs.start(folder, request, writable ? [{ path: writable, access: 'write' }] : []);
  }

  private noting<T>(result: T, ...notes: string[]): T {
    this.notes.push(...notes.filter(Boolean));
    return result;
  }

  private withNotes(text: string): string {
    return [text, ...this.notes.splice(0)].join('\n\n');
  }

  private async folder(): Promise<GuardedFolder> {
    this.programs.discardNewSettings();
    return new GuardedFolder(await this.handle.guard(), this.allowedEnv, this.copy);
  }

  /** Starts the audit: from now on, changes in the project are attributed to the agent. */
  begin(): Promise<void> {
    return this.queue(() => this.startAudit());
  }

  /** Finishes the audit, once the agent has ended its turn or been stopped. */
  end(): Promise<void> {
    return this.queue(() => this.finishAudit());
  }

  /** Applies and records the changes that the program's own tools have made so far. */
  sync(): Promise<void> {
    return this.queue(async () => {
      await this.push();
      await (await this.handle.guard()).restamp();
    });
  }

  /** Stores the work so far for other machines. It is audited first, because they could not tell what the agent changed. */
  checkpoint(): Promise<void> {
    return this.queue(async () => {
      if (!this.auditSession || this.closed.signal.aborted) return;
      await this.push();
      await this.auditSession.audit();
      await this.handle.saveFiles();
    });
  }

  /** Does `work` in the middle of the agent's turn, without attributing its changes to the agent. */
  withoutAudit<T>(work: () => Promise<T>): Promise<T> {
    return this.queue(async () => {
      await this.finishAudit();
      const result = await work();
      if (this.isCurrent(await this.handle.open())) await this.startAudit();
      return result;
    });
  }

  /** Refuses every later request, and stops any command that the agent is running. */
  refuseAll(): void {
    this.closed.abort();
  }

  async close(): Promise<void> {
    this.refuseAll();
    await Promise.all([this.relay.close(), this.setup.close()]);
    this.isolated?.remove();
  }

  /** Fails closed: any error becomes a refusal for the agent and an `error` event for the supervisor. */
  private serve<T>(refuse: (reason: string) => T, work: (folder: GuardedFolder) => Promise<T>): Promise<T> {
    return this.queue(async () => {
      try {
        if (this.closed.signal.aborted) return refuse(SESSION_OVER);
        await this.push();
        const folder = await this.folder();
        const { run } = folder.guard;
        if (!this.isCurrent(run)) return refuse(SESSION_OVER);
        // A reviewer may answer before the agent has ended its turn.
        if (run.state.status === 'working' && !this.auditSession) await this.startAudit();
        const result = await work(folder);
        await this.push();
        if (this.isCurrent(this.handle.latest)) await this.isolated?.pull();
        return result;
      } catch (error) {
        this.emit({ type: 'error', error: toUserError(error) });
        return refuse(`Runthrough failed: ${messageOf(error)}`);
      }
    });
  }

  /** Gates have their own audit. Changes by an extension, or while the run waits, are not attributed to the agent. */
  private async rebaseAudit(): Promise<void> {
    const run = await this.handle.open();
    if (this.isCurrent(run) && run.state.status === 'working') {
      await this.auditSession?.resetBaseline();
      return this.programs.resume();
    }
    await this.auditSession?.drop();
    this.auditSession = undefined;
  }

  private async startAudit(): Promise<void> {
    await this.isolated?.pull();
    this.auditSession = await AuditSession.begin(this.handle, this.phase.id);
    this.programs.resume();
  }

  private async finishAudit(): Promise<void> {
    this.programs.pause();
    await this.push();
    const { auditSession } = this;
    this.auditSession = undefined;
    await auditSession?.end();
  }

  private async push(): Promise<void> {
    const reasons = this.isolated && this.isCurrent(await this.handle.open()) ? await this.isolated.push() : [];
    if (reasons.length === 0) return;
    this.notes.push(discardNotes(reasons).trim());
    this.emit({ type: 'discarded', reasons });
  }
}

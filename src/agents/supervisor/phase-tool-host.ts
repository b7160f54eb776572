import { messageOf, toUserError } from '../../base/errors.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Run } from '../../engine/commands.js';
import { AuditSession } from '../../runtime/guard/audit-session.js';
import { prepareSandbox } from '../../runtime/guard/preflight.js';
import { mayRunCommands } from '../../runtime/guard/shell-rules.js';
import { accepted, type Result, refused } from '../../runtime/result.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { callTool, refusal, type ToolResult } from '../../runtime/tools/call.js';
import { type Phase, phaseOf } from '../../workflow/workflow.js';
import { Instructions } from '../instructions/instructions.js';
import { INSTRUCTIONS_TOOL, readInstructions } from '../instructions/tool.js';
import { discardNotes } from '../tools/client-copy.js';
import { GuardedFolder } from '../tools/guarded-folder.js';
import { IsolatedCopy } from '../tools/isolated-copy.js';
import { type ShellOutcome, ShellRelay } from '../tools/shell-relay.js';
import { isFileTool, toolsOf, useFileTool } from '../tools/toolset.js';
import type { PermissionResult, ToolHost, ToolRequest } from '../types.js';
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
  /** Runthrough itself failed, as on a damaged ledger or a full disk. */
  | { type: 'error'; error: unknown };

/** The tools and permissions of one agent in one visit to a phase. Once the run has moved on, it refuses everything. */
export class PhaseToolHost implements ToolHost {
  tools: ToolHost['tools'] = [];
  hasShell = false;
  readonly phase: Phase;
  /** True while a workflow tool runs, when the agent itself may be what moves the run. */
  isInWorkflowTool = false;
  private isolated?: IsolatedCopy;
  private auditSession?: AuditSession;
  private readonly relay = new ShellRelay();
  private readonly queue = serialQueue();
  private readonly closed = new AbortController();
  private readonly unreportedDiscards: string[] = [];

  private constructor(
    private readonly handle: RunHandle,
    private readonly initialRun: Run,
    private readonly allowedEnv: string[],
    private readonly emit: (event: ToolHostEvent) => void,
    readonly instructions: Instructions,
  ) {
    this.phase = phaseOf(initialRun.workflow, initialRun.state.phase);
  }

  /** `allowedEnv` names the secret variables that the agent's commands keep. */
  static async open(
    handle: RunHandle,
    run: Run,
    allowedEnv: string[],
    emit: (event: ToolHostEvent) => void,
    personalInstructions?: string[],
  ): Promise<PhaseToolHost> {
    const instructions = await Instructions.of(await handle.guard(), personalInstructions);
    const host = Object.assign(
      new PhaseToolHost(handle, run, allowedEnv, emit, instructions),
      await toolsOf(handle, run),
    );
    if (instructions.needsTool) host.tools.push(INSTRUCTIONS_TOOL);
    await prepareSandbox(handle, run);
    if (host.phase.reads) host.isolated = await IsolatedCopy.of(handle);
    return host;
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
    const result = await this.serve(refuseCall, async (folder) => {
      if (isFileTool(tool)) return useFileTool(folder, tool, args, this.closed.signal);
      if (tool === INSTRUCTIONS_TOOL.name) return readInstructions(this.instructions, args);
      this.isInWorkflowTool = true;
      await this.auditSession?.audit();
      const run = await this.handle.open();
      const context = { handle: this.handle, run, farewell: FAREWELL, isInCopy: this.copy !== undefined };
      const own = this.isCurrent(run) ? await callTool(context, tool, args) : refuseCall(SESSION_OVER);
      await this.rebaseAudit();
      return own;
    });
    this.emit({ type: 'verdict', result });
    if (!isFileTool(tool)) this.isInWorkflowTool = false;
    return {
      text: result.text + discardNotes(this.unreportedDiscards.splice(0)),
      failed: result.outcome !== 'accepted',
    };
  };

  async authorize(request: ToolRequest): Promise<PermissionResult> {
    const refuse = (reason: string): PermissionResult => ({ refused: reason });
    const permission = await this.serve(refuse, async (folder) => folder.authorize(request));
    this.emit({
      type: 'verdict',
      result: 'refused' in permission ? refused('not_allowed', permission.refused) : accepted(),
    });
    if (request.kind !== 'shell' || 'refused' in permission) return permission;
    return { command: await this.relay.commandFor((signal) => this.run(request, signal)) };
  }

  private run(
    { command, seconds }: Extract<ToolRequest, { kind: 'shell' }>,
    abandoned: AbortSignal,
  ): Promise<ShellOutcome> {
    const refuse = (text: string): ShellOutcome => ({ text, exit: 1 });
    return this.serve(refuse, async (folder) => {
      const result = await folder.run(command, AbortSignal.any([abandoned, this.closed.signal]), seconds);
      if ('refused' in result) return refuse(folder.report(result));
      return 'exit' in result
        ? { text: result.output, exit: result.exit }
        : refuse(`${result.output}\nIt ${result.error}.`);
    });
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
    await this.relay.close();
    this.isolated?.remove();
  }

  /** Fails closed: any error becomes a refusal for the agent and an `error` event for the supervisor. */
  private serve<T>(refuse: (reason: string) => T, work: (folder: GuardedFolder) => Promise<T>): Promise<T> {
    return this.queue(async () => {
      try {
        if (this.closed.signal.aborted) return refuse(SESSION_OVER);
        await this.push();
        const guard = await this.handle.guard();
        if (!this.isCurrent(guard.run)) return refuse(SESSION_OVER);
        // A reviewer may answer before the agent has ended its turn.
        if (guard.run.state.status === 'working')
          this.auditSession ??= await AuditSession.begin(this.handle, this.phase.id);
        const result = await work(new GuardedFolder(guard, this.allowedEnv, this.copy));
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
    if (this.isCurrent(run) && run.state.status === 'working') return this.auditSession?.resetBaseline();
    await this.auditSession?.drop();
    this.auditSession = undefined;
  }

  private async startAudit(): Promise<void> {
    await this.isolated?.pull();
    this.auditSession = await AuditSession.begin(this.handle, this.phase.id);
  }

  private async finishAudit(): Promise<void> {
    await this.push();
    const { auditSession } = this;
    this.auditSession = undefined;
    await auditSession?.end();
  }

  private async push(): Promise<void> {
    const reasons = this.isolated && this.isCurrent(await this.handle.open()) ? await this.isolated.push() : [];
    this.unreportedDiscards.push(...reasons);
    if (reasons.length > 0) this.emit({ type: 'discarded', reasons });
  }
}

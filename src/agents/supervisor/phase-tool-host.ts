import { messageOf, toUserError } from '../../base/errors.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Run } from '../../engine/commands.js';
import { AuditSession } from '../../runtime/guard/audit-session.js';
import { prepareSandbox } from '../../runtime/guard/preflight.js';
import { mayRunCommands } from '../../runtime/guard/shell-rules.js';
import { accepted, type Result, refused } from '../../runtime/result.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { ToolResult } from '../../runtime/tools/call.js';
import { callTool, refusal } from '../../runtime/tools/call.js';
import { type Phase, phaseOf } from '../../workflow/workflow.js';
import { discardNotes } from '../tools/client-copy.js';
import { GuardedFolder } from '../tools/guarded-folder.js';
import { IsolatedCopy } from '../tools/isolated-copy.js';
import { type ShellOutcome, ShellRelay } from '../tools/shell-relay.js';
import { isFileTool, toolsOf, useFileTool } from '../tools/toolset.js';
import type { PermissionResult, ToolHost, ToolRequest } from '../types.js';
import { FAREWELL } from './prompts.js';

const OVER =
  'Your work here is over: the run has moved on, or you were stopped. Change nothing more, and end your turn.';
const refuseCall = (reason: string): ToolResult => refusal('wrong_status', reason);

export type ToolHostEvent =
  /** What the guard or a tool of ours made of a request. */
  | { type: 'verdict'; result: Result & { text?: string } }
  /** Changes in the agent's copy that did not reach the project. */
  | { type: 'discarded'; reasons: string[] }
  /** Runthrough itself failed, as on a damaged ledger or a full disk. */
  | { type: 'fault'; error: unknown };

/** The desk of one agent in one entry of a phase. Once the run has moved on, it refuses everything. */
export class PhaseToolHost implements ToolHost {
  tools: ToolHost['tools'] = [];
  hasShell = false;
  readonly phase: Phase;
  /** While this is so, a move of the run may be the agent's own doing. */
  isCommanding = false;
  private isolated?: IsolatedCopy;
  private watch?: AuditSession;
  private readonly relay = new ShellRelay();
  private readonly queue = serialQueue();
  private readonly shut = new AbortController();
  private readonly untold: string[] = [];

  private constructor(
    private readonly handle: RunHandle,
    private readonly begun: Run,
    private readonly allowedEnv: string[],
    private readonly emit: (event: ToolHostEvent) => void,
  ) {
    this.phase = phaseOf(begun.workflow, begun.state.phase);
  }

  /** `kept` are the secret variables that the agent's commands keep. */
  static async open(
    handle: RunHandle,
    run: Run,
    allowedEnv: string[],
    emit: (event: ToolHostEvent) => void,
  ): Promise<PhaseToolHost> {
    const host = Object.assign(new PhaseToolHost(handle, run, allowedEnv, emit), await toolsOf(handle, run));
    await prepareSandbox(handle, run);
    if (host.phase.reads) host.isolated = await IsolatedCopy.of(handle);
    return host;
  }

  /** The folder of the copy, if the agent works in one. */
  get copy(): string | undefined {
    return this.isolated?.dir;
  }

  /** Whether the run is still in this entry of the phase, and has not been sent to review. A program cannot be given a shell once it has started. */
  isCurrent(run: Run): boolean {
    const { enteredAt, status } = run.state;
    const isSameWork = enteredAt === this.begun.state.enteredAt && mayRunCommands(run) === this.hasShell;
    return isSameWork && ['working', 'awaiting_input'].includes(status);
  }

  readonly call: ToolHost['call'] = async (tool, args) => {
    const result = await this.serve(refuseCall, async (place) => {
      if (isFileTool(tool)) return useFileTool(place, tool, args, this.shut.signal);
      this.isCommanding = true;
      await this.watch?.audit();
      const run = await this.handle.open();
      const own = this.isCurrent(run)
        ? await callTool(
            { handle: this.handle, run, farewell: FAREWELL, isInCopy: this.copy !== undefined },
            tool,
            args,
          )
        : refuseCall(OVER);
      await this.excuse();
      return own;
    });
    this.emit({ type: 'verdict', result });
    if (!isFileTool(tool)) this.isCommanding = false;
    return { text: result.text + discardNotes(this.untold.splice(0)), failed: result.outcome !== 'accepted' };
  };

  async authorize(request: ToolRequest): Promise<PermissionResult> {
    const refuse = (reason: string): PermissionResult => ({ refused: reason });
    const permit = await this.serve(refuse, async (place) => place.permit(request));
    this.emit({ type: 'verdict', result: 'refused' in permit ? refused('not_allowed', permit.refused) : accepted() });
    if (request.kind !== 'shell' || 'refused' in permit) return permit;
    return { command: await this.relay.commandFor((signal) => this.run(request, signal)) };
  }

  private run({ command, seconds }: Extract<ToolRequest, { kind: 'shell' }>, left: AbortSignal): Promise<ShellOutcome> {
    const refuse = (text: string): ShellOutcome => ({ text, exit: 1 });
    return this.serve(refuse, async (place) => {
      const result = await place.run(command, AbortSignal.any([left, this.shut.signal]), seconds);
      if ('refused' in result) return refuse(place.report(result));
      return 'exit' in result
        ? { text: result.output, exit: result.exit }
        : refuse(`${result.output}\nIt ${result.error}.`);
    });
  }

  /** From now on, what changes in the project is held against the agent. */
  begin(): Promise<void> {
    return this.queue(async () => {
      await this.isolated?.pull();
      this.watch = await AuditSession.begin(this.handle, this.phase.id);
    });
  }

  /** The agent has ended its turn, or been stopped. */
  end(): Promise<void> {
    return this.queue(async () => {
      await this.push();
      return this.endWatch();
    });
  }

  /** Takes in what the program's own tools have done so far. */
  sync(): Promise<void> {
    return this.queue(async () => {
      await this.push();
      await (await this.handle.guard()).restamp();
    });
  }

  /** Does something in the middle of the agent's turn that is not to be held against it. */
  withoutAudit<T>(work: () => Promise<T>): Promise<T> {
    return this.queue(async () => {
      await this.push();
      await this.endWatch();
      const result = await work();
      if (this.isCurrent(await this.handle.open())) {
        await this.isolated?.pull();
        this.watch = await AuditSession.begin(this.handle, this.phase.id);
      }
      return result;
    });
  }

  /** Refuses all that comes from now on, and ends a command of the agent's that is running. */
  refuseAll(): void {
    this.shut.abort();
  }

  async close(): Promise<void> {
    this.refuseAll();
    await this.relay.close();
    this.isolated?.remove();
  }

  /** Fails closed: whatever goes wrong here is a refusal to the agent, and a fault to the supervisor. */
  private serve<T>(refuse: (reason: string) => T, work: (place: GuardedFolder) => Promise<T>): Promise<T> {
    return this.queue(async () => {
      try {
        if (this.shut.signal.aborted) return refuse(OVER);
        await this.push();
        const guard = await this.handle.guard();
        if (!this.isCurrent(guard.run)) return refuse(OVER);
        // A reviewer may answer before the agent has ended its turn.
        if (guard.run.state.status === 'working') this.watch ??= await AuditSession.begin(this.handle, this.phase.id);
        const result = await work(new GuardedFolder(guard, this.allowedEnv, this.copy));
        await this.push();
        if (this.isCurrent(this.handle.latest)) await this.isolated?.pull();
        return result;
      } catch (error) {
        this.emit({ type: 'fault', error: toUserError(error) });
        return refuse(`Runthrough failed: ${messageOf(error)}`);
      }
    });
  }

  /** A gate has an audit of its own. What an extension changed is not the agent's doing, nor is what changes while it has no say. */
  private async excuse(): Promise<void> {
    const run = await this.handle.open();
    if (this.isCurrent(run) && run.state.status === 'working') return this.watch?.resetBaseline();
    await this.watch?.drop();
    this.watch = undefined;
  }

  private async endWatch(): Promise<void> {
    const { watch } = this;
    this.watch = undefined;
    await watch?.end();
  }

  private async push(): Promise<void> {
    const reasons = this.isolated && this.isCurrent(await this.handle.open()) ? await this.isolated.push() : [];
    this.untold.push(...reasons);
    if (reasons.length > 0) this.emit({ type: 'discarded', reasons });
  }
}

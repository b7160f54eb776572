import { unfinishedChildren } from '../../engine/state.js';
import { AuditSession } from '../../runtime/guard/audit-session.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { phaseOf } from '../../workflow/workflow.js';

/** Audits an MCP client, whose own tools are unguarded. Every change while the run is working is attributed to it. */
export class McpClientAudit {
  private current?: { auditSession: AuditSession; enteredAt: number };

  constructor(private readonly handle: RunHandle) {}

  /** Catches up with the run, which a reviewer may have moved. */
  async follow(): Promise<void> {
    const { workflow, state } = await this.handle.read();
    const isWorking = state.status === 'working' && unfinishedChildren(state).length === 0;
    if (isWorking && this.current?.enteredAt === state.enteredAt) return;
    // The command that moved the run made the last audit, from the stored baseline.
    await this.current?.auditSession.drop();
    this.current = undefined;
    if (!isWorking) return;
    const auditSession = await AuditSession.begin(this.handle, phaseOf(workflow, state.phase).id);
    this.current = { auditSession, enteredAt: state.enteredAt };
  }

  /** Audits before a workflow tool. That tool's changes are not attributed to the client. */
  async around<T>(work: () => Promise<T>): Promise<T> {
    await this.current?.auditSession.audit();
    const result = await work();
    await this.current?.auditSession.resetBaseline();
    await this.follow();
    return result;
  }

  async end(): Promise<void> {
    await this.follow();
    await this.current?.auditSession.end();
  }
}

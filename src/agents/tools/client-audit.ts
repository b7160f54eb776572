import { AuditSession } from '../../runtime/guard/audit-session.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { phaseOf } from '../../workflow/workflow.js';

/** Audits an MCP client, whose own tools no guard sees. Whatever changes while it is connected and the run is working is its doing. */
export class ClientAudit {
  private current?: { watch: AuditSession; enteredAt: number };

  constructor(private readonly handle: RunHandle) {}

  /** Catches up with the run, which a reviewer may have moved. */
  async follow(): Promise<void> {
    const { workflow, state } = await this.handle.read();
    const isWorking = state.status === 'working';
    if (isWorking && this.current?.enteredAt === state.enteredAt) return;
    // The command that moved the run made the last audit, from the stored baseline.
    await this.current?.watch.drop();
    this.current = undefined;
    if (isWorking)
      this.current = {
        watch: await AuditSession.begin(this.handle, phaseOf(workflow, state.phase).id),
        enteredAt: state.enteredAt,
      };
  }

  /** Audits before a workflow tool. What that tool changes is not the client's doing. */
  async around<T>(work: () => Promise<T>): Promise<T> {
    await this.current?.watch.audit();
    const result = await work();
    await this.current?.watch.resetBaseline();
    await this.follow();
    return result;
  }

  async end(): Promise<void> {
    await this.follow();
    await this.current?.watch.end();
  }
}

import { messageOf, RunthroughError } from '../../base/errors.js';
import type { Person } from '../../engine/commands.js';
import { KILLED } from '../../runtime/facts/last-stop.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { StartResult } from '../../runtime/start-run.js';

/** An input that the page asks for. With `values`, it has only those. */
export interface InputChoice {
  name: string;
  description?: string;
  values?: string[];
  isRequired: boolean;
}

/** A workflow that the page offers to start. */
export interface WorkflowChoice {
  /** A shipped workflow's name, or a folder from the project root. */
  id: string;
  name: string;
  tiers: string[];
  defaultTier?: string;
  inputs: InputChoice[];
  /** Its task is a question about a database. */
  isQuestion: boolean;
}

/** What the page's form gives. A follow-up question has `from`, the earlier run, in place of a workflow. */
export interface StartRequest {
  task: string;
  workflow?: string;
  from?: string;
  tier?: string;
  inputs?: Record<string, string>;
  worktree?: boolean;
}

/** Starts and supervises runs for the page. The command line supplies it. */
export interface RunLauncher {
  workflows(): WorkflowChoice[];
  start(request: StartRequest, by: Person): Promise<StartResult>;
  /** Supervises a run until it ends or `signal` is aborted. Resolves to why it stopped, if that was unexpected. */
  supervise(id: string, signal: AbortSignal): Promise<string | undefined>;
}

/** Whether an agent runs. `elsewhere` means under a process that this server did not start, and cannot stop. */
export interface AgentStatus {
  state: 'running' | 'stopping' | 'elsewhere' | 'none';
  /** Whether this server runs agents at all. */
  canRun: boolean;
  /** Why the last one stopped, until the run moves on. */
  problem?: string;
}

/** The runs that this server supervises. */
export class Agents {
  private readonly running = new Map<string, { stop: AbortController; ended: Promise<void> }>();

  constructor(
    private readonly runtime: Runtime,
    private readonly given?: RunLauncher,
  ) {}

  get isEnabled(): boolean {
    return this.given !== undefined;
  }

  get launcher(): RunLauncher {
    if (this.given) return this.given;
    throw new RunthroughError('usage', 'This server runs no agent. Start it with "runthrough review --run-agents".');
  }

  async statusOf(id: string): Promise<AgentStatus> {
    const [handle, own] = [this.runtime.handle(id), this.running.get(await this.topOf(id))];
    const canRun = this.isEnabled;
    if (own) return { state: own.stop.signal.aborted ? 'stopping' : 'running', canRun };
    if (await handle.supervisor()) return { state: 'elsewhere', canRun };
    return { state: 'none', canRun, problem: (await handle.lastStop())?.message };
  }

  /** A child is supervised, and stopped, with the run at the top of its tree. */
  private async topOf(id: string): Promise<string> {
    return (await this.runtime.handle(id).read()).state.parent?.root ?? id;
  }

  /** Supervises a run, unless some process does already. */
  async run(given: string): Promise<void> {
    const id = await this.topOf(given);
    const [{ launcher }, handle] = [this, this.runtime.handle(id)];
    if ((await handle.supervisor()) || this.running.has(id)) return;
    const stop = new AbortController();
    const supervise = async (): Promise<void> => {
      const message = await handle
        .recordStop()
        .then(() => launcher.supervise(id, stop.signal))
        .catch(messageOf);
      // A process that crashed, or could not begin, has recorded no reason itself.
      const record = async (): Promise<void> => {
        await handle.read();
        const { reason } = (await handle.lastStop()) ?? KILLED;
        if (message && reason === KILLED.reason && !(await handle.supervisor()))
          await handle.recordStop({ reason: 'failed', message });
      };
      await record().catch(() => {});
      this.running.delete(id);
    };
    this.running.set(id, { stop, ended: supervise() });
  }

  /** Resolves once the run's agent, and all that it started, has ended. */
  async stop(id: string): Promise<void> {
    const own = this.running.get(id) ?? this.running.get(await this.topOf(id));
    own?.stop.abort();
    await own?.ended;
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.running.keys()].map((id) => this.stop(id)));
  }
}

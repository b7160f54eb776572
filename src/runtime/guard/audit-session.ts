import { isRunning, ownIdentity } from '../../base/process/identity.js';
import { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { WorkingFiles } from '../../checkout/git/working-files.js';
import type { Command, Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { BLOBS } from '../../store/layout.js';
import { phaseOf } from '../../workflow/workflow.js';
import type { Result } from '../result.js';
import type { RunStorage } from '../run-storage.js';
import { type AuditContext, type AuditSnapshot, gitDirOf, takeSnapshot, violationsBetween } from './audit.js';
import { accessOf } from './project-access.js';

/** What an audit needs of a run's handle. */
export interface AuditedRun {
  readonly storage: RunStorage;
  /** Set while a session of this process audits the agent, so that commands need not. */
  isAudited: boolean;
  open(): Promise<Run>;
  commit(command: Command, run: Run): Promise<Result>;
  auditPending(): Promise<Entry[]>;
}

/** Stored while an agent works, so that its changes are audited even if its supervisor is killed. */
interface Baseline extends AuditSnapshot {
  /** The identity of the process that took it. */
  owner: string;
  phase: string;
  gitDir: string;
}

/** Gives a scan of the repository as it is now, which the caller uses too. */
type SharedScan = () => Promise<WorkingFiles> | undefined;

/** Compares the project's files with a baseline, and records each change that one phase may not make. */
export class AuditSession {
  private storedText = '';

  private constructor(
    private readonly handle: AuditedRun,
    private readonly baseline: Baseline,
    private readonly blob: string,
    private readonly scan?: SharedScan,
  ) {}

  /** Starts to audit the agent of a phase. */
  static async begin(handle: AuditedRun, phase: string): Promise<AuditSession> {
    await handle.auditPending();
    const session = await AuditSession.create(handle, phase, BLOBS.baseline.agent);
    handle.isAudited = true;
    return session;
  }

  /** Audits a gate's command, which runs the agent's code, against what the run's phase may write. */
  static async around<T>(
    handle: AuditedRun,
    { state: { phase } }: Run,
    work: () => Promise<T>,
    scan?: SharedScan,
  ): Promise<T> {
    if (phase === undefined) return work();
    const session = await AuditSession.create(handle, phase, BLOBS.baseline.gate, scan);
    try {
      return await work();
    } finally {
      await session.compare();
      await session.deleteBaseline();
    }
  }

  /** Audits against the baselines that other processes have stored. A gate that is still running audits itself. */
  static async auditStored(handle: AuditedRun): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const blob of Object.values(BLOBS.baseline)) {
      const baseline = await handle.storage.getJson<Baseline>(blob);
      if (!baseline || (blob === BLOBS.baseline.gate && isRunning(baseline.owner))) continue;
      const session = new AuditSession(handle, baseline, blob);
      entries.push(...(await session.compare()));
      if (!isRunning(baseline.owner)) await session.deleteBaseline();
    }
    return entries;
  }

  private static async create(
    handle: AuditedRun,
    phase: string,
    blob: string,
    scan?: SharedScan,
  ): Promise<AuditSession> {
    const gitDir = await gitDirOf(handle.storage.project);
    const session = new AuditSession(handle, { owner: ownIdentity(), phase, gitDir, files: {} }, blob, scan);
    await session.resetBaseline();
    return session;
  }

  /** Records each forbidden change since the last audit. */
  async audit(): Promise<Entry[]> {
    const entries = await this.compare();
    await this.storeBaseline();
    return entries;
  }

  /** Takes the files as they are now for the baseline, because the changes since the last audit were not the agent's. */
  async resetBaseline(): Promise<void> {
    Object.assign(this.baseline, await takeSnapshot(await this.context(), this.baseline.gitDir));
    await this.storeBaseline();
  }

  /** Makes the last audit. If that fails, the baseline stays for the next command. */
  async end(): Promise<Entry[]> {
    this.handle.isAudited = false;
    const entries = await this.compare();
    await this.deleteBaseline();
    return entries;
  }

  /** Ends the session with no audit. */
  drop(): Promise<void> {
    this.handle.isAudited = false;
    return this.deleteBaseline();
  }

  private async compare(): Promise<Entry[]> {
    const { baseline, handle } = this;
    const { phase, gitDir } = baseline;
    const context = await this.context();
    const now = await takeSnapshot(context, gitDir);
    const found = await violationsBetween(context, phaseOf(context.run.workflow, phase), baseline, now);
    const result = found.length > 0 && (await handle.commit({ kind: 'audit', phase, found }, context.run));
    Object.assign(baseline, now);
    return result ? result.entries : [];
  }

  private async context(): Promise<AuditContext> {
    const run = await this.handle.open();
    const { storage } = this.handle;
    const artifacts = new ArtifactReader(storage.project, run.workflow, storage.id);
    return { storage, run, artifacts, access: await accessOf(run, storage), scanned: await this.scan?.() };
  }

  private async storeBaseline(): Promise<void> {
    const text = JSON.stringify(this.baseline);
    if (text !== this.storedText) await this.handle.storage.put(this.blob, text);
    this.storedText = text;
  }

  private deleteBaseline(): Promise<void> {
    return this.handle.storage.delete(this.blob);
  }
}

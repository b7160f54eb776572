import { rmSync } from 'node:fs';
import { entryAt, readIfPresent } from '../../base/fs/files.js';
import { tryParseJson } from '../../base/json.js';
import { isRunning, ownIdentity } from '../../base/process/identity.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { phaseOf } from '../../workflow/workflow.js';
import type { RunHandle } from '../run-handle.js';
import { type AuditContext, type AuditSnapshot, gitDirOf, takeSnapshot, violationsBetween } from './audit.js';
import { accessOf } from './project-access.js';

const FILES = { agent: 'watch.json', gate: 'gate-watch.json' };

/** Kept on disk while an agent works, so that its changes are audited even if its supervisor is killed. */
interface Baseline extends AuditSnapshot {
  owner: string;
  phase: string;
  gitDir: string;
}

/** Holds whatever changes in the project against the allowance of one phase. */
export class AuditSession {
  private stored = '';

  private constructor(
    private readonly handle: RunHandle,
    private readonly baseline: Baseline,
    private readonly file = handle.cache.folder.path(FILES.agent),
  ) {}

  static async begin(handle: RunHandle, phase: string): Promise<AuditSession> {
    await handle.auditPending();
    const gitDir = await gitDirOf(handle.cache.folder.project);
    const watch = new AuditSession(handle, { owner: ownIdentity(), phase, gitDir, files: {} });
    await watch.resetBaseline();
    handle.isWatched = true;
    return watch;
  }

  /** Audits a gate's command, which runs the agent's code, against the allowance of the run's phase. */
  static async around<T>(handle: RunHandle, { state: { phase } }: Run, work: () => Promise<T>): Promise<T> {
    if (phase === undefined) return work();
    const { folder } = handle.cache;
    const baseline = { owner: ownIdentity(), phase, gitDir: await gitDirOf(folder.project), files: {} };
    const watch = new AuditSession(handle, baseline, folder.path(FILES.gate));
    await watch.resetBaseline();
    try {
      return await work();
    } finally {
      await watch.compare();
      rmSync(watch.file, { force: true });
    }
  }

  /** Audits against the baselines that other processes have left on disk. A gate that still runs audits itself. */
  static async auditFromDisk(handle: RunHandle): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const name of Object.values(FILES)) {
      const file = handle.cache.folder.path(name);
      const baseline = entryAt(file) && (tryParseJson(readIfPresent(file)?.toString() ?? '') as Baseline | undefined);
      if (!baseline || (name === FILES.gate && isRunning(baseline.owner))) continue;
      entries.push(...(await new AuditSession(handle, baseline).compare()));
      if (!isRunning(baseline.owner)) rmSync(file, { force: true });
    }
    return entries;
  }

  /** Records each change outside the allowance since the last look. */
  async audit(): Promise<Entry[]> {
    const entries = await this.compare();
    this.store();
    return entries;
  }

  /** Takes the files as they are now for the baseline: what changed since the last look was not the agent's doing. */
  async resetBaseline(): Promise<void> {
    Object.assign(this.baseline, await takeSnapshot(await this.context(), this.baseline.gitDir));
    this.store();
  }

  /** The last audit. If it fails, the baseline stays for the next command. */
  async end(): Promise<Entry[]> {
    this.handle.isWatched = false;
    const entries = await this.compare();
    this.drop();
    return entries;
  }

  /** Ends it with no audit. */
  drop(): void {
    this.handle.isWatched = false;
    rmSync(this.file, { force: true });
  }

  private async compare(): Promise<Entry[]> {
    const { baseline, handle } = this;
    const scene = await this.context();
    const now = await takeSnapshot(scene, baseline.gitDir);
    const found = await violationsBetween(scene, phaseOf(scene.run.workflow, baseline.phase), baseline, now);
    const result =
      found.length > 0 && (await handle.commit({ kind: 'audit', phase: baseline.phase, found }, scene.run));
    Object.assign(baseline, now);
    return result ? result.entries : [];
  }

  private async context(): Promise<AuditContext> {
    const run = await this.handle.open();
    const { folder } = this.handle.cache;
    return {
      project: folder.project,
      run,
      artifacts: this.handle.facts(run).reader,
      access: await accessOf(run, folder),
    };
  }

  private store(): void {
    const { folder } = this.handle.cache;
    const text = JSON.stringify(this.baseline);
    if (text !== this.stored) folder.replace(this.file, text);
    this.stored = text;
  }
}

import { rmSync } from 'node:fs';
import { entryAt, readIfPresent } from '../../base/fs/files.js';
import { parsed } from '../../base/json.js';
import { isRunning, ownIdentity } from '../../base/process/identity.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { phaseOf } from '../../workflow/workflow.js';
import type { RunDriver } from '../run-handle.js';
import { type AuditSnapshot, gitDirOf, type Scene, takeSnapshot, violationsBetween } from './audit.js';
import { accessOf } from './project-access.js';

const FILES = { agent: 'watch.json', gate: 'gate-watch.json' };

/** Kept on disk while an agent works, so that its changes are audited even if its supervisor is killed. */
interface Baseline extends AuditSnapshot {
  owner: string;
  phase: string;
  gitDir: string;
}

/** Holds whatever changes in the project against the allowance of one phase. */
export class Watch {
  private stored = '';

  private constructor(
    private readonly driver: RunDriver,
    private readonly baseline: Baseline,
    private readonly file = driver.journal.folder.path(FILES.agent),
  ) {}

  static async begin(driver: RunDriver, phase: string): Promise<Watch> {
    await driver.catchUp();
    const gitDir = await gitDirOf(driver.journal.folder.project);
    const watch = new Watch(driver, { owner: ownIdentity(), phase, gitDir, files: {} });
    await watch.excuse();
    driver.isWatched = true;
    return watch;
  }

  /** Audits a gate's command, which runs the agent's code, against the allowance of the run's phase. */
  static async around<T>(driver: RunDriver, { state: { phase } }: Run, work: () => Promise<T>): Promise<T> {
    if (phase === undefined) return work();
    const { folder } = driver.journal;
    const baseline = { owner: ownIdentity(), phase, gitDir: await gitDirOf(folder.project), files: {} };
    const watch = new Watch(driver, baseline, folder.path(FILES.gate));
    await watch.excuse();
    try {
      return await work();
    } finally {
      await watch.compare();
      rmSync(watch.file, { force: true });
    }
  }

  /** Audits against the baselines that other processes have left on disk. A gate that still runs audits itself. */
  static async lookIn(driver: RunDriver): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const name of Object.values(FILES)) {
      const file = driver.journal.folder.path(name);
      const baseline = entryAt(file) && (parsed(readIfPresent(file)?.toString() ?? '') as Baseline | undefined);
      if (!baseline || (name === FILES.gate && isRunning(baseline.owner))) continue;
      entries.push(...(await new Watch(driver, baseline).compare()));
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
  async excuse(): Promise<void> {
    Object.assign(this.baseline, await takeSnapshot(await this.scene(), this.baseline.gitDir));
    this.store();
  }

  /** The last audit. If it fails, the baseline stays for the next command. */
  async end(): Promise<Entry[]> {
    this.driver.isWatched = false;
    const entries = await this.compare();
    this.drop();
    return entries;
  }

  /** Ends it with no audit. */
  drop(): void {
    this.driver.isWatched = false;
    rmSync(this.file, { force: true });
  }

  private async compare(): Promise<Entry[]> {
    const { baseline, driver } = this;
    const scene = await this.scene();
    const now = await takeSnapshot(scene, baseline.gitDir);
    const found = await violationsBetween(scene, phaseOf(scene.run.workflow, baseline.phase), baseline, now);
    const result = found.length > 0 && (await driver.carry({ kind: 'audit', phase: baseline.phase, found }, scene.run));
    Object.assign(baseline, now);
    return result ? result.entries : [];
  }

  private async scene(): Promise<Scene> {
    const run = await this.driver.open();
    const { folder } = this.driver.journal;
    return {
      project: folder.project,
      run,
      artifacts: this.driver.gather(run).look,
      access: await accessOf(run, folder),
    };
  }

  private store(): void {
    const { folder } = this.driver.journal;
    const text = JSON.stringify(this.baseline);
    if (text !== this.stored) folder.replace(this.file, text);
    this.stored = text;
  }
}

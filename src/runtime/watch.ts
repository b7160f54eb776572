import { rmSync } from 'node:fs';
import { entryAt, readIfPresent } from '../base/files.js';
import { parsed } from '../base/json.js';
import { isRunning, ownIdentity } from '../base/process-identity.js';
import type { Entry } from '../engine/entries.js';
import { phaseOf } from '../workflow/workflow.js';
import { gitDirOf, type Scene, type Snapshot, takeSnapshot, violationsBetween } from './audit.js';
import type { RunDriver } from './run-driver.js';

const FILE = 'watch.json';

/** Kept on disk while an agent works, so that its changes are audited even if its supervisor is killed. */
interface Baseline {
  owner: string;
  phase: string;
  gitDir: string;
  files: Snapshot;
}

/** Holds whatever changes in the project against the allowance of one phase. */
export class Watch {
  private stored = '';

  private constructor(
    private readonly driver: RunDriver,
    private readonly baseline: Baseline,
  ) {}

  static async begin(driver: RunDriver, phase: string): Promise<Watch> {
    await driver.catchUp();
    const gitDir = await gitDirOf(driver.journal.folder.project);
    const watch = new Watch(driver, { owner: ownIdentity(), phase, gitDir, files: {} });
    await watch.excuse();
    driver.isWatched = true;
    return watch;
  }

  /** Audits against the baseline that another Watch has left on disk, if there is one. */
  static async lookIn(driver: RunDriver): Promise<Entry[]> {
    const file = driver.journal.folder.path(FILE);
    const baseline = entryAt(file) && (parsed(readIfPresent(file)?.toString() ?? '') as Baseline | undefined);
    if (!baseline) return [];
    const entries = await new Watch(driver, baseline).compare();
    if (!isRunning(baseline.owner)) rmSync(file, { force: true });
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
    this.baseline.files = await takeSnapshot(await this.scene(), this.baseline.gitDir);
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
    rmSync(this.driver.journal.folder.path(FILE), { force: true });
  }

  private async compare(): Promise<Entry[]> {
    const { baseline, driver } = this;
    const scene = await this.scene();
    const now = await takeSnapshot(scene, baseline.gitDir);
    const found = violationsBetween(scene, phaseOf(scene.run.workflow, baseline.phase), baseline.files, now);
    const result = found.length > 0 && (await driver.carry({ kind: 'audit', phase: baseline.phase, found }, scene.run));
    baseline.files = now;
    return result ? result.entries : [];
  }

  private async scene(): Promise<Scene> {
    const run = await this.driver.open();
    return { project: this.driver.journal.folder.project, run, artifacts: this.driver.gather(run).look };
  }

  private store(): void {
    const { folder } = this.driver.journal;
    const text = JSON.stringify(this.baseline);
    if (text !== this.stored) folder.replace(folder.path(FILE), text);
    this.stored = text;
  }
}

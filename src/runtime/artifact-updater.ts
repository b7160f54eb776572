import { cpSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../base/errors.js';
import { entryAt, makeFolder, readIfPresent } from '../base/fs/files.js';
import { contentOf, isTicked, withoutStamp, withStamp } from '../checkout/artifacts/content.js';
import { ArtifactReader } from '../checkout/artifacts/reader.js';
import type { Run } from '../engine/commands.js';
import type { ArtifactLock, Entry } from '../engine/entries.js';
import { fitsLock, lockOn, locksOf } from '../engine/rules/locks.js';
import { editBytes, losslessString } from '../input/encoding.js';
import { LIMITS } from '../input/limits.js';
import { withMarksFrom } from '../input/markdown/checkboxes.js';
import { BLOBS, LOCAL_FILES } from '../store/layout.js';
import { ATTESTATION, amendedBy, artifactsOf, coveredBy, ownerOf, phaseOf } from '../workflow/workflow.js';
import { withItemTicked } from './facts/list-items.js';
import type { RunStorage } from './run-storage.js';

/**
 * Applies a command's entries to the artifacts: archives, stamps and restored files. Each step can be repeated safely,
 * so the next command can finish what a killed one began.
 */
export class ArtifactUpdater {
  constructor(
    private readonly run: Run,
    private readonly storage: RunStorage,
  ) {}

  async apply(entries: Entry[]): Promise<void> {
    const { workflow } = this.run;
    for (const entry of entries) {
      if ('archived' in entry && entry.archived?.length) {
        const artifacts = this.reader();
        for (const path of entry.archived) this.archive(artifacts, entry.seq, path);
      }
      if (entry.event === 'phase.approved') await this.stamp(entry.locks);
      if (entry.event === 'child.finished') this.tick(entry);
      if (entry.event === 'artifact.restored') await this.restore(entry);
      if (entry.event === 'phase.reopened') {
        const artifacts = this.reader();
        const reopened = artifacts.under(artifactsOf(phaseOf(workflow, entry.phase)));
        for (const { path } of [...reopened, ...(entry.drafts ?? [])]) this.edit(artifacts, path, withoutStamp);
        // An attestation would go on saying that the run is complete.
        if (!ownerOf(workflow, ATTESTATION) && artifacts.get(ATTESTATION))
          this.archive(artifacts, entry.seq, ATTESTATION);
      }
    }
    // An agent's own editor may have dropped the stamp of a file that it amended.
    const amended = workflow.phases.flatMap((phase) =>
      entries.some((entry) => entry.phase === phase.id) ? amendedBy(phase) : [],
    );
    if (amended.length > 0) await this.stampAmended(amended);
  }

  stampAmended(names: string[]): Promise<void> {
    const locks = this.run.workflow.phases.flatMap(({ id }) => locksOf(this.run, id) ?? []);
    return this.stamp(locks.filter(({ path }) => coveredBy(names, path)));
  }

  /** Ticks the item of a child that has finished. */
  private tick({ phase, box }: Entry<'child.finished'>): void {
    const path = phaseOf(this.run.workflow, phase).for_each?.items;
    if (path !== undefined && box !== undefined)
      this.edit(this.reader(), path, (_, __, bytes) => editBytes(bytes, (text) => withItemTicked(text, box)));
  }

  private async stamp(locks: ArtifactLock[]): Promise<void> {
    const artifacts = this.reader();
    for (const lock of locks) {
      const { path, hash } = lock;
      if (!fitsLock(artifacts.get(path), lock)) continue;
      const bytes = this.edit(artifacts, path, withStamp);
      // The marks are stored, so that `restore` keeps them even if the file is deleted.
      if (bytes && isTicked(this.run.workflow, path) && !(await this.storage.get(BLOBS.marks(hash)))?.equals(bytes))
        await this.storage.put(BLOBS.marks(hash), bytes);
    }
  }

  private edit(artifacts: ArtifactReader, path: string, change: typeof withStamp): Buffer | undefined {
    const before = artifacts.get(path)?.bytes;
    const after = before && change(this.run.workflow, path, before);
    if (before && after && !after.equals(before)) this.storage.writeFile(artifacts.locate(path), after);
    return after;
  }

  private async restore({ seq, phase, path, copy }: Entry<'artifact.restored'>): Promise<void> {
    const { workflow } = this.run;
    const lock = lockOn(this.run, phase, path);
    let bytes = copy === undefined ? undefined : await this.storage.getCopy(copy);
    const artifacts = this.reader();
    if (!lock || !bytes || artifacts.get(path)) return;

    // A file or link may be where one of its folders should be, or a folder in its own place.
    const parts = path.split('/');
    for (const prefix of parts.map((_, depth) => parts.slice(0, depth + 1).join('/'))) {
      const obstacle = entryAt(artifacts.locate(prefix));
      if (obstacle && obstacle.isDirectory() === (prefix === path)) this.archive(artifacts, seq, prefix);
    }
    if (isTicked(workflow, path)) {
      const remembered = await this.storage.get(BLOBS.marks(lock.hash));
      if (remembered && contentOf(workflow, path, remembered).lockHash === lock.hash) bytes = remembered;
      const replaced = this.storage.localPath(LOCAL_FILES.archived(seq, path));
      const stats = entryAt(replaced);
      const latest = stats?.isFile() && stats.size <= LIMITS.documentBytes ? readIfPresent(replaced) : undefined;
      bytes = editBytes(bytes, (text) => withMarksFrom((latest && losslessString(latest)) ?? '', text));
    }
    this.storage.writeFile(artifacts.locate(path), withStamp(workflow, path, bytes));
  }

  private archive(artifacts: ArtifactReader, seq: number, path: string): void {
    const [from, to] = [artifacts.locate(path), this.storage.localPath(LOCAL_FILES.archived(seq, path))];
    const [copied, leftover] = [`${to}.runthrough-draft`, `${to}.runthrough-original`];
    if (!entryAt(to) && entryAt(from)) {
      makeFolder(dirname(to));
      try {
        renameSync(from, to);
      } catch (error) {
        if (systemCode(error) !== 'EXDEV') throw error;
        // Across file systems a move is a copy and a removal; the marker means that the removal is still to do.
        cpSync(from, copied, { recursive: true, verbatimSymlinks: true });
        makeFolder(leftover);
        renameSync(copied, to);
      }
    }
    if (entryAt(leftover)) for (const done of [from, leftover]) rmSync(done, { recursive: true, force: true });
    try {
      for (let dir = dirname(from); dir.length > artifacts.folderOf(path).length; dir = dirname(dir)) rmdirSync(dir);
    } catch {
      // Removing empty folders stops at the first one that is not empty.
    }
  }

  private reader(): ArtifactReader {
    return new ArtifactReader(this.storage.project, this.run.workflow, this.run.state.id);
  }
}

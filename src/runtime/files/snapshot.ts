import { basename, join } from 'node:path';
import { isWithin, PROJECT_FILE } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import { GitCheckout } from '../../checkout/git/git-checkout.js';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import { HashedCheckout } from '../../checkout/hashed-checkout.js';
import type { Checkout, CheckoutSnapshot } from '../../checkout/types.js';
import { matchesWrites, reservedIn, writableIn } from '../../checkout/write-scope.js';
import type { Run } from '../../engine/commands.js';
import type { Entry, FileHash } from '../../engine/entries.js';
import type { FilesToCompare } from '../../engine/facts.js';
import { diffHashes } from '../../engine/rules/locks.js';
import { amendedBy, coveredBy } from '../../workflow/workflow.js';
import { accessOf } from '../guard/project-access.js';
import type { RunStorage } from '../run-storage.js';
import { presentSettings } from './settings-files.js';

/** Every file that a phase may change without owning it, in the form that a run stores. */
export interface FilesSnapshot extends CheckoutSnapshot {
  /** The artifacts that a phase ticks or appends to. */
  ticked: FileHash[];
  /** The files that set the run's rules, so that an approval records their hashes at that time. */
  settings?: FileHash[];
}

/** A snapshot with its stored bytes, and the name by which the ledger knows them. */
export interface StoredSnapshot {
  tree: FilesSnapshot;
  bytes: Buffer;
  name: string;
}

/** The snapshot that the ledger knows by this name, unless it is lost. */
export async function storedSnapshot(storage: RunStorage, name?: string): Promise<FilesSnapshot | undefined> {
  const bytes = name === undefined ? undefined : await storage.getCopy(name);
  return bytes && (tryParseJson(bytes.toString()) as FilesSnapshot | undefined);
}

/** Takes and compares snapshots of a run's project. It scans once, so make another after the files change. */
export class ProjectFiles {
  /** Absent in a project with no git. */
  readonly git?: GitCheckout;
  /** Whether some phase may write a path of the project. */
  readonly isWritable: (path: string) => boolean;
  private readonly root: string;
  private readonly hashed: HashedCheckout;
  private readonly hasWriters: boolean;
  private readonly changes = new Map<string, Promise<string[]>>();

  constructor(
    private readonly run: Run,
    storage: RunStorage,
    private readonly artifacts: ArtifactReader,
  ) {
    const { project } = storage;
    const { root } = project;
    const { workflow } = run;
    this.root = root;
    const [reserved, isWritable] = [reservedIn(project, workflow), writableIn(project, workflow)];
    const isArtifact = (path: string): boolean => isWithin(artifacts.dir, join(root, path));
    this.hasWriters = workflow.phases.some(({ writes }) => writes.length > 0);
    this.isWritable = (path) => isWritable(path) && !isArtifact(path);
    this.hashed = new HashedCheckout(root, project.env, this.isWritable);
    const layout = gitLayoutOf(root, project.env);
    this.git =
      layout &&
      new GitCheckout(layout, root, project.env, {
        isIgnored: (path) => reserved(path) !== undefined || isArtifact(path),
        secretAmong: async (paths) => (await accessOf(run, storage, { pins: false })).hiddenAmong(root, paths),
      });
  }

  async capture(): Promise<StoredSnapshot> {
    const snapshot = this.hasWriters ? await this.checkout.capture() : { files: [] };
    const tree = { ...snapshot, ticked: this.ticked(), settings: this.hasWriters ? await this.settings() : undefined };
    const bytes = Buffer.from(JSON.stringify(tree));
    return { tree, bytes, name: sha256(bytes) };
  }

  async changedSince(name: string, before: FilesSnapshot, { phases, ticks }: FilesToCompare): Promise<string[]> {
    const changes = this.changes.get(name) ?? this.writableChanges(before);
    this.changes.set(name, changes);
    const ticked = diffHashes(before.ticked, this.ticked()).map(({ path }) => path);
    return [
      ...(await changes).filter((path) => phases.some((phase) => matchesWrites(phase, path))),
      ...ticked.filter((path) => coveredBy(ticks, path)),
    ];
  }

  async writableChanges(before: CheckoutSnapshot): Promise<string[]> {
    if (!this.hasWriters) return [];
    return (await (before.tree === undefined ? this.hashed : this.checkout).changedSince(before)).filter(
      this.isWritable,
    );
  }

  async settings(): Promise<FileHash[]> {
    const { workflow } = this.run;
    const names = ['.gitignore', PROJECT_FILE, ...workflow.own_files.map((file) => basename(file))];
    return presentSettings(this.root, workflow, await this.checkout.named(names));
  }

  private get checkout(): Checkout {
    return this.git ?? this.hashed;
  }

  private ticked(): FileHash[] {
    const names = this.run.workflow.phases.flatMap(amendedBy);
    return this.artifacts.under(names).map(({ path, hash }) => ({ path, hash }));
  }
}

/** The name of every snapshot in some entries. */
export function snapshotsIn(entries: Entry[]): string[] {
  return entries.flatMap((entry) => [
    ...('tree' in entry && entry.tree ? [entry.tree] : []),
    ...(entry.event === 'run.base_moved' ? Object.values(entry.snapshots) : []),
    ...('commands' in entry
      ? Object.values(entry.commands ?? [])
          .flat()
          .flatMap(({ tree }) => tree ?? [])
      : []),
  ]);
}

/** The git trees of some snapshots. */
export async function treesOf(storage: RunStorage, names: string[]): Promise<string[]> {
  const snapshots = await Promise.all([...new Set(names)].map((name) => storedSnapshot(storage, name)));
  return [...new Set(snapshots.flatMap((snapshot) => snapshot?.tree ?? []))];
}

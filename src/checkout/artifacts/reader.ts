import { lstatSync, readFileSync } from 'node:fs';
import { RunthroughError, systemCode } from '../../base/errors.js';
import { isFolder, listFolder, readShort, walkEntries } from '../../base/fs/files.js';
import { displayPath, within } from '../../base/fs/paths.js';
import { memoize } from '../../base/memoize.js';
import type { ArtifactFacts } from '../../engine/facts.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { hasChildren } from '../../workflow/children.js';
import { artifactPathOf, isPrivate, privateArtifactsOf, privateDirOf } from '../../workflow/privacy.js';
import { artifactsDirOf, artifactsOf, coveredBy, covers, isClutter, type Workflow } from '../../workflow/workflow.js';
import type { Project } from '../project.js';
import { contentOf, withoutStamp } from './content.js';

const STAMP_BYTES = 64;

/** In a run's folder: its artifacts, once `clean` has removed the worktree that held them. */
export const KEPT_ARTIFACTS = 'artifacts';

/** `text` and `bytes` are held only for a file within the limit on documents. */
interface Artifact extends ArtifactFacts {
  text?: string;
  bytes?: Buffer;
  size: number;
}

/** Reads a run's artifacts. Each file is read at most once, so what is checked is what is locked. */
export class ArtifactReader {
  private real?: string;
  private listing?: Map<string, string>;
  /** The name on disk of each file in a partial listing. */
  private readonly names = new Map<string, string>();
  /** Each folder is read once, so that all listings agree. */
  private readonly listFolder = memoize(listFolder);
  private readonly special = new Set<string>();
  private readonly exposed: string[] = [];
  private readonly read = new Map<string, Artifact>();

  constructor(
    private readonly project: Project,
    private readonly workflow: Workflow,
    private readonly run: string,
  ) {}

  get dir(): string {
    this.real ??= this.isKept ? this.keptDir : this.project.folder(artifactsDirOf(this.workflow, this.run));
    return this.real;
  }

  /** Whether these are the copies that `clean` made. */
  get isKept(): boolean {
    return this.project.hasLostWorktree && isFolder(this.keptDir);
  }

  private get keptDir(): string {
    return `${this.project.runsDir}/${this.run}/${KEPT_ARTIFACTS}`;
  }

  get privateDir(): string {
    return this.project.locate(privateDirOf(this.run));
  }

  /** The artifact that a file on disk is or would be, by where it lies. */
  nameOf(file: string): string | undefined {
    const hidden = within(this.privateDir, file)?.normalize('NFC');
    if (hidden === undefined) return within(this.dir, file)?.normalize('NFC');
    return isPrivate(this.workflow, hidden) ? hidden : undefined;
  }

  /** The artifact whose place is this path from the project root, if there is one. */
  nameAt(path: string): string | undefined {
    const { workflow, run } = this;
    const dir = [artifactsDirOf(workflow, run), privateDirOf(run)].find((one) => path.startsWith(`${one}/`));
    const name = dir === undefined ? undefined : path.slice(dir.length + 1).normalize('NFC');
    return name !== undefined && artifactPathOf(workflow, run, name) === `${dir}/${name}` ? name : undefined;
  }

  /** Files in the artifacts folder that have the name of a private artifact, and do not count as it. */
  misplaced(): string[] {
    this.list();
    return this.exposed;
  }

  /** Every file's path, with accents composed. */
  paths(): string[] {
    return [...this.list().keys()];
  }

  /** Where a file is on disk, whether its accents are composed there or not. */
  locate(path: string): string {
    return `${this.folderOf(path)}/${this.nameOnDisk(path) ?? path}`;
  }

  under(names: string[]): Artifact[] {
    const found: Artifact[] = [];
    for (const path of names.length > 0 ? this.list(names).keys() : []) {
      const artifact = coveredBy(names, path) && this.get(path);
      if (artifact) found.push(artifact);
    }
    return found;
  }

  get(path: string): Artifact | undefined {
    if (this.nameOnDisk(path) === undefined) return undefined;
    const artifact = this.read.get(path) ?? this.load(path);
    this.read.set(path, artifact);
    return artifact;
  }

  /** Whether an artifact exists, and is a regular file. This reads nothing of it. */
  isFile(path: string): boolean {
    return this.nameOnDisk(path) !== undefined && !this.special.has(this.locate(path));
  }

  /** Whether a name is an editor's or a file manager's, and so no artifact's. */
  isClutter(name: string): boolean {
    return isClutter(name) && !this.workflow.phases.some((phase) => artifactsOf(phase).includes(name));
  }

  /** The folder that an artifact's path starts from. */
  folderOf(path: string): string {
    return isPrivate(this.workflow, path.normalize('NFC')) ? this.privateDir : this.dir;
  }

  private nameOnDisk(path: string): string | undefined {
    return this.names.get(path) ?? this.list([path]).get(path);
  }

  private *entries(wanted?: string[]): Generator<string> {
    const mayHave = (_: string, path: string): boolean => {
      const folder = `${path.normalize('NFC')}/`;
      return wanted?.some((name) => name.normalize('NFC').startsWith(folder) || covers(name, folder)) ?? true;
    };
    const hasPrivate = privateArtifactsOf(this.workflow).length > 0;
    for (const dir of hasPrivate ? [this.dir, this.privateDir] : [this.dir]) {
      for (const [name, entry] of walkEntries(dir, mayHave, this.listFolder)) {
        if (this.isClutter(name)) continue;
        if (!entry.isFile()) this.special.add(`${dir}/${name}`);
        if (!hasPrivate || this.folderOf(name) === dir) yield name;
        else if (dir === this.dir && !wanted) this.exposed.push(name);
      }
    }
  }

  /** A run can have many children's folders, so for one with children this lists only the folders that `names` need. */
  private list(names?: string[]): Map<string, string> {
    if (this.listing) return this.listing;
    const wanted = this.workflow.phases.some(hasChildren) ? names : undefined;
    const listing = new Map<string, string>();
    for (const name of this.entries(wanted)) {
      const composed = name.normalize('NFC');
      const twin = listing.get(composed);
      if (twin !== undefined && twin !== composed) listing.set(twin, twin);
      listing.set(twin === composed ? name : composed, name);
      if (listing.size > LIMITS.artifactFiles) {
        const message = `${displayPath(this.dir)} holds more than ${LIMITS.artifactFiles} files.`;
        throw new RunthroughError('usage', `${message} Move out what is not an artifact.`);
      }
    }
    for (const [path, name] of wanted ? listing : []) this.names.set(path, name);
    if (!wanted) this.listing = listing;
    return listing;
  }

  private load(path: string): Artifact {
    const unusable = (unusableBecause: string): Artifact => ({
      path,
      hash: 'none',
      lockHash: 'none',
      empty: false,
      size: 0,
      unusableBecause,
    });
    const limit = isMarkdown(path) ? LIMITS.documentBytes : LIMITS.artifactBytes;
    const tooLarge = `is over the limit of ${megabytes(limit)}. Split it or shorten it.`;
    try {
      const file = this.locate(path);
      if (this.special.has(file))
        return unusable('is a symbolic link or a special file. An artifact must be a regular file.');
      const bytes = readShort(file) ?? (lstatSync(file).size > limit + STAMP_BYTES ? undefined : readFileSync(file));
      if (!bytes) return unusable(tooLarge);
      // Our own stamp must not push an approved file over the limit.
      if (bytes.length > limit && withoutStamp(this.workflow, path, bytes).length > limit) return unusable(tooLarge);
      const content = contentOf(this.workflow, path, bytes);
      const held = bytes.length <= LIMITS.documentBytes + STAMP_BYTES;
      return { path, ...content, size: bytes.length, ...(held ? { bytes } : { text: undefined }) };
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      return unusable(`cannot be read (${systemCode(error)}). Check its name and permissions.`);
    }
  }
}

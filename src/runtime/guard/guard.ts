import { chmodSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { messageOf, toUserError } from '../../base/errors.js';
import { entryAt } from '../../base/fs/files.js';
import { isWithin, realTarget, STATE_DIR, within } from '../../base/fs/paths.js';
import { contentOf, isTicked, withStamp } from '../../checkout/artifacts/content.js';
import { ArtifactReader } from '../../checkout/artifacts/reader.js';
import { hashWith } from '../../checkout/file-hashes.js';
import { ignoredAmong } from '../../checkout/git/ignored.js';
import type { Project } from '../../checkout/project.js';
import { matchesGlobs, matchesWrites, namesPart, protectedIn } from '../../checkout/write-scope.js';
import type { Run } from '../../engine/commands.js';
import type { ArtifactLock } from '../../engine/entries.js';
import { fitsLock, lockOn } from '../../engine/rules/locks.js';
import { currentChildren } from '../../engine/state.js';
import { checkboxesOf } from '../../input/markdown/checkboxes.js';
import { withoutStatus } from '../../input/markdown/front-matter.js';
import { LOCAL_FILES } from '../../store/layout.js';
import { isChildArtifact } from '../../workflow/children.js';
import { artifactPathOf, seesArtifact } from '../../workflow/privacy.js';
import type { Access } from '../../workflow/sandbox.js';
import { amendedBy, artifactsOf, coveredBy, ownerOf, type Phase, phaseOf } from '../../workflow/workflow.js';
import { ArtifactUpdater } from '../artifact-updater.js';
import { accepted, type Result, refused } from '../result.js';
import type { RunStorage } from '../run-storage.js';
import { HOW_TO_ASK, logDenials } from './denial-log.js';
import { pinned } from './pinned.js';
import type { FileAccessRules } from './project-access.js';
import { pinDirOf, type SandboxInput, scopeOf } from './scope.js';

/** The guard's answer. If it allows the access, it gives the real path, and for a write, the bytes to put there. */
export type AccessResult = { file: string; bytes?: Buffer } | GuardRefusal;

/** The guard's refusal. `denial` is what a reviewer could allow. */
export type GuardRefusal = { refused: string; denial?: Access };

/** What is to happen to a file: new content, a change whose outcome is not known, or removal. */
export type ProposedWrite = Buffer | 'unknown' | 'remove';

/** Decides what the agent of a run's current phase may write and read. Paths are from the project root, or absolute. */
export class Guard {
  readonly artifacts: ArtifactReader;
  readonly project: Project;

  constructor(
    readonly run: Run,
    private readonly storage: RunStorage,
    readonly access: FileAccessRules,
  ) {
    this.project = storage.project;
    this.artifacts = new ArtifactReader(this.project, run.workflow, run.state.id);
  }

  /** What the sandbox needs to know in order to run the agent's commands. */
  sandboxScope(): Promise<SandboxInput> {
    return scopeOf(this.run, this.storage, this.artifacts);
  }

  /** A value that is taken once for the run, before the agent can change what it is made from. */
  pinned<T>(name: string, take: () => T): T {
    return pinned(pinDirOf(this.run, this.storage), name, take);
  }

  get phase(): Phase {
    return phaseOf(this.run.workflow, this.run.state.phase);
  }

  /** Makes a change for the agent, if it is allowed. */
  async write(path: string, change: Buffer | 'remove', isExecutable?: boolean): Promise<Result> {
    const decision = await this.checkWrite(path, change);
    if ('refused' in decision) return refused('not_allowed', this.report(decision));
    try {
      if (decision.bytes) this.storage.writeFile(decision.file, decision.bytes);
      else if (entryAt(decision.file)) rmSync(decision.file);
      else return refused('not_found', `Cannot remove ${path}: there is no such file.`);
      if (isExecutable !== undefined)
        chmodSync(decision.file, (statSync(decision.file).mode & ~0o111) | (isExecutable ? 0o111 : 0));
      await this.restamp();
    } catch (error) {
      throw toUserError(error);
    }
    return accepted();
  }

  /** Puts back the stamp of an amended file whose writer dropped it. */
  restamp(): Promise<void> {
    return new ArtifactUpdater(this.run, this.storage).stampAmended(amendedBy(this.phase));
  }

  /** The text of a refusal, for the agent. What a reviewer could allow is logged. */
  report({ refused, denial }: GuardRefusal): string {
    if (!denial) return refused;
    logDenials(this.storage.dir, this.run.state.seq, [denial]);
    return `${refused} ${HOW_TO_ASK}`;
  }

  async checkWrite(path: string, change: ProposedWrite): Promise<AccessResult> {
    const { status } = this.run.state;
    const decision: AccessResult =
      status === 'working'
        ? await this.onFile(path, change !== 'remove', (file) => this.checkChange(path, file, change))
        : { refused: `the run is ${status}, and the agent writes only while it is working` };
    const why = 'refused' in decision ? decision.refused : entryAt(decision.file)?.isDirectory() && 'it is a folder';
    const denial = 'refused' in decision ? decision.denial : undefined;
    return why ? { refused: `Cannot ${change === 'remove' ? change : 'write'} ${path}: ${why}.`, denial } : decision;
  }

  async checkRead(path: string): Promise<AccessResult> {
    const decision = await this.onFile(path, true, async (file) => (await this.denialToRead(file)) ?? { file });
    return 'refused' in decision ? { ...decision, refused: `Cannot read ${path}: ${decision.refused}.` } : decision;
  }

  /** Those of the project's paths that git ignores and that no glob of the phase names. No audit or review sees them. */
  async unnamedIgnored(paths: string[]): Promise<Set<string>> {
    const { project } = this;
    const prefixesOf = (path: string): string[] =>
      path.split('/').map((_, at, parts) => parts.slice(0, at + 1).join('/') + (at + 1 < parts.length ? '/' : ''));
    const ignored = await ignoredAmong(project, [...new Set(paths.flatMap(prefixesOf))]);
    const isUnnamed = (path: string): boolean =>
      ignored.has(path) &&
      this.artifacts.nameAt(path) === undefined &&
      !namesPart(this.phase, path, basename(prefixesOf(path).find((prefix) => ignored.has(prefix)) ?? path)) &&
      !this.access.isOpened('write', join(project.root, path));
    return new Set(paths.filter(isUnnamed));
  }

  private async onFile(
    path: string,
    follow: boolean,
    rule: (file: string) => Promise<AccessResult>,
  ): Promise<AccessResult> {
    const { root, runsDir } = this.project;
    // Not `Project.locate`, which would fold a `..` that follows a link.
    const written = isAbsolute(path) ? path : root + sep + path;
    const inState = within(join(root, STATE_DIR, 'runs'), written);
    const meant = inState === undefined ? written : join(runsDir, inState);
    let file: string;
    try {
      file = follow ? realTarget(meant) : join(realTarget(dirname(meant)), basename(meant));
    } catch (error) {
      return { refused: `it is not a usable path (${messageOf(error)})` };
    }
    return rule(file);
  }

  private async checkChange(path: string, file: string, change: ProposedWrite): Promise<AccessResult> {
    const { phase, artifacts, access } = this;
    const { project } = this;
    const bytes = typeof change === 'string' ? undefined : change;
    const artifact = artifacts.nameOf(file);
    const inProject = within(project.root, file);
    const denied = (why: string): GuardRefusal => ({
      refused: why,
      denial: { kind: 'write', target: access.portable(file) },
    });
    if (inProject === '' || /[\\/]$/.test(path)) return { refused: 'it is not a file inside the project' };
    if ((inProject ?? artifact) !== undefined && this.revertsViolation(file, change)) return { file, bytes };
    if (artifact !== undefined) return this.checkArtifact(artifact, change);
    if (currentChildren(this.run.state)) return { refused: `the children of ${phase.id} do its work` };

    const reserved = access.whyClosed(file) ?? (inProject && protectedIn(project, this.run.workflow)(inProject));
    if (reserved) return { refused: `${inProject === path ? 'it' : (inProject ?? 'it')} ${reserved}` };
    const forbidden = access.whyUnwritable(file) ?? (entryAt(file) && (await access.whyHidden(file)));
    if (forbidden) return denied(`it ${forbidden}`);
    if (access.isOpened('write', file)) return { file, bytes };
    if (inProject === undefined) return denied('it is not a file inside the project');
    if (matchesWrites(phase, inProject)) {
      const isIgnored = (await this.unnamedIgnored([inProject])).size > 0;
      return isIgnored
        ? denied('git ignores it, so no review would show the change, and no glob names it')
        : { file, bytes };
    }
    if (basename(file).toLowerCase() === '.gitignore')
      return denied('a .gitignore is covered only by a glob that names it');
    const globs = phase.writes.length > 0 ? `only ${phase.writes.join(', ')}` : 'nothing';
    return { refused: `apart from its artifacts, the phase ${phase.id} may write ${globs}` };
  }

  private checkArtifact(artifact: string, change: ProposedWrite): AccessResult {
    const { phase, artifacts } = this;
    const { workflow, state } = this.run;
    const file = artifacts.locate(artifact);
    const bytes = typeof change === 'string' ? undefined : change;
    const owner = ownerOf(workflow, artifact);
    const own = artifactsOf(phase).filter((name) => !isChildArtifact(phase, name));
    if (isChildArtifact(phase, artifact) || (owner !== phase && currentChildren(state)))
      return { refused: `the children of ${phase.id} do its work, each in a run of its own` };
    if (!owner || own.includes(`${artifact}/`)) {
      return { refused: `it is no artifact of the phase ${phase.id}, which owns ${own.join(', ') || 'none'}` };
    }
    if (artifacts.isClutter(artifact))
      return { refused: "its name is that of an editor's file, which no review shows" };
    if (owner === phase) {
      return coveredBy(phase.generated, artifact) ? { refused: 'it is generated by an extension' } : { file, bytes };
    }
    const lock = lockOn(this.run, owner.id, artifact);
    if (!lock) return { refused: `it belongs to the phase ${owner.id}` };
    const mayTick = coveredBy(phase.ticks, artifact) && isTicked(workflow, artifact);
    const mayAppend = phase.appends?.includes(artifact);
    if (!mayTick && !mayAppend) return { refused: `it belongs to the phase ${owner.id}, and is approved and locked` };
    const [before, after] = [artifacts.get(artifact), bytes && contentOf(workflow, artifact, bytes)];
    if (bytes && after && isAmendment(before, after, lock, { mayTick, mayAppend }))
      return { file, bytes: withStamp(workflow, artifact, bytes) };
    const allowed = [mayTick && 'change only its checkbox marks', mayAppend && 'only add lines at its end'].filter(
      Boolean,
    );
    return { refused: `it is approved and locked, and this phase may ${allowed.join(', or ')}` };
  }

  /** Whether a change undoes a violation exactly. */
  private revertsViolation(file: string, change: ProposedWrite): boolean {
    const { workflow, state } = this.run;
    const { artifacts } = this;
    const artifact = artifacts.nameOf(file);
    const isKept = artifact !== undefined && artifacts.locate(artifact) === file;
    const path = isKept ? artifactPathOf(workflow, state.id, artifact) : within(this.project.root, file);
    const was = state.violations.get(path ?? '')?.was;
    if (typeof change === 'string') return change === 'remove' && was === null;
    if (!was) return false;
    return was === (isKept ? contentOf(workflow, artifact, change).lockHash : hashWith(file, change));
  }

  private async denialToRead(file: string): Promise<GuardRefusal | undefined> {
    const { phase, access } = this;
    const archived = within(this.storage.localPath(LOCAL_FILES.archive), file)
      ?.normalize('NFC')
      .replace(/^\d+(\/|$)/, '');
    const artifact = archived || this.artifacts.nameOf(file);
    if (artifact !== undefined)
      return seesArtifact(this.run.workflow, phase.role, artifact)
        ? undefined
        : { refused: 'it is private to another role' };
    const isSiblings = this.run.workflow.sibling_folders?.some((folder) => isWithin(this.project.folder(folder), file));
    if (isSiblings) return { refused: 'it belongs to another child, which works independently of this one' };
    const closed = access.whyClosed(file);
    if (closed) return { refused: `it ${closed}` };
    const path = within(this.project.root, file);
    const isOutside = path === undefined && !access.isOpened('read', file);
    const hidden = isOutside ? 'is not inside the project' : await access.whyHidden(file);
    if (hidden) return { refused: `it ${hidden}`, denial: { kind: 'read', target: access.portable(file) } };
    if (path === undefined || !phase.reads || matchesGlobs(phase.reads, path) || matchesWrites(phase, path))
      return undefined;
    return { refused: `it is not among what the phase ${phase.id} reads` };
  }
}

type Content = ReturnType<typeof contentOf>;

/** Whether new content leaves what was approved as it is, and changes only what the phase may. */
function isAmendment(
  before: Content | undefined,
  after: Content,
  lock: ArtifactLock,
  { mayTick, mayAppend }: { mayTick: boolean; mayAppend?: boolean },
): boolean {
  if (!fitsLock(after, lock)) return false;
  if (!mayAppend) return after.lockHash === lock.hash || after.lockHash === before?.lockHash;
  const marksOf = ({ text = '' }: Content): string =>
    checkboxesOf(withoutStatus(text).slice(0, lock.length))
      .map(({ done }) => done)
      .join();
  return mayTick || !before || marksOf(before) === marksOf(after);
}

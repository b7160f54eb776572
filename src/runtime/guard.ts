import { chmodSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { explained, messageOf } from '../base/errors.js';
import { entryAt } from '../base/files.js';
import { realTarget, STATE_DIR, within } from '../base/paths.js';
import type { Run } from '../engine/commands.js';
import { phaseState } from '../engine/state.js';
import { stamp } from '../input/front-matter.js';
import { artifactPathOf, seesArtifact } from '../workflow/privacy.js';
import { artifactsOf, coveredBy, ownerOf, type Phase, phaseOf } from '../workflow/workflow.js';
import { contentOf, edited } from './artifact-content.js';
import type { Artifacts } from './artifacts.js';
import { FileWork } from './file-work.js';
import { hashWith } from './project-files.js';
import { accepted, type Result, refused } from './result.js';
import type { RunFolder } from './run-folder.js';
import { matchesGlobs, matchesWrites, reservedIn } from './write-scope.js';

/** If it is allowed: the file that is meant once links are followed, and for a write, what to put there. */
export type Ruling = { file: string; bytes?: Buffer } | { refused: string };

/** New content; a change whose outcome is not known; or removal. */
type Change = Buffer | 'unknown' | 'remove';

/** Rules on what the agent of a run's current phase may write and read. Paths are from the project root, or absolute. */
export class Guard {
  constructor(
    readonly run: Run,
    private readonly folder: RunFolder,
    private readonly artifacts: Artifacts,
  ) {}

  get phase(): Phase {
    return phaseOf(this.run.workflow, this.run.state.phase);
  }

  /** Makes a change for the agent, if it is allowed. */
  write(path: string, change: Buffer | 'remove', isExecutable?: boolean): Result {
    const ruling = this.ruleOnWrite(path, change);
    if ('refused' in ruling) return refused(ruling.refused);
    try {
      if (ruling.bytes) this.folder.replace(ruling.file, ruling.bytes);
      else if (entryAt(ruling.file)) rmSync(ruling.file);
      else return refused(`Cannot remove ${path}: there is no such file.`);
      if (isExecutable) chmodSync(ruling.file, statSync(ruling.file).mode | 0o111);
      this.restamp();
    } catch (error) {
      throw explained(error);
    }
    return accepted();
  }

  /** Puts back the stamp of a ticked file whose writer dropped it. */
  restamp(): void {
    new FileWork(this.run, this.folder).stampTicked(this.phase.ticks);
  }

  ruleOnWrite(path: string, change: Change): Ruling {
    const { status } = this.run.state;
    const ruling =
      status === 'working'
        ? this.onFile(path, change !== 'remove', (file) => this.ruleOnChange(path, file, change))
        : { refused: `the run is ${status}, and the agent writes only while it is working` };
    const why = 'refused' in ruling ? ruling.refused : entryAt(ruling.file)?.isDirectory() && 'it is a folder';
    return why ? { refused: `Cannot ${change === 'remove' ? change : 'write'} ${path}: ${why}.` } : ruling;
  }

  ruleOnRead(path: string): Ruling {
    const ruling = this.onFile(path, true, (file) => {
      const why = this.whyHidden(file);
      return why ? { refused: `it ${why}` } : { file };
    });
    return 'refused' in ruling ? { refused: `Cannot read ${path}: ${ruling.refused}.` } : ruling;
  }

  private onFile(path: string, follow: boolean, rule: (file: string) => Ruling): Ruling {
    const { root, home } = this.folder.project;
    // A worktree has no state of its own: that name means the main checkout's.
    const written = isAbsolute(path) ? path : root + sep + path;
    const own = within(join(root, STATE_DIR, 'runs'), written);
    const meant = own === undefined || root === home ? written : join(this.folder.project.runsDir, own);
    let file: string;
    try {
      file = follow ? realTarget(meant) : join(realTarget(dirname(meant)), basename(meant));
    } catch (error) {
      return { refused: `it is not a usable path (${messageOf(error)})` };
    }
    return rule(file);
  }

  private ruleOnChange(path: string, file: string, change: Change): Ruling {
    const { phase, artifacts } = this;
    const { project } = this.folder;
    const bytes = typeof change === 'string' ? undefined : change;
    const artifact = artifacts.nameOf(file);
    const inProject = within(project.root, file);
    if ((!inProject && artifact === undefined) || /[\\/]$/.test(path)) {
      return { refused: 'it is not a file inside the project' };
    }
    if (this.putsBack(file, change)) return { file, bytes };
    if (artifact !== undefined) return this.ruleOnArtifact(artifact, change);

    const reserved = reservedIn(project, this.run.workflow)(inProject ?? '');
    if (reserved) return { refused: `${inProject === path ? 'it' : inProject} ${reserved}` };
    if (matchesWrites(phase, inProject ?? '')) return { file, bytes };
    if (basename(file).toLowerCase() === '.gitignore')
      return { refused: 'a .gitignore is covered only by a glob that names it' };
    const globs = phase.writes.length > 0 ? `only ${phase.writes.join(', ')}` : 'nothing';
    return { refused: `apart from its artifacts, the phase ${phase.id} may write ${globs}` };
  }

  private ruleOnArtifact(artifact: string, change: Change): Ruling {
    const { phase, artifacts } = this;
    const { workflow, state } = this.run;
    const file = artifacts.locate(artifact);
    const bytes = typeof change === 'string' ? undefined : change;
    const owner = ownerOf(workflow, artifact);
    const own = artifactsOf(phase);
    if (!owner || own.includes(`${artifact}/`)) {
      return { refused: `it is no artifact of the phase ${phase.id}, which owns ${own.join(', ') || 'none'}` };
    }
    if (owner === phase) {
      return coveredBy(phase.generated, artifact) ? { refused: 'it is generated by an extension' } : { file, bytes };
    }
    const lock = phaseState(state, owner.id).approval?.locks.find((one) => one.path === artifact);
    if (!lock) return { refused: `it belongs to the phase ${owner.id}` };
    if (!coveredBy(phase.ticks, artifact) || !artifacts.isTicked(artifact)) {
      return { refused: `it belongs to the phase ${owner.id}, and is approved and locked` };
    }
    if (!bytes || contentOf(artifact, bytes, true).lockHash !== lock.hash) {
      return { refused: 'it is approved and locked, and this phase may change only its checkbox marks' };
    }
    return { file, bytes: edited(artifact, bytes, stamp) };
  }

  /** Whether a change undoes a violation exactly. */
  private putsBack(file: string, change: Change): boolean {
    const { workflow, state } = this.run;
    const { artifacts } = this;
    const artifact = artifacts.nameOf(file);
    const isKept = artifact !== undefined && artifacts.locate(artifact) === file;
    const path = isKept ? artifactPathOf(workflow, state.id, artifact) : within(this.folder.project.root, file);
    const was = state.violations.get(path ?? '')?.was;
    if (typeof change === 'string') return change === 'remove' && was === null;
    if (!was) return false;
    return (
      was === (isKept ? contentOf(artifact, change, artifacts.isTicked(artifact)).lockHash : hashWith(file, change))
    );
  }

  private whyHidden(file: string): string | undefined {
    const { phase } = this;
    const { project } = this.folder;
    const archived = within(this.folder.path('archive'), file)
      ?.normalize('NFC')
      .replace(/^\d+(\/|$)/, '');
    const artifact = archived || this.artifacts.nameOf(file);
    if (artifact !== undefined) {
      return seesArtifact(this.run.workflow, phase.role, artifact) ? undefined : 'is private to another role';
    }
    const path = within(project.root, file);
    if (path === undefined) return 'is not inside the project';
    const parts = path.toLowerCase().split('/');
    if (parts.includes(STATE_DIR) || within(project.runsDir, file) !== undefined) return "is the engine's own state";
    if (parts.includes('.git')) return "is git's own";
    if (!phase.reads || matchesGlobs(phase.reads, path) || matchesWrites(phase, path)) return undefined;
    return `is not among what the phase ${phase.id} reads`;
  }
}

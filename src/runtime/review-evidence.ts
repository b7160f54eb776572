import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../base/errors.js';
import { removeFolder } from '../base/files.js';
import { git } from '../base/git.js';
import type { Run } from '../engine/commands.js';
import { artifactsDirOf } from '../workflow/workflow.js';
import type { Gathering } from './gathering.js';
import type { Project } from './project.js';

export interface ReviewEvidence {
  /** Those under review, or the one that a widget asks about. `text` is absent for a file that is not text, or is too large. */
  artifacts: { path: string; text?: string }[];
  /** The project against the commit that the run began at, new files included. Absent if the review covers no code. */
  diff?: string;
}

export async function reviewEvidence(run: Run, facts: Gathering, project: Project): Promise<ReviewEvidence> {
  const { review, widget, base } = run.state;
  const paths = review?.artifacts.map(({ path }) => path) ?? [widget?.artifact ?? []].flat();
  const artifacts = paths.map((path) => ({ path, text: facts.look.get(path)?.text }));
  if (review?.tree === undefined) return { artifacts };
  if (base === undefined) return { artifacts, diff: 'No diff: the run did not begin at a git commit.' };
  const diff = diffSince(project, base, artifactsDirOf(run.workflow, run.state.id));
  return { artifacts, diff: await diff.catch((error) => `No diff: ${messageOf(error)}`) };
}

/** Through an index of its own, so that new files show and the person's staging is left alone. */
async function diffSince({ root, env }: Project, base: string, except: string): Promise<string> {
  const scratch = mkdtempSync(join(tmpdir(), 'runthrough-index-'));
  try {
    const apart = { ...env, GIT_INDEX_FILE: join(scratch, 'index') };
    await git(root, ['read-tree', base], apart);
    await git(root, ['add', '--intent-to-add', '--', '.'], apart);
    const plain = ['--no-color', '--no-ext-diff', '--no-textconv', '--relative'];
    return await git(
      root,
      ['-c', 'core.quotePath=false', 'diff', ...plain, base, '--', '.', `:(exclude,literal)${except}`],
      apart,
    );
  } finally {
    removeFolder(scratch);
  }
}

import { RunthroughError } from '../base/errors.js';
import { entryAt } from '../base/fs/files.js';
import { headCommit } from '../base/process/git.js';
import { maskerFor } from '../base/text/secrets.js';
import { projectFolders } from '../checkout/artifacts/folders.js';
import { gitLayoutOf } from '../checkout/git/layout.js';
import { readBranch } from '../checkout/git/refs.js';
import type { Project } from '../checkout/project.js';
import type { TeamRules, Worktree } from '../engine/entries.js';
import { emptyState, isOpen } from '../engine/state.js';
import { isUnder, requireRunId, runExists, runIdsFor } from '../store/run-id.js';
import { hasChildren } from '../workflow/children.js';
import { artifactsDirOf, EXECUTION_LOG, type Workflow } from '../workflow/workflow.js';
import type { Passage } from './extensions/passage.js';
import { settingsAtStart } from './files/settings-files.js';
import { startInWorktree, worktreeClash } from './files/worktree.js';
import type { StartOptions } from './options.js';
import { type Result, refused } from './result.js';
import type { RunHandle } from './run-handle.js';

/** The result of starting a run. `notices` are what its extensions found, such as tests that fail already. */
export type StartResult = Result & { id: string; notices?: Passage[] };

/** Starts a run under the id that is asked for, or else under the first free one that is made from its task. */
export async function startRun(
  project: Project,
  workflow: Workflow,
  { id: wanted, tier, worktree: hasWorktree, queue, ...options }: StartOptions & TeamRules & { tracked: boolean },
  handleOf: (id: string) => RunHandle,
): Promise<StartResult> {
  if (options.refactor && !workflow.uses.some(({ name }) => name === 'proof'))
    throw new RunthroughError(
      'usage',
      `The workflow ${workflow.name} does not use the proof, so --refactor would change nothing. Leave it out.`,
    );
  if (wanted !== undefined) requireRunId(wanted, true);
  const base = await headCommit(project.root, project.env);
  if (hasWorktree && base === undefined)
    throw new RunthroughError('usage', 'A worktree needs a git repository with a commit. Make one, or start without.');
  const folders = await projectFolders(project, workflow, base);
  const settings = base === undefined ? undefined : await settingsAtStart(project, workflow, base);
  const layout = gitLayoutOf(project.root, project.env);
  const branch = (base && layout && !hasWorktree && readBranch(layout)) || undefined;
  for (const id of wanted === undefined ? runIdsFor(await inAscii(maskerFor(project.env)(options.task))) : [wanted]) {
    const handle = handleOf(id);
    const dir = artifactsDirOf(workflow, id);
    const isSharedDir = dir === workflow.artifacts_dir;
    let clash = (await handle.storage.exists()) ? runExists(id) : await childIdClash(handle, workflow, handleOf);
    if (!clash && entryAt(`${project.folder(dir)}/${EXECUTION_LOG}`)) {
      clash = `${dir} holds another run's artifacts. Use another id, with {run} in artifacts_dir, or move them.`;
      if (isSharedDir) return { id, ...refused('run_exists', clash) };
    }
    if (hasWorktree) clash ??= await worktreeClash(project, id);
    if (wanted === undefined && (clash || (folders.includes(dir) && !isSharedDir))) continue;
    if (clash) return { id, ...refused('run_exists', clash) };

    const project_folders = folders.filter((folder) => folder !== dir);
    const pinned = project_folders.length > 0 ? { ...workflow, project_folders } : workflow;
    const begin = (worktree?: Worktree): Promise<Result> =>
      handle.perform(
        { kind: 'start', run: id, base, worktree, branch, settings, tier: tier?.toString(), ...options },
        { workflow: pinned, state: { ...emptyState(), id } },
      );
    const result = await (hasWorktree ? startInWorktree(handle.storage, begin) : begin());
    if (result.outcome !== 'refused') {
      const failures = hasWorktree ? await handle.prepareWorktree() : [];
      const notices = [
        ...failures.map((body) => ({ title: 'The worktree is not ready', body })),
        ...(await handle.facts(handle.latest).host.passages('afterStart', [])),
      ];
      // Extensions have pinned what the run began with.
      if (handle.checkpointMs)
        await handle.saveFiles({ trees: [(await handle.facts(handle.latest).files.capture()).tree.tree ?? []].flat() });
      const queued =
        queue &&
        isOpen(handle.latest.state.status) &&
        (await handle.perform({ kind: 'queue', by: options.by }, await handle.open()));
      const entries = [...result.entries, ...(queued ? queued.entries : [])];
      return { id, ...result, entries, ...(notices.length > 0 && { notices }) };
    }
    // Another process may have taken this id in the meantime.
    if (wanted !== undefined || result.code !== 'run_exists') return { id, ...result };
  }
  throw new Error('Run ids never run out.');
}

/** A child's id is its parent's, a dot and a name, and no other run may have such an id. */
async function childIdClash(
  { storage }: RunHandle,
  workflow: Workflow,
  handleOf: (id: string) => RunHandle,
): Promise<string | undefined> {
  const { id, store } = storage;
  const isParent = ({ phases }: Workflow): boolean => phases.some(hasChildren);
  for (const other of isParent(workflow) || id.includes('.') ? await store.list(id.split('.', 1).join()) : []) {
    if (isUnder(id, other) && isParent(workflow))
      return `The children of "${id}" would get ids such as that of the run "${other}". Give this one another id.`;
    const above = isUnder(other, id)
      ? await handleOf(other)
          .read()
          .catch(() => undefined)
      : undefined;
    if (above && isParent(above.workflow))
      return `Ids that begin with "${other}." are for the children of that run. Give this one another id.`;
  }
  return undefined;
}

/** The start of a text, with the letters of other scripts written in Latin ones. Emoji are dropped. */
async function inAscii(text: string): Promise<string> {
  const start = text.slice(0, 200).replace(/[\p{S}\p{P}]/gu, ' ');
  if (/^[\s -~]*$/.test(start)) return start;
  const { default: anyAscii } = await import('any-ascii');
  return anyAscii(start.replace(/\p{Script=Han}{1,2}/gu, ' $& '));
}

import { join, posix } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder } from '../../base/fs/files.js';
import { realTarget } from '../../base/fs/paths.js';
import { git, headCommit } from '../../base/process/git.js';
import { escapeMentions } from '../../base/text/markdown.js';
import { firstLine, printable } from '../../base/text/printable.js';
import { LEDGER_WORKTREES } from '../../checkout/git/worktree-folder.js';
import { type Project, prepareStateDir } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import type { Entry, Worktree } from '../../engine/entries.js';
import { shellWord } from '../../input/shell-line.js';
import { runExists } from '../../store/run-id.js';
import { ATTESTATION, artifactsDirOf, isClutter } from '../../workflow/workflow.js';
import { maskerOf } from '../guard/project-access.js';
import { requireNoSecrets, secretsSince } from '../guard/publishing.js';
import { type Result, refused } from '../result.js';
import type { RunStorage } from '../run-storage.js';

const branchOf = (run: string): string => `runthrough/${run.replace(/\.lock$/, '-lock')}`;
const topOf = async (project: Project, run: string): Promise<string> => join(await project.worktreesDir(), run);

/** Why a run of this id cannot have a worktree, if something is in the way. */
export async function worktreeClash(project: Project, run: string): Promise<string | undefined> {
  const { home, env } = project;
  const [top, branch] = [await topOf(project, run), branchOf(run)];
  const isTaken = entryAt(top) || (await git(home, ['branch', '--list', branch], env)) !== '';
  if (!isTaken || (await isAsNew(project, top, run))) return undefined;
  // Git locks a worktree while it makes it, and only a second --force removes one that it did not finish.
  const removal = `git worktree remove --force --force ${shellWord(top)}; git branch -D ${branch}`;
  return `The branch ${branch} or ${top} exists already. Use another id or, if you need nothing in them, run: ${removal}`;
}

/** Whether a run's worktree is just as it would be made now, which is how a killed start leaves it. */
async function isAsNew({ home, env }: Project, top: string, run: string): Promise<boolean> {
  if (!entryAt(join(top, '.git'))?.isFile()) return false;
  const status = await git(top, ['status', '--porcelain=v2', '--branch', '--ignored', '-uall'], env).catch(() => '');
  return status === `# branch.oid ${await headCommit(home, env)}\n# branch.head ${branchOf(run)}\n`;
}

type Start = (worktree: Worktree) => Promise<Result>;

/** Makes a run's worktree and starts the run in it. If the run does not start, nothing of the worktree is left. */
export function startInWorktree(storage: RunStorage, start: Start): Promise<Result> {
  const { project, id } = storage;
  prepareStateDir(project.stateDir);
  return project.durability.lock(join(project.stateDir, `start-${id}.lock`), async () => {
    const clash = (await storage.exists()) ? runExists(id) : await worktreeClash(project, id);
    return clash ? refused('run_exists', clash) : startLocked(storage, start);
  });
}

async function startLocked(storage: RunStorage, start: Start): Promise<Result> {
  const { project: main, id: run } = storage;
  const { home, env } = main;
  const [top, branch] = [await topOf(main, run), branchOf(run)];
  const inner = (await git(home, ['rev-parse', '--show-prefix'], env)).trim();
  const worktree = { path: posix.join(LEDGER_WORKTREES, run, inner, '.'), branch };
  if (!entryAt(top)) {
    await main.durability.lock(join(main.stateDir, 'worktrees.lock'), () =>
      git(home, ['worktree', 'add', '--quiet', '-b', branch, top, 'HEAD'], env),
    );
  }
  try {
    makeFolder(join(top, inner));
    storage.project = main.inWorktree(worktree);
    const result = await start(worktree);
    if (result.outcome === 'refused') storage.project = main;
    return result;
  } finally {
    if (!(await storage.exists())) {
      storage.project = main;
      await git(home, ['worktree', 'remove', '--force', top], env);
      await git(home, ['branch', '--delete', '--force', branch], env);
    }
  }
}

/** Commits the worktree if these entries approve a phase. */
export async function commitApprovals(project: Project, run: Run, entries: Entry[]): Promise<void> {
  const { state } = run;
  const approval = entries.find((entry) => entry.event === 'phase.approved');
  if (!approval) return;
  const how = approval.auto ? 'It passed its gate, and needs no review.' : `Approved by ${approval.actor}.`;
  const trailer = `Runthrough-Entry: ${state.id} ${approval.seq}`;
  const task = (await maskerOf(project))(state.task);
  await commitWorktree(project, run, [`${approval.phase}: ${firstLine(task, 60)}`, firstLine(how, 200), trailer]);
}

/** Commits every change, or `only` some. The last paragraph identifies the commit, so a second call commits nothing. */
export async function commitWorktree(
  project: Project,
  run: Run,
  paragraphs: string[],
  only?: (path: string) => boolean,
): Promise<void> {
  const { state } = run;
  const { root, env } = project;
  const trailer = paragraphs.at(-1) ?? '';
  const [branch, last] = await Promise.all([
    git(root, ['branch', '--show-current'], env),
    git(root, ['log', '-1', '--format=%B'], env),
  ]);
  if (last.split('\n').includes(trailer)) return;
  if (branch.trim() !== state.worktree?.branch) {
    const remedy = `Run "git switch ${state.worktree?.branch}" there.`;
    throw new RunthroughError('storage', `${root} is not on the run's branch, so nothing was committed. ${remedy}`);
  }
  const words = printable(paragraphs.slice(0, -1).join('\n\n'));
  const message = `${state.ticket ? escapeMentions(words) : words}\n\n${trailer}`;
  const isNamed = await git(root, ['var', 'GIT_COMMITTER_IDENT'], env).catch(() => '');
  const identity = isNamed ? [] : ['-c', 'user.name=Runthrough', '-c', 'user.email=runthrough@localhost'];
  await refuseLinksHome(project);
  // `attest` scans the ledger itself, and may be told to let it through.
  const isScanned = (path: string): boolean => only === undefined || (only(path) && !path.endsWith(`/${ATTESTATION}`));
  const folder = artifactsDirOf(run.workflow, state.id);
  requireNoSecrets(await secretsSince(run, project, 'HEAD', isScanned), 'Nothing was committed');
  const scope = await stage(project, folder, only);
  const commit = ['commit', '--quiet', '--allow-empty', '--message', message, ...scope];
  await git(root, [...identity, '--literal-pathspecs', ...commit], env);
}

/** Resolves to the arguments that keep a commit to these changes, whatever else is staged. */
async function stage(
  { root, env }: Project,
  artifactsDir: string,
  only?: (path: string) => boolean,
): Promise<string[]> {
  const add = (paths: string[]): Promise<string> =>
    git(root, ['--literal-pathspecs', 'add', '--all', '--', ...paths], env);
  if (!only) {
    const clutter = (
      await git(
        root,
        ['--literal-pathspecs', 'ls-files', '-z', '--others', '--exclude-standard', '--', artifactsDir],
        env,
      )
    )
      .split('\0')
      .filter(isClutter);
    await git(root, ['add', '--all', '--', '.', ...clutter.map((path) => `:(exclude,literal)${path}`)], env);
    return [];
  }
  const listed = async (...args: string[]): Promise<string[]> =>
    (await git(root, [...args, '-z'], env)).split('\0').filter((path) => path && only(path));
  const unstaged = await listed('ls-files', '--modified', '--others', '--exclude-standard');
  if (unstaged.length > 0) await add(unstaged);
  return ['--only', '--', ...(await listed('diff', '--cached', '--name-only', '--relative', '--no-renames'))];
}

/** A rule such as `.venv/` does not ignore a link to that folder, and a merge of the link would delete the folder. */
async function refuseLinksHome({ root, home, env }: Project): Promise<void> {
  const added = await git(root, ['ls-files', '-z', '--others', '--exclude-standard'], env);
  const link = added
    .split('\0')
    .find(
      (path) =>
        entryAt(join(root, path))?.isSymbolicLink() && realTarget(join(root, path)) === realTarget(join(home, path)),
    );
  if (link === undefined) return;
  throw new RunthroughError(
    'storage',
    `Nothing was committed: ${link} in the worktree is a link to the main checkout's, which a merge would replace with that link. ` +
      `Remove it, or add the line "${link}" to .git/info/exclude. The next command then commits.`,
  );
}

/** The error for a command on a run whose worktree has been removed. */
export async function lostWorktree(project: Project, run: string): Promise<RunthroughError> {
  const remedy = `To go on with the run: git worktree add --force ${shellWord(await topOf(project, run))} ${branchOf(run)}`;
  return new RunthroughError('storage', `The run's worktree is gone. ${remedy}`);
}

// The commits in a run's worktree. Until a commit is pushed, the next one amends it, so the history stays short.
import { join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt } from '../../base/fs/files.js';
import { realTarget } from '../../base/fs/paths.js';
import { git } from '../../base/process/git.js';
import { escapeMentions } from '../../base/text/markdown.js';
import { firstLine, printable } from '../../base/text/printable.js';
import { gitCommit } from '../../checkout/git/commit.js';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import { whyNotOn } from '../../checkout/git/unfinished.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { approversOf } from '../../engine/rules/approvals.js';
import { ATTESTATION, artifactsDirOf, isClutter, lookUp } from '../../workflow/workflow.js';
import { maskerOf } from '../guard/project-access.js';
import { requireNoSecrets, secretsSince } from '../guard/publishing.js';

const SUMMARY_CHARACTERS = 72;
const LOOSE_WORK = 'Keep unreviewed work that was left in the worktree';

/** Marks a merge whose conflicts the next commit resolves. */
export const HAS_CONFLICTS = 'The files in conflict are as the other side has them. The next commit resolves them.';

/** What a commit is for. Its `trailer` identifies it, so a second call commits nothing. */
interface CommitRequest {
  trailer: string;
  phase?: string;
  /** It holds work that no gate has seen, so it stays apart from the commit before. */
  isLoose?: boolean;
  /** The paths to commit. Default: every change. */
  only?(path: string): boolean;
}

/** The trailer of the commit that holds the files of a run's open review. */
export const reviewTrailer = ({ state: { id, review } }: Run): string =>
  `Runthrough-Review: ${id} ${review?.id} at ${review?.at}`;

/** What is to be committed after these entries: an approval, or code that is put up for review on GitHub. */
export function commitFor(run: Run, entries: Entry[]): CommitRequest | undefined {
  const { id, ticket, review, phase } = run.state;
  if (ticket && review?.tree && entries.some(({ seq }) => seq === review.id))
    return { trailer: reviewTrailer(run), phase };
  const approval = entries.find((entry) => entry.event === 'phase.approved');
  return approval && { trailer: `Runthrough-Entry: ${id} ${approval.seq}`, phase: approval.phase };
}

/** Commits the worktree. */
export async function commitWorktree(project: Project, run: Run, request: CommitRequest): Promise<void> {
  const { state } = run;
  const { root, env } = project;
  const { trailer, only } = request;
  const [branch, last] = await Promise.all([
    git(root, ['branch', '--show-current'], env),
    git(root, ['log', '-1', '--format=%B'], env),
  ]);
  const lines = last.split('\n');
  if (lines.includes(trailer)) return;
  const layout = gitLayoutOf(root, env);
  const obstacle =
    (layout && whyNotOn(layout, undefined)) ??
    (branch.trim() !== state.worktree?.branch &&
      `It is not on the run's branch. Run "git switch ${state.worktree?.branch}" there.`);
  if (obstacle) throw new RunthroughError('storage', `Nothing was committed in ${root}. ${obstacle}`);
  await refuseLinksHome(project);
  // `attest` scans the ledger itself, and may be told to let it through.
  const isScanned = (path: string): boolean => only === undefined || (only(path) && !path.endsWith(`/${ATTESTATION}`));
  requireNoSecrets(await secretsSince(run, project, 'HEAD', isScanned), 'Nothing was committed');
  const scope = await stage(project, artifactsDirOf(run.workflow, state.id), only);

  const { commits } = (await import('../../workflow/load/project-file.js')).projectRepositorySettings(project.home);
  const isOurs = !commits.per_phase && lines.some((line) => isTrailerOf(state.id, line));
  const amends = isOurs && !request.isLoose && !lines.includes(LOOSE_WORK) && (await isUnshared(project));
  const template = commits.message ?? (commits.per_phase ? '{phase}: {summary}' : '{summary}');
  const words = await messageFor(project, run, { ...request, template, amends });
  const message = `${request.isLoose ? LOOSE_WORK : words}\n\n${trailer}`;
  await gitCommit(project, [
    'commit',
    '--quiet',
    '--allow-empty',
    ...(amends ? ['--amend'] : []),
    '--message',
    message,
    ...scope,
  ]);
}

const isTrailerOf = (run: string, line: string): boolean => /^Runthrough-\w+: (\S+) /.exec(line)?.[1] === run;

/** Whether only the checked-out branch has its last commit. A push leaves a ref behind. */
async function isUnshared({ root, env }: Project): Promise<boolean> {
  const refs = ['refs/heads', 'refs/remotes', 'refs/tags', 'refs/runthrough/pushed'];
  return (await git(root, ['for-each-ref', '--contains', 'HEAD', '--format=.', ...refs], env)).trim() === '.';
}

async function messageFor(
  project: Project,
  { workflow, state }: Run,
  { template, amends, phase = state.phase ?? '' }: CommitRequest & { template: string; amends: boolean },
): Promise<string> {
  const { root, env } = project;
  const parent = amends ? 'HEAD^' : 'HEAD';
  const code = ['--', '.', `:(exclude,literal)${artifactsDirOf(workflow, state.id)}`];
  const hasCode = async (...sides: string[]): Promise<boolean> =>
    (await git(root, ['diff', '--name-only', ...sides, ...code], env)) !== '';
  const isFollowUp = !template.includes('{phase}') && (await hasCode(state.base ?? parent, parent));
  const followUp = isFollowUp ? ((await hasCode('--cached', parent)) ? 'Revise: ' : 'Record the review: ') : '';
  const resolves = (await git(root, ['log', '-1', '--format=%B', parent], env)).includes(HAS_CONFLICTS);
  const lead = resolves ? 'Resolve conflicts: ' : followUp;
  const [title = ''] = (await maskerOf(project))(state.task).trim().split('\n', 1);
  const quoted = (text: string): string => (state.ticket ? escapeMentions(printable(text)) : printable(text));
  const fields = {
    ...{ phase, run: state.id, summary: quoted(firstLine(lead + title, SUMMARY_CHARACTERS)) },
    issue: state.ticket ? `#${state.ticket.number}` : '',
  };
  const approvals = [...state.phases].flatMap(([id, { approval }]) =>
    approval?.auto === false ? quoted(firstLine(`${approversOf(approval)} approved ${id}.`, 200)) : [],
  );
  const subject = template.replace(/\{(\w+)\}/g, (_, name: string) => lookUp(fields, name) ?? '').trim();
  return [subject || fields.summary, approvals.join('\n')].filter(Boolean).join('\n\n');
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

import { messageOf } from '../base/errors.js';
import { field, numberAt, textAt } from '../base/json.js';
import { git } from '../base/process/git.js';
import { escapeMentions } from '../base/text/markdown.js';
import { firstLine } from '../base/text/printable.js';
import { isAncestor } from '../checkout/git/merge.js';
import { pushBranch } from '../checkout/git/remote.js';
import type { Comment, PullRequestFeedback, PullRequestReport } from '../engine/commands.js';
import type { Ticket, Worktree } from '../engine/entries.js';
import { lastWriter } from '../engine/handlers/transitions.js';
import { reviewTrailer } from '../runtime/files/commits.js';
import { maskerOf } from '../runtime/guard/project-access.js';
import { requireNoSecrets, secretsOnBranch } from '../runtime/guard/publishing.js';
import type { RunHandle } from '../runtime/run-handle.js';
import { pushedRefOf } from '../runtime/sharing/checkout-copy.js';
import { projectRepositorySettings } from '../workflow/load/project-file.js';
import { artifactsDirOf } from '../workflow/workflow.js';
import { NOTE_CHARACTERS } from './answers.js';
import { failedChecks } from './checks.js';
import { type GitHubClient, GitHubError } from './client.js';
import { prBody } from './pr-body.js';
import { newReviews } from './reviews.js';

const DEFAULT_ROUNDS = 3;
const REFUSED_PUSH = /permission|denied|authentication|could not read username|protected branch|\.lfsconfig/i;

/** The pull request of a run's branch. */
export class PullRequestClient {
  private readonly repo: string;
  private readonly ref: string;

  constructor(
    private readonly client: GitHubClient,
    private readonly handle: RunHandle,
    private readonly ticket: Ticket,
    private readonly worktree: Worktree,
  ) {
    this.repo = `/repos/${ticket.repository}`;
    this.ref = `refs/heads/${worktree.branch}`;
  }

  /** Pushes the branch, and opens or updates the pull request. Returns its number. Safe to repeat. */
  async publish(): Promise<number> {
    const known = await this.latest();
    const isMerged = field(known, 'merged_at') != null;
    if (
      known &&
      (textAt(known, 'state') === 'open' || !isMerged || !(await this.hasCodeSince(textAt(known, 'head', 'sha'))))
    ) {
      if (textAt(known, 'state') === 'open') await this.push();
      return this.updateBody(known);
    }
    await this.push();
    const base = textAt(await this.client.get(this.repo), 'default_branch');
    const task = (await maskerOf(this.handle.project))(this.handle.latest.state.task);
    const title = escapeMentions(firstLine(task.split('\n', 1).join(), 200));
    const pull = { title, head: this.worktree.branch, base, body: await prBody(this.handle) };
    return numberAt(await this.client.send('POST', `${this.repo}/pulls`, pull), 'number');
  }

  /** While code is under review: the pull request's reviews, as comments. An approval of other files gets an empty body. */
  async reviews(): Promise<Comment[]> {
    const { review, comments: counted } = this.handle.latest.state;
    const number = review?.tree === undefined ? 0 : numberAt(await this.latest(), 'number');
    const comments: Comment[] = [];
    for (const { id, author, at, commit, verdict, note } of number
      ? await newReviews(this.client, `${this.repo}/pulls/${number}`, counted)
      : []) {
      const said = `In a review of the pull request.${note && `\n\n${note}`}`;
      const approval = verdict === 'approve' && (await this.isUnderReview(commit)) ? `/approve ${said}` : '';
      comments.push({
        id,
        author,
        at,
        body: { approve: approval, changes: `/request-changes ${said}`, almost: note }[verdict],
      });
    }
    return comments;
  }

  /** Pushes what a sync or an attestation has added, keeps the body current, and says what has become of it. */
  async report(): Promise<(PullRequestReport & { needsSync: boolean }) | undefined> {
    const number = numberAt(await this.latest(), 'number');
    if (!number) return undefined;
    const { status, review, needsRecheck } = this.handle.latest.state;
    const path = `${this.repo}/pulls/${number}`;
    let pull = await this.client.get(path);
    const state = field(pull, 'merged_at') != null ? 'merged' : textAt(pull, 'state') === 'open' ? 'open' : 'closed';
    const isAtRest = state === 'open' && !needsRecheck && (status === 'complete' || review?.tree !== undefined);
    const tip = (await this.git('rev-parse', this.ref)).trim();
    const isForeign = !(await this.isOnBranch(textAt(pull, 'head', 'sha')));
    if (isAtRest && !isForeign && textAt(pull, 'head', 'sha') !== tip) {
      await this.push();
      pull = await this.client.get(path);
    }
    if (state === 'open') await this.updateBody(pull);
    const commit = textAt(pull, 'head', 'sha');
    const isCurrent = isAtRest && commit === tip;
    return {
      ...{ number, state, commit, feedback: isCurrent ? await this.feedback(path, commit) : [] },
      mergedBy:
        state === 'merged' && (await this.isUnderReview(commit)) ? textAt(pull, 'merged_by', 'login') : undefined,
      rounds: projectRepositorySettings(this.handle.project.home).pull_request.rounds ?? DEFAULT_ROUNDS,
      needsSync: isAtRest && (isForeign || (isCurrent && field(pull, 'mergeable') === false)),
    };
  }

  /** The failed checks and, once there is no review for them to answer, the reviews that ask for changes. */
  private async feedback(path: string, commit: string): Promise<PullRequestFeedback[]> {
    const { latest, project } = this.handle;
    const { comments: counted, status } = latest.state;
    const reviews = status === 'complete' ? await newReviews(this.client, path, counted) : [];
    const found: PullRequestFeedback[] = reviews
      .filter(({ verdict }) => verdict === 'changes')
      .map(({ id, author, note }) => ({ id, author, text: note || 'Changes were requested.' }));
    // A log could show a role what its `reads` leaves out.
    const seesLogs = lastWriter(latest)?.reads === undefined;
    for (const { id, name, detail } of await failedChecks(this.client, this.repo, commit)) {
      const text = counted.has(id) ? undefined : await detail();
      if (text !== undefined)
        found.push({ id, text: `The check "${firstLine(name, 200)}" failed.\n${seesLogs ? text : ''}`.trim() });
    }
    const mask = await maskerOf(project);
    return found.map((one) => ({ ...one, text: mask(one.text).slice(0, NOTE_CHARACTERS) }));
  }

  /** If others have pushed to the branch, the sync that follows the next report merges that, and pushes then. */
  private async push(): Promise<void> {
    const { latest, project } = this.handle;
    const { branch } = this.worktree;
    requireNoSecrets(await secretsOnBranch(latest, project, branch), `The history of ${branch} was not pushed`);
    // From here on the commit may be public, and must not be amended.
    await this.git('update-ref', pushedRefOf(branch), this.ref);
    await this.handle.saveFiles();
    await this.handle.requireLeases();
    await pushBranch(project, branch, latest.state.base ?? 'HEAD').catch((error) => {
      const cause = messageOf(error);
      const remedy = /fetch first|non-fast-forward/.test(cause)
        ? ` Others have pushed to it, which "runthrough sync" merges.`
        : '';
      throw new GitHubError(
        `${branch} could not be pushed to origin.${remedy} ${cause}`,
        REFUSED_PUSH.test(cause) ? 403 : 0,
      );
    });
  }

  private async updateBody(pull: unknown): Promise<number> {
    const [number, body] = [numberAt(pull, 'number'), await prBody(this.handle)];
    const isSame = textAt(pull, 'body').replaceAll('\r\n', '\n').trim() === body.replaceAll('\r\n', '\n').trim();
    if (!isSame) await this.client.send('PATCH', `${this.repo}/pulls/${number}`, { body });
    return number;
  }

  /** The branch's open pull request, or else its newest. */
  private async latest(): Promise<unknown> {
    const head = encodeURIComponent(`${this.ticket.repository.split('/')[0]}:${this.worktree.branch}`);
    // A closed one from before the run began belongs to an earlier branch of the same name.
    const began = Date.parse(this.handle.latest.state.startedAt) + this.client.skewMs - 5000;
    const all = await this.client.list(`${this.repo}/pulls?state=all&head=${head}`);
    return (
      all.find((one) => textAt(one, 'state') === 'open') ??
      all.find((one) => Date.parse(textAt(one, 'created_at')) >= began)
    );
  }

  /** Whether a commit is the one that was put up for review, or a merge that a sync has made since. */
  private async isUnderReview(commit: string): Promise<boolean> {
    const { latest } = this.handle;
    if (!latest.state.review || !(await this.isOnBranch(commit))) return false;
    return (
      (await this.git(
        'log',
        '--format=%H',
        '--fixed-strings',
        `--grep=${reviewTrailer(latest)}`,
        `${latest.state.firstBase}..${commit}`,
      )) !== ''
    );
  }

  private async isOnBranch(commit: string): Promise<boolean> {
    return /^[0-9a-f]+$/.test(commit) && isAncestor(this.handle.project, commit, this.ref);
  }

  /** Whether the branch differs from a commit in more than the run's artifacts. */
  private async hasCodeSince(commit: string): Promise<boolean> {
    const { workflow, state } = this.handle.latest;
    const except = `:(exclude,literal)${artifactsDirOf(workflow, state.id)}`;
    if (!(await this.isOnBranch(commit))) return true;
    return (await this.git('diff', '--name-only', commit, this.ref, '--', '.', except)) !== '';
  }

  private git(...args: string[]): Promise<string> {
    const { root, env } = this.handle.project;
    return git(root, args, env);
  }
}

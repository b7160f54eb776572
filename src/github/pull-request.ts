import { numberAt, textAt } from '../base/json.js';
import { git, NO_HOOKS } from '../base/process/git.js';
import { runProcess } from '../base/process/run.js';
import { withTrustedPath } from '../base/process/which.js';
import { escapeMentions } from '../base/text/markdown.js';
import { firstLine } from '../base/text/printable.js';
import type { Comment } from '../engine/commands.js';
import type { Ticket, Worktree } from '../engine/entries.js';
import { changedSinceReview } from '../engine/rules/locks.js';
import { commitWorktree } from '../runtime/files/worktree.js';
import { maskerOf } from '../runtime/guard/project-access.js';
import { requireNoSecrets, secretsOnBranch } from '../runtime/guard/publishing.js';
import type { RunHandle } from '../runtime/run-handle.js';
import { NOTE_CHARACTERS } from './answers.js';
import { type GitHubClient, GitHubError } from './client.js';
import { prBody } from './pr-body.js';

const PUSH_SECONDS = 120;
const VERDICTS: Record<string, string> = { APPROVED: '/approve', CHANGES_REQUESTED: '/request-changes' };
const locationOf = (comment: unknown): string =>
  [textAt(comment, 'path'), numberAt(comment, 'original_line') || []].flat().join(':');

/** The pull request of a run's branch. */
export class PullRequestClient {
  private readonly pulls: string;

  constructor(
    private readonly client: GitHubClient,
    private readonly handle: RunHandle,
    private readonly ticket: Ticket,
    private readonly worktree: Worktree,
  ) {
    this.pulls = `/repos/${ticket.repository}/pulls`;
  }

  /** Pushes the branch, never by force, and opens or updates the pull request. Returns its number. Safe to repeat. */
  async publish(): Promise<number> {
    const { branch } = this.worktree;
    const { root, env } = this.handle.project;
    await this.commitReview();
    const { latest, project } = this.handle;
    requireNoSecrets(await secretsOnBranch(latest, project, branch), `The history of ${branch} was not pushed`);
    // A hook may be the agent's, and would run with the token.
    const argv = ['git', ...NO_HOOKS, 'push', '--quiet', 'origin', `refs/heads/${branch}:refs/heads/${branch}`];
    const pushed = await runProcess({
      argv,
      cwd: root,
      env: { ...withTrustedPath(env, root), GIT_TERMINAL_PROMPT: '0' },
      timeoutSeconds: PUSH_SECONDS,
    });
    if (!('exit' in pushed) || pushed.exit !== 0)
      throw new GitHubError(
        `${branch} could not be pushed to origin. If others have pushed to it, merge that in ${root}. ${'error' in pushed ? pushed.error : pushed.output.trim().slice(-600)}`,
      );
    const [body, known] = [await prBody(this.handle), await this.number()];
    if (known) return numberAt(await this.client.send('PATCH', `${this.pulls}/${known}`, { body }), 'number');
    const base = textAt(await this.client.get(`/repos/${this.ticket.repository}`), 'default_branch');
    const title = escapeMentions(firstLine((await this.maskedTask()).split('\n', 1).join(), 200));
    return numberAt(await this.client.send('POST', this.pulls, { title, head: branch, base, body }), 'number');
  }

  /** The pull request's reviews, as comments. A review of any commit but the one under review gets an empty body. */
  async reviews(): Promise<Comment[]> {
    const number = await this.number();
    const commit = await this.reviewedCommit();
    const { comments: counted } = this.handle.latest.state;
    const comments: Comment[] = [];
    for (const review of number ? await this.client.list(`${this.pulls}/${number}/reviews`) : []) {
      const [own, verdict] = [numberAt(review, 'id'), VERDICTS[textAt(review, 'state')]];
      const id = `review-${own}`;
      if (!verdict || counted.has(id)) continue;
      const counts = commit !== '' && textAt(review, 'commit_id') === commit;
      // The review's own list of comments may lack line numbers, so use the pull request's.
      const onLines = counts ? await this.client.list(`${this.pulls}/${number}/comments`) : [];
      const notes = onLines
        .filter((one) => numberAt(one, 'pull_request_review_id') === own)
        .map((one) => `${locationOf(one)}\n${textAt(one, 'body')}`);
      const note = [textAt(review, 'body'), ...notes].filter(Boolean).join('\n\n').slice(0, NOTE_CHARACTERS);
      const body = `${verdict} In a review of the pull request.${note && `\n\n${note}`}`;
      const author = textAt(review, 'user', 'login');
      comments.push({ id, author, body: counts ? body : '', at: textAt(review, 'submitted_at') });
    }
    return comments;
  }

  /** The number of the branch's open pull request, or else of its latest. */
  private async number(): Promise<number | undefined> {
    const head = encodeURIComponent(`${this.ticket.repository.split('/')[0]}:${this.worktree.branch}`);
    const all = await this.client.list(`${this.pulls}?state=all&head=${head}`);
    return numberAt(all.find((one) => textAt(one, 'state') === 'open') ?? all[0], 'number') || undefined;
  }

  /** Commits the files under review, unless they have changed since that was requested. */
  private async commitReview(): Promise<void> {
    const { run, facts } = await this.handle.view();
    const { review, phase } = run.state;
    if (review?.tree === undefined || (await this.reviewedCommit())) return;
    if ((await facts.ask(() => changedSinceReview({ ...run, facts }))).length > 0) return;
    const subject = `${phase}: ${firstLine(await this.maskedTask(), 60)}`;
    await commitWorktree(this.handle.project, run, [subject, 'For review.', this.trailer()]);
  }

  private async maskedTask(): Promise<string> {
    const { project, latest } = this.handle;
    return (await maskerOf(project))(latest.state.task);
  }

  private async reviewedCommit(): Promise<string> {
    const { root, env } = this.handle.project;
    const { review, base } = this.handle.latest.state;
    if (!review) return '';
    // Take the first match, since a later commit could copy the trailer.
    const range = `${base}..refs/heads/${this.worktree.branch}`;
    const args = ['log', '--reverse', '--format=%H', '--fixed-strings', `--grep=${this.trailer()}`, range];
    const found = await git(root, args, env);
    return found.split('\n', 1).join();
  }

  private trailer(): string {
    const { id, review } = this.handle.latest.state;
    return `Runthrough-Review: ${id} ${review?.id} at ${review?.at}`;
  }
}

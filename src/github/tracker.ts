import { sha256 } from '../base/hash.js';
import { numberAt, textAt } from '../base/json.js';
import type { Comment } from '../engine/commands.js';
import type { Entry, Ticket } from '../engine/entries.js';
import { AGENT_MARKER, verdictOf } from '../engine/rules/comment-verdict.js';
import { waitsForAnswer } from '../engine/widget.js';
import type { RunHandle } from '../runtime/run-handle.js';
import type { Tracker } from '../runtime/tracker/types.js';
import { mergeVerdicts } from './answers.js';
import { apiOf, GitHubClient, GitHubError } from './client.js';
import { PullRequestClient } from './pull-request.js';
import { shortened } from './shorten.js';

/** The issue of one run, with the pull request of its branch. */
export class GitHubTracker implements Tracker {
  private readonly ticket: Ticket;
  private readonly client: GitHubClient;
  private readonly pull?: PullRequestClient;

  constructor(private readonly handle: RunHandle) {
    const { ticket, worktree } = handle.latest.state;
    this.ticket = ticket as Ticket;
    this.client = new GitHubClient(handle.project.env, handle.trackerState);
    this.pull = worktree && new PullRequestClient(this.client, handle, this.ticket, worktree);
  }

  async labels(): Promise<string[]> {
    return (await this.client.list(`${this.issue}/labels`)).map((label) => textAt(label, 'name'));
  }

  async addLabel(_: string, label: string): Promise<void> {
    await this.client.send('POST', `${this.issue}/labels`, { labels: [label] });
  }

  async removeLabel(_: string, label: string): Promise<void> {
    await this.client.send('DELETE', `${this.issue}/labels/${encodeURIComponent(label)}`).catch((error) => {
      if (!(error instanceof GitHubError && error.status === 404)) throw error;
    });
  }

  async comments(): Promise<Comment[]> {
    const listed = await this.client.list(`${this.issue}/comments`);
    const reviews = (await this.pull?.reviews()) ?? [];
    const { run, facts } = await this.handle.view();
    const { review, question, widget, widgetAt, relayed } = run.state;
    const openedAt = widget ? widgetAt : (review ?? question ?? relayed)?.at;
    const entries = await this.handle.entriesSince(0);
    const asked = this.requestComment(listed, entries);
    const delay = review && delayedPost(entries, review.id);
    const written = listed.map(
      (one): Comment => ({
        id: String(numberAt(one, 'id')),
        author: textAt(one, 'user', 'login'),
        body: textAt(one, 'body'),
        at: textAt(one, 'created_at'),
        edited: textAt(one, 'updated_at') !== textAt(one, 'created_at'),
      }),
    );
    // GitHub's times are whole seconds on another clock, so they only give the order. A comment is new if it follows ours.
    const isNew = (one: Comment): boolean =>
      reviews.includes(one) || (asked !== undefined && Number(one.id) > asked.id && one.at >= asked.at);
    // If our post was late, a reviewer may have seen the work elsewhere. Only an approval could be meant for an older review.
    const requested = Math.floor((Date.parse(openedAt ?? '') + this.client.skewMs) / 1000) * 1000;
    const isBeforePost = (one: Comment): boolean =>
      delay !== undefined && !isNew(one) && Date.parse(one.at) >= requested;
    const counts = (one: Comment): boolean =>
      isNew(one) || (isBeforePost(one) && (delay === 'plain' || verdictOf(one.body).verdict === 'changes'));
    const [early, late] = [new Date(0).toISOString(), new Date(Date.parse(openedAt ?? '') + 1 || 0).toISOString()];
    const unread = [...reviews, ...written]
      .filter(({ id }) => !run.state.comments.has(id))
      .sort((a, b) => a.at.localeCompare(b.at))
      .map((one) => ({
        ...one,
        at: counts(one) ? late : early,
        isPremature: (isBeforePost(one) && !counts(one)) || undefined,
      }));
    if (!run.state.review) return unread;
    return facts.ask(() => mergeVerdicts(unread, ({ at, author }) => at === late && facts.isReviewer(author)));
  }

  async pullRequest(): ReturnType<PullRequestClient['report']> {
    this.requireOwnApi();
    return this.pull?.report();
  }

  /** Our comment on the open review or question. One still in the outbox may have arrived, and a sent one may be deleted. */
  private requestComment(listed: unknown[], entries: Entry[]): { id: number; at: string } | undefined {
    const seq = entries.findLast(
      (entry) =>
        entry.event === 'review.requested' ||
        entry.event === 'session.awaiting_input' ||
        (entry.event === 'child.waiting' && entry.run !== undefined) ||
        (entry.event === 'widget.presented' && waitsForAnswer(entry.widget)),
    )?.seq;
    const marker = this.markerFor(`${this.handle.latest.state.id}:${seq}`);
    const found = listed.find((one) => textAt(one, 'body').includes(marker));
    if (found) return { id: numberAt(found, 'id'), at: textAt(found, 'created_at') };
    const sent = entries.find((entry) => entry.event === 'hook.delivered' && entry.post === seq);
    return sent && { id: Number(sent.comment), at: '' };
  }

  /** If a post arrived but the response was lost, it is found by its marker and not sent again. */
  async post(run: string, { key, body }: { key: string; body: string }): Promise<string> {
    const marker = this.markerFor(key);
    const sent = (await this.client.list(`${this.issue}/comments`)).find((one) => textAt(one, 'body').includes(marker));
    if (sent) return String(numberAt(sent, 'id'));
    const number = this.isAboutChange(key) ? await this.pull?.publish() : undefined;
    const text = shortened(
      body.slice(0, body.lastIndexOf(AGENT_MARKER)).trimEnd(),
      `See \`runthrough status ${run}\`.`,
    );
    const whole = [text, ...(number ? [`The change is in #${number}.`] : []), marker, AGENT_MARKER].join('\n\n');
    return String(numberAt(await this.client.send('POST', `${this.issue}/comments`, { body: whole }), 'id'));
  }

  private markerFor(key: string): string {
    return `<!-- post ${sha256(this.ticket.salt + key).slice(0, 24)} -->`;
  }

  private isAboutChange(key: string): boolean {
    const { posts, review, status } = this.handle.latest.state;
    const post = posts.get(Number(key.split(':').at(-1)));
    return post?.kind === 'complete' ? status === 'complete' : post?.seq === review?.id && review?.tree !== undefined;
  }

  private get issue(): string {
    this.requireOwnApi();
    return `/repos/${this.ticket.repository}/issues/${this.ticket.number}`;
  }

  private requireOwnApi(): void {
    const { api } = this.ticket;
    if (api === apiOf(this.handle.project.env)) return;
    throw new GitHubError(
      `This run's issue is at ${api}. If you trust it with your token, set GITHUB_API_URL to it.`,
      401,
    );
  }
}

/** Whether a review's post failed at first. It is `ambiguous` if the issue still showed an earlier review as open. */
function delayedPost(entries: Entry[], review: number): 'plain' | 'ambiguous' | undefined {
  const sent = entries.find((entry) => entry.event === 'hook.delivered' && entry.post === review);
  const isOutage = (entry: Entry): boolean => entry.event === 'hook.recovered' && entry.hook === 'comment';
  if (sent && !entries.slice(review, sent.seq).some(isOutage)) return undefined;
  const earlier = entries.slice(0, review - 1);
  const previous = earlier.findLast(({ event }) => event === 'review.requested');
  const wasAnsweredThere = earlier
    .slice(previous?.seq)
    .some(({ event, channel }) => channel === 'tracker' && /^(phase\.approved|review\.)/.test(event));
  return !previous || wasAnsweredThere ? 'plain' : 'ambiguous';
}

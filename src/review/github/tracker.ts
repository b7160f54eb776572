import { sha256 } from '../../base/hash.js';
import { numberAt, textAt } from '../../base/json.js';
import type { Comment } from '../../engine/commands.js';
import { MARKER } from '../../engine/comment-verdict.js';
import type { Ticket } from '../../engine/entries.js';
import type { RunDriver } from '../../runtime/run-driver.js';
import type { Tracker } from '../../runtime/tracker.js';
import { apiOf, Client, GitHubFault } from './client.js';
import { PullRequest } from './pull-request.js';
import { shortened } from './shorten.js';

/** The issue of one run, with the pull request of its branch. */
export class GitHubTracker implements Tracker {
  private readonly ticket: Ticket;
  private readonly client: Client;
  private readonly pullRequest?: PullRequest;

  constructor(private readonly driver: RunDriver) {
    const { folder, latest } = driver.journal;
    const { ticket, worktree } = latest.state;
    this.ticket = ticket as Ticket;
    this.client = new Client(folder.project.env, folder.path('github.json'));
    this.pullRequest = worktree && new PullRequest(this.client, driver, this.ticket, worktree);
  }

  async labels(): Promise<string[]> {
    return (await this.client.list(`${this.issue}/labels`)).map((label) => textAt(label, 'name'));
  }

  async addLabel(_: string, label: string): Promise<void> {
    await this.client.send('POST', `${this.issue}/labels`, { labels: [label] });
  }

  async removeLabel(_: string, label: string): Promise<void> {
    await this.client.send('DELETE', `${this.issue}/labels/${encodeURIComponent(label)}`).catch((error) => {
      if (!(error instanceof GitHubFault && error.status === 404)) throw error;
    });
  }

  async comments(): Promise<Comment[]> {
    const listed = await this.client.list(`${this.issue}/comments`);
    const { state } = this.driver.journal.latest;
    const entries = await this.driver.journal.since(0);
    // One that is still owed may have landed all the same.
    const posts = [
      ...state.posts.keys(),
      ...entries.flatMap((entry) => (entry.event === 'hook.delivered' && entry.post) || []),
    ];
    const owedBy = new Map(posts.map((seq) => [this.markOf(`${state.id}:${seq}`), entries[seq - 1]]));
    let earliest = 0;
    const comments = listed.map((one): Comment => {
      const id = String(numberAt(one, 'id'));
      // GitHub's times are whole seconds, of another clock. What follows a post of ours was written after that was owed.
      const owed = owedBy.get(
        textAt(one, 'body')
          .match(/<!-- post \w+ -->/g)
          ?.at(-1) ?? '',
      );
      const written = Math.max(Date.parse(textAt(one, 'created_at')) - this.client.skewMs || 0, earliest);
      if (owed) earliest = Date.parse(owed.at) + 1;
      const edited = textAt(one, 'updated_at') !== textAt(one, 'created_at');
      return {
        id,
        author: textAt(one, 'user', 'login'),
        body: textAt(one, 'body'),
        at: new Date(written).toISOString(),
        edited,
      };
    });
    return [...comments, ...((await this.pullRequest?.reviews()) ?? [])];
  }

  /** A post that landed though its answer was lost is found by its mark, and not sent again. */
  async post(run: string, { key, body }: { key: string; body: string }): Promise<string> {
    const mark = this.markOf(key);
    const sent = (await this.client.list(`${this.issue}/comments`)).find((one) => textAt(one, 'body').includes(mark));
    if (sent) return String(numberAt(sent, 'id'));
    const number = this.isAboutChange(key) ? await this.pullRequest?.publish() : undefined;
    const text = shortened(body.slice(0, body.lastIndexOf(MARKER)).trimEnd(), `See \`runthrough status ${run}\`.`);
    const whole = [text, ...(number ? [`The change is in #${number}.`] : []), mark, MARKER].join('\n\n');
    return String(numberAt(await this.client.send('POST', `${this.issue}/comments`, { body: whole }), 'id'));
  }

  private markOf(key: string): string {
    return `<!-- post ${sha256(this.ticket.salt + key).slice(0, 24)} -->`;
  }

  private isAboutChange(key: string): boolean {
    const { posts, review, status } = this.driver.journal.latest.state;
    const post = posts.get(Number(key.split(':').at(-1)));
    return post?.kind === 'complete' ? status === 'complete' : post?.seq === review?.id && review?.tree !== undefined;
  }

  private get issue(): string {
    const { api, repository, number } = this.ticket;
    if (api === apiOf(this.driver.journal.folder.project.env)) return `/repos/${repository}/issues/${number}`;
    throw new GitHubFault(
      `This run's issue is at ${api}. Set GITHUB_API_URL to that, if you trust it with your token.`,
    );
  }
}

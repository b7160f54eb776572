// The open issues that have a label, and who put it there.
import { randomUUID } from 'node:crypto';
import { field, listAt, numberAt, textAt } from '../base/json.js';
import type { Ticket } from '../engine/entries.js';
import { apiOf, GitHubClient, GitHubError } from './client.js';

/** An issue as a list has it. `version` changes whenever anything about it does. */
export interface ListedIssue {
  number: number;
  labels: string[];
  version: string;
}

/** An issue's text, and who asked for it to be worked on. */
export interface LabelledIssue {
  task: string;
  ticket: Ticket;
  labeller: string;
  /** Whether the title or the body has changed since then, so that the labeller may not have seen it. */
  wasEdited: boolean;
}

/** Only the GraphQL API says when a body was edited. */
const QUERY = `query ($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      title body lastEditedAt
      timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) {
        nodes { __typename ... on LabeledEvent { createdAt actor { login } label { name } } }
      }
    }
  }
}`;

/** One label's issues in one repository. */
export class LabelledIssues {
  private readonly client: GitHubClient;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly repository: string,
    private readonly label: string,
  ) {
    this.client = new GitHubClient(env);
  }

  /** Oldest first, without pull requests. */
  async list(): Promise<ListedIssue[]> {
    const query = `state=open&direction=asc&labels=${encodeURIComponent(this.label)}`;
    return (await this.client.list(`/repos/${this.repository}/issues?${query}`))
      .filter((issue) => !field(issue, 'pull_request'))
      .map((issue) => ({
        number: numberAt(issue, 'number'),
        labels: listAt(issue, 'labels').map((label) => textAt(label, 'name')),
        version: textAt(issue, 'updated_at'),
      }));
  }

  async read(number: number): Promise<LabelledIssue> {
    const { repository } = this;
    const [[owner, name], api] = [repository.split('/'), apiOf(this.env)];
    const answer = await this.client.send('POST', `${api.replace(/\/v3$/, '')}/graphql`, {
      query: QUERY,
      variables: { owner, name, number },
    });
    const issue = field(answer, 'data', 'repository', 'issue');
    if (!issue)
      throw new GitHubError(
        `GitHub did not give the history of issue ${number}. ${textAt(answer, 'errors', 0, 'message')}`,
      );
    const events = listAt(issue, 'timelineItems', 'nodes');
    const at = events.findLastIndex(
      (event) => textAt(event, 'label', 'name').toLowerCase() === this.label.toLowerCase(),
    );
    const wasRenamed = events.slice(at + 1).some((event) => textAt(event, '__typename') === 'RenamedTitleEvent');
    return {
      task: `${textAt(issue, 'title')}\n\n${textAt(issue, 'body')}`.trim(),
      ticket: { repository, number, api, salt: randomUUID() },
      labeller: textAt(events[at], 'actor', 'login'),
      wasEdited: wasRenamed || textAt(issue, 'lastEditedAt') >= textAt(events[at], 'createdAt'),
    };
  }
}

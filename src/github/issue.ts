import { randomUUID } from 'node:crypto';
import { RunthroughError } from '../base/errors.js';
import { field, textAt } from '../base/json.js';
import type { Ticket } from '../engine/entries.js';
import { apiOf, GitHubClient } from './client.js';

const REFERENCE = /^(?:https?:\/\/[^/]+\/)?(\w[\w-]*\/(?!\.\.?[#/])[\w.-]+)(?:#|\/issues\/)([1-9]\d{0,9})$/;

/** Reads a run's task from an issue. `reference` is `owner/repo#12`, or the issue's URL. */
export async function readIssue(reference: string, env: NodeJS.ProcessEnv): Promise<{ task: string; ticket: Ticket }> {
  const [, repository, number] = REFERENCE.exec(reference.trim()) ?? [];
  if (!repository) throw new RunthroughError('usage', `"${reference}" names no issue. Write it as owner/repo#12.`);
  const api = apiOf(env);
  const host = URL.canParse(reference) ? new URL(reference).host : undefined;
  if (host && !(URL.canParse(api) && [host, `api.${host}`].includes(new URL(api).host)))
    throw new RunthroughError('usage', `That issue is not on ${api}. Set GITHUB_API_URL, as https://${host}/api/v3.`);
  const issue = await new GitHubClient(env).get(`/repos/${repository}/issues/${number}`);
  if (field(issue, 'pull_request'))
    throw new RunthroughError('usage', `${reference} is a pull request. Name an issue.`);
  if (!textAt(issue, 'title')) throw new RunthroughError('service', `${api} gave no issue. Check GITHUB_API_URL.`);
  const task = `${textAt(issue, 'title')}\n\n${textAt(issue, 'body')}`.trim();
  return { task, ticket: { repository, number: Number(number), api, salt: randomUUID() } };
}

import { numberAt, textAt } from '../base/json.js';
import { verdictOf } from '../engine/rules/comment-verdict.js';
import { NOTE_CHARACTERS } from './answers.js';
import type { GitHubClient } from './client.js';

/** A review of a pull request. `note` has its text and its line comments. */
export interface Review {
  id: string;
  author: string;
  at: string;
  commit: string;
  /** `almost` is a comment that begins like an approval, and says more. */
  verdict: 'approve' | 'changes' | 'almost';
  note: string;
}

const locationOf = (comment: unknown): string =>
  [textAt(comment, 'path'), numberAt(comment, 'original_line') || []].flat().join(':');

/** The submitted reviews of a pull request that are not among those `counted`. */
export async function newReviews(client: GitHubClient, pull: string, counted: Set<string>): Promise<Review[]> {
  const idOf = (review: unknown): string => `review-${numberAt(review, 'id')}`;
  const listed = (await client.list(`${pull}/reviews`)).filter(
    (review) =>
      !counted.has(idOf(review)) && ['APPROVED', 'CHANGES_REQUESTED', 'COMMENTED'].includes(textAt(review, 'state')),
  );
  // A review's own list of comments may lack line numbers, so use the pull request's.
  const onLines = listed.length > 0 ? await client.list(`${pull}/comments`) : [];
  return listed.flatMap((review) => {
    const [state, body] = [textAt(review, 'state'), textAt(review, 'body')];
    const lines = onLines
      .filter((one) => numberAt(one, 'pull_request_review_id') === numberAt(review, 'id'))
      .map((one) => `${locationOf(one)}\n${textAt(one, 'body')}`);
    const note = [body, ...lines].filter(Boolean).join('\n\n').slice(0, NOTE_CHARACTERS);
    if (state === 'COMMENTED' && note === '') return [];
    // The author of a pull request can only comment on it, so such a review's words give its verdict.
    const said = state === 'COMMENTED' ? verdictOf(body).verdict : state === 'APPROVED' ? 'approve' : 'changes';
    const verdict = said === 'none' || (said === 'almost' && lines.length > 0) ? 'changes' : said;
    const [author, at, commit] = [
      textAt(review, 'user', 'login'),
      textAt(review, 'submitted_at'),
      textAt(review, 'commit_id'),
    ];
    return { id: idOf(review), author, at, commit, verdict, note };
  });
}

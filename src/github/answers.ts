import type { Comment } from '../engine/commands.js';
import { hasAgentMarker, verdictOf, withdrawsApproval } from '../engine/rules/comment-verdict.js';

/** The length to which a reviewer's note is cut, to stay within the limit on a command's text. */
export const NOTE_CHARACTERS = 90_000;

/**
 * Merges the comments of one poll, since the first verdict among them closes the review. An approval that its author has
 * since withdrawn is blanked, and a request for changes gains the notes of the later ones.
 */
export function mergeVerdicts(comments: Comment[], counts: (comment: Comment) => boolean): Comment[] {
  const answers = comments.filter((one) => counts(one) && !hasAgentMarker(one.body));
  return comments.map((one) => {
    if (!answers.includes(one)) return one;
    const later = answers.slice(answers.indexOf(one) + 1);
    const { verdict } = verdictOf(one.body);
    if (verdict === 'approve' && later.some(({ author, body }) => author === one.author && withdrawsApproval(body)))
      return { ...one, body: '' };
    const more = (verdict === 'changes' ? later : []).flatMap(({ author, body }) => {
      const detail = verdictOf(body);
      return detail.verdict === 'changes' ? `From ${author}: ${detail.note}` : [];
    });
    return { ...one, body: [one.body, ...more].join('\n\n').slice(0, NOTE_CHARACTERS) };
  });
}

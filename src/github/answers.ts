import type { Comment } from '../engine/commands.js';
import { hasAgentMarker, verdictOf, withdrawsApproval } from '../engine/rules/comment-verdict.js';

export const NOTE_CHARACTERS = 90_000;

/**
 * The comments that one poll finds at a review, of which the first verdict will close it. So an approval that its author
 * has since taken back says nothing, and a request for changes brings the later ones with it.
 */
export function readTogether(comments: Comment[], counts: (comment: Comment) => boolean): Comment[] {
  const answers = comments.filter((one) => counts(one) && !hasAgentMarker(one.body));
  return comments.map((one) => {
    if (!answers.includes(one)) return one;
    const later = answers.slice(answers.indexOf(one) + 1);
    const { verdict } = verdictOf(one.body);
    if (verdict === 'approve' && later.some(({ author, body }) => author === one.author && withdrawsApproval(body)))
      return { ...one, body: '' };
    const more = (verdict === 'changes' ? later : []).flatMap(({ author, body }) => {
      const said = verdictOf(body);
      return said.verdict === 'changes' ? `From ${author}: ${said.note}` : [];
    });
    return { ...one, body: [one.body, ...more].join('\n\n').slice(0, NOTE_CHARACTERS) };
  });
}

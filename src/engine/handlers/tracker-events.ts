import type { Comment, TrackerReport } from '../commands.js';
import type { CommentIgnoreReason } from '../entries.js';
import { hasAgentMarker, verdictOf } from '../rules/comment-verdict.js';
import { Refusal, type Transaction } from '../transaction.js';
import { approve, requestChanges } from './claims.js';
import { reply } from './questions.js';

/** Treats a tracker comment as a reply or a verdict, or records why it was ignored. Each comment counts once. */
export function receiveComment(tx: Transaction, { id, author, body, at, edited }: Comment): void {
  const { state } = tx;
  if (state.comments.has(id)) throw new Refusal('nothing_to_do', `The comment ${id} has already been counted.`);
  tx.comment = id;
  tx.actor = author;
  tx.channel = 'tracker';
  const ignore = (reason: CommentIgnoreReason, hint?: true): void =>
    tx.record({ event: 'comment.ignored', phase: state.phase, actor: author, reason, hint });

  const open = state.review ?? state.question;
  if (hasAgentMarker(body)) ignore('agent_authored');
  else if (!tx.facts.isReviewer(author)) ignore('unauthorized');
  else if (!open || !(Date.parse(at) > Date.parse(open.at)) || body.trim() === '') ignore('no_verdict');
  else if (state.question) reply(tx, body);
  else {
    const parsed = verdictOf(body);
    if (parsed.verdict === 'approve' && edited) ignore('no_verdict', true);
    else if (parsed.verdict === 'approve') approve(tx, parsed.note);
    else if (parsed.verdict === 'changes') requestChanges(tx, parsed.note);
    else ignore('no_verdict', parsed.verdict === 'almost' || undefined);
  }
}

/** Records a delivery to the tracker. An outage is recorded only when it begins and when it ends. */
export function receiveReport(tx: Transaction, { hook, result }: TrackerReport): void {
  const { phase, degraded } = tx.state;
  if ('error' in result) {
    if (!degraded.includes(hook)) tx.record({ event: 'hook.degraded', phase, hook, error: result.error });
    return;
  }
  if (degraded.includes(hook)) tx.record({ event: 'hook.recovered', phase, hook });
  tx.record({ event: 'hook.delivered', phase, hook, ...result });
}

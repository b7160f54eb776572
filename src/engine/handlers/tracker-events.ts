import type { Comment, TrackerReport } from '../commands.js';
import type { CommentIgnoreReason } from '../entries.js';
import { approvalsOf, whyNotApprover } from '../rules/approvals.js';
import { answerOf, hasAgentMarker, verdictOf } from '../rules/comment-verdict.js';
import { Refusal, type Transaction } from '../transaction.js';
import type { Answer } from '../widget.js';
import { answer } from './answers.js';
import { approve, requestChanges } from './claims.js';
import { reply } from './questions.js';

/** Treats a tracker comment as a reply, an answer or a verdict, or records why it was ignored. Each comment counts once. */
export function receiveComment(tx: Transaction, { id, author, body, at, edited, isPremature }: Comment): void {
  const { state } = tx;
  if (state.comments.has(id)) throw new Refusal('nothing_to_do', `The comment ${id} has already been counted.`);
  tx.comment = id;
  tx.actor = author;
  tx.channel = 'tracker';
  const ignore = (reason: CommentIgnoreReason, hint?: true): void =>
    tx.record({ event: 'comment.ignored', phase: state.phase, actor: author, reason, hint });

  const openedAt = state.widget ? state.widgetAt : (state.review ?? state.question)?.at;
  if (hasAgentMarker(body)) ignore('agent_authored');
  else if (!tx.facts.isReviewer(author)) ignore('unauthorized');
  else if (state.review && isPremature) ignore('no_verdict', verdictOf(body).verdict !== 'none' || undefined);
  else if (!openedAt || !(Date.parse(at) > Date.parse(openedAt)) || body.trim() === '') ignore('no_verdict');
  else if (state.widget) {
    const given = answerOf(body, state.widget);
    if (!given) ignore('no_verdict');
    else if (edited || !tryAnswer(tx, given)) ignore('no_verdict', true);
  } else if (state.question) reply(tx, body);
  else {
    const parsed = verdictOf(body);
    if (parsed.verdict === 'approve' && edited) ignore('no_verdict', true);
    else if (parsed.verdict === 'approve' && whyNotApprover(approvalsOf(state), author)) ignore('not_approver');
    else if (parsed.verdict === 'approve') approve(tx, parsed.note);
    else if (parsed.verdict === 'changes') requestChanges(tx, parsed.note);
    else ignore('no_verdict', parsed.verdict === 'almost' || undefined);
  }
}

function tryAnswer(tx: Transaction, given: Answer): boolean {
  try {
    answer(tx, given, undefined);
    return true;
  } catch (thrown) {
    if (thrown instanceof Refusal && tx.entries.length === 0) return false;
    throw thrown;
  }
}

/** Records a delivery to the tracker. An outage is recorded only when it begins and when it ends. */
export function receiveReport(tx: Transaction, { hook, result }: TrackerReport): void {
  const { phase, degraded, permanentErrors } = tx.state;
  if ('error' in result) {
    const isNews = !degraded.includes(hook) || permanentErrors[hook] !== (result.permanent && result.error);
    if (isNews) tx.record({ event: 'hook.degraded', phase, hook, ...result });
    return;
  }
  if (degraded.includes(hook)) tx.record({ event: 'hook.recovered', phase, hook });
  tx.record({ event: 'hook.delivered', phase, hook, ...result });
}

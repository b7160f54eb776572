import type { PullRequestReport } from '../commands.js';
import { approvalsOf, whyNotApprover } from '../rules/approvals.js';
import type { Transaction } from '../transaction.js';
import { approve } from './claims.js';
import { goBack, lastWriter, reopenTarget } from './transitions.js';

/** Records what has become of the pull request. Its feedback reopens the work, and a reviewer's merge approves it. */
export function receivePullRequest(tx: Transaction, report: PullRequestReport): void {
  const { state, facts } = tx;
  const { number, commit, mergedBy } = report;
  const known = state.pullRequest;
  const hasChanged = known?.number !== number || known.state !== report.state || known.commit !== commit;
  if (hasChanged) tx.record({ event: 'pull_request.updated', phase: state.phase, number, state: report.state, commit });
  tx.channel = 'tracker';
  const mayApprove = (name: string): boolean => facts.isReviewer(name) && !whyNotApprover(approvalsOf(state), name);
  if (hasChanged && mergedBy !== undefined && state.review?.tree !== undefined && mayApprove(mergedBy)) {
    tx.actor = mergedBy;
    approve(tx, `Merged the pull request ${number}.`);
  }

  const writer = lastWriter(tx);
  const isAtRest = state.status === 'complete' || state.review?.tree !== undefined;
  const feedback = report.feedback.filter(
    ({ id, author }) => !state.comments.has(id) && (author === undefined || facts.isReviewer(author)),
  );
  if (report.state !== 'open' || !isAtRest || !writer || feedback.length === 0) return;
  const round = state.rounds < report.rounds ? state.rounds + 1 : undefined;
  tx.record({ event: 'pull_request.feedback', phase: state.phase, ids: feedback.map(({ id }) => id), round });
  if (round === undefined) return;
  const { id, on_changes } = tx.phase;
  tx.actor = feedback.find(({ author }) => author)?.author ?? 'runthrough';
  const note = feedback.map(({ author, text }) => (author ? `From ${author}: ${text}` : text)).join('\n\n');
  goBack(tx, on_changes === id ? writer : reopenTarget(tx, on_changes), 'pull_request', note);
}

import { decisionTypesOf, ownerOf } from '../../workflow/workflow.js';
import { describeUnusable } from '../rules/conditions.js';
import { Refusal, requireText, type Transaction } from '../transaction.js';
import { type Widget, type WidgetRequest, waitsForAnswer } from '../widget.js';

/** Pauses the run until a reviewer replies to the agent's question. */
export function ask(tx: Transaction, question: string): void {
  tx.require('ask a question', 'working');
  requireText(question, 'A question');
  tx.record({ event: 'session.awaiting_input', phase: tx.phase.id, actor: tx.actor, question });
}

/** Closes the open question with a reviewer's text, and returns the run to the agent. */
export function reply(tx: Transaction, text: string): void {
  tx.require('reply', 'awaiting_input');
  if (!tx.state.question)
    throw new Refusal('wrong_status', 'Cannot reply: no question is open, but a widget is. Answer that.');
  requireText(text, 'A reply');
  tx.record({ event: 'session.reply_delivered', phase: tx.phase.id, actor: tx.actor, text });
}

/** Shows the agent's widget to reviewers, and pauses the run if it needs an answer. */
export function present(tx: Transaction, request: WidgetRequest): void {
  tx.require('present a widget', 'working');
  requireValidWidget(tx, request);
  presentQueue(tx, [{ ...request, parents: [] }]);
}

/** Presents widgets in order until one waits for an answer. The rest are stored in that widget's `next`. */
export function presentQueue(tx: Transaction, queue: NonNullable<Widget['next']>): void {
  const phase = tx.phase.id;
  for (const [index, { parents, ...request }] of queue.entries()) {
    const widget: Widget = { schema_version: 1, id: `w${tx.state.seq + 1}`, phase, ...request };
    const waits = waitsForAnswer(request);
    if (parents.length > 0) widget.parents = parents;
    if (waits && index + 1 < queue.length) widget.next = queue.slice(index + 1);
    if (waits && request.artifact !== undefined) {
      tx.facts.beforeConfirm?.(request.artifact);
      widget.hash = tx.facts.artifacts([request.artifact])[0]?.hash ?? '';
    }
    tx.record({ event: 'widget.presented', phase, actor: 'agent', widget });
    if (waits) return;
  }
}

/** Refuses a widget if it, or any widget that it may open, could not be answered. */
function requireValidWidget(tx: Transaction, request: WidgetRequest): void {
  const { workflow, facts, phase } = tx;
  const { widget, options = [], artifact } = request;
  const invalid = (reason: string): Refusal => new Refusal('invalid_widget', reason);
  const allowed = decisionTypesOf(workflow, phase.id);
  for (const { decision } of [request, ...options]) {
    if (decision === undefined || allowed.includes(decision)) continue;
    const choices = allowed.length > 0 ? `It allows: ${allowed.join(', ')}.` : 'It allows none.';
    throw invalid(`The decision type "${decision}" is not allowed in the phase ${phase.id}. ${choices}`);
  }
  const repeated = options.find(({ id }, index) => options.findIndex((other) => other.id === id) < index);
  if (repeated) throw invalid(`Two options have the id "${repeated.id}". Give each its own.`);

  if (artifact !== undefined) {
    const owner = ownerOf(workflow, artifact);
    const scope = widget === 'artifact' ? 'this run' : `the phase ${phase.id}`;
    if (widget === 'artifact-gate' ? owner !== phase : !owner)
      throw invalid(`${artifact} is not an artifact of ${scope}.`);
    const file = facts.artifacts([artifact]).find(({ path }) => path === artifact);
    if (!file) throw invalid(`There is no file ${artifact}. Write it first; a folder is shown file by file.`);
    if (file.unusableBecause) throw invalid(describeUnusable(file));
  }
  for (const { opens } of options) if (opens) requireValidWidget(tx, opens);
}

import { decisionTypesOf, ownerOf } from '../../workflow/workflow.js';
import { describeUnusable } from '../rules/conditions.js';
import { Refusal, requireText, type Transaction } from '../transaction.js';
import { type Widget, type WidgetRequest, waitsForAnswer } from '../widget.js';

export function ask(tx: Transaction, question: string): void {
  tx.require('ask a question', 'working');
  requireText(question, 'A question');
  tx.record({ event: 'session.awaiting_input', phase: tx.phase.id, actor: tx.actor, question });
}

export function reply(tx: Transaction, text: string): void {
  tx.require('reply', 'awaiting_input');
  if (!tx.state.question)
    throw new Refusal('wrong_status', 'Cannot reply: no question is open, but a widget is. Answer that.');
  requireText(text, 'A reply');
  tx.record({ event: 'session.reply_delivered', phase: tx.phase.id, actor: tx.actor, text });
}

export function present(tx: Transaction, request: WidgetRequest): void {
  tx.require('present a widget', 'working');
  requireSound(tx, request);
  presentInTurn(tx, [{ ...request, parents: [] }]);
}

/** Presents widgets in order until one waits for an answer; the rest travel with it. */
export function presentInTurn(tx: Transaction, queue: NonNullable<Widget['next']>): void {
  const phase = tx.phase.id;
  for (const [index, { parents, ...request }] of queue.entries()) {
    const widget: Widget = { schema_version: 1, id: `w${tx.state.seq + 1}`, phase, ...request };
    const waits = waitsForAnswer(request);
    if (parents.length > 0) widget.parents = parents;
    if (waits && index + 1 < queue.length) widget.next = queue.slice(index + 1);
    if (waits && request.artifact !== undefined) widget.hash = tx.facts.artifacts([request.artifact])[0]?.hash ?? '';
    tx.record({ event: 'widget.presented', phase, actor: 'agent', widget });
    if (waits) return;
  }
}

/** Refuses a widget, or any that it may open, that could not be answered as it stands. */
function requireSound(tx: Transaction, request: WidgetRequest): void {
  const { workflow, facts, phase } = tx;
  const { widget, options = [], artifact } = request;
  const allowed = decisionTypesOf(workflow, phase.id);
  for (const { decision } of [request, ...options]) {
    if (decision === undefined || allowed.includes(decision)) continue;
    const choices = allowed.length > 0 ? `It allows: ${allowed.join(', ')}.` : 'It allows none.';
    throw new Refusal(
      'invalid_widget',
      `The decision type "${decision}" is not allowed in the phase ${phase.id}. ${choices}`,
    );
  }
  const repeated = options.find(({ id }, index) => options.findIndex((other) => other.id === id) < index);
  if (repeated) throw new Refusal('invalid_widget', `Two options have the id "${repeated.id}". Give each its own.`);

  if (artifact !== undefined) {
    const owner = ownerOf(workflow, artifact);
    if (widget === 'artifact-gate' ? owner !== phase : !owner) {
      throw new Refusal(
        'invalid_widget',
        `${artifact} is not an artifact of ${widget === 'artifact' ? 'this run' : `the phase ${phase.id}`}.`,
      );
    }
    const file = facts.artifacts([artifact]).find(({ path }) => path === artifact);
    if (!file)
      throw new Refusal(
        'invalid_widget',
        `There is no file ${artifact}. Write it first; a folder is shown file by file.`,
      );
    if (file.unusableBecause) throw new Refusal('invalid_widget', describeUnusable(file));
  }
  for (const { opens } of options) if (opens) requireSound(tx, opens);
}

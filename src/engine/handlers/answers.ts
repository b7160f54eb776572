import { type Phase, phasesThrough } from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import type { DecisionFields } from '../entries.js';
import { type Decision, phaseState, type RunState } from '../state.js';
import { Refusal, requireText, type Transaction } from '../transaction.js';
import { type Answer, recordedBy, type Widget, type WidgetOption } from '../widget.js';
import { presentQueue } from './questions.js';
import { goBack } from './transitions.js';

type Choice = Pick<DecisionFields, 'type' | 'subject' | 'detail' | 'artifact' | 'hash'>;

/** Answers the open widget: records the decisions that the answer makes, and presents any widgets that it opens. */
export function answer(tx: Transaction, given: Answer, widgetId: string | undefined): void {
  tx.require('answer', 'awaiting_input');
  const { state, actor } = tx;
  const { widget } = state;
  if (!widget) throw new Refusal('wrong_status', 'Cannot answer: no widget is open, but a question is. Reply to that.');
  if ((widgetId ?? widget.id) !== widget.id)
    throw new Refusal('stale', `The widget ${widgetId} is not the open one; ${widget.id} is.`);
  const { choose, confirm, other, control } = given;
  if ([choose, confirm, other, control].filter((form) => form !== undefined).length !== 1)
    throw new Refusal('invalid_argument', 'An answer is exactly one of: choose, confirm, other, control.');
  if (control && control !== 'back' && control !== 'exit')
    throw new Refusal('invalid_argument', 'A control is back or exit.');
  const { id, phase, title } = widget;
  const note = given.note?.trim() ? given.note : undefined;
  if (control === 'exit') {
    tx.record({ event: 'session.exited', phase, actor });
    return;
  }
  if (control === 'back') {
    const target = backTarget(tx);
    if (!target) throw new Refusal('not_allowed', `Cannot go back: no phase ran before ${phase}.`);
    tx.record({ event: 'widget.answered', phase, actor, id, title, control, note, voided: [] });
    goBack(tx, target, 'reviewer', note ?? '');
    return;
  }

  const picked = choose ? pick(widget, choose) : [];
  const choices = choicesOf(widget, given, picked);
  if (confirm && tx.facts.artifacts([widget.artifact ?? ''])[0]?.hash !== widget.hash)
    throw new Refusal('stale', describeChangedFile(widget));
  const remarks = [choices.length === 0 ? other : undefined, note].filter((text) => text !== undefined);
  const rationale = [...state.carried, ...remarks].join('\n\n');
  const carried = choices.length === 0 && remarks.length > 0 ? remarks.join('\n\n') : undefined;
  const refused = (decision: Decision): boolean => confirm === false && decision.artifact === widget.artifact;
  const isOnlyText = other !== undefined && choices.length === 0;
  const voided = isOnlyText ? [] : seqsOf(state, (decision) => cameFrom(widget, decision) || refused(decision));
  tx.record({ event: 'widget.answered', phase, actor, id, title, choose, confirm, other, note, carried, voided });

  const [asked, answeredAt] = [titlesOf(widget), state.seq];
  for (const choice of choices) {
    const replaced = seqsOf(state, (decision) => decision.seq < answeredAt && replaces(choice, decision));
    tx.record({ event: 'decision.recorded', phase, actor, ...choice, rationale, asked, voided: replaced });
  }
  const opened = picked.flatMap(({ opens }) => (opens ? [{ ...opens, parents: asked }] : []));
  presentQueue(tx, [...opened, ...(widget.next ?? [])]);
}

/** The phase that *back* reopens: the closest earlier one that a person took part in, or else the closest that ran. */
export function backTarget({ workflow, state }: Run): Phase | undefined {
  const ran = phasesThrough(workflow, state.phase)
    .slice(0, -1)
    .filter(({ id }) => !phaseState(state, id).skipped);
  const answered = new Set([...state.decisions.values(), ...state.exchanges].map(({ phase }) => phase));
  return ran.findLast(({ id }) => phaseState(state, id).approval?.auto === false || answered.has(id)) ?? ran.at(-1);
}

/** Why a file that has changed since a widget asked about it cannot be confirmed. */
export const describeChangedFile = ({ artifact }: Widget): string =>
  `${artifact} is no longer the file that this question is about. Answer no, and the agent can ask again.`;

/** Removes the one decision of the current phase that matches, and withdraws any open review. */
export function retract(tx: Transaction, wanted: { seq?: number; type?: string; subject?: string }): void {
  tx.requireOpen('retract a decision');
  const { state, actor } = tx;
  const phase = tx.phase.id;
  const own = [...state.decisions.values()].filter((decision) => decision.phase === phase);
  const matches = own.filter(
    ({ seq, type, subject }) =>
      (wanted.seq ?? seq) === seq && (wanted.type ?? type) === type && (wanted.subject ?? subject) === subject,
  );
  const [match, ...others] = matches;
  if (!match || others.length > 0) {
    const listed = (match ? matches : own).map(({ seq, type, subject }) => `${seq} (${type}: ${subject})`).join(', ');
    if (match) throw new Refusal('not_found', `Several decisions match: ${listed}. Name one.`);
    const rest = listed ? `These do: ${listed}.` : 'An earlier phase must be reopened first.';
    throw new Refusal('not_found', `No such decision of the current phase, ${phase}, stands. ${rest}`);
  }
  const { seq: decision, type, subject, detail, rationale } = match;
  tx.record({ event: 'decision.retracted', phase, actor, decision, type, subject, detail, rationale });
  if (state.review) tx.record({ event: 'review.withdrawn', phase });
}

/** The decisions that an answer would replace, so that a reviewer can be warned beforehand. */
export function replacedBy(state: RunState, widget: Widget, option?: WidgetOption): Decision[] {
  const recorded = recordedBy(widget, option);
  const choice = recorded && { ...recorded, detail: '', artifact: widget.artifact, hash: widget.hash };
  return [...state.decisions.values()].filter((one) => cameFrom(widget, one) || (choice && replaces(choice, one)));
}

function pick(widget: Widget, ids: string[]): WidgetOption[] {
  const { options } = widget;
  if (!options) throw wrongAnswerForm(widget);
  const picked = [...new Set(ids)].map((id) => {
    const option = options.find((one) => one.id === id);
    if (option) return option;
    const known = options.map((one) => one.id).join(', ');
    throw new Refusal('invalid_answer', `"${id}" is not an option. Choose from: ${known}.`);
  });
  if (widget.widget === 'select' ? picked.length !== 1 : picked.length === 0 && !widget.allow_empty)
    throw wrongAnswerForm(widget);
  return picked;
}

function choicesOf(widget: Widget, { confirm, other }: Answer, picked: WidgetOption[]): Choice[] {
  if (confirm !== undefined && widget.widget !== 'artifact-gate') throw wrongAnswerForm(widget);
  if (other !== undefined) requireText(other, 'Free text');
  const own = recordedBy(widget);
  if (own && confirm) return [{ ...own, detail: '', artifact: widget.artifact, hash: widget.hash }];
  if (own && other !== undefined && widget.widget === 'freetext') return [{ ...own, detail: other }];
  return picked.flatMap((option) => {
    const recorded = recordedBy(widget, option);
    return recorded ? [{ ...recorded, detail: option.detail ?? option.label }] : [];
  });
}

function wrongAnswerForm({ widget, allow_empty }: Widget): Refusal {
  const several = allow_empty ? 'any number of its options' : 'at least one of its options';
  const options = widget === 'select' ? 'exactly one of its options' : several;
  const wanted = widget === 'artifact-gate' ? 'a yes or a no' : widget === 'freetext' ? 'free text ("other")' : options;
  return new Refusal('invalid_answer', `That answer does not fit. This widget takes ${wanted}.`);
}

function titlesOf({ parents = [], title }: Widget): string[] {
  return [...parents, title];
}

/** Whether a decision came from an earlier answer to this question, or to one that it opened. */
function cameFrom(widget: Widget, decision: Decision): boolean {
  return decision.phase === widget.phase && titlesOf(widget).every((title, depth) => decision.asked[depth] === title);
}

/** A choice replaces a decision of its type with the same subject, or a lapsed confirmation of the same file. */
function replaces(choice: Choice, decision: Decision): boolean {
  const lapsed =
    choice.artifact !== undefined && choice.artifact === decision.artifact && choice.hash !== decision.hash;
  return choice.type === decision.type && (choice.subject === decision.subject || lapsed);
}

function seqsOf(state: RunState, test: (decision: Decision) => boolean): number[] {
  return [...state.decisions.values()].filter(test).map(({ seq }) => seq);
}

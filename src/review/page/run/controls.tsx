import type { VNode } from 'preact';
import type { Entry } from '../../../engine/entries.js';
import { isOpen } from '../../../engine/state.js';
import type { Result } from '../../../runtime/result.js';
import type { PhaseSummary } from '../../../runtime/views/summary.js';
import type { RunView } from '../../server/run-view.js';
import { get, type SendAction } from '../shared/api.js';
import { Button } from '../shared/components.js';
import type { Confirmation } from '../shared/forms.js';
import { describeDecision, isRejection, showHidden } from '../shared/text.js';
import { formKey, openFormKey } from './unsent.js';

/** The props of a part of a run's page that sends commands. */
export interface RunProps {
  run: RunView;
  send: SendAction;
}

type ConfirmingProps = RunProps & { confirm(confirmation: Confirmation): void };

const list = (items: string[]): VNode => (
  <ul class="pre-wrap">
    {items.map((item) => (
      <li key={item}>{showHidden(item)}</li>
    ))}
  </ul>
);

/** Asks the engine what a reopen would do, so that the reviewer can read that before confirming it. */
export async function previewReopen(run: RunView, { id, name }: PhaseSummary, send: SendAction): Promise<Confirmation> {
  const { entries, reasons } = await get<Result>(`runs/${run.id}/reopen?phase=${encodeURIComponent(id)}`);
  const entry = entries.find((one): one is Entry<'phase.reopened'> => one.event === 'phase.reopened');
  if (!entry) throw new Error(reasons.join('\n'));
  const onward = run.phases.slice(run.phases.findIndex((phase) => phase.id === id));
  const lists = {
    'These approvals no longer count': onward.filter(({ state }) => state === 'approved').map((phase) => phase.name),
    'These decisions are voided': [...run.decisions, ...run.lapsed]
      .filter(({ seq }) => entry.voided.includes(seq))
      .map(describeDecision),
    'These files are archived': entry.archived,
  };
  const body = Object.entries(lists)
    .filter(([, items]) => items.length > 0)
    .map(([title, items]) => (
      <div key={title}>
        <h3>{title}</h3>
        {list(items)}
      </div>
    ));
  return {
    title: `Reopen ${name}?`,
    body,
    note: { label: 'What should change?', draft: formKey(run, `Reopen ${name}`) },
    action: 'Reopen',
    onConfirm: (note) => send({ kind: 'reopen', phase: id, note }),
  };
}

/** The same for a widget's *back*, which takes the widget's own note. */
export async function previewBack(run: RunView, send: SendAction): Promise<Confirmation> {
  const target = run.phases.find(({ id }) => id === run.back_to) as PhaseSummary;
  return {
    ...(await previewReopen(run, target, send)),
    title: `Go back to ${target.name}?`,
    note: { label: 'What should change?', draft: openFormKey(run) },
    action: 'Go back',
    onConfirm: (note) => send({ kind: 'answer', widget: run.widget?.id, answer: { control: 'back', note } }),
  };
}

/** What blocks the gate, with a button for each problem that a reviewer can fix. */
export function Blockers({ run, send }: RunProps): VNode {
  const { broken_locks, violations, blocked } = run;
  const notice = (title: string, items: string[], remedy?: VNode | false): VNode | false =>
    items.length > 0 && (
      <div class="notice bad">
        <b>{title}</b>
        {list(items)}
        {remedy}
      </div>
    );
  return (
    <>
      {notice(
        'Approved files have changed',
        broken_locks.map(({ path, change, phase }) => `${path} was ${change} after ${phase} was approved.`),
        <Button onClick={() => send({ kind: 'restore' })}>Restore</Button>,
      )}
      {notice(
        'Files have changed that the agent may not write',
        violations.map(({ path, change }) => `${path} was ${change}.`),
        isOpen(run.status) && <Button onClick={() => send({ kind: 'accept' })}>Accept as mine</Button>,
      )}
      {notice('The gate did not hold', blocked)}
    </>
  );
}

/** The buttons that skip the phase and cancel the run. */
export function Controls({ run, send, confirm }: ConfirmingProps): VNode | null {
  const phase = run.phases.find(({ id }) => id === run.phase);
  const skip = (): void =>
    confirm({
      title: `Skip ${phase?.name}?`,
      body: <p>Its files are archived, and its decisions voided.</p>,
      note: { label: 'Why?', draft: formKey(run, `Skip ${phase?.name}`) },
      action: 'Skip',
      onConfirm: (note) => send({ kind: 'skip', note }),
    });
  const cancel = (): void =>
    confirm({
      title: 'Cancel this run?',
      body: <p>This cannot be undone. Its files stay.</p>,
      note: { label: 'Why?', draft: formKey(run, 'Cancel the run') },
      action: 'Cancel the run',
      onConfirm: (note) => send({ kind: 'cancel', note }),
    });
  if (!isOpen(run.status)) return null;
  return (
    <div class="controls">
      {phase?.skippable && <Button onClick={skip}>Skip this phase</Button>}
      <Button class="quiet" onClick={cancel}>
        Cancel run
      </Button>
    </div>
  );
}

/** The run's decisions. Those of the current phase can be retracted. */
export function Decisions({ run, send, confirm }: ConfirmingProps): VNode | null {
  const all = [...run.decisions, ...run.lapsed].sort((a, b) => a.seq - b.seq);
  if (all.length === 0) return null;
  return (
    <section>
      <h2>Decisions</h2>
      <ul class="card decisions">
        {all.map((decision) => {
          const { seq, type, subject, detail, rationale, phase, actor } = decision;
          const retract = (): void =>
            confirm({
              title: 'Retract this decision?',
              body: <p>{`${type}: ${showHidden(subject)}`}</p>,
              action: 'Retract',
              onConfirm: () => send({ kind: 'retract', seq }),
            });
          return (
            <li key={seq} class={isRejection(type) ? 'rejected' : undefined}>
              <span>
                <b>{showHidden(subject)}</b> {isRejection(type) && <span class="badge bad">Rejected</span>}
                {run.lapsed.includes(decision) && <span class="badge halted">Lapsed</span>}
                {detail && <span class="pre-wrap detail">{showHidden(detail)}</span>}
                {rationale && <span class="pre-wrap">{showHidden(rationale)}</span>}
                <small>
                  {type} · {actor} · number {seq}
                </small>
              </span>
              {phase === run.phase && isOpen(run.status) && (
                <Button class="quiet" aria-label={`Retract ${subject}`} onClick={retract}>
                  Retract
                </Button>
              )}
            </li>
          );
        })}
      </ul>
    </section>
  );
}

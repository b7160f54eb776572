import type { VNode } from 'preact';
import type { Entry } from '../../../engine/entries.js';
import type { Result } from '../../../runtime/result.js';
import type { PhaseSummary } from '../../../runtime/views/summary.js';
import type { RunView } from '../../server/run-view.js';
import { visible } from '../documents/code.js';
import { get, type SendCommand } from '../shared/api.js';
import type { Confirmation } from '../shared/components.js';

interface Props {
  run: RunView;
  act: SendCommand;
  ask(question: Confirmation): void;
}

export const isOpen = ({ status }: RunView): boolean => status !== 'complete' && status !== 'cancelled';

/** The engine says what reopening would do, and nothing is done until the person has read that. */
export async function reopening(run: RunView, { id, name }: PhaseSummary, act: SendCommand): Promise<Confirmation> {
  const { entries, reasons } = await get<Result>(`runs/${run.id}/reopen?phase=${encodeURIComponent(id)}`);
  const entry = entries.find((one): one is Entry<'phase.reopened'> => one.event === 'phase.reopened');
  if (!entry) throw new Error(reasons.join('\n'));
  const onward = run.phases.slice(run.phases.findIndex((phase) => phase.id === id));
  const lists = {
    'These approvals no longer count': onward.filter(({ state }) => state === 'approved').map((phase) => phase.name),
    'These decisions are voided': [...run.decisions, ...run.lapsed]
      .filter(({ seq }) => entry.voided.includes(seq))
      .map(({ type, subject }) => `${type}: ${subject}`),
    'These files are archived': entry.archived,
  };
  const body = Object.entries(lists).map(
    ([title, items]) =>
      items.length > 0 && (
        <div key={title}>
          <h3>{title}</h3>
          <ul>
            {items.map((item) => (
              <li key={item}>{visible(item)}</li>
            ))}
          </ul>
        </div>
      ),
  );
  return {
    title: `Reopen ${name}?`,
    body,
    note: 'What should change?',
    action: 'Reopen',
    onConfirm: (note) => act({ kind: 'reopen', phase: id, note }),
  };
}

/** What stands in the way of every gate, each with its remedy. */
export function Obstacles({ run, act }: Omit<Props, 'ask'>): VNode {
  const { broken_locks, violations, blocked } = run;
  const part = (title: string, items: string[], remedy?: VNode | false): VNode | false =>
    items.length > 0 && (
      <div class="notice bad">
        <b>{title}</b>
        <ul>
          {items.map((item) => (
            <li key={item} class="said">
              {visible(item)}
            </li>
          ))}
        </ul>
        {remedy}
      </div>
    );
  return (
    <>
      {part(
        'Approved files have changed',
        broken_locks.map(({ path, change, phase }) => `${path} was ${change} after ${phase} was approved.`),
        <button type="button" onClick={() => act({ kind: 'restore' })}>
          Restore
        </button>,
      )}
      {part(
        'The agent changed files outside its allowance',
        violations.map(({ path, change }) => `${path} was ${change}.`),
        isOpen(run) && (
          <button type="button" onClick={() => act({ kind: 'accept' })}>
            Accept as mine
          </button>
        ),
      )}
      {part('The gate did not hold', blocked)}
    </>
  );
}

export function Controls({ run, act, ask }: Props): VNode | null {
  const phase = run.phases.find(({ id }) => id === run.phase);
  const skip = (): void =>
    ask({
      title: `Skip ${phase?.name}?`,
      body: <p>Its files are archived, and its decisions voided.</p>,
      note: 'Why?',
      action: 'Skip',
      onConfirm: (note) => act({ kind: 'skip', note }),
    });
  const cancel = (): void =>
    ask({
      title: 'Cancel this run?',
      body: <p>This cannot be undone. Its files stay.</p>,
      note: 'Why?',
      action: 'Cancel the run',
      onConfirm: (note) => act({ kind: 'cancel', note }),
    });
  if (!isOpen(run)) return null;
  return (
    <div class="controls">
      {phase?.skippable && (
        <button type="button" onClick={skip}>
          Skip this phase
        </button>
      )}
      <button type="button" class="quiet" onClick={cancel}>
        Cancel run
      </button>
    </div>
  );
}

export function Decisions({ run, act, ask }: Props): VNode | null {
  const all = [...run.decisions, ...run.lapsed].sort((a, b) => a.seq - b.seq);
  if (all.length === 0) return null;
  return (
    <section>
      <h2>Decisions</h2>
      <ul class="card decisions">
        {all.map((decision) => {
          const { seq, type, subject, detail, rationale, phase, actor } = decision;
          const retract = (): void =>
            ask({
              title: 'Retract this decision?',
              body: (
                <p>
                  {type}: {visible(subject)}
                </p>
              ),
              action: 'Retract',
              onConfirm: () => act({ kind: 'retract', seq }),
            });
          return (
            <li key={seq}>
              <span>
                <b>{visible(subject)}</b> {run.lapsed.includes(decision) && <span class="badge halted">Lapsed</span>}
                {[detail, rationale].map(
                  (text) =>
                    text && (
                      <span key={text} class="said">
                        {visible(text)}
                      </span>
                    ),
                )}
                <small>
                  {type} · {actor} · number {seq}
                </small>
              </span>
              {phase === run.phase && isOpen(run) && (
                <button type="button" class="quiet" aria-label={`Retract ${subject}`} onClick={retract}>
                  Retract
                </button>
              )}
            </li>
          );
        })}
      </ul>
    </section>
  );
}

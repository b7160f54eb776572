import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import type { RunListing } from '../../../runtime/runtime.js';
import type { Link } from './api.js';

const STATUS_WORDS: Record<RunListing['status'], string> = {
  working: 'Working',
  awaiting_review: 'Needs review',
  awaiting_input: 'Needs an answer',
  halted: 'Halted',
  complete: 'Complete',
  cancelled: 'Cancelled',
  damaged: 'Damaged',
  newer: 'Of a newer release',
};

export const statusInWords = (status: RunListing['status']): string => STATUS_WORDS[status];

export function Badge({ status }: Pick<RunListing, 'status'>): VNode {
  return <span class={`badge ${status}`}>{STATUS_WORDS[status]}</span>;
}

export function When({ at }: { at: string }): VNode {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  const words = date.toLocaleString([], {
    ...(!isToday && { day: 'numeric', month: 'short' }),
    hour: '2-digit',
    minute: '2-digit',
  });
  return <time dateTime={at}>{words}</time>;
}

/** `run --page` stops its server when the run `hasEnded`, and then there is nothing to catch up with. */
export function Connection({ link, hasEnded }: { link: Link; hasEnded?: boolean }): VNode {
  return (
    <div role="status" class="connection">
      {link === 'lost' && (
        <p class="notice">
          {hasEnded
            ? 'The run has ended, and the server has stopped. To read its files here, start "runthrough review".'
            : 'The server is not answering. This page is as it last was, and will catch up.'}
        </p>
      )}
      {link === 'refused' && <p class="notice bad">The server was started anew. Open the address that it printed.</p>}
    </div>
  );
}

/** A page's heading, which takes the focus so that a screen reader tells of the new page. */
export function Title({ tab, children }: { tab: string; children: ComponentChildren }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  useEffect(() => {
    document.title = `${tab} · Runthrough`;
  }, [tab]);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card">
      <header>
        <h3>{title}</h3>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** What scrolls sideways must be reachable by keyboard. */
export function Wide({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex lint/a11y/useSemanticElements: it scrolls, and holds no form's controls
    <div class="wide" role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

export function Switch<T extends string>({
  label,
  choices,
  value,
  onPick,
}: {
  label: string;
  choices: T[];
  value: T;
  onPick(choice: NoInfer<T>): void;
}): VNode {
  return (
    <fieldset class="switch" aria-label={label}>
      {choices.map((choice) => (
        <button key={choice} type="button" aria-pressed={choice === value} onClick={() => onPick(choice)}>
          {choice}
        </button>
      ))}
    </fieldset>
  );
}

export function Field({ label, value, onInput }: { label: string; value: string; onInput(text: string): void }): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <textarea rows={2} value={value} onInput={(event) => onInput(event.currentTarget.value)} />
    </label>
  );
}

export interface Confirmation {
  title: string;
  /** What will happen. */
  body?: ComponentChildren;
  /** The label of its field, if it takes a note. */
  note?: string;
  action: string;
  onConfirm(note: string): unknown;
}

export function Dialog({ question, onClose }: { question: Confirmation; onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [note, setNote] = useState('');
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const confirm = (): void => {
    dialog.current?.close();
    question.onConfirm(note);
  };
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{question.title}</h2>
      {question.body}
      {question.note && <Field label={question.note} value={note} onInput={setNote} />}
      <div class="actions">
        <button type="button" onClick={() => dialog.current?.close()}>
          Not now
        </button>
        <button type="button" class="primary" onClick={confirm}>
          {question.action}
        </button>
      </div>
    </dialog>
  );
}

import type { ComponentChildren, ComponentProps, RenderableProps, VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import type { RunListing } from '../../../runtime/runtime.js';
import type { ConnectionState } from './api.js';

/** How each status is shown. */
export const STATUS_LABELS: Record<RunListing['status'], string> = {
  working: 'Working',
  awaiting_review: 'Needs review',
  awaiting_input: 'Needs an answer',
  halted: 'Halted',
  complete: 'Complete',
  cancelled: 'Cancelled',
  damaged: 'Damaged',
  newer: 'From a newer release',
};

/** A button that never submits a form. */
export function Button(props: ComponentProps<'button'>): VNode {
  return <button type="button" {...props} />;
}

/** A run's status, as a coloured label. */
export function Badge({ status }: Pick<RunListing, 'status'>): VNode {
  return <span class={`badge ${status}`}>{STATUS_LABELS[status]}</span>;
}

/** A local time, with the date unless it is today. */
export function Timestamp({ at }: { at: string }): VNode {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], {
    ...(!isToday && { day: 'numeric', month: 'short' }),
    hour: '2-digit',
    minute: '2-digit',
  });
  return <time dateTime={at}>{text}</time>;
}

/** Warns if the server is unreachable. `run --page` stops its server once the run `hasEnded`, which is no error. */
export function ConnectionNotice({ connection, hasEnded }: { connection: ConnectionState; hasEnded?: boolean }): VNode {
  return (
    <div role="status" class="connection">
      {connection === 'lost' && (
        <p class="notice">
          {hasEnded
            ? 'The run has ended, and the server has stopped. To read its files here, start "runthrough review".'
            : 'The server is not answering. This page may be out of date, and will catch up.'}
        </p>
      )}
      {connection === 'refused' && (
        <p class="notice bad">The server was restarted. Open the address that it printed.</p>
      )}
    </div>
  );
}

/** A page's heading and tab title. It takes the focus, so that a screen reader announces the new page. */
export function PageTitle({ tab, children }: { tab: string; children: ComponentChildren }): VNode {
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

/** A titled box. `aside` goes at the right of its header. */
export function Card({ title, aside, children }: RenderableProps<{ title: string; aside?: ComponentChildren }>): VNode {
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

/** A box that scrolls sideways. It is focusable, so that it can be scrolled by keyboard. */
export function Scrollable({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex lint/a11y/useSemanticElements: it scrolls, and holds no form's controls
    <div class="wide" role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

interface SwitchProps<T extends string> {
  label: string;
  choices: T[];
  value: T;
  onPick(choice: NoInfer<T>): void;
}

/** A row of buttons, of which one is selected. */
export function Switch<T extends string>({ label, choices, value, onPick }: SwitchProps<T>): VNode {
  return (
    <fieldset class="switch" aria-label={label}>
      {choices.map((choice) => (
        <Button key={choice} aria-pressed={choice === value} onClick={() => onPick(choice)}>
          {choice}
        </Button>
      ))}
    </fieldset>
  );
}

/** A labelled text area. */
export function Field({ label, value, onInput }: { label: string; value: string; onInput(text: string): void }): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <textarea rows={2} value={value} onInput={(event) => onInput(event.currentTarget.value)} />
    </label>
  );
}

/** An action that the reviewer must confirm in a dialog. */
export interface Confirmation {
  title: string;
  /** What will happen. */
  body?: ComponentChildren;
  /** The label of its field, if it takes a note. */
  note?: string;
  action: string;
  onConfirm(note: string): unknown;
}

/** A modal dialog that asks for a confirmation. */
export function ConfirmDialog({ confirmation, onClose }: { confirmation: Confirmation; onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [note, setNote] = useState('');
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const confirm = (): void => {
    dialog.current?.close();
    confirmation.onConfirm(note);
  };
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{confirmation.title}</h2>
      {confirmation.body}
      {confirmation.note && <Field label={confirmation.note} value={note} onInput={setNote} />}
      <div class="actions">
        <Button onClick={() => dialog.current?.close()}>Not now</Button>
        <Button class="primary" onClick={confirm}>
          {confirmation.action}
        </Button>
      </div>
    </dialog>
  );
}

import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { Button } from './components.js';
import { discardDrafts, readDraft, useDraft } from './drafts.js';

/** How long new buttons ignore the pointer. A click in that time was meant for what they replaced. */
const SETTLE_MS = 500;

/** A labelled text area whose text is kept as a draft. Ctrl+Enter submits its form. */
export function Field({ label, draft, rows = 2 }: { label: string; draft: string; rows?: number }): VNode {
  const [{ text }, write] = useDraft(draft);
  return (
    <label class="field">
      <span>{label}</span>
      <textarea
        rows={rows}
        dir="auto"
        value={text}
        onInput={(event) => write({ text: event.currentTarget.value })}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key === 'Enter' && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit();
        }}
      />
    </label>
  );
}

/** A form that is handled in the page. */
export function Form({
  class: name,
  onSubmit,
  children,
}: RenderableProps<{ class?: string; onSubmit(): unknown }>): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form class={name} onSubmit={submit}>
      {children}
    </form>
  );
}

/** A row of buttons that answer something. The second click of a double click never reaches them. */
export function Actions({ children }: { children: ComponentChildren }): VNode {
  const [isReady, setReady] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setReady(true), SETTLE_MS);
    return () => clearTimeout(timer);
  }, []);
  const guard = (event: MouseEvent): void => {
    const clicks = event.detail;
    if (clicks === 0 || (clicks === 1 && isReady)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  return (
    <fieldset class="actions" aria-disabled={!isReady} onClickCapture={guard}>
      {children}
    </fieldset>
  );
}

/** An action that the reviewer must confirm in a dialog. */
export interface Confirmation {
  title: string;
  /** What will happen. */
  body?: ComponentChildren;
  /** Its field, if it takes a note. The draft stays unless the action is accepted. */
  note?: { label: string; draft: string };
  action: string;
  onConfirm(note: string): Promise<boolean>;
}

/** A modal dialog that asks for a confirmation. */
export function ConfirmDialog({ confirmation, onClose }: { confirmation: Confirmation; onClose(): void }): VNode {
  const { title, body, note, action, onConfirm } = confirmation;
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const confirm = async (): Promise<void> => {
    const isAccepted = await onConfirm((note && readDraft(note.draft)?.text) ?? '');
    if (isAccepted && note) discardDrafts(note.draft);
    dialog.current?.close();
  };
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {body}
      {note && <Field {...note} />}
      <Actions>
        <Button onClick={() => dialog.current?.close()}>Not now</Button>
        <Button class="primary" onClick={confirm}>
          {action}
        </Button>
      </Actions>
    </dialog>
  );
}

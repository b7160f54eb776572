import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useRef } from 'preact/hooks';

/** What a reviewer has written on lines, by `path:line`. */
export type Notes = Record<string, { quote: string; text: string }>;

/** Absent where no note can be sent. */
export const NotesContext = createContext<{ notes: Notes; setNotes(notes: Notes): void } | undefined>(undefined);

export function notesInWords(general: string, notes: Notes): string {
  const own = Object.entries(notes).flatMap(([place, { quote, text }]) =>
    text.trim() ? `${place}\n> ${quote.trim().slice(0, 200)}\n${text.trim()}` : [],
  );
  return [general.trim(), ...own].filter(Boolean).join('\n\n');
}

/** One tab stop for all its lines, between which the arrow keys move. */
export function Lines({ class: name, children }: { class: string; children: ComponentChildren }): VNode {
  const all = useRef<HTMLDivElement>(null);
  const buttons = (): HTMLElement[] => [...(all.current?.querySelectorAll<HTMLElement>('.add-note') ?? [])];
  useEffect(() => buttons()[0]?.setAttribute('tabindex', '0'));
  const move = (event: KeyboardEvent): void => {
    const [step, at] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], buttons().indexOf(event.target as HTMLElement)];
    if (!step || at === -1) return;
    event.preventDefault();
    buttons()[at + step]?.focus();
  };
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys are those of the buttons within
    <div ref={all} class={name} onKeyDown={move}>
      {children}
    </div>
  );
}

/** A line or a block, on which a note can be written. */
export function Notable({
  place,
  quote,
  class: name = '',
  children,
}: {
  place?: string;
  quote: string;
  class?: string;
  children: ComponentChildren;
}): VNode {
  const context = useContext(NotesContext);
  const field = useRef<HTMLTextAreaElement>(null);
  if (!context || !place) return <div class={`line ${name}`}>{children}</div>;
  const { notes, setNotes } = context;
  const note = notes[place];
  const write = (text: string): void => setNotes({ ...notes, [place]: { quote, text } });
  const open = (): void => {
    write(note?.text ?? '');
    requestAnimationFrame(() => field.current?.focus());
  };
  const drop = (): void => setNotes(Object.fromEntries(Object.entries(notes).filter(([other]) => other !== place)));
  return (
    <>
      <div class={`line ${name}`}>
        <button type="button" class="add-note" tabIndex={-1} aria-label={`Add a note on ${place}`} onClick={open}>
          +
        </button>
        {children}
      </div>
      {note && (
        <div class="note">
          <textarea
            ref={field}
            rows={2}
            aria-label={`Note on ${place}`}
            placeholder="What should change here?"
            value={note.text}
            onInput={(event) => write(event.currentTarget.value)}
          />
          <button type="button" onClick={drop}>
            Remove
          </button>
        </div>
      )}
    </>
  );
}

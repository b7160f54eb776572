import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useRef } from 'preact/hooks';
import { Button } from '../shared/components.js';

/** A reviewer's notes on lines, by `path:line`. */
export type LineNotes = Record<string, { quote: string; text: string }>;

/** Holds the notes of an open review. Where it is absent, lines take no notes. */
export const NotesContext = createContext<{ notes: LineNotes; setNotes(notes: LineNotes): void } | undefined>(
  undefined,
);

/** Joins the general note and the notes on lines into the text that the agent gets. */
export function formatNotes(general: string, notes: LineNotes): string {
  const own = Object.entries(notes).flatMap(([place, { quote, text }]) =>
    text.trim() ? `${place}\n> ${quote.trim().slice(0, 200)}\n${text.trim()}` : [],
  );
  return [general.trim(), ...own].filter(Boolean).join('\n\n');
}

/** A container that is a single tab stop. The arrow keys move between its lines. */
export function LineGroup({ class: name, children }: { class: string; children: ComponentChildren }): VNode {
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
    // biome-ignore lint/a11y/noStaticElementInteractions: it only handles keys for the buttons inside
    <div ref={all} class={name} onKeyDown={move}>
      {children}
    </div>
  );
}

interface AnnotatableProps {
  place?: string;
  quote: string;
  class?: string;
  children: ComponentChildren;
}

/** A line or block on which a note can be written, if it has a `place`. */
export function Annotatable({ place, quote, class: name = '', children }: AnnotatableProps): VNode {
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
        <Button class="add-note" tabIndex={-1} aria-label={`Add a note on ${place}`} onClick={open}>
          +
        </Button>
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
          <Button onClick={drop}>Remove</Button>
        </div>
      )}
    </>
  );
}

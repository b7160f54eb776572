import { type ComponentChildren, createContext, h, type VNode } from 'preact';
import { useContext, useEffect, useRef } from 'preact/hooks';
import { Button } from '../shared/components.js';
import { type NoteAnchor, useDraft, writeDraft } from '../shared/drafts.js';
import { describePlace, type LineNote, type ReviewNotes } from './line-notes.js';

/** A line that takes notes. With `range`, it also shows the notes on those lines. */
export type LinePlace = Omit<NoteAnchor, 'around'> & { range?: [first: number, last: number] };

/** Holds the notes of an open review. Where it is absent, lines take no notes. */
export const NotesContext = createContext<ReviewNotes | undefined>(undefined);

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

/** The field of one note. */
function NoteEditor({ note }: { note: LineNote }): VNode {
  const [{ text }, write] = useDraft(note.key);
  return (
    <div class="note">
      <textarea
        rows={2}
        dir="auto"
        name={note.key}
        aria-label={`Note on ${describePlace(note)}`}
        placeholder="What should change here?"
        value={text}
        onInput={(event) => write({ text: event.currentTarget.value })}
      />
      <Button onClick={() => writeDraft(note.key)}>Remove</Button>
    </div>
  );
}

/** The button that adds a note at a place, and the fields of the notes that are there. */
function useNotesAt(place?: LinePlace): { button?: VNode; editors: VNode[] } {
  const context = useContext(NotesContext);
  if (!context || !place) return { editors: [] };
  const { path, line, quote, isRemoved, range } = place;
  const isHere = (note: LineNote): boolean =>
    !note.isDetached &&
    (range ? note.line >= range[0] && note.line <= range[1] : note.line === line && note.quote === quote);
  const notes = context.notes.filter((note) => note.path === path && !note.isRemoved === !isRemoved && isHere(note));
  const open = (): void => {
    const key = notes.find((note) => note.line === line)?.key ?? context.add({ path, line, quote, isRemoved });
    requestAnimationFrame(() => document.getElementsByName(key)[0]?.focus());
  };
  return {
    button: (
      <Button
        class="add-note"
        tabIndex={-1}
        aria-label={`Add a note on ${describePlace(place)}`}
        title="Add a note"
        onClick={open}
      />
    ),
    editors: notes.map((note) => <NoteEditor key={note.key} note={note} />),
  };
}

/** A line or block on which a note can be written, if it has a `place`. */
export function Annotatable({
  place,
  class: name = '',
  children,
}: {
  place?: LinePlace;
  class?: string;
  children: ComponentChildren;
}): VNode {
  const { button, editors } = useNotesAt(place);
  return (
    <>
      <div class={`line ${name}`}>
        {button}
        {children}
      </div>
      {editors}
    </>
  );
}

/** The same for a row of a table. */
export function AnnotatableRow({
  place,
  cells,
  isHeader,
}: {
  place?: LinePlace;
  cells: ComponentChildren[];
  isHeader: boolean;
}): VNode {
  const { button, editors } = useNotesAt(place);
  return (
    <>
      <tr class="line">
        {cells.map((cell, at) => h(isHeader ? 'th' : 'td', { dir: 'auto' }, at === 0 && button, cell))}
      </tr>
      {editors.length > 0 && (
        <tr>
          <td colSpan={cells.length}>{editors}</td>
        </tr>
      )}
    </>
  );
}

import { useMemo } from 'preact/hooks';
import { draftKey, type NoteAnchor, readDraft, useDraftKeys, writeDraft } from '../shared/drafts.js';
import type { CodeLine } from './patch.js';

/** A note at the line where its quote is now. It `isDetached` if no line has that text any more. */
export interface LineNote extends NoteAnchor {
  key: string;
  isDetached?: boolean;
}

/** The notes on the lines of a review. */
export interface ReviewNotes {
  notes: LineNote[];
  /** Adds an empty note, and returns its draft's key. */
  add(anchor: NoteAnchor): string;
}

const MAX_QUOTE = 200;

/** `path:line`, as the agent gets it. */
export const describePlace = ({ path, line, isRemoved, isDetached }: Omit<LineNote, 'key'>): string =>
  `${path}:${line}${isRemoved ? ' (removed)' : isDetached ? ' (of an earlier version)' : ''}`;

/** Joins a general note and the notes on lines into the text that the agent gets. */
export function formatNotes(general: string, notes: LineNote[]): string {
  const own = notes.flatMap((note) => {
    const [quote, text] = [note.quote.trim(), readDraft(note.key)?.text.trim()];
    const quoted = quote.length > MAX_QUOTE ? `${quote.slice(0, MAX_QUOTE)}…` : quote;
    return text ? `${describePlace(note)}\n> ${quoted}\n${text}` : [];
  });
  return [general.trim(), ...own].filter(Boolean).join('\n\n');
}

/** The notes that these drafts hold, each at the line where it was written. */
export const notesIn = (keys: string[]): LineNote[] =>
  keys.flatMap((key) => {
    const anchor = readDraft(key)?.anchor;
    return anchor ? { ...anchor, key } : [];
  });

const textAt = (lines: CodeLine[], line: number): string | undefined =>
  lines.find(({ number, mark }) => number === line && mark !== '-')?.text;

/** Moves a note to the closest line that has its quote, and if there are several, also has the same line above it. */
function followQuote(note: LineNote, lines: CodeLine[]): LineNote {
  if (note.isRemoved) return note;
  const same = lines.flatMap(({ number, mark, text }) => (mark !== '-' && text === note.quote ? (number ?? []) : []));
  const best = same.filter((line) => textAt(lines, line - 1) === note.before);
  const [line] = (best.length > 0 ? best : same).sort((a, b) => Math.abs(a - note.line) - Math.abs(b - note.line));
  return line === undefined ? { ...note, isDetached: true } : { ...note, line };
}

/** A form's notes on the lines of these files. The result changes when a note is added or removed, not when one is typed. */
export function useLineNotes(form: string, files: Map<string, CodeLine[]>): ReviewNotes {
  const prefix = form + draftKey('line');
  const keys = useDraftKeys(prefix);
  return useMemo(
    () => ({
      notes: notesIn(keys)
        .map((note) => followQuote(note, files.get(note.path) ?? []))
        .sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line),
      add(anchor) {
        const key = `${prefix}${Date.now()} ${anchor.line}`;
        writeDraft(key, {
          text: '',
          anchor: { ...anchor, before: textAt(files.get(anchor.path) ?? [], anchor.line - 1) },
        });
        return key;
      },
    }),
    [keys.join(), files],
  );
}

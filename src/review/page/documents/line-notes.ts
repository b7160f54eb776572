import { useMemo } from 'preact/hooks';
import { draftKey, type NoteAnchor, readDraft, useDraftKeys, writeDraft } from '../shared/drafts.js';
import type { CodeLine } from './patch.js';

/** A note at the line where its quote is now. It `isDetached` if that line cannot be found any more. */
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
const CONTEXT_LINES = 10;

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

/** The text of each line that the file has now, by its number. */
const presentLines = (lines: CodeLine[] = []): Map<number, string> =>
  new Map(lines.flatMap(({ number, mark, text }) => (number === undefined || mark === '-' ? [] : [[number, text]])));

function around(texts: Map<number, string>, line: number): NonNullable<NoteAnchor['around']> {
  const side = (step: number): string[] =>
    Array.from({ length: CONTEXT_LINES }, (_, at) => texts.get(line + step * (at + 1)) ?? '');
  return [side(-1), side(1)];
}

/** Moves a note to the line that has its quote and the most of its surroundings. It never guesses between two. */
function followQuote(note: LineNote, texts: Map<number, string>): LineNote {
  if (note.isRemoved) return note;
  const scoreOf = (line: number): number =>
    around(texts, line).reduce((sum, side, which) => {
      const differing = side.findIndex((text, at) => text !== note.around?.[which]?.[at]);
      return sum + (differing === -1 ? CONTEXT_LINES : differing);
    }, 0);
  const scored = [...texts].flatMap(([line, text]) => (text === note.quote ? { line, score: scoreOf(line) } : []));
  if (scored.some(({ line, score }) => line === note.line && score === 2 * CONTEXT_LINES)) return note;
  const [best, next] = scored.sort((a, b) => b.score - a.score);
  return best && best.score !== next?.score ? { ...note, line: best.line } : { ...note, isDetached: true };
}

/** A form's notes on the lines of these files. The result changes when a note is added or removed, not when one is typed. */
export function useLineNotes(form: string, files: Map<string, CodeLine[]>): ReviewNotes {
  const prefix = form + draftKey('line');
  const keys = useDraftKeys(prefix);
  return useMemo(
    () => ({
      notes: notesIn(keys)
        .map((note) => followQuote(note, presentLines(files.get(note.path))))
        .sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line),
      add(anchor) {
        const key = `${prefix}${Date.now()} ${anchor.line}`;
        writeDraft(key, {
          text: '',
          anchor: { ...anchor, around: around(presentLines(files.get(anchor.path)), anchor.line) },
        });
        return key;
      },
    }),
    [keys.join(), files],
  );
}

import { useState } from 'preact/hooks';
import { formatNotes, type LineNotes } from '../documents/notes.js';

interface NoteDraft {
  general: string;
  notes: LineNotes;
}

/** A reviewer's unsent notes for one phase, saved for as long as the tab is open. */
export function useDraft(key: string, review: number): [NoteDraft, (change: Partial<NoteDraft>) => void] {
  const [saved, save] = useState<NoteDraft & { review?: number }>(() =>
    JSON.parse(sessionStorage.getItem(key) ?? '{"general":"","notes":{}}'),
  );
  // Line numbers do not carry over to another review, so those notes move into the general one, with their quotes.
  const draft = saved.review === review ? saved : { general: formatNotes(saved.general, saved.notes), notes: {} };
  const change = (part: Partial<NoteDraft>): void => {
    const next = { ...draft, ...part, review };
    save(next);
    sessionStorage.setItem(key, JSON.stringify(next));
  };
  return [draft, change];
}

import { useState } from 'preact/hooks';
import { type Notes, notesInWords } from '../documents/notes.js';

export interface NoteDraft {
  general: string;
  notes: Notes;
}

/** What a reviewer has written in a phase and not sent. It lasts as long as the tab. */
export function useDraft(key: string, review: number): [NoteDraft, (change: Partial<NoteDraft>) => void] {
  const [kept, keep] = useState<NoteDraft & { review?: number }>(() =>
    JSON.parse(sessionStorage.getItem(key) ?? '{"general":"","notes":{}}'),
  );
  // In another version a line's number means something else, so its note joins the general one, with its quote.
  const draft = kept.review === review ? kept : { general: notesInWords(kept.general, kept.notes), notes: {} };
  const change = (part: Partial<NoteDraft>): void => {
    const next = { ...draft, ...part, review };
    keep(next);
    sessionStorage.setItem(key, JSON.stringify(next));
  };
  return [draft, change];
}

// What a reviewer has typed and not yet sent. It is kept outside the components, so that it outlasts any of them, and
// so that typing renders only the field that is typed in.
import { useLayoutEffect, useState } from 'preact/hooks';

/** The line that a note is on. `around` has the lines above and below it, nearest first, which tell equal lines apart. */
export interface NoteAnchor {
  path: string;
  line: number;
  isRemoved?: boolean;
  quote: string;
  around?: [above: string[], below: string[]];
}

/** One field's content. */
export interface FieldDraft {
  text: string;
  anchor?: NoteAnchor;
  chosen?: string[];
}

type Listener = (key: string, isAddedOrRemoved: boolean) => void;

const PREFIX = 'draft ';
const listeners = new Set<Listener>();
const drafts = new Map<string, FieldDraft>(
  Object.entries<string>(sessionStorage).flatMap(([key, json]) =>
    key.startsWith(PREFIX) ? [[key.slice(PREFIX.length), JSON.parse(json)]] : [],
  ),
);

/** A key from its parts. Those of one form all start with the form's own key. */
export const draftKey = (...parts: string[]): string => parts.map((part) => `${part.replaceAll('\n', ' ')}\n`).join('');

/** The draft with this key, if there is one. */
export const readDraft = (key: string): FieldDraft | undefined => drafts.get(key);

/** The keys that start with a prefix. */
const draftKeys = (prefix: string): string[] => [...drafts.keys()].filter((key) => key.startsWith(prefix)).sort();

/** Saves a draft for as long as the tab is open, or removes it. */
export function writeDraft(key: string, draft?: FieldDraft): void {
  const isAddedOrRemoved = drafts.has(key) !== (draft !== undefined);
  if (draft) drafts.set(key, draft);
  else drafts.delete(key);
  for (const listener of listeners) listener(key, isAddedOrRemoved);
  if (draft) sessionStorage.setItem(PREFIX + key, JSON.stringify(draft));
  else sessionStorage.removeItem(PREFIX + key);
}

/** Removes all of a form's drafts. */
export function discardDrafts(form: string): void {
  for (const key of draftKeys(form)) writeDraft(key);
}

function useUpdates(name: string, matters: (key: string, isAddedOrRemoved: boolean) => boolean): void {
  const [, update] = useState({});
  useLayoutEffect(() => {
    const listener: Listener = (...change) => matters(...change) && update({});
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }, [name]);
}

/** One draft, and a way to change a part of it. */
export function useDraft(key: string): [FieldDraft, (change: Partial<FieldDraft>) => void] {
  useUpdates(key, (changed) => changed === key);
  const current = (): FieldDraft => drafts.get(key) ?? { text: '' };
  return [current(), (change) => writeDraft(key, { ...current(), ...change })];
}

/** As `draftKeys`. It renders again when one is added or removed, but not when one is edited. */
export function useDraftKeys(prefix: string): string[] {
  useUpdates(prefix, (key, isAddedOrRemoved) => isAddedOrRemoved && key.startsWith(prefix));
  return draftKeys(prefix);
}

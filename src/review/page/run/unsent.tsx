import type { VNode } from 'preact';
import type { RunView } from '../../server/run-view.js';
import { formatNotes, notesIn } from '../documents/line-notes.js';
import { Button } from '../shared/components.js';
import { discardDrafts, draftKey, readDraft, useDraftKeys } from '../shared/drafts.js';

/** The key of one of a run's forms. `name` says to a reviewer what the form was for. */
export const formKey = ({ id, started }: RunView, name: string): string => draftKey(id, started, name);

/** The key of the form for what a run waits for. It stays the same if the agent asks the same thing again. */
export const openFormKey = (run: RunView): string =>
  formKey(run, run.widget?.title ?? run.question ?? (run.review ? `Review of ${run.phase}` : ''));

/** What was typed into forms that are no longer open, such as a review that a colleague approved. */
export function UnsentDrafts({ run, open }: { run: RunView; open: (string | undefined)[] }): VNode {
  const keys = useDraftKeys(draftKey(run.id, run.started));
  const names = new Set(keys.map((key) => key.split('\n')[2] ?? ''));
  return (
    <>
      {[...names].map((name) => {
        const form = formKey(run, name);
        const text = formatNotes(readDraft(form)?.text ?? '', notesIn(keys.filter((key) => key.startsWith(form))));
        if (!text || open.includes(form)) return null;
        return (
          <div key={name} class="notice stack">
            <b>Not sent: {name}</b>
            <p class="pre-wrap">{text}</p>
            <Button onClick={() => discardDrafts(form)}>Discard</Button>
          </div>
        );
      })}
    </>
  );
}

import type { VNode } from 'preact';
import { plural } from '../../../base/text/plural.js';
import type { ReviewSummary } from '../../../runtime/views/summary.js';
import type { RunView } from '../../server/run-view.js';
import { visible } from '../documents/code.js';
import { CodeDiff } from '../documents/diff.js';
import { Document, Views } from '../documents/document.js';
import { NotesContext, notesInWords } from '../documents/notes.js';
import type { SendCommand } from '../shared/api.js';
import { Card, Field } from '../shared/components.js';
import { useDraft } from './draft.js';

const MOST_NAMED = 20;

export function Review({ run, review, act }: { run: RunView; review: ReviewSummary; act: SendCommand }): VNode {
  const [{ general, notes }, write] = useDraft(`draft ${run.id} ${run.phase}`, review.id);
  const { artifacts, diff, changes, drifted } = run.evidence;
  const note = notesInWords(general, notes);
  const written = Object.values(notes).filter(({ text }) => text.trim()).length;
  const gone = changes?.artifacts.filter(({ path }) => !review.artifacts.includes(path)) ?? [];
  const give = async (verdict: { kind: 'request_changes' } | { kind: 'approve'; drifted?: true }): Promise<void> => {
    if (await act({ ...verdict, review: review.id, note })) write({ general: '', notes: {} });
  };
  return (
    <NotesContext.Provider value={{ notes, setNotes: (all) => write({ notes: all }) }}>
      {drifted && (
        <div class="notice">
          <b>These files have changed since the review was requested</b>
          <ul>
            {drifted.slice(0, MOST_NAMED).map((path) => (
              <li key={path}>
                <code>{visible(path)}</code>
              </li>
            ))}
            {drifted.length > MOST_NAMED && <li>and {drifted.length - MOST_NAMED} more</li>}
          </ul>
          They are shown as they are now. To approve them, first test the gate again.
        </div>
      )}
      {run.feedback?.note && (
        <Card title={`Why it went back to ${run.feedback.to}`}>
          <p class="padded said">{run.feedback.note}</p>
        </Card>
      )}
      {changes && changes.artifacts.length + changes.files.length === 0 && (
        <p class="notice">Nothing has changed since you last looked.</p>
      )}
      <Views views={review.views} />
      {[...artifacts, ...gone.map(({ path }) => ({ path, text: undefined }))].map(({ path, text }) => (
        <Document
          key={`${review.id} ${path}`}
          path={path}
          text={text}
          change={changes?.artifacts.find((one) => one.path === path)}
        />
      ))}
      {diff !== undefined && <CodeDiff diff={diff} changed={changes?.files} />}
      {run.gate.length + review.commands.length > 0 && (
        <Card title={`What the gates checked${drifted ? ', before the change' : ''}`}>
          <ul class="checks">
            {run.gate.map((words) => (
              <li key={words} class={drifted ? 'stale' : ''}>
                {words}
              </li>
            ))}
            {review.commands.map(({ command, exit, phase, stale }) => (
              <li key={`${phase} ${command}`} class={stale ? 'stale' : ''}>
                <code>{command}</code> exited {exit} in {phase}
                {stale && ', but files have changed since'}
              </li>
            ))}
          </ul>
        </Card>
      )}
      <div class="card verdict">
        <Field
          label={written > 0 ? `Your note, beside ${plural(written, 'note')} on lines` : 'Your note'}
          value={general}
          onInput={(text) => write({ general: text })}
        />
        <div class="actions">
          <button type="button" onClick={() => give({ kind: 'request_changes' })}>
            Request changes
          </button>
          <button type="button" class="primary" onClick={() => give({ kind: 'approve', drifted: drifted && true })}>
            {drifted ? 'Test the gate again' : 'Approve'}
          </button>
        </div>
      </div>
    </NotesContext.Provider>
  );
}

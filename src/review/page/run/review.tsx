import type { VNode } from 'preact';
import { plural } from '../../../base/text/plural.js';
import type { ReviewSummary } from '../../../runtime/views/summary.js';
import { showHidden } from '../documents/code.js';
import { CodeDiff } from '../documents/diff.js';
import { Document, ExtensionViews } from '../documents/document.js';
import { formatNotes, NotesContext } from '../documents/notes.js';
import { Button, Card, Field } from '../shared/components.js';
import type { RunProps } from './controls.js';
import { useDraft } from './draft.js';

const MAX_LISTED = 20;

/** An open review: its evidence, the notes, and the buttons that approve or request changes. */
export function Review({ run, review, send }: RunProps & { review: ReviewSummary }): VNode {
  const [{ general, notes }, write] = useDraft(`draft ${run.id} ${run.phase}`, review.id);
  const { artifacts, diff, changes, drifted } = run.evidence;
  const note = formatNotes(general, notes);
  const noteCount = Object.values(notes).filter(({ text }) => text.trim()).length;
  const gone = changes?.artifacts.filter(({ path }) => !review.artifacts.includes(path)) ?? [];
  const submit = async (verdict: { kind: 'request_changes' } | { kind: 'approve'; drifted?: true }): Promise<void> => {
    if (await send({ ...verdict, review: review.id, note })) write({ general: '', notes: {} });
  };
  return (
    <NotesContext.Provider value={{ notes, setNotes: (all) => write({ notes: all }) }}>
      {drifted && (
        <div class="notice">
          <b>These files have changed since the review was requested</b>
          <ul>
            {drifted.slice(0, MAX_LISTED).map((path) => (
              <li key={path}>
                <code>{showHidden(path)}</code>
              </li>
            ))}
            {drifted.length > MAX_LISTED && <li>and {drifted.length - MAX_LISTED} more</li>}
          </ul>
          They are shown as they are now. To approve them, first test the gate again.
        </div>
      )}
      {run.feedback?.note && (
        <Card title={`Why it went back to ${run.feedback.to}`}>
          <p class="padded pre-wrap">{run.feedback.note}</p>
        </Card>
      )}
      {changes && changes.artifacts.length + changes.files.length === 0 && (
        <p class="notice">Nothing has changed since you last looked.</p>
      )}
      <ExtensionViews views={review.views} />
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
            {run.gate.map((check) => (
              <li key={check} class={drifted ? 'stale' : ''}>
                {check}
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
          label={noteCount > 0 ? `Your note, beside ${plural(noteCount, 'note')} on lines` : 'Your note'}
          value={general}
          onInput={(text) => write({ general: text })}
        />
        <div class="actions">
          <Button onClick={() => submit({ kind: 'request_changes' })}>Request changes</Button>
          <Button class="primary" onClick={() => submit({ kind: 'approve', drifted: drifted && true })}>
            {drifted ? 'Test the gate again' : 'Approve'}
          </Button>
        </div>
      </div>
    </NotesContext.Provider>
  );
}

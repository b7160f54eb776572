import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ReviewSummary } from '../../runtime/summary.js';
import type { RunView } from '../web/run-view.js';
import type { Act } from './api.js';
import { CodeDiff } from './diff.js';
import { Document, Views } from './document.js';
import { type Notes, NotesContext, notesInWords } from './notes.js';
import { Card, count, Field } from './parts.js';

export function Review({ run, review, act }: { run: RunView; review: ReviewSummary; act: Act }): VNode {
  const [notes, setNotes] = useState<Notes>({});
  const [general, setGeneral] = useState('');
  const { artifacts, diff, changes } = run.evidence;
  const note = notesInWords(general, notes);
  const written = Object.values(notes).filter(({ text }) => text.trim()).length;
  const gone = changes?.artifacts.filter(({ path }) => !review.artifacts.includes(path)) ?? [];
  return (
    <NotesContext.Provider value={{ notes, setNotes }}>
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
        <Card title="What the gates checked">
          <ul class="checks">
            {run.gate.map((words) => (
              <li key={words}>{words}</li>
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
          label={written > 0 ? `Your note, beside ${count(written, 'note')} on lines` : 'Your note'}
          value={general}
          onInput={setGeneral}
        />
        <div class="actions">
          <button type="button" onClick={() => act({ kind: 'request_changes', review: review.id, note })}>
            Request changes
          </button>
          <button type="button" class="primary" onClick={() => act({ kind: 'approve', review: review.id, note })}>
            Approve
          </button>
        </div>
      </div>
    </NotesContext.Provider>
  );
}

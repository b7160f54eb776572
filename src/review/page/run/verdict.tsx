import type { VNode } from 'preact';
import { plural } from '../../../base/text/plural.js';
import { describeApprovals } from '../../../engine/rules/approvals.js';
import type { ReviewSummary } from '../../../runtime/views/summary.js';
import { describePlace, formatNotes, type LineNote } from '../documents/line-notes.js';
import { Button } from '../shared/components.js';
import { discardDrafts, readDraft, useDraft, writeDraft } from '../shared/drafts.js';
import { Actions, Field } from '../shared/forms.js';
import { showHidden } from '../shared/text.js';
import type { RunProps } from './controls.js';
import { openFormKey } from './unsent.js';

/** The notes that will be sent, and the buttons that approve or request changes. */
export function VerdictForm({
  run,
  review,
  notes,
  send,
}: RunProps & { review: ReviewSummary; notes: LineNote[] }): VNode {
  const form = openFormKey(run);
  const [{ text }] = useDraft(form);
  const { drifted } = run.evidence;
  const isBarred = run.cannot_approve !== undefined;
  const hasQuestions = review.views.some(({ asks }) => asks);
  const submit = async (verdict: { kind: 'request_changes' } | { kind: 'approve'; drifted?: true }): Promise<void> => {
    const note = formatNotes(readDraft(form)?.text ?? '', notes);
    if (await send({ ...verdict, review: review.id, note })) discardDrafts(form);
  };
  const approve = (): Promise<void> => submit({ kind: 'approve', drifted: drifted && true });
  const requestChanges = (): Promise<void> => submit({ kind: 'request_changes' });
  return (
    <div class="card verdict">
      {review.approvals && <p class="dim">{showHidden(describeApprovals(review.approvals))}</p>}
      {run.cannot_approve && <p class="notice info">{showHidden(run.cannot_approve)}</p>}
      {notes.length > 0 && (
        <div>
          <b>{plural(notes.length, 'note')} on lines</b>
          <ul class="notes">
            {notes.map((note) => (
              <ListedNote key={note.key} note={note} />
            ))}
          </ul>
        </div>
      )}
      <Field label={hasQuestions ? 'Your answers' : 'Your note'} draft={form} rows={hasQuestions ? 4 : 2} />
      {hasQuestions ? (
        <Actions>
          <Button disabled={isBarred || text.trim() !== '' || notes.length > 0} onClick={approve}>
            Go on without answers
          </Button>
          <Button class="primary" onClick={requestChanges}>
            Send answers
          </Button>
        </Actions>
      ) : (
        <Actions>
          <Button onClick={requestChanges}>Request changes</Button>
          <Button class="primary" disabled={isBarred} onClick={approve}>
            {drifted ? 'Test the gate again' : 'Approve'}
          </Button>
        </Actions>
      )}
    </div>
  );
}

/** Every note is listed, since the view on screen may not have its line. */
function ListedNote({ note }: { note: LineNote }): VNode {
  const [{ text }] = useDraft(note.key);
  return (
    <li>
      <span>
        <small>
          {showHidden(describePlace(note))} <q>{showHidden(note.quote.trim())}</q>
        </small>
        <span class="pre-wrap">{text}</span>
      </span>
      <Button
        class="quiet"
        aria-label={`Remove the note on ${describePlace(note)}`}
        onClick={() => writeDraft(note.key)}
      >
        Remove
      </Button>
    </li>
  );
}

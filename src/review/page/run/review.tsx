import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ReviewSummary } from '../../../runtime/views/summary.js';
import { Document } from '../documents/document.js';
import { useLineNotes } from '../documents/line-notes.js';
import { NotesContext } from '../documents/notes.js';
import { Passages } from '../documents/passages.js';
import { type CodeLine, filesOfDiff, linesOfText } from '../documents/patch.js';
import { Card } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { CodeChanges, DriftNotice } from './code-changes.js';
import type { RunProps } from './controls.js';
import { seenBefore, useRecordSeen } from './seen.js';
import { openFormKey } from './unsent.js';
import { VerdictForm } from './verdict.js';

/** An open review: its evidence, the notes, and the form for a verdict. */
export function Review({ run, review, send }: RunProps & { review: ReviewSummary }): VNode {
  const { artifacts, diff, changes, drifted } = run.evidence;
  useRecordSeen(run);
  const whole = useMemo(() => filesOfDiff(diff), [diff]);
  const since = useMemo(() => filesOfDiff(changes?.diff), [changes?.diff]);
  const linesByPath = useMemo(() => {
    const all = new Map<string, CodeLine[]>(artifacts.map(({ path, text = '' }) => [path, linesOfText(text)]));
    for (const { path, lines } of [...whole, ...since]) all.set(path, [...(all.get(path) ?? []), ...lines]);
    return all;
  }, [artifacts, whole, since]);
  const notes = useLineNotes(openFormKey(run), linesByPath);

  const sawEarlier = changes !== undefined && changes.since === seenBefore(run);
  const wasSeen = sawEarlier || changes?.reviewer?.toLowerCase() === run.reader.toLowerCase();
  const isUnchanged = changes && !drifted && changes.artifacts.length + changes.files.length + since.length === 0;
  const gone = changes?.artifacts.filter(({ path }) => !review.artifacts.includes(path)) ?? [];
  const hasTables = review.views.some(({ table, asks }) => table || asks);
  return (
    <NotesContext.Provider value={notes}>
      {drifted && (
        <DriftNotice title="These files have changed since the review was requested" paths={drifted}>
          They are shown as they are now. To approve them, first test the gate again.
        </DriftNotice>
      )}
      {isUnchanged && sawEarlier && <p class="notice">Nothing has changed since you last looked.</p>}
      {!isUnchanged && wasSeen && !sawEarlier && (
        <p class="dim">Changes are shown against the version that you last reviewed.</p>
      )}
      <Passages run={run.id} passages={review.views} />
      {run.feedback?.note && (
        <Card title={`Earlier: why it went back to ${run.feedback.to}`}>
          <p class="padded pre-wrap">{showHidden(run.feedback.note)}</p>
        </Card>
      )}
      {[...artifacts, ...gone.map(({ path }) => ({ path, text: undefined }))].map(({ path, text }) => (
        <Document
          key={path}
          run={run.id}
          path={path}
          text={text}
          change={changes?.artifacts.find((one) => one.path === path)}
          startsOnChange={wasSeen && !drifted?.includes(path)}
          startsCollapsed={hasTables && path.endsWith('.json')}
        />
      ))}
      {diff !== undefined && (
        <CodeChanges run={run} whole={whole} since={{ files: since, wasSeen }} passages={review.views} />
      )}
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
      <VerdictForm key={drifted ? 'drifted' : ''} run={run} review={review} notes={notes.notes} send={send} />
    </NotesContext.Provider>
  );
}

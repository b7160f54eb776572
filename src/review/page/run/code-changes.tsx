import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Passage } from '../../../runtime/extensions/passage.js';
import type { RunView } from '../../server/run-view.js';
import { CodeDiff } from '../documents/diff.js';
import type { FilePatch } from '../documents/patch.js';
import { Switch } from '../shared/components.js';
import { showHidden } from '../shared/text.js';

const [NEW, WHOLE] = ['Since the last review', 'The whole change'];
const MAX_LISTED = 20;

interface CodeChangesProps {
  run: RunView;
  whole: FilePatch[];
  /** The difference from an earlier review, and whether a person has seen that one. */
  since?: { files: FilePatch[]; wasSeen: boolean };
  passages?: Passage[];
}

/** The run's change to the code, with the marks of these passages on its lines. */
export function CodeChanges({ run, whole, since, passages = [] }: CodeChangesProps): VNode {
  const [picked, pick] = useState<string>();
  const mode = since?.files.length ? (picked ?? (since.wasSeen ? NEW : WHOLE)) : undefined;
  const files = mode === NEW && since ? since.files : whole;
  const paths = new Set(whole.map(({ path }) => path));
  const badges = (since?.files ?? []).flatMap(({ path }): [string, string][] => {
    if (mode === WHOLE) return [[path, 'Changed since the last review']];
    return paths.has(path) ? [] : [[path, 'No longer in the change']];
  });
  return (
    <>
      {mode && (
        <div class="headline">
          <h3>The code</h3>
          <Switch label="Which changes to show" choices={[NEW, WHOLE]} value={mode} onPick={pick} />
        </div>
      )}
      {files.length > 0 ? (
        <CodeDiff
          scope={`${run.id} ${run.started}`}
          files={files}
          marks={passages.flatMap(({ marks = [] }) => marks)}
          badges={new Map(badges)}
        />
      ) : (
        <p class="empty">{run.evidence.diff || 'No file of the project has changed.'}</p>
      )}
    </>
  );
}

/** A warning that files are not as they were. */
export function DriftNotice({ title, paths, children }: { title: string; paths: string[]; children: string }): VNode {
  return (
    <div class="notice">
      <b>{title}</b>
      <ul>
        {paths.slice(0, MAX_LISTED).map((path) => (
          <li key={path}>
            <code>{showHidden(path)}</code>
          </li>
        ))}
        {paths.length > MAX_LISTED && <li>and {paths.length - MAX_LISTED} more</li>}
      </ul>
      {children}
    </div>
  );
}

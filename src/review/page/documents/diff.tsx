import { parsePatch, type StructuredPatchHunk, structuredPatch } from 'diff';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { plural } from '../../../base/text/plural.js';
import { Card } from '../shared/components.js';
import { type CodeLine, CodeLines, showHidden } from './code.js';

/** A file is folded if it is long, so that it does not bury the short ones, or if the page is already full. */
const OPEN_LINES = { file: 400, page: 3000 };

function linesOf(hunks: StructuredPatchHunk[]): CodeLine[] {
  return hunks.flatMap(({ oldStart, newStart, lines }) => {
    let [old, present] = [oldStart - 1, newStart - 1];
    const own = lines.flatMap((line): CodeLine[] => {
      const [mark, text] = [line[0], line.slice(1)];
      if (mark === '\\') return [];
      if (mark !== '+') old++;
      if (mark !== '-') present++;
      return [{ text, number: mark === '-' ? old : present, mark: mark === '+' || mark === '-' ? mark : undefined }];
    });
    return newStart > 1 ? [{ mark: '@', text: '⋯' }, ...own] : own;
  });
}

/** The difference between two versions of an artifact. */
export function ArtifactDiff({
  path,
  before = '',
  after = '',
}: {
  path: string;
  before?: string;
  after?: string;
}): VNode {
  const hunks = useMemo(
    () => structuredPatch('', '', before, after, '', '', { timeout: 2000, stripTrailingCr: true })?.hunks,
    [before, after],
  );
  if (hunks?.length) return <CodeLines path={path} lines={linesOf(hunks)} />;
  return <p class="padded dim">It has changed, but the difference cannot be shown. Read the whole file.</p>;
}

/** A git diff, with a card for each file. `changed` lists those that differ from the review that was last seen. */
export function CodeDiff({ diff, changed = [] }: { diff: string; changed?: string[] }): VNode {
  const files = useMemo(() => diff.split(/(?<=\n)(?=diff --git )/).map(fileOf), [diff]);
  if (!diff.startsWith('diff --git ')) return <p class="empty">{diff || 'No file of the project has changed.'}</p>;
  let room = OPEN_LINES.page;
  const folded = files.filter(({ lines }) => {
    if (lines.length > Math.min(room, OPEN_LINES.file)) return true;
    room -= lines.length;
    return false;
  });
  return (
    <>
      {folded.length > 0 && (
        <p class="notice">
          This change is large. Folded below: {folded.length} of {plural(files.length, 'file')}.
        </p>
      )}
      {files.map((file) => {
        const { path, notes, lines } = file;
        const [added, removed] = ['+', '-'].map((mark) =>
          lines.filter((line) => line.mark === mark).length.toLocaleString('en'),
        );
        const aside = (
          <span class="tally">
            {changed.includes(path) && <span class="badge awaiting_review">Changed since you looked</span>}
            {notes && <span class="dim">{showHidden(notes)}</span>}
            <span class="plus">+{added}</span> <span class="minus">−{removed}</span>
          </span>
        );
        return (
          <Card key={path} title={showHidden(path)} aside={aside}>
            <CodeLines path={path} lines={lines} isFolded={folded.includes(file)} />
          </Card>
        );
      })}
    </>
  );
}

/** Parses one file's diff. A change with no hunk, such as a rename or a new mode, is described in git's words. */
function fileOf(text: string): { path: string; notes: string; lines: CodeLine[] } {
  const [head = ''] = text.split(/^@@ /m, 1);
  const named = /^\+\+\+ "?b\/(.*?)"?\t?$/m.exec(head) ?? /^diff --git .* "?b\/(.*?)"?$/m.exec(head);
  const notes = head.split('\n').filter((line) => !/^(diff |index |--- |\+\+\+ |$)/.test(line));
  // The parser would split lines at these characters and git does not, so replace them with a symbol.
  const body = text.slice(head.length).replace(/[\v\f\r\u0085\u2028\u2029](?!\n)/g, '␤');
  return {
    path: named?.[1]?.replace(/\\(["\\])/g, '$1') ?? '',
    notes: notes.join('; ').replace('new file mode 100644', 'New').replace('mode 120000', 'that is a symbolic link'),
    lines: body ? linesOf(parsePatch(body)[0]?.hunks ?? []) : [],
  };
}

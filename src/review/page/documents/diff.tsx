import { parsePatch, type StructuredPatchHunk, structuredPatch } from 'diff';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { plural } from '../../../base/text/plural.js';
import { Card } from '../shared/components.js';
import { type CodeLine, CodeLines, visible } from './code.js';

/** A file is folded if it alone is long, so that it does not bury the short ones, or if the page is full. */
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

export function Changes({ path, before = '', after = '' }: { path: string; before?: string; after?: string }): VNode {
  const hunks = useMemo(
    () => structuredPatch('', '', before, after, '', '', { timeout: 2000, stripTrailingCr: true })?.hunks,
    [before, after],
  );
  if (hunks?.length) return <CodeLines path={path} lines={linesOf(hunks)} />;
  return <p class="padded dim">It has changed, but the difference cannot be shown. Read it whole.</p>;
}

/** A diff of git's, a card for each file. `changed` are those that differ from the review that the person last saw. */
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
        const { path, facts, lines } = file;
        const [added, removed] = ['+', '-'].map((mark) =>
          lines.filter((line) => line.mark === mark).length.toLocaleString('en'),
        );
        const aside = (
          <span class="tally">
            {changed.includes(path) && <span class="badge awaiting_review">Changed since you looked</span>}
            {facts && <span class="dim">{visible(facts)}</span>}
            <span class="plus">+{added}</span> <span class="minus">−{removed}</span>
          </span>
        );
        return (
          <Card key={path} title={visible(path)} aside={aside}>
            <CodeLines path={path} lines={lines} isFolded={folded.includes(file)} />
          </Card>
        );
      })}
    </>
  );
}

/** What has no hunk, such as a change of mode, a rename or a binary file, is told in git's words. */
function fileOf(text: string): { path: string; facts: string; lines: CodeLine[] } {
  const [head = ''] = text.split(/^@@ /m, 1);
  const named = /^\+\+\+ "?b\/(.*?)"?\t?$/m.exec(head) ?? /^diff --git .* "?b\/(.*?)"?$/m.exec(head);
  const facts = head.split('\n').filter((line) => !/^(diff |index |--- |\+\+\+ |$)/.test(line));
  // The parser splits lines at more than git does, so it gets each such character as a sign.
  const body = text.slice(head.length).replace(/[\v\f\r\u0085\u2028\u2029](?!\n)/g, '␤');
  return {
    path: named?.[1]?.replace(/\\(["\\])/g, '$1') ?? '',
    facts: facts.join('; ').replace('new file mode 100644', 'New').replace('mode 120000', 'that is a symbolic link'),
    lines: body ? linesOf(parsePatch(body)[0]?.hunks ?? []) : [],
  };
}

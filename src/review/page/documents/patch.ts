import { parsePatch, type StructuredPatchHunk, structuredPatch } from 'diff';

/** A line of a file or of a diff. */
export interface CodeLine {
  number?: number;
  /** `@` is the heading of a hunk. */
  mark?: '+' | '-' | '@';
  text: string;
}

/** One file of a git diff. */
export interface FilePatch {
  path: string;
  /** What git says of a change that has no lines, such as a rename or a new mode. */
  about: string;
  /** The ids of its content before and after. */
  version: string;
  lines: CodeLine[];
  added: number;
  removed: number;
}

/** A whole text's lines. */
export const linesOfText = (text: string): CodeLine[] =>
  text
    .replace(/\r?\n$/, '')
    .split(/\r?\n/)
    .map((line, at) => ({ number: at + 1, text: line }));

function linesOfHunks(hunks: StructuredPatchHunk[]): CodeLine[] {
  return hunks.flatMap(({ oldStart, newStart, lines }) => {
    let [old, present] = [oldStart - 1, newStart - 1];
    const own = lines.flatMap((line): CodeLine[] => {
      const [mark, text] = [line[0], line.slice(1).replace(/\r$/, '')];
      if (mark === '\\') return [];
      if (mark !== '+') old++;
      if (mark !== '-') present++;
      return [{ text, number: mark === '-' ? old : present, mark: mark === '+' || mark === '-' ? mark : undefined }];
    });
    return newStart > 1 ? [{ mark: '@', text: '⋯' }, ...own] : own;
  });
}

/** The difference between two texts. It is empty if finding it takes too long. */
export const linesOfChange = (before = '', after = ''): CodeLine[] =>
  linesOfHunks(structuredPatch('', '', before, after, '', '', { timeout: 2000, stripTrailingCr: true })?.hunks ?? []);

/** The files of a git diff. It is empty if the text only says why there is no diff. */
export const filesOfDiff = (diff = ''): FilePatch[] =>
  diff.startsWith('diff --git ') ? diff.split(/(?<=\n)(?=diff --git )/).map(fileOf) : [];

function fileOf(text: string): FilePatch {
  const [head = ''] = text.split(/^@@ /m, 1);
  const named = /^\+\+\+ "?b\/(.*?)"?\t?$/m.exec(head) ?? /^diff --git .* "?b\/(.*?)"?$/m.exec(head);
  const about = head.split('\n').filter((line) => !/^(diff |index |--- |\+\+\+ |$)/.test(line));
  // The parser would split lines at these characters and git does not, so replace them with a symbol.
  const body = text.slice(head.length).replace(/[\v\f\r\u0085\u2028\u2029](?!\n)/g, '␤');
  const lines = body ? linesOfHunks(parsePatch(body)[0]?.hunks ?? []) : [];
  const count = (mark: string): number => lines.filter((line) => line.mark === mark).length;
  return {
    path: named?.[1]?.replace(/\\(["\\])/g, '$1') ?? '',
    about: about
      .join('; ')
      .replace('new file mode 100644', 'New')
      .replace('deleted file mode 100644', 'Removed')
      .replace('mode 120000', 'that is a symbolic link'),
    version: /^index (.*)/m.exec(head)?.[1] ?? head,
    lines,
    added: count('+'),
    removed: count('-'),
  };
}

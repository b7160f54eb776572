import { fenced } from '../../base/text/markdown.js';

/** The limit on the size of a task document. */
export const TASK_DOCUMENT_BYTES = 80_000;

/** A file shown in a document. Without `text`, only its path is given. */
export interface InlinedFile {
  heading: string;
  path: string;
  text?: string;
}

const CUT = '\n\n[Cut here, to keep this document within its size.]';
const LEFT_OUT = 'Left out to keep this document within its size. Read it at its path.';

const size = (text: string): number => Buffer.byteLength(text);

/** Fits sections and files within the limit. Files are left out first, largest first; then the longest sections are cut. */
export function fitDocument(sections: string[], files: InlinedFile[]): string[] {
  const shown = files.map(({ heading, path, text }) => {
    const opening = `### ${heading}\n\nPath: \`${path}\`\n\n`;
    const brief =
      opening + (text === undefined ? 'Not shown: it is not text, or is too large. Read it at its path.' : LEFT_OUT);
    return { text: text === undefined ? brief : opening + fenced(text), brief };
  });
  let total = [...sections, ...shown.map(({ text }) => text)].reduce((sum, part) => sum + size(part) + 2, 20);
  for (const file of shown.toSorted((a, b) => size(b.text) - size(a.text))) {
    if (total <= TASK_DOCUMENT_BYTES || size(file.brief) >= size(file.text)) continue;
    total -= size(file.text) - size(file.brief);
    file.text = file.brief;
  }
  const attached = shown.length > 0 ? [['## Files', ...shown.map(({ text }) => text)].join('\n\n')] : [];
  return cutToFit([...sections, ...attached]);
}

/** Divides the limit evenly, and gives what the short parts do not use to the long ones. */
function cutToFit(parts: string[]): string[] {
  let room = TASK_DOCUMENT_BYTES - 2 * parts.length;
  let share = room;
  for (const [index, length] of parts
    .map(size)
    .sort((a, b) => a - b)
    .entries()) {
    share = Math.floor(room / (parts.length - index));
    if (length > share) break;
    room -= length;
    share = Number.POSITIVE_INFINITY;
  }
  const cut = (part: string): string =>
    share < size(CUT)
      ? ''
      : Buffer.from(part)
          .subarray(0, share - size(CUT))
          .toString()
          .replace(/\ufffd+$/, '') + CUT;
  return parts.map((part) => (size(part) > share ? cut(part) : part)).filter(Boolean);
}

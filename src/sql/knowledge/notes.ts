import { join } from 'node:path';
import { walk } from '../../base/fs/files.js';
import { readText } from '../../input/encoding.js';
import { withoutFrontMatter } from '../../input/markdown/front-matter.js';
import { blocks, isMarkdown } from '../../input/markdown/parse.js';

/** A part of a note, from one heading to the next. */
export interface NoteChunk {
  /** `file#heading`. */
  id: string;
  file: string;
  title: string;
  text: string;
}

/** Splits the Markdown notes under a folder at their headings. Throws InvalidInput for a file that is not text. */
export function readNotes(folder: string): NoteChunk[] {
  const isVisible = (path: string): boolean => !/(^|\/)\./.test(path);
  const files = [...walk(folder, isVisible)].filter((path) => isMarkdown(path) && isVisible(path));
  return files.flatMap((file) => {
    const body = withoutFrontMatter(readText(join(folder, file)));
    const lines = body.split('\n');
    const tokens = blocks(`\n${body}`);
    const headings = tokens.flatMap(({ type, map, level }, at) =>
      type === 'heading_open' && map && level === 0
        ? { from: map[0] - 1, to: map[1] - 1, title: tokens[at + 1]?.content ?? '' }
        : [],
    );
    const seen = new Map<string, number>();
    return [{ from: 0, to: 0, title: '' }, ...headings].flatMap(({ to, title }, at) => {
      const text = lines.slice(to, headings[at]?.from).join('\n').trim();
      const count = (seen.get(title) ?? 0) + 1;
      seen.set(title, count);
      const id = `${file}${title && `#${title}`}${count > 1 ? ` (${count})` : ''}`;
      return text === '' ? [] : { id, file, title: title || file, text };
    });
  });
}

import { sha256 } from '../../base/hash.js';
import { decodeExactly, editBytes, losslessString, withNewlines } from '../../input/encoding.js';
import { withoutMarks } from '../../input/markdown/checkboxes.js';
import { unstamp, withoutStatus } from '../../input/markdown/front-matter.js';
import { isMarkdown } from '../../input/markdown/parse.js';

interface ArtifactContent {
  /** Without the stamp, and with newlines for line ends. Absent if the file is not text. */
  text?: string;
  hash: string;
  lockHash: string;
  empty: boolean;
}

/** An artifact's text and hashes, which do not depend on how it was saved. `ticked` is whether a later phase ticks its checkboxes. */
export function contentOf(path: string, bytes: Buffer, ticked: boolean): ArtifactContent {
  const text = decodeExactly(bytes);
  const saved = text ?? losslessString(bytes);
  if (saved === undefined) {
    const hash = sha256(bytes);
    return { hash, lockHash: hash, empty: false };
  }
  const markdown = isMarkdown(path);
  const whole = withNewlines(saved);
  const content = markdown ? withoutStatus(whole) : whole;
  const compared = content.endsWith('\n') ? content.slice(0, -1) : content;
  const hash = sha256(compared);
  const lockHash = ticked && markdown ? sha256(withoutMarks(compared)) : hash;
  return { text: text && (markdown ? unstamp(whole) : whole), hash, lockHash, empty: !/\S/.test(content) };
}

/** A Markdown file after an edit of its text, in its own encoding. Any other file stays as it is. */
export function edited(path: string, bytes: Buffer, edit: (text: string) => string): Buffer {
  return isMarkdown(path) ? editBytes(bytes, edit) : bytes;
}

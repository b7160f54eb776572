import { sha256 } from '../../base/hash.js';
import { decode, encode, withNewlines } from '../../input/encoding.js';
import { withoutMarks } from '../../input/markdown/checkboxes.js';
import { unstamp, withoutStatus } from '../../input/markdown/front-matter.js';
import { isMarkdown } from '../../input/markdown/parse.js';

export interface ArtifactContent {
  /** Without the stamp, and with newlines for line ends. Absent if the file is not text. */
  text?: string;
  hash: string;
  lockHash: string;
  empty: boolean;
}

/** What an artifact says, apart from how it was saved. `ticked` is whether a later phase ticks its checkboxes. */
export function contentOf(path: string, bytes: Buffer, ticked: boolean): ArtifactContent {
  const decoded = decode(bytes);
  if (!decoded) {
    const hash = sha256(bytes);
    return { hash, lockHash: hash, empty: false };
  }
  const markdown = isMarkdown(path);
  const whole = withNewlines(decoded.text);
  const said = markdown ? withoutStatus(whole) : whole;
  const compared = said.endsWith('\n') ? said.slice(0, -1) : said;
  const hash = sha256(compared);
  const lockHash = ticked && markdown ? sha256(withoutMarks(compared)) : hash;
  return { text: markdown ? unstamp(whole) : whole, hash, lockHash, empty: !/\S/.test(said) };
}

/** A Markdown file after an edit of its text, in its own encoding. Any other file stays as it is. */
export function edited(path: string, bytes: Buffer, edit: (text: string) => string): Buffer {
  const decoded = isMarkdown(path) ? decode(bytes) : undefined;
  return decoded ? encode({ ...decoded, text: edit(decoded.text) }) : bytes;
}

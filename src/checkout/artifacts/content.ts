import { sha256 } from '../../base/hash.js';
import type { ArtifactFacts } from '../../engine/facts.js';
import { decodeExactly, editBytes, losslessString, withNewlines } from '../../input/encoding.js';
import { withoutMarks } from '../../input/markdown/checkboxes.js';
import { stamp, unstamp, withoutStatus } from '../../input/markdown/front-matter.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { coveredBy, type Workflow } from '../../workflow/workflow.js';

interface ArtifactContent extends Pick<ArtifactFacts, 'hash' | 'lockHash' | 'empty' | 'appendable'> {
  /** Without the stamp, and with newlines for line ends. Absent if the file is not text. */
  text?: string;
}

/** Whether a later phase may tick an artifact's checkboxes. */
export function isTicked({ phases }: Workflow, path: string): boolean {
  return isMarkdown(path) && phases.some((phase) => coveredBy(phase.ticks, path));
}

const isStamped = ({ unstamped = [] }: Workflow, path: string): boolean =>
  isMarkdown(path) && !coveredBy(unstamped, path);

/** An artifact's text and hashes, which do not depend on how it was saved. */
export function contentOf(workflow: Workflow, path: string, bytes: Buffer): ArtifactContent {
  const text = decodeExactly(bytes);
  const saved = text ?? losslessString(bytes);
  if (saved === undefined) {
    const hash = sha256(bytes);
    return { hash, lockHash: hash, empty: false };
  }
  const stamped = isStamped(workflow, path);
  const whole = withNewlines(saved);
  const content = stamped ? withoutStatus(whole) : whole;
  const compared = content.endsWith('\n') ? content.slice(0, -1) : content;
  const locked = isTicked(workflow, path) ? withoutMarks(compared) : compared;
  const hash = sha256(compared);
  // What is appended begins on a new line, so that it cannot change the meaning of the last approved one.
  const hashOfFirst = (length: number): string =>
    sha256(length === 0 || locked[length] === '\n' ? locked.slice(0, length) : locked);
  return {
    text: text && (stamped ? unstamp(whole) : whole),
    hash,
    lockHash: locked === compared ? hash : sha256(locked),
    empty: !/\S/.test(content),
    ...(workflow.phases.some(({ appends }) => appends?.includes(path)) && {
      appendable: { length: locked.length, hashOfFirst },
    }),
  };
}

/** An artifact with the mark of approval, in its own encoding. One that takes no stamp stays as it is. */
export function withStamp(workflow: Workflow, path: string, bytes: Buffer): Buffer {
  return isStamped(workflow, path) ? editBytes(bytes, stamp) : bytes;
}

/** The reverse of `withStamp`. */
export function withoutStamp(workflow: Workflow, path: string, bytes: Buffer): Buffer {
  return isStamped(workflow, path) ? editBytes(bytes, unstamp) : bytes;
}

import { fenced } from '../../base/text/markdown.js';
import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { Run } from '../../engine/commands.js';
import type { OutboxItem } from '../../engine/state.js';
import { isPrivate, isPrivatePhase } from '../../workflow/privacy.js';
import { phaseOf } from '../../workflow/workflow.js';

const HOW = 'Comment `/approve` to approve, or `/request-changes` and a note.';

/** A comment for the tracker. All that an agent wrote is in a code block, where it mentions nobody and closes nothing. */
export function bodyOf({ seq, kind, phase, text = '' }: OutboxItem, run: Run, artifacts: ArtifactReader): string {
  const { workflow, state } = run;
  const elsewhere = `Read it with \`runthrough status ${state.id}\`.`;
  switch (kind) {
    case 'review':
      return [
        `The phase \`${phase}\` is ready for review. ${HOW}`,
        ...(state.review?.id === seq ? underReview(run, artifacts) : []),
      ].join('\n\n');
    case 'question': {
      // A question may quote what is private.
      const question = isPrivatePhase(phaseOf(workflow, phase)) ? `It is private. ${elsewhere}` : fenced(text);
      return `The agent has a question in \`${phase}\`. A reviewer's next comment is the reply.\n\n${question}`;
    }
    case 'halted':
      return `The run has halted: \`${phase}\` has used up its attempts. A reviewer must reopen a phase.`;
    case 'hint':
      return `That comment was not taken as an approval, because it says more than that, or was edited. ${HOW}`;
    case 'complete':
      return `The run \`${state.id}\` is complete.`;
  }
}

function underReview({ workflow, state }: Run, artifacts: ArtifactReader): string[] {
  const files = state.review?.artifacts ?? [];
  const shown = files.flatMap(({ path, hash }) => {
    const file = isPrivate(workflow, path) ? undefined : artifacts.get(path);
    return file?.hash === hash && file.text !== undefined
      ? fenced(`${path}\n${'='.repeat(path.length)}\n\n${file.text}`)
      : [];
  });
  const left = files.length - shown.length;
  const others = `Files under review that are private or cannot be shown here: ${left}. See \`runthrough status ${state.id}\`.`;
  return left > 0 ? [others, ...shown] : shown;
}

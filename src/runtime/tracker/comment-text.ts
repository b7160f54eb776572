import { fenced } from '../../base/text/markdown.js';
import { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { Run } from '../../engine/commands.js';
import type { OutboxItem } from '../../engine/state.js';
import type { Widget } from '../../engine/widget.js';
import { isPrivate, isPrivatePhase } from '../../workflow/privacy.js';
import { phaseOf } from '../../workflow/workflow.js';
import type { FactLoader } from '../facts/fact-loader.js';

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
    case 'widget': {
      if (!state.widget || isPrivatePhase(phaseOf(workflow, phase)))
        return `The agent has a private question in \`${phase}\`. ${elsewhere}`;
      return [
        `The agent has a question in \`${phase}\`. ${howToAnswer(state.widget)}`,
        ...widgetText(state.widget, run, artifacts),
      ].join('\n\n');
    }
    case 'rounds':
      return `The pull request has new feedback, but has sent the run back as often as it may. To go on: \`runthrough reopen ${state.id}\`.`;
    case 'halted':
      return `The run has halted: \`${phase}\` has used up its attempts or its rounds of review. A reviewer must reopen a phase.`;
    case 'hint':
      if (state.widget) return `That comment was not taken as an answer. ${howToAnswer(state.widget)}`;
      return `That comment was not taken as a verdict, because it says more than that, came before the request, or was edited. ${HOW}`;
    case 'child':
      return `The child \`${state.relayed?.run}\` waits for a reviewer.`;
    case 'complete':
      return `The run \`${state.id}\` is complete.`;
  }
}

/** The comment that shows a descendant's open review or question on its top run's issue. */
export async function relayedBody({ run, reader, relatives }: FactLoader): Promise<string> {
  const lead = bodyOf({ seq: 0, kind: 'child', phase: '' }, run, reader);
  const child = await relatives.read(run.state.relayed?.run ?? '');
  if (!child) return lead;
  const { workflow, state } = child.run;
  const kind = state.review ? 'review' : state.widget ? 'widget' : 'question';
  const item: OutboxItem = { seq: state.review?.id ?? 0, kind, phase: state.phase ?? '', text: state.question?.text };
  return `${lead}\n\n${bodyOf(item, child.run, new ArtifactReader(child.storage.project, workflow, state.id))}`;
}

function howToAnswer({ widget, allow_empty }: Widget): string {
  const other = 'or `/answer other` and your own words';
  if (widget === 'freetext') return 'Comment `/answer` and your reply.';
  if (widget === 'artifact-gate') return 'Comment `/answer yes` or `/answer no`, with any note on the next line.';
  const ids = widget === 'select' ? 'one id' : 'the ids that you choose';
  return `Comment \`/answer\` and ${ids}, ${allow_empty ? '`/answer none`, ' : ''}${other}.`;
}

function widgetText(
  { title, content, options = [], artifact, hash }: Widget,
  { workflow }: Run,
  artifacts: ArtifactReader,
): string[] {
  const choices = options.map(({ id, label, detail, recommended }) =>
    [`${id}: ${label}${recommended ? ' (recommended)' : ''}`, detail].filter(Boolean).join('\n  '),
  );
  const file = artifact === undefined || isPrivate(workflow, artifact) ? undefined : artifacts.get(artifact);
  const shown = file?.hash === hash && file?.text !== undefined ? [fenced(`${artifact}\n\n${file.text}`)] : [];
  return [fenced([title, content, choices.join('\n')].filter(Boolean).join('\n\n')), ...shown];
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

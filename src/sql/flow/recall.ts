import { bullets } from '../../base/text/markdown.js';
import { phaseState } from '../../engine/state.js';
import type { Passage } from '../../runtime/extensions/passage.js';
import type { Hit } from '../search/searcher.js';
import type { SavedMemory } from '../store/memory.js';
import { termsOf } from '../text/words.js';
import { FILES, hasArtifact, type SqlContext, workspaceOf } from './context.js';
import { describeHit } from './describe.js';

const MAX_RECALLED = 10;
const MIN_SHARE = 0.6;
const MIN_SIMILARITY = 0.8;

/**
 * The saved decisions that may apply: the question has most words of the subject, or the decision has most words of the
 * question, or their embeddings are close. One shared word is not enough, or every run would stop to ask.
 */
export async function recall(context: SqlContext): Promise<Hit[]> {
  const earlier = context.settings?.follows?.question ?? [];
  const asked = [context.task, earlier, ...context.decisions('term_clarified').map(({ subject }) => subject)]
    .flat()
    .join('\n');
  const terms = termsOf(asked);
  const share = (part: string[], whole: string[]): number =>
    part.filter((term) => whole.includes(term)).length / part.length;
  const hits = await (await workspaceOf(context)).search(asked, { kind: 'memory', limit: 200 });
  const applying = hits.filter(({ memory, text = '', similarity = 0 }) => {
    // If the subject is "schema.table.column = 'value'", only the value counts.
    const subject = termsOf(memory?.subject.replace(/^[^=]*=/, '') ?? '');
    const overlaps = share(subject, terms) >= MIN_SHARE || share(terms, termsOf(text)) >= MIN_SHARE;
    return overlaps || similarity >= MIN_SIMILARITY;
  });
  return applying.slice(0, MAX_RECALLED);
}

/** The recalled decisions, if the tier passed their phase with no person, who then sees them with the linking. */
export async function unseenMemories(context: SqlContext): Promise<Passage[]> {
  const isUnseen =
    hasArtifact(context, FILES.recalled) && phaseState(context.internals.run.state, 'memory').approval?.auto;
  return isUnseen
    ? [{ title: 'Earlier decisions that may apply', body: bullets((await recall(context)).map(describeHit)) }]
    : [];
}

/** Whether the subject of a `memory_applied` decision names this memory, by its id or its subject. */
export const isNamedBy = (subject: string, memory: SavedMemory): boolean =>
  subject === memory.id || subject === memory.subject;

/** Finds applied memories that were never saved. The agent writes the options, so it could otherwise invent one. */
export async function unknownMemories(context: SqlContext): Promise<string[]> {
  const applied = context.decisions('memory_applied');
  const saved = applied.length > 0 ? await (await workspaceOf(context)).memory.list() : [];
  const unknown = applied.filter(({ subject }) => !saved.some((memory) => isNamedBy(subject, memory)));
  const remedy = 'Ask again under the same title, with their own ids.';
  return unknown.map(({ subject }) => `No saved decision has the id ${subject}. ${remedy}`);
}

import type { Hit } from '../search/searcher.js';
import { termsOf } from '../text/words.js';
import type { SavedMemory } from '../store/memory.js';
import { type SqlContext, workspaceOf } from './context.js';

const MAX_RECALLED = 10;
const MIN_SHARE = 0.6;
const MIN_SIMILARITY = 0.8;

/**
 * The earlier decisions that may apply: this question has most words of their subject, or they have most of this
 * question's, or the model finds the two alike. One shared word is too little, or every run would stop here.
 */
export async function recall(context: SqlContext): Promise<Hit[]> {
  const asked = [context.task, ...context.decisions('term_clarified').map(({ subject }) => subject)].join('\n');
  const terms = termsOf(asked);
  const share = (part: string[], whole: string[]): number =>
    part.filter((term) => whole.includes(term)).length / part.length;
  const hits = await (await workspaceOf(context)).search(asked, { kind: 'memory', limit: 200 });
  const applying = hits.filter(({ memory, text = '', similarity = 0 }) => {
    // Of "schema.table.column = 'value'", the value.
    const subject = termsOf(memory?.subject.replace(/^[^=]*=/, '') ?? '');
    return (
      share(subject, terms) >= MIN_SHARE ||
      share(terms, termsOf(text)) >= MIN_SHARE ||
      similarity >= MIN_SIMILARITY
    );
  });
  return applying.slice(0, MAX_RECALLED);
}

/** A decision to apply a memory has that memory's id or subject as its own subject. */
export const isNamedBy = (subject: string, memory: SavedMemory): boolean =>
  subject === memory.id || subject === memory.subject;

/** The agent words the options, so without this it could pass off its own idea as what a person once decided. */
export async function unknownMemories(context: SqlContext): Promise<string[]> {
  const applied = context.decisions('memory_applied');
  const saved = applied.length > 0 ? await (await workspaceOf(context)).memory.list() : [];
  return applied
    .filter(({ subject }) => !saved.some((memory) => isNamedBy(subject, memory)))
    .map(
      ({ subject }) => `No saved decision has the id ${subject}. Ask again under the same title, with their own ids.`,
    );
}

import type { Formula } from '../knowledge/formulas.js';
import type { NoteChunk } from '../knowledge/notes.js';
import type { Memory } from '../store/memory.js';
import { termsOf } from '../text/words.js';

/** A note's passage, a formula or a memory that matches a question, and may name its tables and columns. */
export interface RelatedText {
  prose: string;
  sql: string;
  /** How well it matches, from 0 to 1. */
  relevance: number;
}

/** What a search of notes, formulas and memory found, best first. */
export interface Knowledge {
  notes: NoteChunk[];
  formulas: Formula[];
  memories: Memory[];
  /** Cosine similarities to the question, where there are embeddings. */
  similarities: Map<NoteChunk | Formula | Memory, number>;
}

const MAX_OF_KIND = 10;
const MIN_SIMILARITY = 0.8;

/** The best texts of each kind. One is relevant if the question has its title's words, or it has the question's. */
export function relatedTexts(question: string, { notes, formulas, memories, similarities }: Knowledge): RelatedText[] {
  const asked = termsOf(question.slice(0, 2000));
  const related = (item: NoteChunk | Formula | Memory, titles: string[], prose: string, sql = ''): RelatedText => {
    const similarity = similarities.get(item) ?? 0;
    const relevance = Math.max(
      ...titles.map((title) => shareOf(termsOf(title), asked)),
      shareOf(asked, termsOf([...titles, prose].join('\n'))),
      similarity >= MIN_SIMILARITY ? similarity : 0,
    );
    return { prose, sql, relevance };
  };
  const best = <T>(items: T[]): T[] => items.slice(0, MAX_OF_KIND);
  const queries = memories.filter(({ type }) => type === 'sql_approved');
  // What a reviewer rejected says nothing in favour of its tables.
  const decisions = memories.filter(({ type }) => type !== 'sql_approved' && !type.endsWith('_rejected'));
  return [
    ...best(notes).map((note) => related(note, [note.title], `${note.title}\n${note.text}`)),
    ...best(formulas).map((one) => related(one, [one.concept], one.about, [...one.columns, one.sql].join(';\n'))),
    ...best(queries).map((query) => related(query, [query.question], '', query.detail)),
    ...best(decisions).map((one) => related(one, [one.subject, one.question], `${one.subject}\n${one.detail}`)),
  ];
}

function shareOf(part: string[], whole: string[]): number {
  return part.filter((term) => whole.includes(term)).length / Math.max(1, part.length);
}

import { addScore, raiseScore, type Scores, sumScores } from './scores.js';
import { formsOf, matchWord, type WordForms, type WordMatch } from './word-match.js';
import { isStopWord, stemOf, wordsOf } from './words.js';

/** A field of an item, and how much its words count. */
export type WeightedText = [text: string | undefined, weight: number];
/** Says which texts of an item are indexed. */
export type FieldExtractor<T> = (item: T) => WeightedText[];

/** A distinct text, with its number of words and its weight in each item that has it. */
type Field<T> = { length: number; items: Scores<T> };
/** A distinct word, with the texts that have it. */
type Word<T> = { forms: WordForms; fields: Field<T>[] };

/** The lengths of the phrases whose initials are looked for. */
const INITIALS = [3, 4];

/** Finds items by their words, even where a name joins them (`custjoindate`) or shortens them (`cust`, `cstmr`). */
export class KeywordIndex<T> {
  private readonly words = new Map<string, Word<T>>();
  private readonly size: number;

  constructor(items: T[], fieldsOf: FieldExtractor<T>) {
    this.size = items.length;
    const fields = new Map<string, Field<T>>();
    for (const item of items) {
      for (const [text = '', weight] of fieldsOf(item)) {
        const field = fields.get(text) ?? this.addField(text);
        fields.set(text, field);
        raiseScore(field.items, item, weight);
      }
    }
  }

  /** The items' scores for each word of a text, except stop words. Rare words score higher. */
  byWord(text: string): Scores<T>[] {
    const asked = wordsOf(text.slice(0, 2000));
    const terms = new Map(asked.filter((word) => !isStopWord(word)).map((word) => [stemOf(word), word]));
    const matches = [...[...terms.values()].map((word) => this.matchesOf(word)), ...this.matchesOfInitials(asked)];
    const matched = countMatchedWords(matches);
    return matches.map((words) => {
      const scores: Scores<T> = new Map();
      const strengths: Scores<T> = new Map();
      for (const [{ fields }, { strength }] of words) {
        for (const field of fields) {
          // A word counts for more in a name that has few other words, or whose other words are asked for too.
          const fit = (1 + Math.max(0, field.length - (matched.get(field) ?? 0))) ** -0.4;
          for (const [item, weight] of field.items) {
            raiseScore(scores, item, strength * weight * fit);
            raiseScore(strengths, item, strength);
          }
        }
      }
      const frequency = [...strengths.values()].reduce((sum, strength) => sum + strength, 0);
      const rarity = Math.log(1 + this.size / (frequency + 0.5));
      for (const [item, score] of scores) scores.set(item, score * rarity);
      return scores;
    });
  }

  scores(text: string): Scores<T> {
    return sumScores(this.byWord(text));
  }

  private addField(text: string): Field<T> {
    const words = wordsOf(text);
    const field = { length: words.filter((word) => !isNumber(word)).length, items: new Map() };
    for (const word of new Set(words)) {
      const entry = this.words.get(word) ?? { forms: formsOf(word), fields: [] };
      this.words.set(word, entry);
      entry.fields.push(field);
    }
    return field;
  }

  private matchesOf(word: string): Map<Word<T>, WordMatch> {
    const asked = formsOf(word);
    const found = new Map<Word<T>, WordMatch>();
    for (const known of this.words.values()) {
      const match = matchWord(asked, known.forms);
      // A number in a question is usually a quantity, and one in a name is usually a version.
      if (match) found.set(known, isNumber(word) ? { strength: match.strength * 0.3, share: 0 } : match);
    }
    return found;
  }

  /** The indexed words that are the initials of a phrase, as `dob` is of "date of birth". */
  private matchesOfInitials(asked: string[]): Map<Word<T>, WordMatch>[] {
    const phrases = INITIALS.flatMap((length) =>
      asked.slice(length - 1).map((_, from) => asked.slice(from, from + length)),
    );
    const initials = phrases
      .filter((words) => !isStopWord(words[0] ?? '') && !isStopWord(words.at(-1) ?? ''))
      .map((words) => words.map((word) => word[0]).join(''));
    return [...new Set(initials)].flatMap((word) => {
      const known = this.words.get(word);
      return known && !isStopWord(word) && !isNumber(word) ? new Map([[known, { strength: 0.5, share: 1 }]]) : [];
    });
  }
}

const isNumber = (word: string): boolean => /^\d+$/.test(word);

/** How many words of each text are matched. A word that is matched in part counts in part. */
function countMatchedWords<T>(matches: Map<Word<T>, WordMatch>[]): Scores<Field<T>> {
  const shares = sumScores(matches.map((words) => new Map([...words].map(([word, { share }]) => [word, share]))));
  const counts: Scores<Field<T>> = new Map();
  for (const [{ fields }, share] of shares) for (const field of fields) addScore(counts, field, Math.min(1, share));
  return counts;
}

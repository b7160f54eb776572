import { editDistance } from './edit-distance.js';
import { raiseScore, type Scores, sumScores } from './scores.js';
import { isStopWord, stemOf, wordsOf } from './words.js';

/** A field of an item, and how much its words count. */
export type WeightedText = [text: string | undefined, weight: number];
/** Says which texts of an item are indexed. */
export type FieldExtractor<T> = (item: T) => WeightedText[];

/** Finds items by their words, even where a name joins them (`custjoindate`) or shortens them (`cust`). */
export class KeywordIndex<T> {
  private readonly words = new Map<string, { stem: string; items: Scores<T> }>();
  private readonly size: number;

  constructor(items: T[], fieldsOf: FieldExtractor<T>) {
    this.size = items.length;
    for (const item of items) {
      for (const [text = '', weight] of fieldsOf(item)) {
        const words = wordsOf(text);
        for (const word of words) {
          const entry = this.words.get(word) ?? { stem: stemOf(word), items: new Map() };
          this.words.set(word, entry);
          // A word counts for more in a short name than in a long one.
          raiseScore(entry.items, item, weight / words.length ** 0.25);
        }
      }
    }
  }

  /** The items' scores for each word of a text, except stop words. Rare words score higher. */
  byWord(text: string): Scores<T>[] {
    const terms = new Map(
      wordsOf(text.slice(0, 2000))
        .filter((word) => !isStopWord(word))
        .map((word) => [stemOf(word), word]),
    );
    return [...terms].map(([stem, word]) => {
      const scores: Scores<T> = new Map();
      const strengths: Scores<T> = new Map();
      for (const [known, entry] of this.words) {
        const strength = stem === entry.stem ? 1 : wordSimilarity(word, stem, known);
        for (const [item, weight] of strength > 0 ? entry.items : []) {
          raiseScore(scores, item, strength * weight);
          raiseScore(strengths, item, strength);
        }
      }
      const frequency = [...strengths.values()].reduce((sum, strength) => sum + strength, 0);
      const rarity = Math.log(1 + this.size / (frequency + 0.5));
      return new Map([...scores].map(([item, score]) => [item, score * rarity]));
    });
  }

  scores(text: string): Scores<T> {
    return sumScores(this.byWord(text));
  }
}

/** From 0 to 1, how well an indexed word matches a query word that has a different stem. */
function wordSimilarity(word: string, stem: string, known: string): number {
  if (word.length < 3 || known.length < 3) return 0;
  const root = stem.endsWith('i') ? stem.slice(0, -1) : stem;
  if (root.length > 3 && known.includes(root)) return 0.8;
  if (word.startsWith(known)) return known.length > 3 ? 0.6 : 0.4;
  if (root.length === 3) return known.startsWith(root) || known.endsWith(root) ? 0.4 : 0;
  const mayBeTypo = word.length > 4 && Math.abs(word.length - known.length) < 2 && word[0] === known[0];
  if (mayBeTypo && editDistance(word, known, 1) <= 1) return 0.5;
  return (word.length > 5 && known.includes(word.slice(0, 4))) || (known.length > 3 && word.includes(known)) ? 0.35 : 0;
}

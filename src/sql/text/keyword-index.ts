import { editDistance } from './edit-distance.js';
import { addScore, raiseScore, type Scores } from './scores.js';
import { isStopWord, stemOf, wordsOf } from './words.js';

/** Some of an item's text, and how much a word of it counts. */
export type WeightedText = [text: string | undefined, weight: number];

/** Finds items by their words, also where a name glues them together (`custjoindate`) or shortens them (`cust`). */
export class KeywordIndex<T> {
  private readonly words = new Map<string, { stem: string; holders: Scores<T> }>();
  private readonly size: number;

  constructor(items: T[], fieldsOf: (item: T) => WeightedText[]) {
    this.size = items.length;
    for (const item of items) {
      for (const [text = '', weight] of fieldsOf(item)) {
        const words = wordsOf(text);
        for (const word of words) {
          const entry = this.words.get(word) ?? { stem: stemOf(word), holders: new Map() };
          this.words.set(word, entry);
          // A word says more of a short name than of a long one.
          raiseScore(entry.holders, item, weight / words.length ** 0.25);
        }
      }
    }
  }

  /** For each telling word of a text, what it gives each item. A word that few items have gives more. */
  byWord(text: string): Scores<T>[] {
    const asked = new Map(
      wordsOf(text.slice(0, 2000))
        .filter((word) => !isStopWord(word))
        .map((word) => [stemOf(word), word]),
    );
    return [...asked].map(([stem, word]) => {
      const scores: Scores<T> = new Map();
      const holding: Scores<T> = new Map();
      for (const [known, entry] of this.words) {
        const strength = stem === entry.stem ? 1 : wordSimilarity(word, stem, known);
        for (const [item, weight] of strength > 0 ? entry.holders : []) {
          raiseScore(scores, item, strength * weight);
          raiseScore(holding, item, strength);
        }
      }
      const holders = [...holding.values()].reduce((sum, strength) => sum + strength, 0);
      const rarity = Math.log(1 + this.size / (holders + 0.5));
      return new Map([...scores].map(([item, score]) => [item, score * rarity]));
    });
  }

  scores(text: string): Scores<T> {
    return sumScores(this.byWord(text));
  }
}

export function sumScores<T>(parts: Scores<T>[]): Scores<T> {
  const total: Scores<T> = new Map();
  for (const part of parts) for (const [item, score] of part) addScore(total, item, score);
  return total;
}

function wordSimilarity(word: string, stem: string, known: string): number {
  if (word.length < 3 || known.length < 3) return 0;
  const root = stem.endsWith('i') ? stem.slice(0, -1) : stem;
  if (root.length > 3 && known.includes(root)) return 0.8;
  if (word.startsWith(known)) return known.length > 3 ? 0.6 : 0.4;
  if (root.length === 3) return known.startsWith(root) || known.endsWith(root) ? 0.4 : 0;
  if (
    word.length > 4 &&
    Math.abs(word.length - known.length) < 2 &&
    word[0] === known[0] &&
    editDistance(word, known, 1) <= 1
  )
    return 0.5;
  return (word.length > 5 && known.includes(word.slice(0, 4))) || (known.length > 3 && word.includes(known)) ? 0.35 : 0;
}

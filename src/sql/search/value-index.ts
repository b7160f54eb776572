import type { ColumnValues } from '../schema/table.js';
import { findContaining, type Lexicon, buildLexicon, findSimilar, sizeOf } from '../text/lexicon.js';
import { type PackedLists, listOf, packLists, type PackedStrings, stringAt, packStrings } from '../text/packed.js';
import { foldText, isStopWord } from '../text/words.js';

/**
 * Plain data, so that it is stored as it is. A *cell* is one value of one column. A *key* is a folded value, which any
 * number of cells share.
 */
export interface ValueIndex {
  columns: string[];
  /** The first cell of each column, and the column of each cell. */
  firstCells: Uint32Array;
  columnOf: Uint32Array;
  cells: PackedStrings;
  counts: Float64Array;
  keys: Lexicon;
  cellsOfKey: PackedLists;
  /** Of the keys that have several. */
  words: Lexicon;
  keysOfWord: PackedLists;
}

/** A value, in every column that holds it under any spelling. */
export interface ValueMatch {
  /** 1 for the same text, once folded. */
  score: number;
  cells: { column: string; value: string; count: number }[];
}

const MAX_PHRASE_WORDS = 8;

export function indexValues(columns: ColumnValues[]): ValueIndex {
  const values = columns.flatMap((column) => column.values);
  const firstCells = new Uint32Array(columns.length + 1);
  const [columnOf, counts] = [new Uint32Array(values.length), new Float64Array(values.length)];
  for (const [at, column] of columns.entries()) {
    const first = firstCells[at] as number;
    firstCells[at + 1] = first + column.values.length;
    columnOf.fill(at, first, first + column.values.length);
    counts.set(column.counts, first);
  }
  const { lexicon: keys, numbers: keyOfCell } = buildLexicon(values.map(foldText));
  const cellsOfKey = packLists(sizeOf(keys), (add) => {
    for (let cell = 0; cell < values.length; cell++) add(keyOfCell[cell] as number, cell);
  });
  const [used, users]: [string[], number[]] = [[], []];
  for (let key = 0; key < sizeOf(keys); key++) {
    const text = stringAt(keys.texts, key);
    for (const word of text.includes(' ') ? text.split(' ') : []) {
      used.push(word);
      users.push(key);
    }
  }
  const { lexicon: words, numbers } = buildLexicon(used);
  const keysOfWord = packLists(sizeOf(words), (add) => {
    for (let at = 0; at < users.length; at++) add(numbers[at] as number, users[at] as number);
  });
  const names = columns.map(({ column }) => column);
  return { columns: names, firstCells, columnOf, cells: packStrings(values), counts, keys, cellsOfKey, words, keysOfWord };
}

export function valuesOf(index: ValueIndex, at: number, most = Number.POSITIVE_INFINITY): ColumnValues {
  const first = index.firstCells[at] as number;
  const length = Math.min(most, (index.firstCells[at + 1] as number) - first);
  const values = Array.from({ length }, (_, cell) => stringAt(index.cells, first + cell));
  return { column: index.columns[at] as string, values, counts: index.counts.subarray(first, first + length) };
}

/** The best `most` values for a text: those that it spells or misspells, that hold it, or that stand within it. */
export function findValues(index: ValueIndex, text: string, most: number): ValueMatch[] {
  const asked = foldText(text.slice(0, 2000));
  if (asked === '') return [];
  const scores = new Scores();
  const lengthOf = (key: number): number => stringAt(index.keys.texts, key).length;
  for (const [key, cost] of findSimilar(index.keys, asked, maxTypos(asked))) scores.offer(key, similarity(asked, cost));
  for (const key of asked.length > (/[^ -~]/.test(asked) ? 1 : 2) ? findContaining(index.keys, asked) : []) {
    const isWholeWords = ` ${stringAt(index.keys.texts, key)} `.includes(` ${asked} `);
    scores.offer(key, (isWholeWords ? 0.85 : 0.78) + (0.1 * asked.length) / lengthOf(key));
  }
  const words = asked.split(' ');
  // A misspelt word is also found inside a longer word, by way of its right spelling.
  for (const [word, cost] of words.length === 1 && asked.length > 5 ? findSimilar(index.words, asked, 1) : []) {
    const spelt = stringAt(index.words.texts, word);
    for (const key of cost > 0 ? findContaining(index.keys, spelt) : []) scores.offer(key, 0.7 * similarity(asked, cost));
  }
  for (const [key, phrase] of words.length > 1 ? phrasesOf(index, words) : [])
    scores.offer(key, 0.4 + (0.4 * phrase.length) / asked.length);
  for (const [key, { letters, quality }] of matchWords(index, words)) {
    scores.offer(key, quality * (0.75 + 0.1 * Math.min(1, letters / lengthOf(key))));
  }
  const matches = scores.best(most).map(([key, score]) => ({ score, cells: cellsOf(index, key) }));
  // "A+" and "A-" fold alike.
  const wanted = text.trim().toLowerCase();
  const isExact = ({ value }: { value: string }): number => Number(value.toLowerCase() === wanted);
  for (const { cells } of matches) cells.sort((a, b) => isExact(b) - isExact(a) || b.count - a.count);
  return matches;
}

/** The values that stand in a sentence as they are, each with the words that spell it. */
export function valuesWithin(index: ValueIndex, sentence: string): (Pick<ValueMatch, 'cells'> & { phrase: string })[] {
  const words = foldText(sentence.slice(0, 2000)).split(' ');
  return [...phrasesOf(index, words)].map(([key, phrase]) => ({ phrase, cells: cellsOf(index, key) }));
}

/** The columns in which a word is part of some value. */
export function columnsWithWord(index: ValueIndex, word: string): Set<string> {
  const keys = findContaining(index.words, word, 0).flatMap((number) => [
    ...listOf(index.keysOfWord, number).subarray(0, 2000),
  ]);
  return new Set(keys.flatMap((key) => cellsOf(index, key).map(({ column }) => column)));
}

const maxTypos = ({ length }: string): number => (length < 3 ? 0 : length < 4 ? 1.5 : length < 12 ? 2 : 3);
const similarity = ({ length }: string, cost: number): number => 1 - cost / (length + 2);

function cellsOf(index: ValueIndex, key: number): ValueMatch['cells'] {
  return Array.from(listOf(index.cellsOfKey, key), (cell) => ({
    column: index.columns[index.columnOf[cell] as number] as string,
    value: stringAt(index.cells, cell),
    count: index.counts[cell] as number,
  }));
}

function phrasesOf(index: ValueIndex, words: string[]): Map<number, string> {
  const found = new Map<number, string>();
  for (let from = 0; from < words.length; from++) {
    for (let to = from + 1; to <= Math.min(words.length, from + MAX_PHRASE_WORDS); to++) {
      const phrase = words.slice(from, to).join(' ');
      if (phrase.length > 1 && !words.slice(from, to).every(isStopWord))
        for (const key of findContaining(index.keys, phrase, 0)) found.set(key, phrase);
    }
  }
  return found;
}

/** The keys that have words of the text, misspelt or in any order. `quality` is 1 for one that has them all, unchanged. */
function matchWords(index: ValueIndex, all: string[]): Map<number, { letters: number; quality: number }> {
  const telling = [...new Set(all)].filter((word) => all.length === 1 || (word.length > 2 && !isStopWord(word)));
  const total = telling.reduce((sum, { length }) => sum + length, 0);
  const found = new Map<number, { letters: number; quality: number; by: string }>();
  for (const word of telling.slice(0, 30)) {
    const alike = findSimilar(index.words, word, word.length < 5 ? 0 : word.length < 8 ? 1 : 2);
    for (const [number, cost] of [...alike].sort((a, b) => a[1] - b[1])) {
      for (const key of listOf(index.keysOfWord, number)) {
        const known = found.get(key) ?? { letters: 0, quality: 0, by: '' };
        if (known.by === word) continue;
        found.set(key, {
          letters: known.letters + word.length,
          quality: known.quality + (similarity(word, cost) * word.length) / total,
          by: word,
        });
      }
    }
  }
  return found;
}

class Scores {
  private readonly scores = new Map<number, number>();

  offer(key: number, score: number): void {
    if (score > (this.scores.get(key) ?? 0)) this.scores.set(key, score);
  }

  best(most: number): [key: number, score: number][] {
    const least = Float64Array.from(this.scores.values()).sort().at(-most) ?? 0;
    const kept: [number, number][] = [];
    for (const [key, score] of this.scores) if (score >= least) kept.push([key, score]);
    return kept.sort((a, b) => b[1] - a[1] || a[0] - b[0]).slice(0, most);
  }
}

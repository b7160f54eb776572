import type { ColumnValues } from '../schema/table.js';
import { type BigramIndex, buildLexicon, findContaining, findSimilar, sizeOf } from '../text/lexicon.js';
import { listOf, type PackedLists, type PackedStrings, packLists, packStrings, stringAt } from '../text/packed.js';
import { raiseScore, type Scores } from '../text/scores.js';
import { foldText, isStopWord } from '../text/words.js';

/**
 * A fuzzy index of column values. It is plain data, and is stored as is. A *cell* is one value of one column. A *key*
 * is a folded value, which any number of cells share.
 */
export interface ValueIndex {
  columns: string[];
  /** The first cell of each column, and the column of each cell. */
  firstCells: Uint32Array;
  columnOf: Uint32Array;
  cells: PackedStrings;
  counts: Float64Array;
  keys: BigramIndex;
  cellsOfKey: PackedLists;
  /** The words of the keys that have more than one. */
  words: BigramIndex;
  keysOfWord: PackedLists;
}

/** A key that matches, with all of its cells. */
interface ValueMatch {
  /** 1 if the folded texts are equal. */
  score: number;
  cells: { column: string; value: string; count: number }[];
}

/** Some words of a sentence that spell a key, and the cost of their typos. */
type Phrase = { phrase: string; cost: number };

const MAX_PHRASE_WORDS = 8;
/** Looking for typos costs more, so it is done for short phrases at the start of a text. */
const MISSPELT = { phraseWords: 3, textWords: 60, minLetters: 5 };
/** A folded date or timestamp, with the year first or last. The group is its first two parts. */
const DATE = /^(?=\d{4} \d\d? \d\d?(?!\d)|\d\d? \d\d? \d{4}(?!\d))(\d+ \d+)/;

/** Builds the index. */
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
  const [allWords, wordKeys]: [string[], number[]] = [[], []];
  for (let key = 0; key < sizeOf(keys); key++) {
    const text = stringAt(keys.texts, key);
    for (const word of text.includes(' ') ? text.split(' ') : []) {
      allWords.push(word);
      wordKeys.push(key);
    }
  }
  const { lexicon: words, numbers } = buildLexicon(allWords);
  const keysOfWord = packLists(sizeOf(words), (add) => {
    for (let at = 0; at < wordKeys.length; at++) add(numbers[at] as number, wordKeys[at] as number);
  });
  const names = columns.map(({ column }) => column);
  const cells = packStrings(values);
  return { columns: names, firstCells, columnOf, cells, counts, keys, cellsOfKey, words, keysOfWord };
}

/** The most frequent values of the column at position `at`. */
export function valuesOf(index: ValueIndex, at: number, limit = Number.POSITIVE_INFINITY): ColumnValues {
  const first = index.firstCells[at] as number;
  const length = Math.min(limit, (index.firstCells[at + 1] as number) - first);
  const values = Array.from({ length }, (_, cell) => stringAt(index.cells, first + cell));
  return { column: index.columns[at] as string, values, counts: index.counts.subarray(first, first + length) };
}

/** The values that best match a text: equal to it but for typos, containing it, or contained in it. */
export function findValues(index: ValueIndex, text: string, limit: number): ValueMatch[] {
  const query = foldText(text.slice(0, 2000));
  if (query === '') return [];
  const scores: Scores<number> = new Map();
  const lengthOf = (key: number): number => stringAt(index.keys.texts, key).length;
  for (const [key, cost] of findSimilar(index.keys, query, maxTypos(query)))
    raiseScore(scores, key, similarity(query, cost));
  for (const key of query.length > (/[^ -~]/.test(query) ? 1 : 2) ? findContaining(index.keys, query) : []) {
    const isWholeWords = ` ${stringAt(index.keys.texts, key)} `.includes(` ${query} `);
    raiseScore(scores, key, (isWholeWords ? 0.85 : 0.78) + (0.1 * query.length) / lengthOf(key));
  }
  const words = query.split(' ');
  // A misspelt word is also found inside a longer word, through its correct spelling.
  for (const [word, cost] of words.length === 1 && query.length > 5 ? findSimilar(index.words, query, 1) : []) {
    const corrected = stringAt(index.words.texts, word);
    for (const key of cost > 0 ? findContaining(index.keys, corrected) : [])
      raiseScore(scores, key, 0.7 * similarity(query, cost));
  }
  for (const [key, { phrase, cost }] of words.length > 1 ? phrasesOf(index, words) : [])
    raiseScore(scores, key, (0.4 + (0.4 * phrase.length) / query.length) * similarity(phrase, cost));
  for (const [key, { letters, quality }] of matchWords(index, words)) {
    raiseScore(scores, key, quality * (0.75 + 0.1 * Math.min(1, letters / lengthOf(key))));
  }
  if (/\d/.test(query)) dropOtherDates(index, scores, query);
  const matches = topScores(scores, limit).map(([key, score]) => ({ score, cells: cellsOf(index, key) }));
  // "A+" and "A-" fold to the same key, so the exact match is put first.
  const wanted = text.trim().toLowerCase();
  const isExact = ({ value }: { value: string }): number => Number(value.toLowerCase() === wanted);
  for (const { cells } of matches) cells.sort((a, b) => isExact(b) - isExact(a) || b.count - a.count);
  return matches;
}

/** The values that occur in a sentence, exactly or with a typo, each with the phrase that matched. */
export function valuesWithin(
  index: ValueIndex,
  sentence: string,
): (Pick<ValueMatch, 'cells'> & { phrase: string; isExact: boolean })[] {
  const words = foldText(sentence.slice(0, 2000)).split(' ');
  return [...phrasesOf(index, words)].map(([key, { phrase, cost }]) => ({
    phrase,
    isExact: cost === 0,
    cells: cellsOf(index, key),
  }));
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

/** A year is part of countless dates, so a date is kept only if the query is a date, or has two of its parts. */
function dropOtherDates(index: ValueIndex, scores: Scores<number>, query: string): void {
  if (DATE.test(query) && !/\p{L}{2}/u.test(query)) return;
  for (const key of scores.keys()) {
    const text = stringAt(index.keys.texts, key);
    const start = DATE.exec(text)?.[1];
    if (start && !/\p{L}{4}/u.test(text) && !` ${query} `.includes(` ${start} `)) scores.delete(key);
  }
}

/** The keys that some consecutive words spell. A phrase that spells none exactly may have typos. */
function phrasesOf(index: ValueIndex, words: string[]): Map<number, Phrase> {
  const found = new Map<number, Phrase>();
  for (let from = 0; from < words.length; from++) {
    for (let to = from + 1; to <= Math.min(words.length, from + MAX_PHRASE_WORDS); to++) {
      const part = words.slice(from, to);
      const phrase = part.join(' ');
      if (phrase.length < 2 || part.every(isStopWord)) continue;
      const exact = findContaining(index.keys, phrase, 0);
      for (const key of exact) found.set(key, { phrase, cost: 0 });
      if (exact.length > 0 || to > MISSPELT.textWords || !mayBeMisspelt(part)) continue;
      for (const [key, cost] of findSimilar(index.keys, phrase, phrase.length < 10 ? 1 : 2))
        if (cost < (found.get(key)?.cost ?? Number.POSITIVE_INFINITY)) found.set(key, { phrase, cost });
    }
  }
  return found;
}

/** A short word or a number that differs by one character is more likely another one than a typo. */
function mayBeMisspelt(words: string[]): boolean {
  const [letters, ends] = [words.join(''), [words[0] ?? '', words.at(-1) ?? '']];
  const isInRange = words.length <= MISSPELT.phraseWords && letters.length >= MISSPELT.minLetters;
  return isInRange && !/\d/.test(letters) && !ends.some(isStopWord);
}

/** The keys that contain words of the text, in any order and despite typos. `quality` is 1 if all match exactly. */
function matchWords(index: ValueIndex, all: string[]): Map<number, { letters: number; quality: number }> {
  const significant = [...new Set(all)].filter((word) => all.length === 1 || (word.length > 2 && !isStopWord(word)));
  const total = significant.reduce((sum, { length }) => sum + length, 0);
  const found = new Map<number, { letters: number; quality: number; by: string }>();
  for (const word of significant.slice(0, 30)) {
    const alike = findSimilar(index.words, word, word.length < 5 ? 0 : word.length < 8 ? 1 : 2);
    for (const [number, cost] of [...alike].sort((a, b) => a[1] - b[1])) {
      for (const key of listOf(index.keysOfWord, number)) {
        const known = found.get(key) ?? { letters: 0, quality: 0, by: '' };
        if (known.by === word) continue;
        const quality = known.quality + (similarity(word, cost) * word.length) / total;
        found.set(key, { letters: known.letters + word.length, quality, by: word });
      }
    }
  }
  return found;
}

/** Finds the cut-off with a numeric sort first, since most of the matches need no sorting as pairs. */
function topScores(scores: Scores<number>, limit: number): [key: number, score: number][] {
  const least = Float64Array.from(scores.values()).sort().at(-limit) ?? 0;
  const top: [number, number][] = [];
  for (const [key, score] of scores) if (score >= least) top.push([key, score]);
  return top.sort((a, b) => b[1] - a[1] || a[0] - b[0]).slice(0, limit);
}

import { editDistance } from './edit-distance.js';
import { between, listOf, type PackedLists, type PackedStrings, packLists, packStrings, stringAt } from './packed.js';

/** Distinct strings with a bigram index. They are numbered by length, so similar lengths form a range of any list. */
export interface BigramIndex {
  texts: PackedStrings;
  /** The number of the first string of each length. */
  firsts: Uint32Array;
  /** For each bigram's hash, the strings that contain it. */
  pairs: PackedLists;
}

const BUCKETS = 2 ** 14;
const CANDIDATES = 400;
const SPACE = 32;

const bigramHash = (first: number, second: number): number => (first * 127 + second) & (BUCKETS - 1);

/** With `edges`, the first and last letters each form a bigram with a space. */
function bigramsOf(text: string, edges: boolean): number[] {
  const padded = edges ? ` ${text} ` : text;
  const bigramAt = (_: unknown, at: number): number => bigramHash(padded.charCodeAt(at), padded.charCodeAt(at + 1));
  return [...new Set(Array.from({ length: padded.length - 1 }, bigramAt))];
}

/** Builds a lexicon, and returns each input's number in it. */
export function buildLexicon(strings: string[]): { lexicon: BigramIndex; numbers: Uint32Array } {
  const firstOf = firstOccurrences(strings);
  const longest = strings.reduce((maxTypos, { length }) => Math.max(maxTypos, length), 0);
  const { starts: firsts, items } = packLists(longest + 1, (add) => {
    for (let at = 0; at < strings.length; at++) if (firstOf[at] === at) add((strings[at] as string).length, at);
  });
  const numbers = new Uint32Array(strings.length);
  for (let number = 0; number < items.length; number++) numbers[items[number] as number] = number;
  for (let at = 0; at < strings.length; at++) numbers[at] = numbers[firstOf[at] as number] as number;
  const texts = packStrings(Array.from(items, (at) => strings[at] as string));
  const pairs = packLists(BUCKETS, (add) => {
    const seenIn = new Int32Array(BUCKETS).fill(-1);
    for (let number = 0; number < items.length; number++) {
      const end = texts.starts[number + 1] as number;
      for (let at = texts.starts[number] as number, before = SPACE; at <= end; at++) {
        const letter = at < end ? texts.all.charCodeAt(at) : SPACE;
        const pair = bigramHash(before, letter);
        if (seenIn[pair] !== number) add(pair, number);
        seenIn[pair] = number;
        before = letter;
      }
    }
  });
  return { lexicon: { texts, firsts, pairs }, numbers };
}

/**
 * The index at which each string first occurs. This is a hash table of our own, because a Map is twice as slow per
 * entry at a million entries as at 100,000, and holds at most 16 million.
 */
function firstOccurrences(texts: string[]): Uint32Array {
  const size = 2 ** Math.ceil(Math.log2(texts.length * 2 + 2));
  const [slots, firsts] = [new Int32Array(size * 2).fill(-1), new Uint32Array(texts.length)];
  for (let at = 0; at < texts.length; at++) {
    const text = texts[at] as string;
    let hash = 0x811c9dc5 | 0;
    for (let letter = 0; letter < text.length; letter++) hash = Math.imul(hash ^ text.charCodeAt(letter), 0x01000193);
    let slot = (hash ^ (hash >>> 15)) & (size - 1);
    for (let occupant = slots[slot * 2] as number; occupant !== -1; occupant = slots[slot * 2] as number) {
      if (slots[slot * 2 + 1] === hash && texts[occupant] === text) break;
      slot = (slot + 1) & (size - 1);
    }
    if (slots[slot * 2] === -1) [slots[slot * 2], slots[slot * 2 + 1]] = [at, hash];
    firsts[at] = slots[slot * 2] as number;
  }
  return firsts;
}

/** The number of strings in a lexicon. */
export const sizeOf = ({ texts }: BigramIndex): number => texts.starts.length - 1;

const firstOfLength = ({ firsts }: BigramIndex, length: number): number =>
  firsts[Math.min(Math.max(length, 0), firsts.length - 1)] as number;

/** The strings within `maxTypos` of a text, with their distances. Only those sharing the most bigrams are measured. */
export function findSimilar(lexicon: BigramIndex, text: string, maxTypos: number): Map<number, number> {
  const from = firstOfLength(lexicon, text.length - Math.floor(maxTypos));
  const to = firstOfLength(lexicon, text.length + Math.floor(maxTypos) + 1);
  const pairs = bigramsOf(text, true).slice(0, 255);
  const shared = new Uint8Array(to - from);
  for (const pair of pairs) {
    const numbers = between(listOf(lexicon.pairs, pair), from, to);
    for (let at = 0; at < numbers.length; at++) {
      const place = (numbers[at] as number) - from;
      shared[place] = (shared[place] as number) + 1;
    }
  }
  const counts = new Uint32Array(256);
  for (let place = 0; place < shared.length; place++) {
    const count = shared[place] as number;
    counts[count] = (counts[count] as number) + 1;
  }
  // A typo changes at most three bigrams.
  const fewest = Math.max(1, pairs.length - 3 * Math.ceil(maxTypos));
  let [least, taken] = [pairs.length, counts[pairs.length] as number];
  while (least > fewest && taken < CANDIDATES) taken += counts[--least] as number;
  let spare = CANDIDATES * 2;
  const found = new Map<number, number>();
  for (let place = 0; place < shared.length; place++) {
    if ((shared[place] as number) < least || (shared[place] === least && spare-- <= 0)) continue;
    const cost = editDistance(text, stringAt(lexicon.texts, from + place), maxTypos);
    if (cost <= maxTypos) found.set(from + place, cost);
  }
  return found;
}

/** The strings that contain a text of two or more letters and are at most `longer` letters longer, shortest first. */
export function findContaining(lexicon: BigramIndex, text: string, longer = Number.POSITIVE_INFINITY): number[] {
  const [from, to] = [firstOfLength(lexicon, text.length), firstOfLength(lexicon, text.length + longer + 1)];
  const lists = bigramsOf(text, longer === 0).map((pair) => between(listOf(lexicon.pairs, pair), from, to));
  const rarest = lists.reduce((best, list) => (list.length < best.length ? list : best), lists[0] ?? new Uint32Array());
  return [...rarest].filter((number) => stringAt(lexicon.texts, number).includes(text));
}

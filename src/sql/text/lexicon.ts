import { editDistance } from './edit-distance.js';
import { between, type PackedLists, listOf, packLists, type PackedStrings, stringAt, packStrings } from './packed.js';

/** Distinct texts, numbered by length, so that those of about one length are a range of any list. */
export interface Lexicon {
  texts: PackedStrings;
  /** The number of the first text of each length. */
  firsts: Uint32Array;
  /** The texts that have each pair of letters. */
  pairs: PackedLists;
}

const BUCKETS = 2 ** 14;
const CANDIDATES = 400;
const SPACE = 32;

const bigramHash = (first: number, second: number): number => (first * 127 + second) & (BUCKETS - 1);

/** With `edges`, the first and last letter each pair with a space. */
function bigramsOf(text: string, edges: boolean): number[] {
  const padded = edges ? ` ${text} ` : text;
  const pairs = Array.from({ length: padded.length - 1 }, (_, at) =>
    bigramHash(padded.charCodeAt(at), padded.charCodeAt(at + 1)),
  );
  return [...new Set(pairs)];
}

/** The lexicon of some texts, and each one's number in it. */
export function buildLexicon(given: string[]): { lexicon: Lexicon; numbers: Uint32Array } {
  const firstOf = firstOccurrences(given);
  const longest = given.reduce((most, { length }) => Math.max(most, length), 0);
  const { starts: firsts, items } = packLists(longest + 1, (add) => {
    for (let at = 0; at < given.length; at++) if (firstOf[at] === at) add((given[at] as string).length, at);
  });
  const numbers = new Uint32Array(given.length);
  for (let number = 0; number < items.length; number++) numbers[items[number] as number] = number;
  for (let at = 0; at < given.length; at++) numbers[at] = numbers[firstOf[at] as number] as number;
  const texts = packStrings(Array.from(items, (at) => given[at] as string));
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

/** Where each text first occurs. A Map of a million texts takes twice as long for each as one of 100,000, and holds no more than 16 million. */
function firstOccurrences(texts: string[]): Uint32Array {
  const size = 2 ** Math.ceil(Math.log2(texts.length * 2 + 2));
  const [slots, firsts] = [new Int32Array(size * 2).fill(-1), new Uint32Array(texts.length)];
  for (let at = 0; at < texts.length; at++) {
    const text = texts[at] as string;
    let hash = 0x811c9dc5 | 0;
    for (let letter = 0; letter < text.length; letter++) hash = Math.imul(hash ^ text.charCodeAt(letter), 0x01000193);
    let slot = (hash ^ (hash >>> 15)) & (size - 1);
    for (let held = slots[slot * 2] as number; held !== -1; held = slots[slot * 2] as number) {
      if (slots[slot * 2 + 1] === hash && texts[held] === text) break;
      slot = (slot + 1) & (size - 1);
    }
    if (slots[slot * 2] === -1) [slots[slot * 2], slots[slot * 2 + 1]] = [at, hash];
    firsts[at] = slots[slot * 2] as number;
  }
  return firsts;
}

export const sizeOf = ({ texts }: Lexicon): number => texts.starts.length - 1;

const firstOfLength = ({ firsts }: Lexicon, length: number): number =>
  firsts[Math.min(Math.max(length, 0), firsts.length - 1)] as number;

/** Those that are within `most` slips of a text, with their slips. The ones that share most pairs with it are measured. */
export function findSimilar(lexicon: Lexicon, text: string, most: number): Map<number, number> {
  const [from, to] = [
    firstOfLength(lexicon, text.length - Math.floor(most)),
    firstOfLength(lexicon, text.length + Math.floor(most) + 1),
  ];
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
  // A slip spoils at most three pairs.
  const fewest = Math.max(1, pairs.length - 3 * Math.ceil(most));
  let [least, taken] = [pairs.length, counts[pairs.length] as number];
  while (least > fewest && taken < CANDIDATES) taken += counts[--least] as number;
  let spare = CANDIDATES * 2;
  const found = new Map<number, number>();
  for (let place = 0; place < shared.length; place++) {
    if ((shared[place] as number) < least || (shared[place] === least && spare-- <= 0)) continue;
    const cost = editDistance(text, stringAt(lexicon.texts, from + place), most);
    if (cost <= most) found.set(from + place, cost);
  }
  return found;
}

/** Those that hold a text of two letters or more, and are `longer` than it by at most so much. The shortest come first. */
export function findContaining(lexicon: Lexicon, text: string, longer = Number.POSITIVE_INFINITY): number[] {
  const [from, to] = [firstOfLength(lexicon, text.length), firstOfLength(lexicon, text.length + longer + 1)];
  const lists = bigramsOf(text, longer === 0).map((pair) => between(listOf(lexicon.pairs, pair), from, to));
  const rarest = lists.reduce((best, list) => (list.length < best.length ? list : best), lists[0] ?? new Uint32Array());
  return [...rarest].filter((number) => stringAt(lexicon.texts, number).includes(text));
}

import { editDistance } from './edit-distance.js';
import { stemOf } from './words.js';

/** A word with the forms in which it is compared. */
export interface WordForms {
  text: string;
  stem: string;
  /** The stem as a name spells it: `categor` for "categories". */
  root: string;
  skeleton: string;
  /** The skeleton of the singular. */
  singular: string;
  rootSkeleton: string;
  /** Whether it is written with no vowels, but for its first letter. */
  isSkeleton: boolean;
}

/** How a word of a question matches an indexed word. Both figures are from 0 to 1. */
export interface WordMatch {
  strength: number;
  /** How much of the indexed word it accounts for. */
  share: number;
}

/** A word's consonant skeleton: its first letter and its consonants, with no letter doubled. "address" gives `adrs`. */
export const skeletonOf = (word: string): string =>
  (word.slice(0, 1) + word.slice(1).replace(/[aeiou]/g, '')).replace(/([a-z])\1+/g, '$1');

/** The same skeleton for a noun's singular and plural: `ctgr` for "category", "categories" and `ctgrs`. */
export const singularSkeletonOf = (word: string): string => skeletonOf(word).replace(/(?<=..)(ys|s|y)$/, '');

/** Whether a word is written with no vowels, but for its first letter. */
export const isSkeleton = (word: string): boolean => /^[a-z][b-df-hj-np-tv-z]+$/.test(word);

/** The forms of a folded word. */
export function formsOf(text: string): WordForms {
  const stem = stemOf(text);
  const root = stem.endsWith('i') ? stem.slice(0, -1) : stem;
  const [skeleton, singular, rootSkeleton] = [skeletonOf(text), singularSkeletonOf(text), skeletonOf(root)];
  return { text, stem, root, skeleton, singular, rootSkeleton, isSkeleton: isSkeleton(text) };
}

/** What is left of English endings without their vowels: -s, -ed, -ing, -er, -ion, -ation, -ment, -al and -y. */
const SKELETON_ENDING = /^(d|ng|r|n|tn|mnt|l|y)?s?$/;

const whole = (strength: number): WordMatch => ({ strength, share: 1 });
const part = (strength: number, found: string, within: string): WordMatch => ({
  strength,
  share: found.length / within.length,
});

/** How a question's word matches an indexed word, which may join several words, shorten one, or drop its vowels. */
export function matchWord(asked: WordForms, known: WordForms): WordMatch | undefined {
  if (asked.stem === known.stem) return whole(1);
  const [spelt, short] = [matchSpelling(asked, known.text), known.isSkeleton ? matchSkeleton(asked, known) : undefined];
  return (short && short.strength > (spelt?.strength ?? 0) ? short : spelt) ?? matchContraction(asked, known);
}

function matchSpelling({ text: word, root }: WordForms, known: string): WordMatch | undefined {
  if (word.length < 3 || known.length < 3) return undefined;
  if (root.length > 3 && known.includes(root)) return part(0.8, known.includes(word) ? word : root, known);
  if (word.startsWith(known)) return whole(known.length > 3 ? 0.6 : 0.4);
  if (root.length === 3) return known.startsWith(root) || known.endsWith(root) ? part(0.4, root, known) : undefined;
  const mayBeTypo = word.length > 4 && Math.abs(word.length - known.length) < 2 && word[0] === known[0];
  if (mayBeTypo && editDistance(word, known, 1) <= 1) return whole(0.5);
  if (word.length > 5 && known.includes(word.slice(0, 4))) return part(0.35, word.slice(0, 4), known);
  return known.length > 3 && word.includes(known) ? whole(0.35) : undefined;
}

/** Few letters could be the skeleton of many words, so a match is stronger the longer it is. */
function matchSkeleton(asked: WordForms, { skeleton, singular }: WordForms): WordMatch | undefined {
  const root = asked.rootSkeleton;
  if (asked.skeleton.length < 2) return undefined;
  if (skeleton === asked.skeleton) return whole(skeleton.length > 2 ? 1 : 0.8);
  if (singular === asked.singular) return whole(singular.length > 2 ? 1 : 0.7);
  if (root.length > 1 && skeleton.startsWith(root) && SKELETON_ENDING.test(skeleton.slice(root.length)))
    return whole(root.length > 2 ? 0.8 : 0.4);
  const inside = [asked.singular, root].find((form) => form.length > 1 && skeleton.includes(form));
  const isAtEdge = inside !== undefined && (skeleton.startsWith(inside) || singular.endsWith(inside));
  if (inside && inside.length > 3) return part(0.8, inside, skeleton);
  if (inside?.length === 3) return part(isAtEdge ? 0.5 : 0.35, inside, skeleton);
  if (skeleton.length > 2 && asked.skeleton.startsWith(skeleton)) return whole(skeleton.length > 3 ? 0.6 : 0.4);
  if (inside && isAtEdge && skeleton.length > 3) return part(0.25, inside, skeleton);
  const start = asked.skeleton.slice(0, 3);
  return asked.skeleton.length > 3 && skeleton.length > 4 && skeleton.includes(start)
    ? part(0.25, start, skeleton)
    : undefined;
}

/** A contraction keeps a word's first letter, its last letter and some between, as `qty`, `mgr` and `dept` do. */
function matchContraction(asked: WordForms, known: WordForms): WordMatch | undefined {
  const short = known.text;
  if (short[0] !== asked.text[0] || short.length < 3 || short.length > 5 || /[aeiou]/.test(short.slice(-2)))
    return undefined;
  const word = asked.text.replace(/ies$/, 'y').replace(/(?<!s)s$/, '');
  if (word.length < short.length + 2 || word.at(-1) !== short.at(-1)) return undefined;
  let kept = 0;
  for (const letter of word) if (letter === short[kept]) kept++;
  return kept === short.length ? whole(0.5) : undefined;
}

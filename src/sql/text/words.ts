import { stemmer } from 'stemmer';

/** Letters that Unicode normalization does not decompose. */
const ASCII_FORMS: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
  ħ: 'h',
  ς: 'σ',
};

const STOP_WORDS = new Set(
  `a about all also an and any are as at be been being both but by can did do does each either every find for from get
  give had has have how i if in into is it its list many me most much no not of on or our per please return s show so
  some tell than that the their them then there these they this those to us was we were what when where which who whom
  whose with would you`.split(/\s+/),
);

/** Irregular forms, which a stemmer does not reduce to their base. */
const BASES = new Map(
  `began:begin begun:begin bought:buy built:build children:child chosen:choose driven:drive flew:fly flown:fly held:hold led:lead
  lent:lend lost:lose made:make men:man paid:pay people:person ran:run sent:send sold:sell spent:spend spoke:speak spoken:speak
  sung:sing taken:take taught:teach took:take women:woman won:win written:write wrote:write`
    .split(/\s+/)
    .map((pair) => pair.split(':') as [string, string]),
);

/** The stem of an English word. */
export const stemOf = (word: string): string => stemmer(BASES.get(word) ?? word);

/** Normalizes text for matching: lower case, no accents, and one space for any punctuation. */
export function foldText(text: string): string {
  const lower = text.toLowerCase();
  const folded = /^[ -~]*$/.test(lower)
    ? lower.replace(/[^a-z0-9]+/g, ' ')
    : lower
        .normalize('NFKD')
        .toLowerCase()
        .replace(/\p{M}/gu, '')
        .replace(/[ßæœøłđðþıħς]/g, (letter) => ASCII_FORMS[letter] ?? letter)
        .replace(/[^\p{L}\p{N}]+/gu, ' ');
  return folded.trim() || lower.trim();
}

/** Whether an English word is too common to search for. */
export const isStopWord = (word: string): boolean => STOP_WORDS.has(word);

/** The folded words of prose or of an identifier. A change of case, or to digits, starts a new word. */
export function wordsOf(text: string): string[] {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L}{2})(?=\d)/gu, ' ');
  return foldText(spaced).split(' ').filter(Boolean);
}

/** The distinct stems of a text's words, except stop words. */
export function termsOf(text: string): string[] {
  const words = wordsOf(text).filter((word) => !isStopWord(word));
  return [...new Set(words.map(stemOf))];
}

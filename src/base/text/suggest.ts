import { distance } from 'fastest-levenshtein';

const fold = (word: string): string => word.toLowerCase().replace(/[-_\s]/g, '');

/** The known name that `word` is most likely a typo for. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const folded = fold(word.slice(0, 100));
  let best: string | undefined;
  let least = Math.max(folded.length < 4 ? 1 : 2, Math.floor(folded.length / 3)) + 1;
  for (const name of known) {
    const gap = distance(folded, fold(name));
    if (gap < least && gap < folded.length) [best, least] = [name, gap];
  }
  return best;
}

/** The remedy for a name that is not one of `known`. */
export function suggest(word: string, known: readonly string[], otherwise?: string): string {
  const guess = nearest(word, known);
  if (guess !== undefined) return `Did you mean "${guess}"?`;
  const choices = known.length > 0 ? `Use one of: ${known.slice(0, 40).join(', ')}.` : undefined;
  if (!choices && otherwise) return otherwise.replace(/^Or (\w)/, (_, first: string) => first.toUpperCase());
  return [choices, otherwise].filter(Boolean).join(' ') || 'Remove it.';
}

import { asPattern } from '../base/paths.js';

/** The texts of a suite's files, by path. */
export type Suite = ReadonlyMap<string, string>;

const STRING = /(["'`])((?:(?!\1).){1,200})\1/g;

/** The expectation that a function such as `test_e1_creates_a_book` is named for. Of `E1` and `E1.1`, the longer that fits. */
export function idInName(name: string, ids: readonly string[]): string | undefined {
  const words = (text: string): string => `_${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '_')}_`;
  const [own = ''] = name.split('[');
  return ids.filter((id) => words(own).includes(words(id))).sort((a, b) => b.length - a.length)[0];
}

/** The id in a title such as `[E1] creates a book`. */
export const idInTitle = (title: string): string | undefined => /^\[([^\]\s]+)\]/.exec(title)?.[1];

/** One of `ids` for each time that a file names it on a test. A comment or a document names nothing. */
function namings(path: string, whole: string, ids: readonly string[]): string[] {
  const text = whole.replace(/^[ \t]*(#|\/\/|\/?\*).*$/gm, '');
  const all = (pattern: RegExp, from = text): string[] =>
    [...from.matchAll(pattern)].map((match) => match.at(-1) ?? '');
  if (path.endsWith('.py')) {
    const marked = all(/\bmark\.expectation\(([^)]{0,2000})\)/g).flatMap((args) => all(STRING, args));
    return [...marked, ...all(/^[ \t]*(?:async )?def (test\w*)/gm).flatMap((name) => idInName(name, ids) ?? [])];
  }
  if (/\.[cm]?[jt]sx?$/.test(path)) {
    return [...all(/\bexpectation["']?\s*:\s*["'`]([^"'`\n]{1,200})/g), ...all(/["'`]\[([^\]\s]{1,200})\]/g)];
  }
  // A suite with a Dockerfile of its own may be in any language.
  if (/\.(md|txt|rst|json|ya?ml|csv)$/i.test(path)) return [];
  return ids.flatMap((id) => all(new RegExp(`(?<![A-Za-z0-9])${asPattern(id)}(?![A-Za-z0-9])`, 'g')));
}

export function timesNamed(suite: Suite, ids: readonly string[]): Map<string, number> {
  const times = new Map(ids.map((id) => [id, 0]));
  for (const [path, text] of suite) for (const id of namings(path, text, ids)) times.set(id, (times.get(id) ?? 0) + 1);
  return times;
}

/** A fault for each expectation that this task gave no test. An earlier task's `E1` does not stand in for this one's. */
export function untested(ids: readonly string[], now: Suite, before: Suite): string[] {
  const [present, earlier] = [timesNamed(now, ids), timesNamed(before, ids)];
  return ids
    .filter((id) => (present.get(id) ?? 0) <= (earlier.get(id) ?? 0))
    .map((id) => `${id} has no test${earlier.get(id) ? ' of this task' : ''}. Add one that names it.`);
}

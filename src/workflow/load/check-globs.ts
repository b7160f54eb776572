// A mistyped exclusion would silently leave files unprotected, so it is reported as an error.

import { distance } from 'fastest-levenshtein';
import { walk } from '../../base/fs/files.js';
import { INTERNAL_FOLDERS, PACKAGE_FOLDERS } from '../../base/fs/paths.js';
import { picomatch } from '../../base/lazy-require.js';

/** What is wrong with a glob. The caller adds its location. */
export interface GlobError {
  message: string;
  remedy: string;
}

const MAX_FILES = 50_000;

/** Each typo that changes what a glob means, with the way to correct it. */
const TYPOS: [cause: string, correct: (glob: string) => string][] = [
  ['has curly quotes, which YAML takes as part of it', (glob) => glob.replace(/^[“”„‘’«»]|[“”„‘’«»]$/g, '')],
  ['has quotes as part of it', (glob) => glob.replace(/^(!?)(["'`])(.*)\2$/, '$1$3')],
  ['has a space at its start or end', (glob) => glob.replace(/^[\s\u200b]+|[\s\u200b]+$/g, '').replace(/^!\s+/, '!')],
  ['does not begin with one plain "!"', (glob) => glob.replace(/^(！|\\!|!!+)/, '!')],
  // A backslash before a bracket or the like is an escape, as in app/\[id\].
  ['has a backslash, which a glob takes as an escape', (glob) => glob.replace(/\\+(?![\\[\](){}!+@|?])/g, '/')],
];

/** Detects a typo that changes a glob's meaning, such as curly quotes or a backslash. */
export function typoError(glob: string): GlobError | undefined {
  if (/[,;\s]\s*!/.test(glob.trim()) && !glob.includes('{'))
    return { message: `"${glob}" is several globs in one text.`, remedy: 'Give each a list item of its own.' };
  const [cause] = TYPOS.find(([, correct]) => correct(glob) !== glob) ?? [];
  if (cause === undefined) return undefined;
  const corrected = TYPOS.reduce((text, [, correct]) => correct(text), glob);
  return { message: `"${glob}" ${cause}.`, remedy: `Write "${corrected}", in straight quotes.` };
}

/** Returns a function that lists a project's files on its first call, and caches them. */
export function projectFiles(root: string): () => string[] {
  const skipped = [...INTERNAL_FOLDERS, ...PACKAGE_FOLDERS];
  let files: string[] | undefined;
  return () => {
    if (files) return files;
    files = [];
    for (const path of walk(root, (name) => !skipped.includes(name)))
      if (files.push(path.normalize('NFC')) >= MAX_FILES) break;
    return files;
  };
}

/** Detects an exclusion that matches no file while a close variant does. Any other may guard files yet to be made. */
export function exclusionError(glob: string, siblings: string[], files: () => string[]): GlobError | undefined {
  const matcher = (pattern: string, nocase = false): ((path: string) => boolean) =>
    picomatch()([pattern, `${pattern}/**`], { dot: true, nocase });
  const pattern = glob.slice(1);
  if (files().some(matcher(pattern))) return undefined;
  const exclusions = siblings.filter((one) => /^!./.test(one)).map((one) => matcher(one.slice(1)));
  const open = files().filter((path) => !exclusions.some((matches) => matches(path)));
  const error = (file: string, intended: string): GlobError => ({
    message: `"${glob}" matches no file, and leaves ${file} open.`,
    remedy: `Write "!${intended}".`,
  });

  const deeper = `**/${pattern}`;
  const below = open.find(matcher(deeper));
  if (below) return { ...error(below, deeper), remedy: `A glob starts at the project root. Write "!${deeper}".` };
  const parts = pattern.split('/');
  const names = new Set(open.flatMap((path) => path.split('/')));
  for (const [at, part] of parts.entries()) {
    if (picomatch().scan(part).isGlob) continue;
    const isClose = (name: string): boolean =>
      distance(name.toLowerCase(), part.toLowerCase()) <= Number(part.length > 3);
    for (const intended of [...names].filter(isClose).map((name) => parts.with(at, name).join('/'))) {
      const file = open.find(matcher(intended));
      if (file) return error(file, intended);
    }
  }
  const otherCase = open.find(matcher(pattern, true));
  if (otherCase) return { ...error(otherCase, pattern), remedy: 'Write it in the same letter case as the file.' };
  // An exclusion at the root can never apply if the other globs allow nothing there.
  const allowed = siblings.filter((one) => !one.startsWith('!'));
  const isBelow = (one: string): boolean => /^[\w.-]+\//.test(one) && !matcher(pattern)(one.split('/', 1).join());
  if (parts.length > 1 || allowed.length === 0 || !allowed.every(isBelow)) return undefined;
  const message = `"${glob}" matches only at the project root, where no other glob reaches.`;
  return { message, remedy: `Write "!${deeper}".` };
}

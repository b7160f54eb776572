import { escapeRegExp } from '../../base/fs/paths.js';

export interface NamePart {
  text: string;
  isQuoted: boolean;
}

/** The parts of `schema."Mixed Case".column`. */
export function parseName(name: string): NamePart[] {
  return [...name.matchAll(/\s*(?:"((?:[^"]|"")*)"|([^.]+))\s*/g)].map(([, quoted, bare = '']) =>
    quoted === undefined
      ? { text: bare.trim(), isQuoted: false }
      : { text: quoted.replaceAll('""', '"'), isQuoted: true },
  );
}

/** What SQL would take a part for. */
export const foldCase = ({ text, isQuoted }: NamePart): string =>
  isQuoted ? text : text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/**
 * Whether an exclusion covers `[schema, table]` or `[schema, table, column]`. One part is a schema or a table, and two are
 * `schema.table` or `table.column`. It errs towards hiding: each reading counts, and letter case does not.
 */
export function exclusionMatcher(pattern: string): (path: string[]) => boolean {
  const parts = parseName(pattern).map(
    ({ text }) => new RegExp(`^${text.split('*').map(escapeRegExp).join('.*')}$`, 'isu'),
  );
  const fitsAt = (path: string[], from: number): boolean =>
    from + parts.length <= path.length && parts.every((part, at) => part.test(path[from + at] ?? ''));
  return (path) => parts.length > 0 && (fitsAt(path, 0) || fitsAt(path, 1));
}

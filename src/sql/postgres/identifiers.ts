import { escapeRegExp } from '../../base/fs/paths.js';

/** One identifier of a dotted name. */
export interface NamePart {
  text: string;
  isQuoted: boolean;
}

/** Splits a name such as `schema."Mixed Case".column`. */
export function parseName(name: string): NamePart[] {
  return [...name.matchAll(/\s*(?:"((?:[^"]|"")*)"|([^.]+))\s*/g)].map(([, quoted, bare = '']) =>
    quoted === undefined
      ? { text: bare.trim(), isQuoted: false }
      : { text: quoted.replaceAll('""', '"'), isQuoted: true },
  );
}

/** The identifier as PostgreSQL reads it: in lower case, unless it is quoted. */
export const foldCase = ({ text, isQuoted }: NamePart): string =>
  isQuoted ? text : text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/**
 * Compiles an exclusion into a test of `[schema, table]` or `[schema, table, column]`. One part names a schema or a
 * table, and two name `schema.table` or `table.column`. To be safe it applies every reading, and ignores case.
 */
export function exclusionMatcher(pattern: string): (path: string[]) => boolean {
  const parts = parseName(pattern).map(
    ({ text }) => new RegExp(`^${text.split('*').map(escapeRegExp).join('.*')}$`, 'isu'),
  );
  const matchesAt = (path: string[], from: number): boolean =>
    from + parts.length <= path.length && parts.every((part, at) => part.test(path[from + at] ?? ''));
  return (path) => parts.length > 0 && (matchesAt(path, 0) || matchesAt(path, 1));
}

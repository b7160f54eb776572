import type { SchemaCatalog } from '../postgres/catalog.js';
import type { Table } from '../schema/table.js';
import { LINKING_SCHEMA, type Linking } from '../verify/linking.js';
import { FILES, hasArtifact, readValidated, type SqlContext } from './context.js';

const withDefaults = (linking: Linking): Required<Linking> => ({ joins: [], values: [], formulas: [], ...linking });

/** Reads the linking. It throws if that is invalid. */
export function readLinking(context: SqlContext): Required<Linking> {
  const { value, errors } = readValidated<Linking>(context, FILES.linking, LINKING_SCHEMA);
  if (errors) throw new Error(errors.join(' '));
  return withDefaults(value);
}

/** The linking, if there is a valid one. */
export function linkingIfAny(context: SqlContext): Required<Linking> | undefined {
  const linking = hasArtifact(context, FILES.linking)
    ? readValidated<Linking>(context, FILES.linking, LINKING_SCHEMA).value
    : undefined;
  return linking && withDefaults(linking);
}

/** The linking of the run that this one follows. It is empty if there is none. */
export const carriedLinking = ({ settings }: SqlContext): Required<Linking> =>
  withDefaults(settings?.follows?.linking ?? { candidates: [] });

/** The names of a linking's tables, without those that were turned down. */
export const linkedTables = ({ candidates }: Linking): string[] =>
  candidates.flatMap(({ table, promoted }) => (promoted === false ? [] : table));

/** The tables that the query may read: those of the reviewer's decisions, and those of `linking`. */
export function promotedTables(
  context: SqlContext,
  catalog: SchemaCatalog,
  linking: Linking = carriedLinking(context),
): Table[] {
  const names = [...context.decisions('table_promoted').map(({ subject }) => subject), ...linkedTables(linking)];
  return [...new Set(names.flatMap((name) => catalog.table(name) ?? []))];
}

/** SQL in a form that ignores spacing and a final semicolon. */
export const normalizeSql = (sql: string): string => sql.replace(/\s+/g, ' ').trim().replace(/;$/, '');

/** A concept's name in a form that ignores case. */
export const conceptKey = (name: string): string => name.trim().toLowerCase();

import { quoteLiteral } from '../db/database.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import type { Table } from '../schema/table.js';
import { FILES, objectSchema, readValidated, type SqlContext } from './context.js';

/** The content of `schema_linking.json`: the tables, joins, values and formulas that a question maps to. */
export interface Linking {
  candidates: { table: string; promoted?: boolean; columns?: string[]; reason?: string }[];
  joins?: { left: string; right: string; reason?: string }[];
  values?: { term?: string; column: string; value: string }[];
  formulas?: { concept: string; sql: string }[];
}

const text = { type: 'string', minLength: 1 };
const column = { ...text, description: 'schema.table.column' };
const arrayOf = (required: string[], properties: object): object => ({
  type: 'array',
  maxItems: 200,
  items: objectSchema(required, properties),
});
const candidates = arrayOf(['table'], {
  table: { ...text, description: 'schema.table' },
  promoted: { type: 'boolean', description: 'false for one that the reviewer turned down' },
  columns: { type: 'array', items: text },
  reason: text,
});

/** The JSON Schema of `Linking`. */
export const LINKING_SCHEMA = objectSchema(['candidates'], {
  candidates: { ...candidates, minItems: 1 },
  joins: arrayOf(['left', 'right'], { left: column, right: column, reason: text }),
  values: arrayOf(['column', 'value'], { term: text, column, value: text }),
  formulas: arrayOf(['concept', 'sql'], { concept: text, sql: text }),
});

/** Reads the linking. It throws if that is invalid, which an earlier gate has ruled out. */
export function readLinking(context: SqlContext): Required<Linking> {
  const { value, errors } = readValidated<Linking>(context, FILES.linking, LINKING_SCHEMA);
  if (errors) throw new Error(errors.join(' '));
  return { joins: [], values: [], formulas: [], ...value };
}

/** The subject of a `value_grounded` decision: `schema.table.column = 'value'`. */
export const valueSubject = (id: string, value: string): string => `${id} = ${quoteLiteral(value)}`;

/** The tables that the reviewer has allowed the query to read. */
export function promotedTables(context: SqlContext, catalog: SchemaCatalog): Table[] {
  return [...new Set(context.decisions('table_promoted').flatMap(({ subject }) => catalog.table(subject) ?? []))];
}

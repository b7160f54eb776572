import { quoteLiteral } from '../db/database.js';
import type { Catalog } from '../postgres/catalog.js';
import type { Table } from '../schema/table.js';
import { readValidated, FILES, type SqlContext } from './context.js';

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
  items: { type: 'object', additionalProperties: false, required, properties },
});

export const LINKING_SCHEMA = {
  type: 'object',
  additionalProperties: false,
  required: ['candidates'],
  properties: {
    candidates: {
      ...arrayOf(['table'], {
        table: { ...text, description: 'schema.table' },
        promoted: { type: 'boolean', description: 'false for one that the reviewer turned down' },
        columns: { type: 'array', items: text },
        reason: text,
      }),
      minItems: 1,
    },
    joins: arrayOf(['left', 'right'], { left: column, right: column, reason: text }),
    values: arrayOf(['column', 'value'], { term: text, column, value: text }),
    formulas: arrayOf(['concept', 'sql'], { concept: text, sql: text }),
  },
};

export const LINKING_DECISIONS = [
  'table_promoted',
  'value_grounded',
  'concept_formula_approved',
  'concept_formula_rejected',
];

/** For a file that an earlier gate has passed. */
export function readLinking(context: SqlContext): Required<Linking> {
  const { value, faults } = readValidated<Linking>(context, FILES.linking, LINKING_SCHEMA);
  if (faults) throw new Error(faults.join(' '));
  return { joins: [], values: [], formulas: [], ...value };
}

/** The subject of a `value_grounded`. */
export const valueSubject = (id: string, value: string): string => `${id} = ${quoteLiteral(value)}`;

export function promotedTables(context: SqlContext, catalog: Catalog): Table[] {
  return [...new Set(context.decisions('table_promoted').flatMap(({ subject }) => catalog.table(subject) ?? []))];
}

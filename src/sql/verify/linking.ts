/** The content of `schema_linking.json`: the tables, joins, values and formulas that a question maps to. */
export interface Linking {
  candidates: { table: string; promoted?: boolean; columns?: string[]; reason?: string }[];
  joins?: { left: string; right: string; reason?: string }[];
  /** `filter` says whether the rows with that value are kept or left out. Without it, either is accepted. */
  values?: { term?: string; column: string; value: string; filter?: 'include' | 'exclude' }[];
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
const filter = { enum: ['include', 'exclude'], description: 'Whether the rows with this value are kept or left out' };

/** The JSON Schema of `Linking`. */
export const LINKING_SCHEMA = objectSchema(['candidates'], {
  candidates: { ...candidates, minItems: 1 },
  joins: arrayOf(['left', 'right'], { left: column, right: column, reason: text }),
  values: arrayOf(['column', 'value'], { term: text, column, value: text, filter }),
  formulas: arrayOf(['concept', 'sql'], { concept: text, sql: text }),
});

/** The JSON Schema of an object that has no other properties. */
export function objectSchema(required: string[], properties: object): object {
  return { type: 'object', additionalProperties: false, required, properties };
}

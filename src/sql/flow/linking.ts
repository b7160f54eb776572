import { literal, QueryFault } from '../db/database.js';
import { isOffered } from '../knowledge/formulas.js';
import type { Catalog } from '../schema/catalog.js';
import { columnId, type Table } from '../schema/table.js';
import type { Workspace } from '../workspace/workspace.js';
import { type Context, checked, FILES, workspaceOf } from './context.js';

export interface Linking {
  candidates: { table: string; promoted?: boolean; columns?: string[]; reason?: string }[];
  joins?: { left: string; right: string; reason?: string }[];
  values?: { term?: string; column: string; value: string }[];
  formulas?: { concept: string; sql: string }[];
}

const text = { type: 'string', minLength: 1 };
const column = { ...text, description: 'schema.table.column' };
const listOf = (required: string[], properties: object): object => ({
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
      ...listOf(['table'], {
        table: { ...text, description: 'schema.table' },
        promoted: { type: 'boolean', description: 'false for one that the reviewer turned down' },
        columns: { type: 'array', items: text },
        reason: text,
      }),
      minItems: 1,
    },
    joins: listOf(['left', 'right'], { left: column, right: column, reason: text }),
    values: listOf(['column', 'value'], { term: text, column, value: text }),
    formulas: listOf(['concept', 'sql'], { concept: text, sql: text }),
  },
};

export const LINKING_DECISIONS = [
  'table_promoted',
  'value_grounded',
  'concept_formula_approved',
  'concept_formula_rejected',
];

/** For a file that an earlier gate has passed. */
export function linkingOf(context: Context): Required<Linking> {
  const { value, faults } = checked<Linking>(context, FILES.linking, LINKING_SCHEMA);
  if (faults) throw new Error(faults.join(' '));
  return { joins: [], values: [], formulas: [], ...value };
}

/** The subject of a `value_grounded`. */
export const grounding = (id: string, value: string): string => `${id} = ${literal(value)}`;

export function promotedTables(context: Context, catalog: Catalog): Table[] {
  return [...new Set(context.decisions('table_promoted').flatMap(({ subject }) => catalog.table(subject) ?? []))];
}

/** Each table, column and value that the linking names and the database does not have. */
export async function missingFrom(context: Context): Promise<string[]> {
  const { candidates, joins, values } = linkingOf(context);
  const workspace = await workspaceOf(context);
  const catalog = await workspace.stock.catalog();
  const faults = candidates.flatMap(({ table }) =>
    catalog.table(table) ? [] : `There is no table ${table}. ${catalog.hint(table, 'table')}`,
  );
  const columns = [
    ...candidates.flatMap(({ table, columns = [] }) =>
      catalog.table(table) ? columns.map((name) => (catalog.column(name) ? name : `${table}.${name}`)) : [],
    ),
    ...joins.flatMap(({ left, right }) => [left, right]),
    ...values.map((one) => one.column),
  ];
  for (const name of new Set(columns))
    if (!catalog.column(name)) faults.push(`There is no column ${name}. ${catalog.hint(name, 'column')}`);
  for (const one of values) faults.push(...(await missingValue(workspace, catalog, one)));
  return faults;
}

/** The database itself is asked, since the index has only the frequent values. */
async function missingValue(
  workspace: Workspace,
  catalog: Catalog,
  { column: name, value }: { column: string; value: string },
): Promise<string[]> {
  const place = catalog.column(name);
  if (!place || place.column.labels?.includes(value)) return [];
  const id = columnId(place.table, place.column);
  const found = await workspace
    .own(
      `select from ${place.table.id} where ${grounding(place.column.quoted, value.replaceAll('\0', '\ufffd'))} limit 1`,
    )
    .catch((error) => {
      // The text is no value of that type, or the type has no "=".
      if (error instanceof QueryFault && /^(22|42883)/.test(error.state)) return undefined;
      throw error;
    });
  if (found?.rows.length) return [];
  const near = (await workspace.search(value, { kind: 'values' })).find((hit) => hit.id === id)?.value;
  return [
    `No row has ${grounding(id, value)}. ${near === undefined ? 'Search for the value.' : `Did you mean ${literal(near)}?`}`,
  ];
}

/** Each way in which the linking and the reviewer's decisions differ. */
export async function disagreements(context: Context): Promise<string[]> {
  const { candidates, joins, values, formulas } = linkingOf(context);
  const { stock } = await workspaceOf(context);
  const catalog = await stock.catalog();
  const subjects = (type: string): string[] => context.decisions(type).map(({ subject }) => subject);
  const differences = (type: string, listed: string[], decided: string[]): string[] => [
    ...listed
      .filter((one) => !decided.includes(one))
      .map((one) => `The linking has ${one}, and no ${type} with that subject stands.`),
    ...decided
      .filter((one) => !listed.includes(one))
      .map((one) => `The decision ${type}: ${one} is not in the linking.`),
  ];
  const tableId = (name: string): string => catalog.table(name)?.id ?? name;
  const valueId = (name: string, value: string): string => {
    const place = catalog.column(name);
    return grounding(place ? columnId(place.table, place.column) : name, value);
  };
  const decidedValue = (subject: string): string => {
    const [, name, written] = /^((?:"[^"]*"|[^="])+?)\s*=\s*(.*)$/s.exec(subject.trim()) ?? [];
    return name && written ? valueId(name, unquoted(written)) : subject;
  };
  const concept = (name: string): string => name.trim().toLowerCase();
  const library = (await stock.formulas()).filter(isOffered);
  const promoted = subjects('table_promoted').map(tableId);
  const fromLibrary = library.filter((own) =>
    formulas.some((one) => concept(one.concept) === concept(own.concept) && plain(one.sql) === plain(own.sql)),
  );
  const used = [
    ...joins.flatMap(({ left, right }) => [left, right]),
    ...values.map((one) => one.column),
    ...fromLibrary.flatMap(({ columns }) => columns),
  ];
  const approvals = context.decisions('concept_formula_approved');
  const isShown = ({ concept: name, sql }: { concept: string; sql: string }): boolean =>
    approvals.every(({ subject, detail }) => concept(subject) !== concept(name) || plain(detail) === plain(sql));
  const faults = [
    ...differences(
      'table_promoted',
      candidates.filter((one) => one.promoted !== false).map(({ table }) => tableId(table)),
      promoted,
    ),
    ...used.flatMap((name) => {
      const id = catalog.column(name)?.table.id;
      return id === undefined || promoted.includes(id) ? [] : `The linking uses ${name}, and ${id} is not promoted.`;
    }),
    ...differences(
      'value_grounded',
      values.map((one) => valueId(one.column, one.value)),
      subjects('value_grounded').map(decidedValue),
    ),
    ...differences(
      'concept_formula_approved',
      formulas.map((one) => concept(one.concept)),
      subjects('concept_formula_approved').map(concept),
    ),
    ...formulas.flatMap((one) => {
      if (subjects('concept_formula_rejected').map(concept).includes(concept(one.concept)))
        return `The formula for ${one.concept} was rejected.`;
      const isKnown = isShown(one) || fromLibrary.some((own) => concept(own.concept) === concept(one.concept));
      return isKnown ? [] : `The SQL of ${one.concept} is neither its approval's detail nor that in its file.`;
    }),
  ];
  return [...new Set(faults)];
}

const plain = (sql: string): string => sql.replace(/\s+/g, ' ').trim().replace(/;$/, '');

function unquoted(written: string): string {
  const [, escapes, inner] = /^(E?)'(.*)'$/s.exec(written) ?? [];
  if (inner === undefined) return written.replace(/^"(.*)"$/s, '$1');
  return (escapes ? inner.replaceAll('\\\\', '\\') : inner).replaceAll("''", "'");
}

import { RunthroughError } from '../../base/errors.js';
import { quoteLiteral } from '../db/database.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { columnId, type Table, type TableColumn } from '../schema/table.js';
import type { Linking } from './linking.js';

/** A value of the linking, with its column found. */
export interface AgreedValue extends Pick<NonNullable<Linking['values']>[number], 'value' | 'filter'> {
  column: TableColumn;
}

/** A linking whose names have been looked up in the catalog. */
export interface AgreedLinking {
  tables: Table[];
  joins: [TableColumn, TableColumn][];
  values: AgreedValue[];
  formulas: NonNullable<Linking['formulas']>;
}

/** `schema.table.column`. */
export const idOf = ({ table, column }: TableColumn): string => columnId(table, column);

/** The subject of a `value_grounded` decision: `schema.table.column = 'value'`. */
export const valueSubject = (id: string, value: string): string => `${id} = ${quoteLiteral(value)}`;

/** Looks up a linking's names. Throws if one is not in the workspace. */
export function resolveLinking(linking: Linking, catalog: SchemaCatalog): AgreedLinking {
  const { candidates, joins = [], values = [], formulas = [] } = linking;
  const missing = (name: string, kind: 'table' | 'column'): never => {
    throw new RunthroughError(
      'usage',
      `The linking names the ${kind} ${name}, which is not in this workspace. ${catalog.hint(name, kind)}`,
    );
  };
  const column = (name: string): TableColumn => catalog.column(name) ?? missing(name, 'column');
  return {
    tables: candidates.flatMap(({ table, promoted }) =>
      promoted === false ? [] : (catalog.table(table) ?? missing(table, 'table')),
    ),
    joins: joins.map(({ left, right }) => [column(left), column(right)]),
    values: values.map(({ column: name, value, filter }) => ({ column: column(name), value, filter })),
    formulas,
  };
}

/** Groups the ids that a chain of pairs connects, and returns a test of whether two are in one group. */
export function connectedBy(pairs: [string, string][]): (one: string, other: string) => boolean {
  const parents = new Map<string, string>();
  const rootOf = (id: string): string => (parents.has(id) ? rootOf(parents.get(id) as string) : id);
  for (const [one, other] of pairs) if (rootOf(one) !== rootOf(other)) parents.set(rootOf(one), rootOf(other));
  return (one, other) => rootOf(one) === rootOf(other);
}

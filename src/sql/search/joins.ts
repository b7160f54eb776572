import { groupBy } from '../../base/group-by.js';
import { type Column, columnId, type Table } from '../schema/table.js';
import { stemOf, wordsOf } from '../text/words.js';

/** A link to another table, with the ids of the columns on both sides. */
export interface TableJoin {
  to: Table;
  columns: string[];
}

/** A name that more tables than this share is a convention, such as `batch_id`, and not a link. */
const MAX_SHARING = 8;
const KEY_ENDING = /(id|code|key|no)$/;

/** Foreign keys, plus joins guessed from names within a schema, as warehouses often declare none. For ranking only. */
export function findJoins(tables: Table[]): Map<Table, TableJoin[]> {
  const joins = new Map(tables.map((table): [Table, TableJoin[]] => [table, []]));
  const link = (one: Table, other: Table, columns: string[]): void => {
    if (one === other) return;
    joins.get(one)?.push({ to: other, columns });
    joins.get(other)?.push({ to: one, columns });
  };
  const byId = new Map(tables.map((table) => [table.id, table]));
  for (const table of tables) {
    for (const { columns, target } of table.keys) {
      const other = target && byId.get(target.table);
      if (other) link(table, other, [...idsOf(table, columns), ...idsOf(other, target.columns)]);
    }
  }
  for (const schemaTables of groupBy(tables, ({ schema }) => schema)) {
    const keys = schemaTables.flatMap((table) =>
      table.columns.filter(isKeyLike).map((column) => ({ table, column, id: columnId(table, column) })),
    );
    for (const same of groupBy(keys, ({ column }) => compact(column.name))) {
      if (same.length > MAX_SHARING || /^(id|code|key|no)$/.test(compact(same[0].column.name))) continue;
      for (const [at, one] of same.entries())
        for (const other of same.slice(at + 1)) link(one.table, other.table, [one.id, other.id]);
    }
    const byStem = new Map(schemaTables.map((table) => [stemOf(compact(table.name)), table]));
    for (const { table, column, id } of keys) {
      const words = wordsOf(column.name);
      const referenced = words
        .map((_, from) => byStem.get(stemOf(words.slice(from).join('').replace(KEY_ENDING, ''))))
        .find(Boolean);
      const targetColumn =
        referenced?.columns.find(({ name }) => compact(name) === compact(column.name)) ??
        referenced?.columns.find(isKeyLike);
      if (referenced && targetColumn) link(table, referenced, [id, columnId(referenced, targetColumn)]);
    }
  }
  return joins;
}

const idsOf = ({ id }: Table, columns: string[]): string[] => columns.map((name) => `${id}.${name}`);
const compact = (name: string): string => wordsOf(name).join('');
const isKeyLike = ({ name }: Column): boolean => KEY_ENDING.test(compact(name));

import { groupBy } from '../../base/group-by.js';
import type { Table } from '../schema/table.js';
import { isSkeleton, singularSkeletonOf } from '../text/word-match.js';
import { stemOf, wordsOf } from '../text/words.js';
import type { ColumnTraits } from './column-traits.js';
import type { ValueIndex } from './value-index.js';
import { findInclusions } from './value-overlap.js';

/** Two columns on which their tables may join. `confidence` is 1 for a foreign key, and less for a guess. */
export type Join = [one: ColumnTraits, other: ColumnTraits, confidence: number];

/** A name that more tables than this share is a convention, such as `batch_id`, and does not link them to each other. */
const MAX_SHARING = 8;
/** The confidence of each kind of guess. */
const CONFIDENCE = {
  tableName: 0.9,
  lastWords: 0.8,
  abbreviation: 0.7,
  ownKey: 0.9,
  sameKey: 0.55,
  valuesOfKey: 0.9,
  values: 0.5,
};
/** What a confidence is multiplied by if the types differ, the column is not named like a key, or only its end matches. */
const DOUBT = { otherType: 0.5, noKey: 0.5, partOfColumn: 0.8 };

const doubtAmong = (candidates: unknown[]): number => candidates.length ** -0.25;

/** Foreign keys, plus joins guessed within a schema, as warehouses often declare none. For ranking only. */
export function findJoins(traits: Map<Table, ColumnTraits[]>, values: ValueIndex): Join[] {
  const byId = new Map([...traits.values()].flat().map((column) => [column.id, column]));
  const guessed = groupBy([...traits], ([{ schema }]) => schema).flatMap((tables) => [
    ...byTableName(tables),
    ...bySharedName(tables.flatMap(([, columns]) => columns)),
  ]);
  const byValues = findInclusions(values, byId)
    .filter(([one, other]) => one.table.schema === other.table.schema)
    .map(([one, other]): Join => [one, other, other.keyOf ? CONFIDENCE.valuesOfKey : CONFIDENCE.values]);
  return [...declared([...traits.keys()], byId), ...guessed.map(checkTypes), ...byValues].filter(
    ([one, other]) => one.table !== other.table,
  );
}

function declared(tables: Table[], byId: Map<string, ColumnTraits>): Join[] {
  return tables.flatMap(({ id, keys }) =>
    keys.flatMap(({ columns, target }) =>
      columns.flatMap((name, at): Join[] => {
        const [one, other] = [byId.get(`${id}.${name}`), target && byId.get(`${target.table}.${target.columns[at]}`)];
        return one && other ? [[one, other, 1]] : [];
      }),
    ),
  );
}

const checkTypes = ([one, other, confidence]: Join): Join => [
  one,
  other,
  one.column.category === other.column.category ? confidence : confidence * DOUBT.otherType,
];

const nameOf = ({ words }: ColumnTraits): string => words.join('');
const mayIdentify = ({ position, isUnique }: ColumnTraits): boolean => position === 0 && isUnique !== false;

/** Keys with the same name. Where it is a table's own key, the others join that table more surely than each other. */
function bySharedName(columns: ColumnTraits[]): Join[] {
  const keys = columns.flatMap((key) => {
    const names = new Set(key.keyOf && [wordsOf(key.column.name).join(''), nameOf(key)]);
    // Unrelated tables all have an `id`.
    if (key.keyOf?.length === 0) names.delete(nameOf(key));
    return [...names].map((name) => ({ name, key }));
  });
  return groupBy(keys, ({ name }) => name).flatMap((group) => {
    const same = group.map(({ key }) => key);
    const owners = same.filter(mayIdentify);
    const toOwners = (owners.length > MAX_SHARING ? [] : owners).flatMap((owner) =>
      same.map((one): Join => [one, owner, CONFIDENCE.ownKey * doubtAmong(owners)]),
    );
    const pairs = (same.length > MAX_SHARING ? [] : same).flatMap((one, at) =>
      same.slice(at + 1).map((other): Join => [one, other, CONFIDENCE.sameKey]),
    );
    return [...toOwners, ...pairs];
  });
}

/** The same for a name's singular and plural. */
const baseOf = (name: string): string => (isSkeleton(name) ? singularSkeletonOf(name) : stemOf(name));

/** A name, and what is left of it as each word is taken from its front. */
const tailsOf = (words: string[]): string[] => words.map((_, from) => words.slice(from).join(''));

/** The endings of a word that are long enough to be a name, longest first, since it may be several words joined. */
const endingsOf = (word: string): string[] => [...word.slice(3)].map((_, at) => word.slice(at + 1));

/** Columns that name a table, as `customer_id`, `cust_key` and `billing_customer` name `dim_customers`. */
function byTableName(tables: [Table, ColumnTraits[]][]): Join[] {
  const named = new Map<string, { columns: ColumnTraits[]; confidence: number }[]>();
  for (const [table, columns] of tables) {
    for (const [name, confidence] of namesFor(table))
      if (!named.get(name)?.push({ columns, confidence })) named.set(name, [{ columns, confidence }]);
  }
  const references = (column: ColumnTraits): Join[] => {
    const tails = column.keyOf
      ? [...tailsOf(column.keyOf), ...endingsOf(column.keyOf.at(-1) ?? '')]
      : tailsOf(column.words);
    const from = tails.findIndex((tail) => named.has(baseOf(tail)));
    const all = named.get(baseOf(tails[from] ?? '')) ?? [];
    const best = all.reduce((most, { confidence }) => Math.max(most, confidence), 0);
    const targets = all.filter(({ confidence }) => confidence === best);
    const sureness =
      best * (column.keyOf ? 1 : DOUBT.noKey) * (from > 0 ? DOUBT.partOfColumn : 1) * doubtAmong(targets);
    return (targets.length > MAX_SHARING ? [] : targets).flatMap(({ columns }): Join[] => {
      const key = keyFor(column, columns);
      return key && (column.keyOf || key.column.category === column.column.category) ? [[column, key, sureness]] : [];
    });
  };
  return tables.flatMap(([, columns]) => columns.flatMap(references));
}

/** The names by which a column may refer to a table, each with a confidence. */
function namesFor(table: Table): Map<string, number> {
  const words = wordsOf(table.name).filter((word) => !/^\d+$/.test(word));
  const [whole = '', ...tails] = tailsOf(words);
  const last = words.at(-1) ?? '';
  const abbreviations = [last.slice(0, 3), last.slice(0, 4), singularSkeletonOf(last)].filter(
    ({ length }) => length > 2,
  );
  return new Map([
    ...[...abbreviations, ...endingsOf(last)].map((name): [string, number] => [baseOf(name), CONFIDENCE.abbreviation]),
    ...tails.map((name): [string, number] => [baseOf(name), CONFIDENCE.lastWords]),
    [baseOf(whole), CONFIDENCE.tableName],
  ]);
}

/** The column of a table that another column most likely refers to. */
function keyFor(column: ColumnTraits, columns: ColumnTraits[]): ColumnTraits | undefined {
  const keys = columns.filter(({ keyOf }) => keyOf);
  return (
    keys.find((key) => nameOf(key) === nameOf(column)) ??
    keys.find(({ keyOf }) => keyOf?.length === 0) ??
    keys.find(({ isUnique }) => isUnique !== false) ??
    columns.find(mayIdentify)
  );
}

import { type Column, columnId, isText, type Table, type TableColumn } from '../schema/table.js';
import { isSkeleton, skeletonOf } from '../text/word-match.js';
import { wordsOf } from '../text/words.js';
import type { ValueIndex } from './value-index.js';

/** A column, with what its name, type and values say of its use. */
export interface ColumnTraits extends TableColumn {
  id: string;
  position: number;
  /** The words of its name, without any prefix that all of the table's columns have. */
  words: string[];
  /** If it is named like a key, the words before the ending: `customer` for `customer_id`, and none for `id`. */
  keyOf?: string[];
  /** Whether it is declared unique, or no indexed value repeats. Undefined if nothing is known. */
  isUnique?: boolean;
  /** Whether it seems to name its row, as a title or a person's name does. */
  isLabel: boolean;
  /** Whether it seems to be a status or a type. */
  isCategory: boolean;
  isTime: boolean;
}

/** Removes one of these endings from a word, with or without its vowels. Undefined if the word has none. */
function endingRemover(...endings: string[]): (word: string) => string | undefined {
  const [full, short] = [endings, endings.map(skeletonOf)].map((forms) => new RegExp(`(${forms.join('|')})$`));
  return (word) => {
    const ending = full?.exec(word) ?? (isSkeleton(word) ? short?.exec(word.replace(/(.)\1$/, '$1')) : null);
    return ending ? word.slice(0, ending.index) : undefined;
  };
}

const withoutKeyEnding = endingRemover('id', 'code', 'key');
const withoutLabelEnding = endingRemover('name', 'title', 'label');
const withoutCategoryEnding = endingRemover('status', 'type', 'category');
const withoutTimeEnding = endingRemover('year', 'month', 'day', 'date');
/** These end the names of keys only as whole words. */
const KEY_WORDS = new Set(['no', 'nr', 'nbr', 'num', 'number', 'sk', 'fk', 'pk', 'ref', 'uuid']);

/** The traits of each table's columns, in order. */
export function traitsOf(tables: Table[], values: ValueIndex): Map<Table, ColumnTraits[]> {
  const positions = new Map(values.columns.map((id, at) => [id, at]));
  const hasNoRepeats = (id: string): boolean | undefined => {
    const at = positions.get(id);
    const [first = 0, end = 0] = at === undefined ? [] : values.firstCells.subarray(at, at + 2);
    // The most frequent value comes first.
    return end > first ? values.counts[first] === 1 : undefined;
  };
  return new Map(
    tables.map((table) => {
      const names = withoutSharedPrefix(table.columns.map(({ name }) => wordsOf(name)));
      const traits = table.columns.map((column, position): ColumnTraits => {
        const [id, words] = [columnId(table, column), names[position] ?? []];
        const last = words.at(-1) ?? '';
        return {
          ...{ table, column, id, position, words },
          keyOf: keyOf(words),
          isUnique: isDeclaredUnique(table, column) || hasNoRepeats(id),
          isLabel: isText(column) && withoutLabelEnding(last) !== undefined,
          isCategory: column.category === 'E' || withoutCategoryEnding(last) !== undefined,
          isTime: column.category === 'D' || withoutTimeEnding(last) !== undefined,
        };
      });
      return [table, traits];
    }),
  );
}

const isDeclaredUnique = ({ keys }: Table, { quoted }: Column): boolean =>
  keys.some(({ kind, columns }) => kind !== 'foreign' && columns.length === 1 && columns[0] === quoted);

function keyOf(words: string[]): string[] | undefined {
  const last = words.at(-1) ?? '';
  // Without its vowels, a joined `id` is only a `d`.
  const rest = KEY_WORDS.has(last)
    ? ''
    : (withoutKeyEnding(last) ?? (isSkeleton(last) ? /^(.+)d$/.exec(last)?.[1] : undefined));
  return rest === undefined ? undefined : [...words.slice(0, -1), rest].filter(Boolean);
}

/** Some warehouses begin each column with letters that stand for its table, as in `o_custkey` and `o_total`. */
function withoutSharedPrefix(names: string[][]): string[][] {
  const [first = '', ...others] = names.map((words) => words[0] ?? '');
  let prefix = first;
  for (const word of others) while (!word.startsWith(prefix)) prefix = prefix.slice(0, -1);
  const rests = names.map(([word = '', ...rest]) => [word.slice(prefix.length), ...rest].filter(Boolean));
  const isPrefix =
    others.length > 0 && (prefix.length > (others.length > 1 ? 1 : 2) || others.every((word) => word === first));
  return isPrefix && rests.every(({ length }) => length > 0) ? rests : names;
}

import { quoteLiteral, type ResultSet } from '../db/database.js';
import { isText, isTextArray, type TableColumn } from '../schema/table.js';
import { editDistance } from '../text/edit-distance.js';
import { foldText } from '../text/words.js';

/** A value as a column has it now. */
export type LiveValue = { value: string; count: number };

const MAX_READ = 50_000;
/** How much longer or shorter another spelling can be, through spaces, punctuation and typos. */
const LENGTH_MARGIN = 6;

const compact = (text: string): string => foldText(text).replaceAll(' ', '');

/** Whether two texts differ only in case, accents, spacing, punctuation or a typo. Other digits make another value. */
export function isSpellingOf(text: string, value: string): boolean {
  const [one, other] = [compact(text), compact(value)];
  const typos = other.length < 5 ? 0 : other.length < 10 ? 1 : 2;
  return one.replace(/\D/g, '') === other.replace(/\D/g, '') && editDistance(one, other, typos) <= typos;
}

/** Reads a column for every spelling of some values, since the index may be out of date and has only the frequent ones. */
export async function liveSpellings(
  query: (sql: string) => Promise<ResultSet>,
  { table, column }: TableColumn,
  values: string[],
): Promise<LiveValue[]> {
  if (!isText(column)) return [];
  const item = isTextArray(column) ? `unnest(${column.quoted})` : column.quoted;
  const lengths = values.map(({ length }) => length);
  const plain = (text: string): string => `lower(regexp_replace(${text}, '[^[:alnum:]]', '', 'g'))`;
  const wanted = values.map((value) => plain(quoteLiteral(value.replaceAll('\0', '')))).join(', ');
  const { rows } = await query(`
    select item, count(*) from (select ${item}::text collate "C" as item from ${table.id}) items
    where length(btrim(item)) between ${Math.min(...lengths) - LENGTH_MARGIN} and ${Math.max(...lengths) + LENGTH_MARGIN}
    group by 1 order by ${plain('item')} in (${wanted}) desc, 2 desc, 1 limit ${MAX_READ}`);
  return rows.flatMap(([text, count]) =>
    text && values.some((value) => isSpellingOf(text, value)) ? { value: text, count: Number(count) } : [],
  );
}

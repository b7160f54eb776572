import { bullets } from '../../base/text/markdown.js';
import { listPassage, type Passage, type Tone } from '../../runtime/extensions/passage.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import type { TableColumn } from '../schema/table.js';
import { idOf } from '../verify/agreed.js';
import type { Linking } from '../verify/linking.js';
import { FILES, hasArtifact, type SqlContext, workspaceOf } from './context.js';
import { describeIndexAge } from './describe.js';
import { carriedLinking, conceptKey, linkingIfAny, normalizeSql } from './linking.js';
import { unseenMemories } from './recall.js';
import { spellingsToShow } from './spellings.js';

/** A row of a view. Two linkings have the same item if they have the same `key`. */
type Item = { key: string; cells: string[]; tone?: Tone };

const HEADINGS = {
  Tables: ['Table', 'Columns', 'Why'],
  Joins: ['Column', 'Equals', 'Key', 'Why'],
  Values: ['Term', 'Column', 'Value', 'Its rows'],
  Formulas: ['Concept', 'SQL'],
};
const NO_KEY = 'FOLLOWS NO KEY';
const FILTERS = { include: 'kept', exclude: 'left out' };

/** What a reviewer needs beside the linking: the question, each part as a table, and what may be wrong with it. */
export async function linkingViews(context: SqlContext): Promise<Passage[]> {
  const linking = linkingIfAny(context);
  if (!linking) return [];
  const workspace = await workspaceOf(context);
  const catalog = await workspace.sources.catalog();
  const [items, carried] = [itemsOf(linking, catalog), itemsOf(carriedLinking(context), catalog)];
  const earlier = context.settings?.follows?.run;
  const tables = (Object.keys(HEADINGS) as (keyof typeof HEADINGS)[]).map((title): Passage => {
    const has = (some: Item[], { key }: Item): boolean => some.some((one) => one.key === key);
    const marked = (item: Item, mark: string): Item =>
      earlier === undefined ? item : { ...item, cells: [mark, ...item.cells] };
    const all = [
      ...items[title].map((item) => marked(item, has(carried[title], item) ? 'same' : 'new')),
      ...carried[title].flatMap((item) => (has(items[title], item) ? [] : marked({ ...item, tone: 'bad' }, 'dropped'))),
      ...(title === 'Formulas' ? rejectedFormulas(context).map((item) => marked(item, '')) : []),
    ];
    const [rows, tones] = [all.map(({ cells }) => cells), all.map(({ tone }) => tone ?? null)];
    const columns = earlier === undefined ? HEADINGS[title] : [`Since ${earlier}`, ...HEADINGS[title]];
    return {
      title,
      body: bullets(rows.map((cells) => cells.filter(Boolean).join(' | '))),
      table: { columns, rows, tones },
    };
  });
  const isUnseen = hasArtifact(context, FILES.question) && context.decisions('question_rewritten').length === 0;
  const spellings = await spellingsToShow(context, linking);
  const age = linking.values.length > 0 && workspace.indexedAt();
  return [
    { title: 'The question, as the agent understood it', body: isUnseen ? context.read(FILES.question).trim() : '' },
    ...tables,
    listPassage('Values that the linking leaves out', spellings, 'warning'),
    {
      title: 'Where the values came from',
      body: age ? `${describeIndexAge(age)} Their columns were also read live.` : '',
    },
    ...(await unseenMemories(context)),
  ].filter(({ body }) => body !== '');
}

const rejectedFormulas = (context: SqlContext): Item[] =>
  context
    .decisions('concept_formula_rejected')
    .map(({ subject, detail }) => ({ key: subject, cells: [`${subject} (rejected)`, detail], tone: 'bad' }));

function itemsOf(
  { candidates, joins, values, formulas }: Required<Linking>,
  catalog: SchemaCatalog,
): Record<keyof typeof HEADINGS, Item[]> {
  const columnKey = (name: string): string => {
    const entry = catalog.column(name);
    return entry ? idOf(entry) : name;
  };
  return {
    Tables: candidates.map(({ table, promoted, columns = [], reason = '' }) => ({
      key: `${catalog.table(table)?.id ?? table} ${promoted !== false}`,
      cells: [promoted === false ? `${table} (turned down)` : table, columns.join(', '), reason],
      tone: promoted === false ? 'bad' : undefined,
    })),
    Joins: joins.map(({ left, right, reason = '' }) => {
      const key = describeKey(catalog.column(left), catalog.column(right));
      const tone = key === NO_KEY ? 'warning' : undefined;
      return { key: [left, right].map(columnKey).sort().join(), cells: [left, right, key, reason], tone };
    }),
    Values: values.map(({ term = '', column, value, filter }) => ({
      key: JSON.stringify([columnKey(column), value, filter]),
      cells: [term, column, value, filter ? FILTERS[filter] : ''],
    })),
    Formulas: formulas.map(({ concept, sql }) => ({
      key: `${conceptKey(concept)} ${normalizeSql(sql)}`,
      cells: [concept, sql],
    })),
  };
}

/** Whether a join follows a foreign key, or joins two columns that refer to the same one. */
function describeKey(left?: TableColumn, right?: TableColumn): string {
  if (!left || !right) return '';
  const targetsOf = ({ table, column }: TableColumn): string[] =>
    table.keys.flatMap(({ columns, target }) =>
      target && columns.includes(column.quoted)
        ? `${target.table}.${target.columns[columns.indexOf(column.quoted)]}`
        : [],
    );
  if (targetsOf(left).includes(idOf(right)) || targetsOf(right).includes(idOf(left))) return 'foreign key';
  const shared = targetsOf(left).find((id) => targetsOf(right).includes(id));
  return shared ? `both refer to ${shared}` : NO_KEY;
}

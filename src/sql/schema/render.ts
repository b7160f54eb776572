import { quoteLiteral } from '../db/database.js';
import { type ColumnStatistics, describeStatistics } from './statistics.js';
import { type Column, columnId, isText, type Key, type Table } from './table.js';

type SchemaFormat = 'markdown' | 'mschema' | 'json';

/** Looks up a column's most frequent values by its id. */
export type ExampleLookup = (column: string) => string[];

type StatisticsById = Map<string, ColumnStatistics>;

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();
const referencesOf = ({ target }: Key): string =>
  target ? `references ${target.table} (${target.columns.join(', ')})` : '';

/** Describes tables as text. `mschema` is the M-Schema format of text-to-SQL prompts. */
export function render(
  format: SchemaFormat,
  database: string,
  tables: Table[],
  examples: ExampleLookup,
  statistics?: StatisticsById,
): string {
  if (format === 'json') return JSON.stringify(asData(database, tables, examples, statistics), null, 2);
  if (format === 'mschema') return renderMSchema(database, tables, examples);
  return tables.map((table) => renderMarkdown(table, examples, statistics)).join('\n\n');
}

/** The tables with example values, as JSON output shows them. */
export function asData(
  database: string,
  tables: Table[],
  examples: ExampleLookup,
  statistics?: StatisticsById,
): object {
  const shown = tables.map((table) => ({
    ...table,
    onPath: undefined,
    columns: table.columns.map((column) => {
      const { category: _, ...rest } = column;
      return { ...rest, examples: examples(columnId(table, column)), ...statistics?.get(columnId(table, column)) };
    }),
  }));
  return { database, tables: shown };
}

/** Markdown within `budget` bytes. If it is too long, each table gets an equal share, key columns first. */
export function renderWithin(
  tables: Table[],
  examples: ExampleLookup,
  budget: number,
  statistics?: StatisticsById,
): string {
  const full = render('markdown', '', tables, examples, statistics);
  if (Buffer.byteLength(full) <= budget) return full;
  const share = budget / tables.length;
  const parts = tables.map((table) => {
    const isKey = ({ quoted }: Column): number => Number(table.keys.some(({ columns }) => columns.includes(quoted)));
    const names = table.columns.toSorted((a, b) => isKey(b) - isKey(a)).map(({ quoted, type }) => `${quoted} ${type}`);
    let room = share - table.id.length - 30;
    const fitting = names.filter((name) => {
      room -= Buffer.byteLength(name) + 2;
      return room >= 0;
    });
    const more = names.length > fitting.length ? [`and ${names.length - fitting.length} more`] : [];
    return `- ${table.id}: ${[...fitting, ...more].join(', ')}`;
  });
  return `These are shortened to fit. Ask for one table to see all of it.\n\n${parts.join('\n')}`;
}

function renderMarkdown(table: Table, examples: ExampleLookup, statistics?: StatisticsById): string {
  const lines = table.columns.map((column) => {
    const columnKeys = table.keys.filter(({ columns }) => columns.length === 1 && columns[0] === column.quoted);
    const values = (column.labels ?? examples(columnId(table, column))).map((value) =>
      oneLine(isText(column) ? quoteLiteral(value) : value),
    );
    const measured = statistics?.get(columnId(table, column));
    const facts = [
      `\`${column.quoted}\` ${column.type}${column.nullable ? '' : ' not null'}`,
      ...columnKeys.map((key) => referencesOf(key) || `${key.kind} key`),
      oneLine(column.comment ?? ''),
      values.length > 0 ? `${column.labels ? 'one of' : 'such as'} ${values.join(', ')}` : '',
      measured && describeStatistics(measured),
    ];
    return `- ${facts.filter(Boolean).join('; ')}`;
  });
  const keys = table.keys
    .filter(({ columns }) => columns.length > 1)
    .map((key) => `- ${key.kind} key (${key.columns.join(', ')}) ${referencesOf(key)}`.trimEnd());
  const size = table.rows === undefined ? '' : `, about ${table.rows} rows`;
  return [`### ${table.id} (${table.kind}${size})`, oneLine(table.comment ?? ''), [...lines, ...keys].join('\n')]
    .filter(Boolean)
    .join('\n\n');
}

function renderMSchema(database: string, tables: Table[], examples: ExampleLookup): string {
  const blocks = tables.map((table) => {
    const primary = table.keys.find(({ kind }) => kind === 'primary')?.columns ?? [];
    const fields = table.columns.map((column) => {
      const values = column.labels ?? mSchemaExamples(column, examples(columnId(table, column)));
      const facts = [
        `${column.quoted}:${/[".]/.test(column.type) ? column.type : column.type.replace(/\(.*?\)/, '').toUpperCase()}`,
        column.comment,
        primary.includes(column.quoted) && 'Primary Key',
        values.length > 0 && `Examples: [${values.join(', ')}]`,
      ];
      return oneLine(`(${facts.filter(Boolean).join(', ')})`);
    });
    return `# Table: ${oneLine([table.id, table.comment].filter(Boolean).join(', '))}\n[\n${fields.join(',\n')}\n]`;
  });
  const ids = new Set(tables.map(({ id }) => id));
  const foreignKeys = tables.flatMap(({ id, keys }) =>
    keys.flatMap(({ columns, target }) =>
      target && ids.has(target.table)
        ? columns.map((name, at) => `${id}.${name}=${target.table}.${target.columns[at]}`)
        : [],
    ),
  );
  const footer = foreignKeys.length > 0 ? ['【Foreign keys】', ...foreignKeys] : [];
  return [`【DB_ID】 ${database}`, '【Schema】', ...blocks, ...footer].join('\n');
}

/** M-Schema shows one example of a date or a long string, and none of a very long string. */
function mSchemaExamples({ category }: Column, values: string[]): string[] {
  const longest = Math.max(...values.map(({ length }) => length));
  return values.slice(0, longest > 50 ? 0 : longest > 20 || category === 'D' ? 1 : 3);
}

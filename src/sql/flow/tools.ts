import { field } from '../../base/json.js';
import { bullets, fenced } from '../../base/text/markdown.js';
import type { ToolDefinition, WritingContext } from '../../runtime/extensions/types.js';
import { QueryError } from '../db/database.js';
import { renderWithin } from '../schema/render.js';
import { KINDS, type Kind } from '../search/searcher.js';
import { asJson, FILES, hasArtifact, type SqlSettings, workspaceOf } from './context.js';
import { ctesOf, testCtes } from './ctes.js';
import { finalCteProblems, tableProblems } from './final-query.js';
import { type QueryTestResult, testQuery } from './query-tests.js';
import { grid, hitsInWords, outcomeInWords } from './describe.js';

type Writing = WritingContext<SqlSettings>;

const MAX_LISTED = 200;
const SCHEMA_BYTES = 50_000;

const taking = (required: string[], properties: object): object => ({
  type: 'object',
  additionalProperties: false,
  required,
  properties,
});

/** Runs the phase's SQL files, and keeps what came of each in its generated artifact. */
export async function runFiles(context: Writing): Promise<[file: string, QueryTestResult][]> {
  if (context.generated.includes(FILES.tests)) {
    const tests = await testCtes(context);
    if (tests.ctes.length > 0) context.write(FILES.tests, asJson(tests));
    else context.remove(FILES.tests);
    return tests.ctes.map((outcome) => [`${FILES.ctes}${outcome.name}.sql`, outcome]);
  }
  if (!context.generated.includes(FILES.preview)) return [];
  const outcome = hasArtifact(context, FILES.final)
    ? await testQuery(context, context.read(FILES.final))
    : { hash: '', error: 'It is missing.' };
  context.write(FILES.preview, asJson(outcome));
  return [[FILES.final, outcome]];
}

/** None of them can change the database. */
export const tools: Record<string, ToolDefinition<SqlSettings>> = {
  search: {
    description:
      "Searches the warehouse's tables, columns and values, and the formulas, notes and earlier decisions about it. A value is found despite case, accents and typos, in every column that holds it.",
    args: taking(['text'], {
      text: { type: 'string', minLength: 1 },
      kind: { enum: KINDS, description: 'Default: all.' },
      limit: { type: 'integer', minimum: 1, maximum: 200 },
    }),
    async run(context, args) {
      const { text, kind, limit } = args as { text: string; kind?: Kind; limit?: number };
      const warnings: string[] = [];
      const hits = await (await workspaceOf(context)).search(text, {
        kind,
        limit,
        onWarning: (warning) => warnings.push(warning),
      });
      return [...warnings, hitsInWords(hits)].join('\n\n');
    },
  },
  schema: {
    description:
      'Describes tables: columns, types, keys, comments and frequent values. With none named, it lists them.',
    args: taking([], { tables: { type: 'array', items: { type: 'string' }, maxItems: 50 } }),
    async run(context, args) {
      const workspace = await workspaceOf(context);
      const catalog = await workspace.stock.catalog();
      const names = (field(args, 'tables') ?? []) as string[];
      if (names.length === 0) {
        const { length } = catalog.tables;
        return length > MAX_LISTED
          ? `There are ${length} tables. Search for those that you need.`
          : bullets(catalog.tables.map(({ id }) => id));
      }
      const tables = names.map((name) => {
        const table = catalog.table(name);
        if (table) return table;
        throw new QueryError(`There is no table ${name}. ${catalog.hint(name, 'table')}`);
      });
      return renderWithin(tables, await workspace.examples(), SCHEMA_BYTES);
    },
  },
  query: {
    description: 'Runs one SELECT, read-only, and gives its first rows, or its plan. ∅ is NULL.',
    args: taking(['sql'], { sql: { type: 'string' }, explain: { type: 'boolean' } }),
    async run(context, args) {
      const { sql, explain } = args as { sql: string; explain?: boolean };
      const workspace = await workspaceOf(context);
      if (explain) return fenced(await workspace.explain(sql));
      const result = await workspace.query(sql);
      return `${fenced(grid(result))}${result.more ? '\nThere are more rows.' : ''}`;
    },
  },
  test: {
    description: "Runs this phase's SQL files as the gate will, and gives what came of each.",
    args: taking([], {}),
    phases: ['cte', 'final_sql'],
    async run(context) {
      const ran = await runFiles(context);
      const hasFinal = ran.some(([file, { error }]) => file === FILES.final && error === undefined);
      const faults = [
        ...(await ctesOf(context)).faults,
        ...(hasFinal ? await tableProblems(context) : []),
        ...(hasFinal && hasArtifact(context, FILES.plan) ? await finalCteProblems(context) : []),
      ];
      return (
        [...faults, ...ran.map(([file, outcome]) => `${file}: ${outcomeInWords(outcome)}`)].join('\n\n') ||
        'There is no CTE to run.'
      );
    },
  },
};

import { field } from '../../base/json.js';
import { bullets, fenced } from '../../base/text/markdown.js';
import type { ToolDefinition, WritingContext } from '../../runtime/extensions/types.js';
import { QueryError } from '../db/database.js';
import { renderWithin } from '../schema/render.js';
import { KINDS, type Kind } from '../search/searcher.js';
import { FILES, hasArtifact, objectSchema, type SqlSettings, workspaceOf } from './context.js';
import { cteFile, ctesOf, testCtes } from './ctes.js';
import { describeHits, grid, testPassage } from './describe.js';
import { finalCteProblems, tableProblems } from './final-query.js';
import { type QueryTestResult, testQuery, writeGenerated } from './query-tests.js';

const MAX_LISTED = 200;
const SCHEMA_BYTES = 50_000;

/** Runs the phase's SQL files, and writes the results to its generated artifact. */
export async function runFiles(context: WritingContext<SqlSettings>): Promise<[file: string, QueryTestResult][]> {
  if (context.generated.includes(FILES.tests)) {
    const tests = await testCtes(context);
    writeGenerated(context, FILES.tests, tests.ctes.length > 0 ? tests : undefined);
    return tests.ctes.map((result) => [cteFile(result.name), result]);
  }
  if (!context.generated.includes(FILES.preview)) return [];
  const result = hasArtifact(context, FILES.final)
    ? await testQuery(context, context.read(FILES.final))
    : { hash: '', error: 'It is missing.' };
  writeGenerated(context, FILES.preview, result);
  return [[FILES.final, result]];
}

/** The agent's SQL tools. None of them can change the database. */
export const tools: Record<string, ToolDefinition<SqlSettings>> = {
  search: {
    description:
      "Searches the warehouse's tables, columns and values, and the formulas, notes and earlier decisions about it. A value is found despite case, accents and typos, in every column that holds it.",
    args: objectSchema(['text'], {
      text: { type: 'string', minLength: 1 },
      kind: { enum: KINDS, description: 'Default: all.' },
      limit: { type: 'integer', minimum: 1, maximum: 200 },
    }),
    async run(context, args) {
      const { text, kind, limit } = args as { text: string; kind?: Kind; limit?: number };
      const warnings: string[] = [];
      const onWarning = (warning: string): void => void warnings.push(warning);
      const hits = await (await workspaceOf(context)).search(text, { kind, limit, onWarning });
      return [...warnings, describeHits(hits)].join('\n\n');
    },
  },
  schema: {
    description:
      'Describes tables: columns, types, keys, comments and frequent values. With none named, it lists them.',
    args: objectSchema([], { tables: { type: 'array', items: { type: 'string' }, maxItems: 50 } }),
    async run(context, args) {
      const workspace = await workspaceOf(context);
      const catalog = await workspace.sources.catalog();
      const names = (field(args, 'tables') ?? []) as string[];
      if (names.length === 0) {
        const { length } = catalog.tables;
        if (length > MAX_LISTED) return `There are ${length} tables. Search for those that you need.`;
        return bullets(catalog.tables.map(({ id }) => id));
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
    args: objectSchema(['sql'], { sql: { type: 'string' }, explain: { type: 'boolean' } }),
    async run(context, args) {
      const { sql, explain } = args as { sql: string; explain?: boolean };
      const workspace = await workspaceOf(context);
      if (explain) return fenced(await workspace.explain(sql));
      const result = await workspace.query(sql);
      return `${fenced(grid(result))}${result.more ? '\nThere are more rows.' : ''}`;
    },
  },
  test: {
    description: "Runs this phase's SQL files as the gate will, and gives the result of each.",
    args: objectSchema([], {}),
    phases: ['cte', 'final_sql'],
    async run(context) {
      const results = await runFiles(context);
      const hasFinal = results.some(([file, { error }]) => file === FILES.final && error === undefined);
      const problems = [
        ...(await ctesOf(context)).faults,
        ...(hasFinal ? await tableProblems(context) : []),
        ...(hasFinal && hasArtifact(context, FILES.plan) ? await finalCteProblems(context) : []),
      ];
      const reports = results.map(([file, result]) => `${file}: ${testPassage('', result).body}`);
      return [...problems, ...reports].join('\n\n') || 'There is no CTE to run.';
    },
  },
};

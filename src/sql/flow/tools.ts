import { field } from '../../base/json.js';
import { bullets, fenced } from '../../base/text/markdown.js';
import type { ToolDefinition, WritingContext } from '../../runtime/extensions/types.js';
import { QueryError } from '../db/database.js';
import { renderWithin } from '../schema/render.js';
import { KINDS, type Kind } from '../search/searcher.js';
import { objectSchema } from '../verify/linking.js';
import { FILES, hasArtifact, type SqlContext, type SqlSettings, workspaceOf } from './context.js';
import { type CteTests, cteFile, ctesOf, testCtes } from './ctes.js';
import { describeHits, describeIndexAge, grid, testPassage } from './describe.js';
import { finalCteProblems, openFindings } from './final-query.js';
import { readLinking } from './linking.js';
import { linkingDisagreements } from './linking-agrees.js';
import { missingReferences } from './linking-exists.js';
import { resultNotes, updatePreview } from './preview.js';
import { writeGenerated } from './query-tests.js';
import { otherSpellings, spellingsMissedBy } from './spellings.js';

const MAX_LISTED = 200;
const SCHEMA_BYTES = 50_000;

/** Runs the planned CTEs, and writes the results to their generated artifact. */
export async function updateCteTests(context: WritingContext<SqlSettings>): Promise<CteTests> {
  const tests = await testCtes(context);
  writeGenerated(context, FILES.tests, tests.ctes.length > 0 ? tests : undefined);
  return tests;
}

async function linkingReport(context: SqlContext): Promise<string[]> {
  const problems = [...(await missingReferences(context)), ...(await linkingDisagreements(context, false))];
  const warnings = await otherSpellings(await workspaceOf(context), readLinking(context).values);
  return [problems.length > 0 ? bullets(problems) : `${FILES.linking} names only what exists.`, bullets(warnings)];
}

async function cteReport(context: WritingContext<SqlSettings>): Promise<string[]> {
  const { ctes } = await updateCteTests(context);
  return [
    ...(await ctesOf(context)).faults,
    ...ctes.map((result) => `${cteFile(result.name)}: ${testPassage('', result).body}`),
  ];
}

async function finalReport(context: WritingContext<SqlSettings>): Promise<string[]> {
  const preview = await updatePreview(context);
  const result = `${FILES.final}: ${testPassage('', preview).body}`;
  if (preview.error !== undefined) return [result];
  const problems = [
    ...(hasArtifact(context, FILES.plan) ? await finalCteProblems(context) : []),
    ...openFindings(context),
  ];
  return [...problems, result, bullets(resultNotes(preview))];
}

/** The agent's SQL tools. None of them can change the database. */
export const tools: Record<string, ToolDefinition<SqlSettings>> = {
  search: {
    description:
      "Searches the warehouse's tables, columns and values, and the formulas, notes and earlier decisions about it. A value is found despite case, accents and typos, in every column that holds it. Names match by spelling, so if the schema is in another language than the question, search in the schema's language too.",
    args: objectSchema(['text'], {
      text: { type: 'string', minLength: 1 },
      kind: { enum: KINDS, description: 'Default: all.' },
      limit: { type: 'integer', minimum: 1, maximum: 200 },
    }),
    async run(context, args) {
      const { text, kind, limit } = args as { text: string; kind?: Kind; limit?: number };
      const warnings: string[] = [];
      const onWarning = (warning: string): void => void warnings.push(warning);
      const workspace = await workspaceOf(context);
      const hits = await workspace.search(text, { kind, limit, onWarning });
      const live = kind === 'values' ? await spellingsMissedBy(workspace, hits) : [];
      const indexedAt = (kind ?? 'values') === 'values' && workspace.indexedAt();
      const notes = [
        live.length > 0 && `Also in the database now:\n${bullets(live)}`,
        indexedAt && describeIndexAge(indexedAt),
      ];
      return [...warnings, describeHits(hits), ...notes].filter(Boolean).join('\n\n');
    },
  },
  schema: {
    description:
      'Describes tables: columns, types, keys, comments, frequent values, share of NULLs, distinct count and range. With none named, it lists them.',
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
      return renderWithin(tables, await workspace.examples(), SCHEMA_BYTES, await workspace.statistics(tables));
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
    description:
      "Checks this phase's files as the gate will: the linking's names, or each query's result and findings.",
    args: objectSchema([], {}),
    phases: ['schema_linking', 'cte', 'final_sql'],
    async run(context) {
      const { generated } = context;
      const report = generated.includes(FILES.preview)
        ? finalReport
        : generated.includes(FILES.tests)
          ? cteReport
          : linkingReport;
      return (await report(context)).filter(Boolean).join('\n\n') || 'There is no CTE to run.';
    },
  },
};

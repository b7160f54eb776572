import type { ConditionDefinition, Extension } from '../../runtime/extensions/types.js';
import type { ConditionInputs } from '../../workflow/condition.js';
import { LINKING_SCHEMA } from '../verify/linking.js';
import { FILES, SETTINGS_SCHEMA, type SqlContext, type SqlSettings } from './context.js';
import { cteProblems } from './ctes.js';
import { changedExport, writeDatamart } from './datamart.js';
import { finalCteProblems, openFindings, runProblems, tableProblems } from './final-query.js';
import { fixtures } from './fixtures.js';
import { readLinking } from './linking.js';
import { LINKING_DECISIONS, linkingDisagreements } from './linking-agrees.js';
import { missingReferences } from './linking-exists.js';
import { sections, views } from './passages.js';
import { updatePreview } from './preview.js';
import { writeGenerated } from './query-tests.js';
import { recall, unknownMemories } from './recall.js';
import { download, result } from './result.js';
import { saveChosen } from './saving.js';
import { recordSpellings } from './spellings.js';
import { tools, updateCteTests } from './tools.js';

/** Defines a condition. `subject` is the only argument that a workflow may give it: a file or a decision type. */
function condition(
  subject: string,
  description: string,
  reads: ConditionInputs,
  problemsOf: (context: SqlContext) => string[] | Promise<string[]>,
): ConditionDefinition<SqlSettings> {
  return {
    args: { const: subject },
    reads: () => reads,
    describe: () => description,
    async check(context) {
      const problems = await problemsOf(context);
      return problems.length === 0 || problems;
    },
  };
}

const { linking, plan, ctes, tests, final, preview, recalled, question, view } = FILES;

/** The extension behind the `nl2sql` workflow: its conditions, tools, generated artifacts and views. */
export const sql: Extension<SqlSettings> = {
  name: 'sql',
  settings: SETTINGS_SCHEMA,
  schemas: { linking: LINKING_SCHEMA },
  // Each query has its own timeout, and the first search reads the values of every table.
  timeout: 86_400,
  conditions: {
    memory_exists: condition(
      'memory_applied',
      'each memory_applied names a decision that was saved',
      { decisions: ['memory_applied'] },
      unknownMemories,
    ),
    linking_exists: condition(
      linking,
      `${linking} names only tables, columns and values that exist`,
      { files: [linking] },
      async (context) => {
        const problems = await missingReferences(context);
        if (problems.length === 0) await recordSpellings(context, readLinking(context));
        return problems;
      },
    ),
    linking_agrees: condition(
      linking,
      `${linking} has just the tables, values and formulas that were decided`,
      { files: [linking], decisions: LINKING_DECISIONS },
      (context) => linkingDisagreements(context, true),
    ),
    linking_has_decisions: condition(
      linking,
      `${linking} has each table, value and formula that was decided, and none that was rejected`,
      { files: [linking], decisions: LINKING_DECISIONS },
      (context) => linkingDisagreements(context, false),
    ),
    ctes_run: condition(
      plan,
      `each CTE in ${plan}, if there is one, has a file in ${ctes} that runs on the promoted tables`,
      { optional: [plan, ctes, tests], decisions: ['table_promoted', 'cte_approved'] },
      cteProblems,
    ),
    runs: condition(final, `${final} passes the guard and runs`, { files: [final, preview] }, runProblems),
    uses_promoted: condition(
      final,
      `${final} reads only promoted tables`,
      { files: [final], decisions: ['table_promoted'] },
      tableProblems,
    ),
    uses_confirmed: condition(
      final,
      `each CTE in ${final} is a confirmed one`,
      { files: [final], optional: [plan, ctes] },
      finalCteProblems,
    ),
    verified: condition(
      final,
      `${final} uses the linking's values, formulas and joins and repeats no rows, or the reviewer has accepted each finding`,
      { files: [final, preview], decisions: ['finding_accepted'] },
      openFindings,
    ),
    // This one does the saving, so that a failure reaches the agent as a reason.
    saved: condition(
      final,
      'the query and the formulas that the reviewer chose to keep are saved',
      { files: [final, linking], optional: [question], decisions: ['sql_approved', 'query_saved', 'formula_saved'] },
      saveChosen,
    ),
    export_changed: condition(
      FILES.export,
      'the rows have changed since the query was confirmed',
      { optional: [FILES.export] },
      async (context) => ((await changedExport(context)) ? [] : ['There is no export, or it has the confirmed rows.']),
    ),
  },
  tools,
  async generate(context) {
    if (context.generated.includes(tests)) await updateCteTests(context);
    if (context.generated.includes(preview)) await updatePreview(context);
    if (context.generated.includes(view)) await writeDatamart(context);
    if (!context.generated.includes(recalled)) return;
    // This file makes the phase non-empty, so that an agent cannot skip the recalled decisions.
    const hits = await recall(context);
    const found = hits.map(({ id, memory }) => ({ id, type: memory?.type, subject: memory?.subject }));
    writeGenerated(context, recalled, found.length > 0 ? found : undefined);
  },
  async beforeConfirm(context) {
    if (context.confirming === final && context.generated.includes(preview)) await updatePreview(context, true);
  },
  sections,
  views,
  result,
  download,
  fixtures,
};

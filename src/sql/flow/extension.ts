import type { ConditionDefinition, Extension } from '../../runtime/extensions/types.js';
import type { ConditionInputs } from '../../workflow/condition.js';
import { asJson, FILES, orTrue, SETTINGS_SCHEMA, type SqlContext, type SqlSettings } from './context.js';
import { cteProblems } from './ctes.js';
import { writeDatamart } from './datamart.js';
import { finalCteProblems, runProblems, tableProblems } from './final-query.js';
import { fixtures } from './fixtures.js';
import { LINKING_DECISIONS, LINKING_SCHEMA } from './linking.js';
import { linkingDisagreements } from './linking-agrees.js';
import { missingReferences } from './linking-exists.js';
import { sections, views } from './passages.js';
import { unknownMemories, recall } from './recall.js';
import { runFiles, tools } from './tools.js';

/** `subject` is the one file or decision type that may be written after its name. */
function condition(
  subject: string,
  words: string,
  reads: ConditionInputs,
  faultsOf: (context: SqlContext) => string[] | Promise<string[]>,
): ConditionDefinition<SqlSettings> {
  return {
    args: { const: subject },
    reads: () => reads,
    describe: () => words,
    check: async (context) => orTrue(await faultsOf(context)),
  };
}

const { linking, plan, ctes, tests, final, preview, recalled, view } = FILES;

/** What the `nl2sql` workflow needs beyond the core. */
export const sql: Extension<SqlSettings> = {
  name: 'sql',
  settings: SETTINGS_SCHEMA,
  schemas: { linking: LINKING_SCHEMA },
  // Each query has a deadline of its own, and a first search reads the values of every table.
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
      missingReferences,
    ),
    linking_agrees: condition(
      linking,
      `${linking} has just the tables, values and formulas that were decided`,
      { files: [linking], decisions: LINKING_DECISIONS },
      linkingDisagreements,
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
  },
  tools,
  async generate(context) {
    await runFiles(context);
    if (context.generated.includes(view)) await writeDatamart(context);
    if (!context.generated.includes(recalled)) return;
    // With this file the phase is not empty, so an agent cannot pass over what memory has.
    const found = (await recall(context)).map(({ id, memory }) => ({
      id,
      type: memory?.type,
      subject: memory?.subject,
    }));
    if (found.length > 0) context.write(recalled, asJson(found));
    else context.remove(recalled);
  },
  sections,
  views,
  fixtures,
};

import type { ConditionDefinition, Extension } from '../../runtime/extension.js';
import type { Reads } from '../../workflow/condition.js';
import { asJson, type Context, FILES, orTrue, SETTINGS_SCHEMA, type SqlSettings } from './context.js';
import { cteFaults } from './ctes.js';
import { writeDatamart } from './datamart.js';
import { ownCteFaults, runFaults, tableFaults } from './final.js';
import { fixtures } from './fixtures.js';
import { LINKING_DECISIONS, LINKING_SCHEMA } from './linking.js';
import { disagreements } from './linking-agrees.js';
import { missingFrom } from './linking-exists.js';
import { sections, views } from './passages.js';
import { recall } from './recall.js';
import { runFiles, tools } from './tools.js';

function onFile(
  file: string,
  words: string,
  reads: Reads,
  faultsOf: (context: Context) => string[] | Promise<string[]>,
): ConditionDefinition<SqlSettings> {
  return {
    args: { const: file },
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
    linking_exists: onFile(
      linking,
      `${linking} names only tables, columns and values that exist`,
      { files: [linking] },
      missingFrom,
    ),
    linking_agrees: onFile(
      linking,
      `${linking} has just the tables, values and formulas that were decided`,
      { files: [linking], decisions: LINKING_DECISIONS },
      disagreements,
    ),
    ctes_run: onFile(
      plan,
      `each CTE in ${plan}, if there is one, has a file in ${ctes} that runs on the promoted tables`,
      { optional: [plan, ctes, tests], decisions: ['table_promoted', 'cte_approved'] },
      cteFaults,
    ),
    runs: onFile(final, `${final} passes the guard and runs`, { files: [final, preview] }, runFaults),
    uses_promoted: onFile(
      final,
      `${final} reads only promoted tables`,
      { files: [final], decisions: ['table_promoted'] },
      tableFaults,
    ),
    uses_confirmed: onFile(
      final,
      `each CTE in ${final} is a confirmed one`,
      { files: [final], optional: [plan, ctes] },
      ownCteFaults,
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

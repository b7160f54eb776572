import { groupBy } from '../../base/group-by.js';
import { QueryError } from '../db/database.js';
import type { AgreedLinking } from './agreed.js';
import { fanOutFindings } from './fan-out.js';
import { finding, type SqlFinding } from './finding.js';
import { formulaParts } from './formula-parts.js';
import { FormulaChecker } from './formulas.js';
import type { Inspection } from './inspection.js';
import { joinFindings } from './joins.js';
import { ValueChecker } from './values.js';

/** Whether a query is the one that its linking describes. */
export interface Verification {
  ok: boolean;
  findings: SqlFinding[];
}

/** Each way in which a query that runs differs from its linking. `ctes` names those that it must read. */
export async function findingsOf(
  inspection: Inspection,
  linking: AgreedLinking,
  ctes: string[] = [],
): Promise<SqlFinding[]> {
  const { reached, catalog } = inspection;
  const findings = [...tableFindings(inspection, linking)];
  for (const name of ctes.filter((one) => !reached.sources.some(({ cte }) => cte === one)))
    findings.push(finding('unread_cte', `The confirmed CTE ${name} is not read.`, 'Build the result on it.'));
  // A check that cannot run is a finding too, so that a person decides whether to do without it.
  const check = async (what: string, run: () => Promise<SqlFinding[]>): Promise<void> => {
    const unverified = (error: unknown): SqlFinding[] => {
      if (!(error instanceof QueryError)) throw error;
      return [finding('unverified', `${what} could not be checked.`, error.message)];
    };
    findings.push(...(await run().catch(unverified)));
  };

  const values = new ValueChecker(inspection, linking);
  for (const value of linking.values) await check(`The value ${value.value}`, () => values.check(value));
  findings.push(...values.unagreed());
  const formulaJoins: [string, string][] = [];
  const formulas = linking.formulas.length > 0 ? new FormulaChecker(inspection) : undefined;
  for (const formula of linking.formulas) {
    await check(`The formula for ${formula.concept}`, async () => {
      const parts = await formulaParts(formula.sql, linking.tables, catalog);
      formulaJoins.push(...parts.joins);
      return formulas?.check(formula, parts) ?? [];
    });
  }
  await check('The joins', () => joinFindings(inspection, linking, formulaJoins));
  for (const block of reached.blocks)
    await check('Whether a join repeats rows', () => fanOutFindings(inspection, block));
  return groupBy(findings, ({ subject }) => subject).map(([first]) => first);
}

function tableFindings({ reached }: Inspection, { tables }: AgreedLinking): SqlFinding[] {
  const read = [...new Set(reached.sources.flatMap(({ table }) => table ?? []))];
  if (read.length === 0)
    return [finding('no_table', 'The result reads no table.', 'Compute it from the tables of the linking.')];
  const unagreed = read.filter((table) => !tables.includes(table));
  return unagreed.map(({ id }) =>
    finding('unagreed_table', `It reads ${id}, which is not promoted.`, 'Do without it.'),
  );
}

import { join } from 'node:path';
import { loadModule } from 'libpg-query';
import { verifyQuery } from '../dist/sql.js';
import { requireSets, setAt, workspaceOf } from './sql-sets.js';
import { linkingOf, partsOf, spoil } from './sql-spoil.js';

const rowsOf = async (workspace, sql) =>
  (await workspace.queryUnguarded(sql)).rows
    .map((row) => JSON.stringify(row))
    .sort()
    .join('\n');

/** A value of the first value's column that the query does not name. */
async function otherValue(workspace, { values }) {
  if (values.length === 0) return undefined;
  const { rows } = await workspace.queryUnguarded(
    `select distinct ${values[0].column.quoted} from ${values[0].table.id} order by 1 limit 9`,
  );
  return rows.flat().find((text) => text !== null && !values.some(({ value }) => value === text)) ?? '0';
}

async function outcomesOf(scratch, set) {
  const [gold, spoilt] = [[], []];
  for (const db of set.databases) {
    const workspace = await workspaceOf(join(scratch, `${set.name}-${db}`), [set.fileOf(db)]);
    const tables = await workspace.tables();
    const questions = set.questions.filter((one) => one.db === db && one.pg_runs);
    // Spider asks each query in two ways.
    for (const question of new Map(questions.map((one) => [one.sql, one])).values()) {
      const parts = partsOf(question, tables);
      const { findings } = await verifyQuery(workspace, linkingOf(parts), question.sql);
      gold.push({ sql: question.sql, findings });
      const rows = await rowsOf(workspace, question.sql);
      const known = findings.map(({ subject }) => subject);
      for (const [way, sql, linking = linkingOf(parts)] of spoil(
        question,
        parts,
        tables,
        await otherValue(workspace, parts),
      )) {
        const other = await rowsOf(workspace, sql).catch(() => rows);
        if (other === rows) continue;
        const found = (await verifyQuery(workspace, linking, sql)).findings.filter(
          ({ kind, subject }) =>
            kind !== 'unverified' &&
            (!known.includes(subject) || (kind === 'fan_out' && way === 'a join repeats rows')),
        );
        spoilt.push({ way, sql, isFound: found.length > 0 });
      }
    }
    await workspace.close();
  }
  return { gold, spoilt };
}

/** `VERBOSE=1` also prints each gold query that has a finding, and each spoilt one that has none. */
export async function verify(scratch, { data }) {
  requireSets(data);
  await loadModule();
  const figures = [];
  for (const set of [setAt(data, 'defog'), setAt(data, 'spider-dev')]) {
    const { gold, spoilt } = await outcomesOf(scratch, set);
    const has = (isFanOut) =>
      gold.filter(({ findings }) => findings.some(({ kind }) => (kind === 'fan_out') === isFanOut));
    // A query that reads no table is too easy to find, so it does not count towards the target.
    const hard = spoilt.filter(({ way }) => way !== 'no table is read');
    const missed = spoilt.filter(({ isFound }) => !isFound);
    if (process.env.VERBOSE) {
      for (const { sql, findings } of [...has(false), ...has(true)])
        console.log(`${sql}\n  ${findings.map(({ message }) => message).join('\n  ')}`);
      for (const { way, sql } of missed) console.log(`Missed, ${way}: ${sql}`);
    }
    const ways = [...new Set(spoilt.map(({ way }) => way))].map((way) => {
      const own = spoilt.filter((one) => one.way === way);
      return `${way}: ${own.filter(({ isFound }) => isFound).length} of ${own.length}`;
    });
    const share = { unit: '', digits: 3 };
    figures.push(
      {
        ...share,
        name: `${set.name}: gold with no finding but fan-out`,
        value: 1 - has(false).length / gold.length,
        least: 0.98,
        detail: `${gold.length} queries, ${has(true).length} with a fan-out`,
      },
      {
        ...share,
        name: `${set.name}: spoilt queries with a finding`,
        value: hard.filter(({ isFound }) => isFound).length / hard.length,
        least: 0.95,
        detail: `${hard.length} queries; ${ways.join('; ')}`,
      },
    );
  }
  return figures;
}

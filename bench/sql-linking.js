import { join } from 'node:path';
import { checkQuery } from '../dist/sql.js';
import { bm25 } from './bm25.js';
import { pooled, requireSets, setAt, workspaceOf } from './sql-sets.js';

const hasAll = (gold, found) => gold.every((name) => found.some((one) => one.toLowerCase() === name.toLowerCase()));

function figure(name, least, outcomes) {
  const share = (some, key) => some.filter((one) => one[key]).length / some.length;
  const [tuned, held] = [true, false].map((side) =>
    share(
      outcomes.filter(({ isTuned }) => isTuned === side),
      'ours',
    ).toFixed(3),
  );
  const detail = `tuned half ${tuned}, other half ${held}; BM25 ${share(outcomes, 'plain').toFixed(3)}; ${outcomes.length} questions`;
  return { name, value: share(outcomes, 'ours'), least, unit: '', digits: 3, detail };
}

async function tables(scratch, set, least) {
  const { workspace, schemaOf } = await pooled(join(scratch, set.name), set);
  const plain = bm25(
    (await workspace.tables()).map(({ schema, name, columns }) => [
      `${schema}.${name}`,
      [name, ...columns.map((one) => one.name)].join(' '),
    ]),
  );
  const outcomes = [];
  for (const { db, question, tables, isTuned } of set.questions) {
    const gold = tables.map((name) => `${schemaOf(db)}.${name}`);
    const hits = await workspace.search(question, { kind: 'tables', limit: 10 });
    outcomes.push({
      isTuned,
      ours: hasAll(
        gold,
        hits.map(({ schema, table }) => `${schema}.${table}`),
      ),
      plain: hasAll(gold, plain(question, 10)),
    });
  }
  await workspace.close();
  return figure(`${set.name}: all gold tables in 10, pooled`, least, outcomes);
}

/** Each database by itself: its columns, and its gold queries through the guard with and without the catalog. */
async function alone(scratch, set) {
  const [outcomes, refused] = [[], []];
  let queries = 0;
  for (const db of set.databases) {
    const workspace = await workspaceOf(join(scratch, `${set.name}-${db}`), [set.fileOf(db)]);
    const all = (await workspace.tables()).flatMap(({ name, columns }) =>
      columns.map((column) => `${name}.${column.name}`),
    );
    const plain = bm25(all.map((id) => [id, id]));
    for (const { question, columns, isTuned, sql, alternatives = [], pg_runs } of set.questions.filter(
      (one) => one.db === db,
    )) {
      const hits = await workspace.search(question, { kind: 'columns', limit: 20 });
      outcomes.push({
        isTuned,
        ours: hasAll(
          columns,
          hits.map(({ table, column }) => `${table}.${column}`),
        ),
        plain: hasAll(columns, plain(question, 20)),
      });
      for (const gold of pg_runs ? [sql, ...alternatives] : []) {
        const reason = (await checkQuery(gold)).reason ?? (await workspace.checkQuery(gold)).reason;
        // The sets say only whether the first alternative runs.
        const runs =
          !reason ||
          gold === sql ||
          (await workspace.queryUnguarded(gold).then(
            () => true,
            () => false,
          ));
        queries += Number(runs);
        if (reason && runs) refused.push(reason);
      }
    }
    await workspace.close();
  }
  const detail = [`${queries} queries`, ...new Set(refused)].join('; ');
  return [
    figure(`${set.name}: all gold columns in 20`, set.name === 'defog' ? 0.87 : undefined, outcomes),
    {
      name: `${set.name}: gold queries that the guard accepts`,
      value: 1 - refused.length / queries,
      least: 1,
      unit: '',
      digits: 3,
      detail,
    },
  ];
}

export async function linking(scratch, { data }) {
  requireSets(data);
  const [defog, spider] = [setAt(data, 'defog'), setAt(data, 'spider-dev')];
  return [
    await tables(scratch, defog, 0.95),
    await tables(scratch, spider, 0.99),
    ...(await alone(scratch, defog)),
    ...(await alone(scratch, spider)),
  ];
}

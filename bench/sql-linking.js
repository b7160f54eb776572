import { join } from 'node:path';
import { checkQuery } from '../dist/sql.js';
import { bm25 } from './bm25.js';
import { pooled, requireSets, setAt, workspaceOf } from './sql-sets.js';
import { variantOf } from './sql-variants.js';

const hasAll = (gold, found) => gold.every((name) => found.some((one) => one.toLowerCase() === name.toLowerCase()));

const share = (some, key) => some.filter((one) => one[key]).length / some.length;
const halfOf = (outcomes, side) => outcomes.filter(({ isTuned }) => isTuned === side);

function figure(name, least, outcomes) {
  const [tuned, held] = [true, false].map((side) => share(halfOf(outcomes, side), 'ours').toFixed(3));
  const detail = `tuned half ${tuned}, other half ${held}; BM25 ${share(outcomes, 'plain').toFixed(3)}; ${outcomes.length} questions`;
  return { name, value: share(outcomes, 'ours'), least, unit: '', digits: 3, detail };
}

/** A figure whose target is for the half on which the ranker was not tuned. */
function heldOutFigure(name, least, outcomes) {
  return { ...figure(`${name}, other half`, least, outcomes), value: share(halfOf(outcomes, false), 'ours') };
}

const LIMITS = { tables: 10, columns: 20 };
const VARIANTS = [
  { name: 'one schema', flat: true, least: 0.93 },
  { name: 'no vowels', short: true, least: 0.75 },
  { name: 'one schema, no vowels', flat: true, short: true, least: 0.75 },
];

/** For each question, whether a search finds all of its gold tables or columns. `goldOf` gives one's full name. */
async function outcomesOf(workspace, questions, kind, goldOf) {
  const plain = bm25(
    (await workspace.tables()).flatMap(({ schema, name, columns }) =>
      kind === 'tables'
        ? [[`${schema}.${name}`, [name, ...columns.map((one) => one.name)].join(' ')]]
        : columns.map((one) => [`${schema}.${name}.${one.name}`, `${name} ${one.name}`]),
    ),
  );
  const outcomes = [];
  for (const { db, question, isTuned, [kind]: names } of questions) {
    const gold = names.map((name) => goldOf(db, name));
    const hits = await workspace.search(question, { kind, limit: LIMITS[kind] });
    const found = hits.map(({ schema, table, column }) => [schema, table, column].filter(Boolean).join('.'));
    outcomes.push({ isTuned, ours: hasAll(gold, found), plain: hasAll(gold, plain(question, LIMITS[kind])) });
  }
  return outcomes;
}

/** All databases of a set in one, first as they are and then in each variant. */
async function together(scratch, set, least) {
  const { workspace: pool, schemaOf } = await pooled(join(scratch, set.name), set);
  const goldOf = (db, name) => `${schemaOf(db)}.${name}`.toLowerCase();
  const figures = [
    figure(
      `${set.name}: all gold tables in 10, pooled`,
      least,
      await outcomesOf(pool, set.questions, 'tables', goldOf),
    ),
    heldOutFigure(`${set.name}: columns, pooled`, 0.7, await outcomesOf(pool, set.questions, 'columns', goldOf)),
  ];
  const tables = await pool.tables();
  await pool.close();
  for (const [at, variant] of VARIANTS.entries()) {
    const { workspace, renamed } = await variantOf(join(scratch, `${set.name}-${at}`), pool, tables, variant);
    const measure = (kind) => outcomesOf(workspace, set.questions, kind, (db, name) => renamed.get(goldOf(db, name)));
    figures.push(heldOutFigure(`${set.name}: tables, ${variant.name}`, variant.least, await measure('tables')));
    if (variant.flat && variant.short)
      figures.push(heldOutFigure(`${set.name}: columns, ${variant.name}`, undefined, await measure('columns')));
    await workspace.close();
  }
  return figures;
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
    ...(await together(scratch, defog, 0.95)),
    ...(await together(scratch, spider, 0.99)),
    ...(await alone(scratch, defog)),
    ...(await alone(scratch, spider)),
  ];
}

// Thirteen bugs that users of other text-to-SQL tools have reported. Numbers 8 to 11 are in tests/unit/sql/check-query.test.js.
import { describe, expect, test } from 'vitest';
import { loadWorkflow, Runtime } from '../../../src/index.ts';
import { checkQuery } from '../../../src/sql/index.ts';
import { OWNER } from '../../support/project.js';
import { database, embedded, errorWith, opened, SERVER } from '../../support/warehouse.js';

const SQL = `create schema "Sales"; create schema hr; create type "Sales".state as enum ('Shipped', 'ON_HOLD');
  create table "Sales"."Order Lines" ("LineId" int primary key, "select" text, state "Sales".state);
  insert into "Sales"."Order Lines" values (1, 'quince', 'Shipped');
  create materialized view "Sales".totals as select count(*) as lines from "Sales"."Order Lines";
  create table hr.pay_slips (id int primary key, note text); insert into hr.pay_slips values (1, 'quince');
  create table staff (slip int references hr.pay_slips, bank_account text); insert into staff values (1, 'quince');
  create table events (at date) partition by range (at); create table events_2025 partition of events default;`;
const exclude = ['hr.pay_slips', 'staff.bank_account'];
const open = (files) => embedded(SQL, { relational: { exclude } }, { files });

/** A run in `schema_linking` whose reviewer has promoted these tables, with each task document so far. */
async function promoting({ root }, tables) {
  const runtime = new Runtime({ root, env: {}, reviewers: ['owner'], scratch: true });
  await runtime.start((await loadWorkflow('nl2sql', { root })).workflow, {
    id: 'r',
    task: 'The pay slips of quince',
    tier: 'careful',
    by: OWNER,
  });
  const documents = [];
  const act = async (kind, more) => {
    documents.push(await runtime.taskDocument('r'));
    expect((await runtime.execute('r', kind === 'complete' ? { kind } : { kind, by: OWNER, ...more })).reasons).toEqual(
      [],
    );
  };
  for (const kind of ['complete', 'approve', 'complete']) await act(kind);
  await runtime.write('r', 'runs/r/question.md', '## Assumptions\n\nNone.');
  await runtime.call('r', 'reviewer_confirm', {
    title: 'So?',
    artifact: 'question.md',
    decision: 'question_rewritten',
  });
  await act('answer', { answer: { confirm: true } });
  await act('complete');
  await runtime.call('r', 'reviewer_decide', {
    title: 'Which?',
    decision: 'table_promoted',
    options: tables.map((id) => ({ id, label: id })),
  });
  await act('answer', { answer: { choose: tables } });
  return { runtime, act, documents: [...documents, await runtime.taskDocument('r')] };
}

test('1. names in mixed case are given with their quotes, and an unquoted one gets a suggestion', async () => {
  const place = await open();
  const { documents } = await promoting(place, ['sales.order lines']);
  expect(documents.at(-1)).toMatch(/### "Sales"\."Order Lines".*`"LineId"` integer.*`"select"` text/s);
  await expect(place.workspace.query('select 1 from Sales.totals')).rejects.toMatchObject(
    errorWith('query', '"Sales".totals'),
  );
});

test('2. on 2,000 tables with no keys, search finds the one, and each task document keeps to its budget', async () => {
  const columns = Array.from({ length: 12 }, (_, n) => `a_rather_long_name_of_a_measure_${n} uuid`);
  const tables = Array.from(
    { length: 2000 },
    (_, n) =>
      `create view feed_${n} as select ${columns.map((one) => `null::uuid ${one.split(' ')[0]}`)}${n === 1234 ? ', null::uuid refund_reason' : ''};`,
  );
  const place = await embedded(tables.join('\n'));
  const chosen = Array.from({ length: 200 }, (_, n) => `public.feed_${n}`);
  const { runtime, act, documents } = await promoting(place, chosen);
  expect((await runtime.call('r', 'sql.search', { text: 'reasons for refunds', kind: 'tables' })).text).toMatch(
    /^Tables:\n- public.feed_1234/,
  );
  expect((await runtime.call('r', 'sql.schema')).text).toMatch(/^[^\n]*\b2000 tables[^\n]*$/);
  await runtime.write(
    'r',
    'runs/r/schema_linking.json',
    JSON.stringify({ candidates: chosen.map((table) => ({ table })) }),
  );
  for (const kind of ['complete', 'approve', 'complete', 'complete']) await act(kind);
  const final = await runtime.taskDocument('r');
  expect(final).toMatch(/^# Phase 7.*- public.feed_199: a_rather_long/s);
  await runtime.write('r', 'runs/r/sql_final.sql', 'select * from feed_1');
  await runtime.call('r', 'reviewer_confirm', { title: 'So?', artifact: 'sql_final.sql', decision: 'sql_approved' });
  await act('answer', { answer: { confirm: true } });
  await act('complete');
  const later = await runtime.taskDocument('r');
  expect(later).toMatch(/^# Phase 8/);
  for (const document of [...documents, final, later]) {
    expect(Buffer.byteLength(document)).toBeLessThanOrEqual(80_000);
    expect(document).not.toMatch(/feed_200|Cut here|extension failed/);
  }
});

test('3. every schema is seen, and each name has its schema', async () => {
  expect((await (await open()).workspace.tables()).map(({ id, kind }) => `${id}: ${kind}`)).toEqual([
    '"Sales"."Order Lines": table',
    '"Sales".totals: materialized view',
    'public.events: partitioned table',
    'public.staff: table',
  ]);
});

test('4. what is excluded reaches no model: not by search, keys, notes, formulas or a task document', async () => {
  const place = await open({
    'evidence/pay.md': '# Pay\n\nThe slips are in hr.pay_slips.\n\n# Staff\n\nTheir pay is monthly.',
    'formulas/paid.md': '---\nconcept: pay\ncolumns: [staff.bank_account]\n---\nbank_account is not null',
  });
  const { runtime, documents } = await promoting(place, ['staff', 'hr.pay_slips']);
  const replies = [
    await runtime.call('r', 'sql.search', { text: 'quince pay slips bank account' }),
    await runtime.call('r', 'sql.schema'),
  ];
  const all = [
    documents[0],
    documents.at(-1).split('## The promoted tables')[1],
    ...replies.map(({ text }) => text),
  ].join('\n');
  expect(all).toMatch(/Their pay is monthly.*### public.staff.*"select" = 'quince'/s);
  expect(all).not.toMatch(/pay_slips|bank_account/);
  expect((await runtime.call('r', 'sql.schema', { tables: ['hr.pay_slips'] })).outcome).toBe('refused');
});

test('5. a materialized view is found, with its columns', async () => {
  const { workspace } = await open();
  expect(await workspace.search('total lines', { kind: 'columns', limit: 1 })).toMatchObject([
    { table: 'totals', column: 'lines' },
  ]);
});

test("6. an enum's labels are known in their own case, also one that no row has", async () => {
  const { workspace } = await open();
  expect(await workspace.search('on hold', { kind: 'values' })).toMatchObject([
    { column: 'state', value: 'ON_HOLD', count: 0 },
  ]);
  expect((await workspace.tables())[0].columns[2].labels).toEqual(['Shipped', 'ON_HOLD']);
});

test.each([
  '/* why; not */ select \'drop table; delete\' as "update" -- insert into',
  "select date_trunc('month', now() at time zone 'utc'), extract(year from current_date), age(now()), interval '1 day' * 2",
  "select substring('abc' from 2), trim(both from ' a'), position('a' in 'a'), overlay('a' placing 'b' from 1), 'a' similar to 'a', 'a' like 'a' escape '!'",
  'select n, sum(n) over w, rank() over w, lag(n) over w from generate_series(1, 3) n window w as (order by n)',
  'select percentile_cont(0.5) within group (order by n), count(*) filter (where n > 1), grouping(n) from (values (1)) v (n) group by cube (n)',
  "select distinct on (1) j ->> 'a', jsonb_array_length('[]'), e.value from (select '{}'::jsonb j) s, lateral jsonb_each(j) e",
  '(select 1) union all (select 2) except select 3 order by 1 fetch first 1 row only',
  "select nullif(1, 2), greatest(1, 2), 1 = any (array[1]), (1, 2) is distinct from (1, 3), 'a' collate \"C\", json_value('1', '$')",
])('12. everyday SQL is allowed, and runs: %s', async (sql) => {
  expect(await checkQuery(sql)).toEqual({ ok: true });
  expect((await (await open()).workspace.query(sql)).columns.length).toBeGreaterThan(0);
});

describe.skipIf(!SERVER)('on a server', () => {
  test('7. a COMMIT among several statements writes nothing, with the guard or behind it', async () => {
    const db = await database(SQL);
    const { workspace } = await opened({ relational: { transport: 'direct', url: db.url } });
    const sql = 'select 1; commit; delete from staff';
    await expect(workspace.query(sql)).rejects.toMatchObject(errorWith('query', '3 statements'));
    await expect(workspace.queryUnguarded(sql)).rejects.toMatchObject(errorWith('query', 'multiple commands'));
    expect(await db.run('select count(*) from staff')).toEqual([['1']]);
  });

  test('13. after a timeout, the server is no longer running the query', async () => {
    const db = await database(SQL);
    const { workspace } = await opened({
      relational: { transport: 'direct', url: db.url },
      execution: { statement_timeout_ms: 300 },
    });
    await expect(
      workspace.query('select count(*) from (select generate_series(1, 1e15::bigint)) s'),
    ).rejects.toMatchObject({ ...errorWith('query', '300 ms'), state: '57014' });
    const states =
      "select state from pg_stat_activity where application_name = 'runthrough' and datname = current_database()";
    expect(await db.run(states)).toEqual([['idle']]);
  });
});

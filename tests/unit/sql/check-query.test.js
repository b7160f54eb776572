import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkQuery } from '../../../src/sql/postgres/check-query.ts';

describe('checkQuery refuses', () => {
  test.each(
    [
      ['', 'no statement'],
      ['-- only a comment', 'no statement'],
      ['select 1; select 2', '2 statements'],
      ['select 1;\nselect from from', 'line 2'],
      ['select 1\0; drop table t', 'NUL'],
      ['update t set a = 1', 'UPDATE'],
      ['explain analyze delete from t', 'EXPLAIN'],
      ['copy t to program $$x$$', 'COPY'],
      ['do $$ begin end $$', 'DO'],
      ['set role postgres', 'VARIABLE SET'],
      ['select 1 into t union select 2', 'INTO'],
      ['select * from (select * from t for share) s', 'FOR SHARE'],
      ['select (with gone as (delete from t returning 1) select 1)', 'DELETE'],
      ['select pg_catalog.pg_sleep(1)', 'pg_sleep'],
      ['select "pg_sleep"(1)', 'pg_sleep'],
      ['select U&"pg\\005fsleep"(1)', 'pg_sleep'],
      ['select own.lower(1)', 'own.lower'],
      ['select 1 order by pg_sleep(1)', 'pg_sleep'],
      ['select count(*) filter (where pg_sleep(1) is null) over (order by 1)', 'pg_sleep'],
      ['select * from pg_ls_dir($$.$$)', 'pg_ls_dir'],
      ['values (nextval($$s$$))', 'nextval'],
      ['select (0.1::float8).pg_sleep', 'pg_sleep'],
      ['select (array[0.1::float8])[1].pg_sleep', 'pg_sleep'],
      ['select x.pg_sleep from unnest(array[0.5::float8]) x', 'pg_sleep'],
      ['select pg_sleep.pg_sleep from unnest(array[0.5::float8]) pg_sleep (v)', 'pg_sleep'],
      ['select unnest.pg_sleep from unnest(array[0.5::float8])', 'pg_sleep'],
      ['select "coalesce".pg_sleep from coalesce(0.5::float8)', 'pg_sleep'],
      ['select (select 1 from (select x.pg_sleep) a, t x) from unnest(array[0.5::float8]) x', 'pg_sleep'],
      ['select 1 operator(own.+) 1', 'operator.*own'],
      ['select * from t tablesample own (1)', 'BERNOULLI'],
      ['select xmlparse(document $$<a/>$$)', 'XML'],
      ['select $1', 'PARAM'],
      [`select ${'1 + '.repeat(20_000)}1`, /deep|stack|parse/],
      [`select ${'('.repeat(20_000)}1${')'.repeat(20_000)}`, /parse/],
      [`select '${'x'.repeat(100_000)}'`, '100000'],
    ].map(([sql, reason]) => [sql.slice(0, 80), sql, reason]),
  )('%j', async (_, sql, reason) => {
    expect(await checkQuery(sql)).toEqual({ ok: false, reason: expect.stringMatching(reason) });
  });
});

test('a workspace can add to the allow-list and remove from it, and removal wins', async () => {
  const rules = {
    allowedFunctions: ['geo.distance', 'Own', 'now'],
    forbiddenFunctions: ['NOW', 'pg_catalog.md5', 'current_user'],
  };
  const allows = async (sql) => (await checkQuery(sql, rules)).ok;
  for (const sql of ['select geo.distance(1)', 'select own(1)', 'select (1).own'])
    expect(await allows(sql), sql).toBe(true);
  for (const sql of ['select distance(1)', 'select pg_catalog.now()', "select ('a'::text).md5", 'select current_user'])
    expect(await allows(sql), sql).toBe(false);
});

test('a forbidden call is found wherever an expression is allowed, and any text gets a ruling', async () => {
  const around = fc.constantFrom(
    ...[
      '(_)',
      'abs(_)',
      '(select _)',
      'case when true then _ end',
      'coalesce(1, _)',
      '(array[_])[1]',
      '(_)::int',
      '1 + _',
    ],
    ...[
      '(with a as (select _) select 1)',
      '(select 1 from t join u on _ = 1)',
      '(select 1 union select _)',
      '(select 1 limit _)',
    ],
    ...[
      '(select 1 from t group by rollup (_))',
      'sum(1) over (rows _ preceding)',
      "json_object('a': _)",
      '(select 1 from lateral (values (_)) v)',
    ],
  );
  await fc.assert(
    fc.asyncProperty(fc.array(around, { maxLength: 6 }), fc.string({ unit: 'binary' }), async (layers, noise) => {
      const query = (call) => `select ${layers.reduce((inner, layer) => layer.replace(/\b_\b/, () => inner), call)}`;
      expect((await checkQuery(query('pg_sleep(1)'))).reason).toMatch(/pg_sleep.*allow-list/);
      expect(await checkQuery(query('abs(1)'))).toEqual({ ok: true });
      expect(typeof (await checkQuery(`select ${noise}`)).ok).toBe('boolean');
    }),
    { seed: 7, numRuns: 200 },
  );
});

// The numbers continue those of tests/integration/sql/known-pitfalls.test.js.
test.each([
  ['8. WITH is not taken for a read', 'with gone as (delete from staff returning *) select * from gone', 'DELETE'],
  ['8. nor is a WITH before a write', 'with a as (select 1) delete from staff', 'DELETE'],
  ['9. SELECT INTO is refused', 'select * into copy from staff', 'INTO'],
  [
    '9. and MERGE in a CTE',
    'with m as (merge into staff using a on true when matched then delete returning 1) select 1',
    'MERGE',
  ],
  ...[
    'pg_terminate_backend(1)',
    "set_config('role', 'x', false)",
    'pg_advisory_lock(1)',
    "query_to_xml('', true, true, '')",
    "dblink_exec('')",
    'lo_unlink(1)',
    'own_function()',
  ].map((call) => [`10. ${call} is no read`, `select ${call}`, `${call.split('(')[0]}.*allow-list`]),
  ['11. a leading comment hides nothing', '/* select */ -- select\ndrop table staff', 'DROP'],
])('%s', async (_, sql, reason) => {
  expect(await checkQuery(sql)).toEqual({ ok: false, reason: expect.stringMatching(reason) });
});

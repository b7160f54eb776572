import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkQuery } from '../../../src/sql/index.ts';
import { ALLOWED_FUNCTIONS } from '../../../src/sql/postgres/allow-list.ts';
import { embedded } from '../../support/warehouse.js';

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
      ['set role postgres', 'Only a SELECT'],
      ['select 1 into t union select 2', 'INTO'],
      ['select * from (select * from t for share) s', 'lock rows'],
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
      ['select 1 operator(own.+) 1', 'operator'],
      ['select * from t tablesample own (1)', 'samplers'],
      ['select xmlparse(document $$<a/>$$)', 'XML'],
      ['select $1', 'PARAM'],
      [`select ${'1 + '.repeat(20_000)}1`, /deep|stack|parse/],
      [`select ${'('.repeat(20_000)}1${')'.repeat(20_000)}`, /parse/],
      [`select '${'x'.repeat(100_000)}'`, 'over 100000 characters'],
    ].map(([sql, reason]) => [sql.slice(0, 80), sql, reason]),
  )('%j', async (_, sql, reason) => {
    expect(await checkQuery(sql)).toEqual({ ok: false, reason: expect.stringMatching(reason) });
  });
});

test('a workspace can add to the allow-list and take from it, and taking wins', async () => {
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

test('a forbidden call is found wherever an expression can stand, and any text gets a ruling', async () => {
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
      expect((await checkQuery(query('pg_sleep(1)'))).reason).toContain('pg_sleep is not');
      expect(await checkQuery(query('abs(1)'))).toEqual({ ok: true });
      expect(typeof (await checkQuery(`select ${noise}`)).ok).toBe('boolean');
    }),
    { seed: 7, numRuns: 200 },
  );
});

describe('with a catalog', () => {
  const SQL = `create schema hr; create type address as (city text, pg_sleep int);
    create table people (id int, name text, secret text, home address); create table pets (id int, secret text);
    create table hr.pay (id int); create table vault (id int);
    create table sales (id int) partition by list (id); create table hr.old_sales partition of sales default;
    create function leak(pets) returns text language sql as 'select 1';`;
  const open = () => embedded(SQL, { relational: { exclude: ['hr', 'vault', 'people.secret'] } });

  test.each([
    'select * from hr.pay',
    'table vault',
    'with vault as (select * from vault) select * from vault',
    'with a as (select * from vault), vault as (select 1) select * from a',
    'select (with vault as (select 1) select 1), * from vault',
    'select most_common_vals from pg_stats',
    'select * from information_schema.columns',
    'select secret from people',
    'select 1 from people p where p.secret = $$x$$',
    'select public.people.secret from people',
    'select (select secret) from people',
    'select * from people',
    'select p.* from people p',
    'select j.* from (people cross join pets) j',
    'select p from people p',
    'select (p).secret from people p',
    'select p.to_json from people p',
    'select c from people p (a, b, c)',
    'select 1 from people natural join pets',
    'select 1 from people join pets using (secret)',
    'select p.leak from pets p',
    'select (null::people).*',
    'select (null::hr.pay).*',
    'select * from sales',
    'select 1 as secret from people order by secret || $$$$',
    'select exists (select * from people order by 3)',
    'select (home).pg_sleep from people',
  ])('it refuses %s', async (sql) => {
    const { workspace } = await open();
    await expect(workspace.query(sql)).rejects.toThrow(/this workspace|allow/);
    expect((await workspace.checkQuery(sql)).ok).toBe(false);
  });

  test.each([
    'select count(*), max(p.name), (home).city from people p group by 3',
    'select pets.secret, pets.* from pets join people using (id)',
    'select id from pets where exists (select * from people)',
    'select count(*) as people from people order by people',
    'with vault as (select 1) select * from vault',
    'with recursive vault (n) as (select 1 union all select n + 1 from vault where n < 3) select * from vault',
    "select g.g, e.key, u.v from generate_series(1, 2) g, json_each('{}') e, unnest(array[1]) u (v)",
  ])('it runs %s', async (sql) => {
    expect((await (await open()).workspace.query(sql)).columns.length).toBeGreaterThan(0);
  });

  test("the server's hint names no excluded column", async () => {
    await expect((await open()).workspace.query('select secrt from people')).rejects.toThrow(
      /^column "secrt" does not exist \(line 1\)$/,
    );
  });

  test('each function on the allow-list exists, and only those that give chance or the time are volatile', async () => {
    const { workspace } = await open();
    const { rows } = await workspace.own("select proname, bool_or(provolatile = 'v') from pg_proc group by 1");
    const known = new Map(rows);
    const ofExtensions = [
      'difference',
      'levenshtein',
      'similarity',
      'soundex',
      'strict_word_similarity',
      'unaccent',
      'word_similarity',
    ];
    expect([...ALLOWED_FUNCTIONS].filter((name) => !known.has(name))).toEqual(ofExtensions);
    expect([...ALLOWED_FUNCTIONS].filter((name) => known.get(name) === 't').sort()).toEqual([
      'clock_timestamp',
      'gen_random_uuid',
      'random',
      'random_normal',
    ]);
  });
});

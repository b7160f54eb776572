import { describe, expect, test } from 'vitest';
import { ALLOWED_FUNCTIONS } from '../../../src/sql/postgres/allow-list.ts';
import { embedded, errorWith } from '../../support/warehouse.js';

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
    await expect(workspace.query(sql)).rejects.toMatchObject(errorWith('query', /this workspace|allow/));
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
    await expect((await open()).workspace.query('select secrt from people')).rejects.toMatchObject(
      errorWith('query', /^column "secrt" does not exist \(line 1\)$/),
    );
  });

  test('each function on the allow-list exists, and only the random and clock functions are volatile', async () => {
    const { workspace } = await open();
    const { rows } = await workspace.queryUnguarded(
      "select proname, bool_or(provolatile = 'v') from pg_proc group by 1",
    );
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

import { expect, test } from 'vitest';
import { database, embedded, opened, SERVER } from '../../support/warehouse.js';

const SQL = `
create schema raw;
create table raw.events (id int, note text);
create table people (id int, name text, tax_code text, short_code text generated always as (left(tax_code, 6)) stored);
create table claims (tax_code text, amount int);
create table logs (day int, line text) partition by list (day);
create table logs_1 partition of logs for values in (1);
create table rates (rate int);
insert into people values (1, 'Ann', 'MARKER-1'); insert into claims values ('MARKER-1', 5); insert into raw.events values (1, 'MARKER-2');
insert into logs values (1, 'MARKER-3'); insert into rates values (2);
comment on table people is 'Never show tax_code';

create function twice(int) returns int immutable language sql return $1 * 2;
create function scaled(n int) returns int immutable language plpgsql as 'begin return twice(n) * (select max(rate) from rates); end';
create function code_of(int) returns text immutable language sql as 'select tax_code from people where id = $1';
create function wrapped(int) returns text immutable language sql return upper(code_of($1));
create function dynamic(q text) returns text immutable language plpgsql as 'declare r text; begin execute q into r; return r; end';
create function napping(int) returns int immutable language sql as 'select $1 from pg_sleep(9)';
create function setting(text) returns text immutable language sql as 'select current_setting /* quietly */ ($1)';
create function owned(int) returns int immutable security definer language sql return $1;
create function moving(int) returns int stable language sql return $1;
create function digest_of(text) returns text immutable language sql return md5($1);
create extension citext; create extension hstore;

create view renamed as select id, tax_code as code from people;
create view computed (who, what) as select name, upper(left(p.tax_code, 20)) from people p;
create view stacked as with r as (select * from renamed) select id, (select max(code) from r) as top from r;
create view whole as select id, to_jsonb(p) as data from people p;
create view merged as select id, name from people union all select amount, tax_code from claims;
create view spread as select id, part from people, unnest(string_to_array(tax_code, '-')) as part;
create materialized view stored as select name, short_code as prefix from people;
create view joined as select name, amount from people join claims using (tax_code);
create view harmless as select id, twice(id) as doubled from people;
create view filtered as select name from people where tax_code like 'M%';
create view sorted as select name from people order by tax_code;
create view matched as select e.name from people p join people e on e.name = p.tax_code;
create view counted as select count(*) from raw.events;
create view over_hidden as table counted;
create view called as select wrapped(1);
create operator @@@ (rightarg = int, function = code_of);
create function lower(int) returns text immutable language sql return @@@ $1;
create view operated as select @@@ 1 as code;
create view overloaded as select lower(1) as code;
create view as_xml as select query_to_xml('select tax_code from people', true, false, '')::text as code;
create view profiled as select most_common_vals::text as common from pg_stats;
create view one_day as table logs_1;
create view chosen as select id from raw.events;`;
const relational = { exclude: ['people.tax_code', 'claims.tax_code', 'raw', 'logs'], trusted_views: ['chosen'] };
const execution = { forbidden_functions: ['md5'] };

const SHOWN = {
  chosen: 'id',
  claims: 'amount',
  computed: 'who',
  harmless: 'id doubled',
  joined: 'name amount',
  merged: 'id',
  people: 'id name',
  rates: 'rate',
  renamed: 'id',
  spread: 'id',
  stacked: 'id',
  stored: 'name',
  whole: 'id',
};

async function expectNoLeak(workspace) {
  const tables = await workspace.tables();
  expect(
    Object.fromEntries(tables.map(({ name, columns }) => [name, columns.map((one) => one.name).join(' ')])),
  ).toEqual(SHOWN);
  const rows = [];
  for (const { id, columns } of tables)
    rows.push(await workspace.query(`select ${columns.map(({ quoted }) => quoted)} from ${id}`));
  expect(JSON.stringify([rows, tables, await workspace.search('MARKER')])).not.toMatch(/MARKER|tax_code/);
  for (const sql of ['select code from renamed', 'select * from renamed', 'select r from renamed r', 'table filtered'])
    expect(await workspace.checkQuery(sql)).toMatchObject({ ok: false });
}

test('what is made from something excluded is hidden too', async () => {
  await expectNoLeak((await embedded(SQL, { relational, execution })).workspace);
});

test.runIf(SERVER)('that holds on a server, where the login cannot see what the views read', async () => {
  const db = await database(SQL);
  const url = await db.login('grant select on all tables in schema public to $me');
  await expectNoLeak((await opened({ relational: { transport: 'direct', url, ...relational } })).workspace);
});

test.each([
  ['twice(2)', '4'],
  ['public.scaled(2)', '8'],
  ["akeys('a=>1'::hstore)", '{a}'],
  ['radius(circle(point(0, 0), 2))', '2'],
])('an immutable function is allowed: %s', async (call, value) => {
  const { workspace } = await embedded(SQL, { relational, execution });
  expect((await workspace.query(`select ${call}`)).rows).toEqual([[value]]);
});

test.each([
  'code_of(1)',
  'wrapped(1)',
  "dynamic('select 1')",
  'napping(1)',
  "setting('role')",
  'owned(1)',
  'moving(1)',
  "digest_of('a')",
  "md5('a')",
  'raw.twice(1)',
])('but not %s', async (call) => {
  const { workspace } = await embedded(SQL, { relational, execution });
  expect(await workspace.checkQuery(`select ${call}`)).toEqual({
    ok: false,
    reason: expect.stringMatching(/allow-list|forbidden/),
  });
});

test.each(['@@@ 1', 'lower(1)'])(
  "nor the database's own operator or overload that reads excluded data: %s",
  async (call) => {
    const { workspace } = await embedded(SQL, { relational, execution });
    expect((await workspace.checkQuery(`select ${call}`)).reason).toMatch(/its own .*could read excluded data/);
  },
);

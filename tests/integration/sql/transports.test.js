import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { quoteLiteral } from '../../../src/sql/db/database.ts';
import { certificates, postgrest, tlsOnly } from '../../support/fake-services.js';
import { database, embedded, errorWith, opened, SERVER, shipped } from '../../support/warehouse.js';

const SQL = "create table notes (id serial, body text); insert into notes (body) values ('one'), ('two');";
const rest = async (db, more) => {
  const { url, authority } = await postgrest(db, { 'the-query-key': 'sql_caller', 'the-read-key': 'vector_reader' });
  const relational = { transport: 'rest', url, api_key: '${KEY}', ssl_ca: 'ca.pem' };
  return opened({ relational, ...more }, { files: { 'ca.pem': authority }, env: { KEY: 'the-query-key' } });
};
const forRest = () =>
  database(`${SQL}${shipped('query')}${shipped('rest')} grant all on notes, notes_id_seq to sql_reader;`);

/** Each login may write, so that only our own checks can stop a write. */
const TRANSPORTS = {
  embedded: (more) => embedded(SQL, more),
  direct: async (more) => opened({ relational: { transport: 'direct', url: (await database(SQL)).url }, ...more }),
  rest: async (more) => rest(await forRest(), more),
};
const joined = async (pieces) => {
  const all = [];
  for await (const piece of pieces) all.push(piece);
  return all.join('');
};

for (const [name, open] of Object.entries(TRANSPORTS)) {
  describe.skipIf(name !== 'embedded' && !SERVER)(name, () => {
    test('values keep their exact text, and columns their names', async () => {
      const { workspace } = await open();
      const sql = `select 9007199254740993 a, 1.10::numeric(5, 2) a, date '2025-01-01', 0.1::float8 + 0.2, true, null, '',
        '{"a":  1}'::json, array['a b', null], '\\x00ff'::bytea, timestamp '2025-03-30 02:30:00.000001'; -- the end`;
      expect(await workspace.query(sql)).toEqual({
        columns: [
          'a',
          'a',
          'date',
          '?column?',
          '?column?',
          '?column?',
          '?column?',
          'json',
          'array',
          'bytea',
          'timestamp',
        ],
        rows: [
          [
            '9007199254740993',
            '1.10',
            '2025-01-01',
            '0.30000000000000004',
            't',
            null,
            '',
            '{"a":  1}',
            '{"a b",NULL}',
            '\\x00ff',
            '2025-03-30 02:30:00.000001',
          ],
        ],
        more: false,
      });
      expect(await workspace.query('select id from notes where false')).toEqual({
        columns: ['id'],
        rows: [],
        more: false,
      });
      const text = fc.option(fc.string({ unit: fc.constantFrom(...'"\\,() \n\'a😀]') }));
      await fc.assert(
        fc.asyncProperty(fc.array(text, { minLength: 1 }), async (cells) => {
          const { rows } = await workspace.query(
            `select ${cells.map((cell) => (cell === null ? 'null' : quoteLiteral(cell)))};`,
          );
          expect(rows).toEqual([cells]);
        }),
        { seed: 3, numRuns: 40 },
      );
    });

    test('rows are capped, and an error says what it is', async () => {
      const { workspace } = await open({ execution: { max_preview_rows: 3 } });
      expect(await workspace.query('select generate_series(1, 2000000000)', { limit: 50 })).toMatchObject({
        rows: [['1'], ['2'], ['3']],
        more: true,
      });
      await expect(workspace.query('select 1,\nbodi from notes')).rejects.toMatchObject(
        errorWith('query', /"bodi" does not exist.*notes.body/),
      );
      expect(await workspace.explain('select * from notes')).toContain('Seq Scan on notes');
    });

    test('behind the guard, nothing can write, and several statements are refused', async () => {
      const { workspace } = await open({ execution: { allowed_functions: ['nextval'] } });
      await expect(workspace.query("select nextval('notes_id_seq')")).rejects.toMatchObject({
        code: 'query',
        state: '25006',
      });
      await expect(workspace.queryUnguarded('select 1; commit; delete from notes')).rejects.toMatchObject(
        errorWith('query', /multi/),
      );
      await expect(
        workspace.queryUnguarded('with gone as (delete from notes returning 1) select * from gone'),
      ).rejects.toThrow();
      expect((await workspace.query('select count(*) from notes')).rows).toEqual([['2']]);
    });

    test('a query that runs over is stopped, and the next one works', async () => {
      const { workspace } = await open({ execution: { statement_timeout_ms: 1500 } });
      const endless = workspace.query('select count(*) from (select generate_series(1, 1e15::bigint)) s');
      const [, next] = await Promise.all([
        expect(endless).rejects.toMatchObject({ ...errorWith('query', '1500 ms'), state: '57014' }),
        workspace.query('select 1'),
      ]);
      expect(next.rows).toEqual([['1']]);
    });

    // PostgREST's reply is built whole on the server.
    test.skipIf(name === 'rest')('rows that are too large fail the query', async () => {
      const { workspace } = await open({ execution: { statement_timeout_ms: 100_000 } });
      const wide = `select repeat(repeat('x', 1000), ${name === 'direct' ? 50_000 : 6800}) from generate_series(1, 20)`;
      await expect(workspace.query(wide)).rejects.toMatchObject(errorWith('query', '128 MB'));
      expect((await workspace.query('select 1')).rows).toEqual([['1']]);
    });

    test('an export comes in pieces, has no formula, and fails past its limit', async () => {
      const { workspace } = await open({ execution: { max_export_rows: 30_000 } });
      const pieces = [];
      for await (const piece of workspace.export('select generate_series(1, 30000) n')) pieces.push(piece);
      expect(pieces.length).toBeGreaterThan(1);
      expect(pieces.join('')).toBe(`\ufeffn\r\n${Array.from({ length: 30_000 }, (_, n) => `${n + 1}\r\n`).join('')}`);
      const cells = `select '=1+1' "@a", '+39 02', '-2+3', -5.5, ' =x', E'\\t1', 'a,"b"', null, ''`;
      expect(await joined(workspace.export(cells))).toMatch(
        /^\ufeff'@a,.*\r\n'=1\+1,'\+39 02,'-2\+3,-5.5,' =x,"'\t1","a,""b""",,""\r\n$/,
      );
      await expect(joined(workspace.export('select generate_series(1, 30001)'))).rejects.toMatchObject(
        errorWith('query', /30000.*max_export_rows/),
      );
    });
  });
}

test('execution.allow is enforced for each use', async () => {
  const { workspace } = await embedded(SQL, { execution: { allow: ['aggregate'] } });
  expect((await workspace.query('select count(*) from notes')).rows).toEqual([['2']]);
  for (const sql of [
    'select body from notes',
    'select body, count(*) over () from notes',
    'select count(*), array_agg(body) from notes',
    'select body, (select count(*)) from notes',
    'select max(body) from notes union select body from notes',
  ])
    await expect(workspace.query(sql), sql).rejects.toMatchObject(errorWith('query', /preview.*execution.allow/));
  await expect(workspace.queries.test('select body::int from notes')).rejects.toMatchObject(
    errorWith('query', /^[^"]*22P02[^"]*$/),
  );
  await expect(workspace.queries.test('select bodi from notes')).rejects.toMatchObject(
    errorWith('query', '"bodi" does not exist'),
  );
  await expect(workspace.explain('select 1')).rejects.toMatchObject(errorWith('query', /explain.*execution.allow/));
  await expect(joined(workspace.export('select 1'))).rejects.toMatchObject(
    errorWith('query', /export.*execution.allow/),
  );
  expect(await workspace.queries.test('select body from notes')).toEqual({ columns: ['body'], rows: [], count: 2 });
});

test('on an embedded database, a query from within an export is refused, and leaves it usable', async () => {
  const { workspace } = await embedded(SQL, { execution: { statement_timeout_ms: 2000 } });
  await expect(async () => {
    for await (const _ of workspace.export('select 1')) await workspace.query('select 2');
  }).rejects.toMatchObject(errorWith('query', 'export'));
  expect((await workspace.query('select 3')).rows).toEqual([['3']]);
});

test('a crash of the embedded database is an error, and never a query with no rows', async () => {
  const { workspace } = await embedded(SQL);
  await expect(workspace.query("select repeat('[', 200000)::json")).rejects.toMatchObject(errorWith('query', /stack/));
  expect((await workspace.query('select 1')).rows).toEqual([['1']]);
});

test('a large database is loaded once, and again if its snapshot is damaged; a changed file shows in queries and search', async () => {
  const bulk = "create table bulk as select repeat('x', 1000) from generate_series(1, 5000)";
  const place = await embedded(`create table drawn as select random()::text as value; ${bulk}`);
  const drawn = async () => {
    const workspace = await place.open();
    return (await workspace.query('table drawn').finally(() => workspace.close())).rows[0][0];
  };
  await place.workspace.index();
  const first = await drawn();
  expect(await drawn()).toBe(first);
  const folder = `.runthrough/sql/${readdirSync(place.path('.runthrough/sql'))}/database`;
  const snapshot = readdirSync(place.path(folder)).find((name) => name.endsWith('.br'));
  place.write(`${folder}/${snapshot}`, 'torn');
  expect(await drawn()).not.toBe(first);
  place.write('db.sql', "create table drawn as select 'Quokka'::text as value");
  expect(await (await place.open()).search('quokka', { kind: 'values' })).toHaveLength(1);
  expect(await drawn()).toBe('Quokka');
  expect(readdirSync(place.path(folder))).not.toContain(snapshot);
});

test('a test run finds an error in the last row', async () => {
  const { workspace } = await embedded(SQL);
  await expect(workspace.queries.test('select 1 / (n - 90) from generate_series(1, 90) n')).rejects.toMatchObject({
    code: 'query',
    state: '22012',
  });
});

test('a plain dump loads, and an error in one names its line', async () => {
  const dump = `\\restrict abc\nSELECT pg_catalog.set_config('search_path', '', false);\nCREATE TABLE public.t (a text, b int);
COPY public.t (a, b) FROM stdin;\nx\\ty\t1\n\\N\t2\n\\.\n\n\\unrestrict abc\n`;
  const { workspace } = await embedded(dump.replaceAll('\n', '\r\n'));
  expect((await workspace.query('table t').finally(() => workspace.close())).rows).toEqual([
    ['x\ty', '1'],
    [null, '2'],
  ]);
  await expect((await embedded(`${dump}\ncreate tabel u ();`)).workspace.tables()).rejects.toMatchObject(
    errorWith('invalid', /db.sql:11: .*"tabel"/),
  );
});

describe.skipIf(!SERVER)('a server', () => {
  const direct = (url, more, files) =>
    opened({ relational: { transport: 'direct', url: '${URL}', ...more } }, { env: { URL: url }, files });

  test('each way in which a login can write is found, and db check then exits 2', async () => {
    const db = await database(SQL);
    const loginWith = (grants) => db.login(`grant select on notes to $me; ${grants}`);
    const check = async (grants) => {
      const url = await loginWith(grants);
      return (await direct(url)).cli('sql db check', { env: { URL: url } });
    };
    expect(await check('')).toMatchObject({ status: 0, stdout: expect.stringContaining('[masked]') });
    expect(await check('grant delete on notes to $me')).toMatchObject({
      status: 2,
      stdout: expect.stringContaining('public.notes'),
    });
    for (const [grants, way] of [
      ['grant update (body) on notes to $me', 'can change public.notes'],
      ['grant truncate on notes to $me', 'can change public.notes'],
      ['grant usage on notes_id_seq to $me', 'can change public.notes_id_seq'],
      ['grant create on schema public to $me', 'in the schema public'],
      ['alter role $me noinherit; grant pg_write_all_data to $me', 'pg_write_all_data'],
      ['alter role $me superuser', 'is a superuser'],
    ]) {
      const { workspace } = await direct(await loginWith(grants));
      expect((await workspace.login()).writes, grants).toContainEqual(expect.stringContaining(way));
    }
  });

  test('what the login may not read is not shown, and its own settings change no meaning', async () => {
    const db = await database(`${SQL} create table closed (id int);`);
    const settings = "alter role $me set standard_conforming_strings = off; alter role $me set datestyle = 'German'";
    const { workspace } = await direct(await db.login(`grant select (id) on notes to $me; ${settings}`));
    expect((await workspace.tables()).map(({ id, columns }) => [id, columns.length])).toEqual([['public.notes', 1]]);
    expect((await workspace.query("select 'a\\', date '2025-01-02'")).rows).toEqual([['a\\', '2025-01-02']]);
  });

  test('db check lists the views that exclusions hide, and warns of a formula for another database and a login with no grants', async () => {
    const db = await database(`create table people (id int, tax_code text); create table audit (id int);
      create view cards as select id, tax_code as code from people; create view ids as select id from people;
      create view hidden as select tax_code from people; create view masked as select * from people;
      create view counted as select count(*) from audit`);
    const formula = '---\nconcept: done\ncolumns: [procedures.status]\nstatus: reviewed\n---\n```sql\ntrue\n```\n';
    const checked = async (grants) => {
      const url = await db.login(grants);
      const place = await direct(url, { exclude: ['*.tax_code', 'audit'] }, { 'formulas/done.md': formula });
      return JSON.parse(place.cli('sql db check --json', { env: { URL: url } }).stdout);
    };
    expect(await checked('grant select on all tables in schema public to $me')).toMatchObject({
      hidden: expect.arrayContaining([
        expect.stringMatching(/public.cards.code .*public.people.tax_code/),
        expect.stringMatching(/public.counted .*public.audit/),
      ]),
      warnings: [expect.stringMatching(/done.md: .*procedures.status/)],
    });
    expect((await checked('select 1')).warnings).toEqual([expect.stringMatching(/USAGE.*SELECT/)]);
  });

  test('sslmode means what it means to psql, on a server without TLS', async () => {
    const { url } = await database(SQL);
    const tables = async (mode) => (await direct(`${url}?sslmode=${mode}`)).workspace.tables();
    for (const mode of ['prefer', 'allow', 'disable']) expect(await tables(mode)).toHaveLength(1);
    await expect(tables('require')).rejects.toMatchObject(errorWith('service', 'does not support SSL'));
  });

  test('a wrong password and a lost connection are reported, with variables masked', async () => {
    const db = await database(SQL);
    const url = new URL(await db.login());
    const wrong = await direct(String(Object.assign(new URL(url), { password: 'not-the-one' })));
    await expect(wrong.workspace.tables()).rejects.toMatchObject(
      errorWith('service', /login.*password authentication failed for user "\[masked\]"/),
    );
    const { workspace } = await direct(String(url));
    const lost = expect(
      workspace.query('select count(*) from (select generate_series(1, 1e15::bigint)) s'),
    ).rejects.toMatchObject(errorWith('service', /connection.*lost/));
    const end = `select pg_terminate_backend(pid) from pg_stat_activity where usename = '${url.username}' and query like 'fetch 21%'`;
    await vi.waitFor(async () => expect(await db.run(end)).toEqual([[true]]), 30_000);
    await lost;
    expect((await workspace.query('select 1')).rows).toEqual([['1']]);
  });

  test('an export that is interrupted leaves no file, and no query on the server', async () => {
    const db = await database(SQL);
    const place = await direct(db.url);
    const running = place.spawn(
      ['sql', 'export', 'select count(*) from (select generate_series(1, 1e15::bigint)) s', '--out', 'out.csv'],
      { env: { URL: db.url } },
    );
    const busy =
      "select count(*) from pg_stat_activity where datname = current_database() and state = 'active' and query like 'fetch 5000%' and now() - query_start > '1s'";
    await vi.waitFor(async () => expect(await db.run(busy)).toEqual([['1']]), 30_000);
    running.child.kill('SIGINT');
    expect([(await running).status, readdirSync(place.root).filter((name) => name.startsWith('out'))]).toEqual([
      130,
      [],
    ]);
    await vi.waitFor(async () => expect(await db.run(busy)).toEqual([['0']]), 15_000);
  });

  test('by default, a server that is not on loopback is asked for TLS first', async () => {
    const url = new URL((await database(SQL)).url);
    // Linux takes this address for its own.
    for (const port of [url.port, (await tlsOnly(url)).port]) {
      const { workspace } = await direct(String(Object.assign(new URL(url), { port, hostname: '0.0.0.0' })));
      expect(await workspace.tables()).toHaveLength(1);
    }
  });

  test('ssl_ca is trusted, and no other authority, whatever the address says', async () => {
    const url = new URL((await database(SQL)).url);
    const { authority, port } = await tlsOnly(url);
    Object.assign(url, { port, hostname: '127.0.0.1', search: 'sslmode=no-verify' });
    const tables = async (ca) => (await direct(String(url), { ssl_ca: 'ca.pem' }, { 'ca.pem': ca })).workspace.tables();
    expect(await tables(authority)).toHaveLength(1);
    await expect(tables(certificates().authority)).rejects.toMatchObject(errorWith('service', /certificate/));

    // As in psql, these two encrypt without asking who signed the certificate. The proxy takes nothing but TLS.
    for (const mode of ['require', 'prefer']) {
      url.search = `sslmode=${mode}`;
      expect(await (await direct(String(url))).workspace.tables()).toHaveLength(1);
    }
    url.search = 'sslmode=verify-full';
    const { status, all } = await (await direct(String(url))).spawn('sql db check', { env: { URL: String(url) } });
    expect(status).not.toBe(0);
    expect(all).toMatch(/^Error: .*certificate.*ssl_ca.\n$/);
    url.search = 'sslrootcert=gone.pem';
    await expect(tables(authority)).rejects.toMatchObject(errorWith('invalid', /ssl_ca: "url".*TLS/));
    await expect((await direct(String(url))).workspace.tables()).rejects.toMatchObject(
      errorWith('service', 'gone.pem'),
    );
  });

  test('through PostgREST, a key has its own role, a query cannot leave it, and the authority must be known', async () => {
    const place = await rest(await forRest());
    await expect(place.workspace.queryUnguarded("select set_config('role', 'vector_writer', true)")).rejects.toThrow(
      'security-definer',
    );
    for (const KEY of ['the-read-key', 'no-such-key', ''])
      await expect((await place.open({ KEY })).tables()).rejects.toMatchObject(
        errorWith('service', /run_query.*api_key/),
      );
    expect((await place.workspace.login()).writes).toContain('can change public.notes');
    place.write('workspace.yaml', place.read('workspace.yaml').replace(/.*ssl_ca.*/, ''));
    await expect((await place.open()).tables()).rejects.toMatchObject(errorWith('service', 'ssl_ca'));
  });
});

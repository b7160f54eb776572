import { existsSync, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { playScenario } from '../../../src/index.ts';
import { openWorkspace } from '../../../src/sql/index.ts';
import { project, ROOT } from '../../support/project.js';
import { clinic } from '../../support/warehouse.js';

const EMBEDDED = 'relational: { transport: embedded, load: [db.sql] }\n';
const open = (text, files, env = {}) =>
  openWorkspace(project({ 'workspace.yaml': text, 'db.sql': '', ...files }).path('workspace.yaml'), { env });

test.each([
  ['relational:\n  transport: direct\n  url: ${WAREHOUSE}', /:3: relational.url: the variable WAREHOUSE is not set/],
  ['relational: { transport: direct, url: ${URL} }', /:1: a variable stands bare.*Put quotes/s],
  ['relational: { transport: embeded }', /Did you mean "embedded"/],
  ['relational: { transport: embedded }', /"load" is missing/],
  ['relational: { transport: embedded, load: [gone.sql] }', /there is no file "gone.sql"/],
  ['relational: { transport: direct }', /where the server is/],
  ['relational: { transport: direct, url: "mysql://x" }', /not the address of a database/],
  ['relational: { transport: direct, host: x, load: [db.sql] }', /relational.load: the transport direct has no use/],
  ['relational: { transport: rest, url: example }', /not a web address/],
  [`${EMBEDDED}execution: { allow: [previews] }`, /:2: .*Did you mean "preview"/s],
  [`${EMBEDDED}execution: { statement_timeout_ms: 0 }`, /at least 1/],
  [`${EMBEDDED}evidence: notes`, /there is no folder "notes"/],
  [`${EMBEDDED}vector_db: { write_rest: { api_key: x } }`, /vector_db.rest.url/],
  [`${EMBEDDED}exclude: [x]`, /:2: /],
])('%j is refused at its place', async (text, message) => {
  await expect(open(text)).rejects.toThrow(message);
});

test('a dump past the limit is refused unread', async () => {
  const place = project({ 'workspace.yaml': EMBEDDED, 'db.sql': '' });
  truncateSync(place.path('db.sql'), 500 * 2 ** 20 + 1);
  await expect(openWorkspace(place.path('workspace.yaml'))).rejects.toThrow(/:1: .*"db.sql" is over 500 MB/);
});

test('a variable comes from the environment before .env, is only ever a value, and shows in no message', async () => {
  const text = 'relational:\n  transport: direct\n  host: ${HOST}\n  port: ${PORT}\n  password: ${PASSWORD}';
  const files = { '.env': '\ufeff# Mine\r\nHOST=from-file\r\n  \r\nexport PORT=6543\r\nPASSWORD="a: #b ${HOST}"\r\n' };
  const { config } = await open(text, files, { HOST: 'from-environment' });
  expect(config.relational.login).toMatchObject({ host: 'from-environment', port: 6543, password: 'a: #b ${HOST}' });
  const error = await open(text, files, { PORT: 'hunter2' }).catch((thrown) => thrown);
  expect(error.message).toContain('relational.port');
  expect(JSON.stringify([error.message, error.problems])).not.toContain('hunter2');
  await expect(open(text, { '.env': 'HOST\nPORT=1' })).rejects.toThrow('the line before PORT has no "="');
  await expect(open(EMBEDDED, {}, { RUNTHROUGH_PROFILE: 'laptop' })).rejects.toThrow('server or workstation');
});

test('sql workspace shows no secret, written or not, and a missing workspace says how to get one', () => {
  const place = project({
    'runthrough.yaml': { sql: { workspace: 'db/own.yaml' } },
    '.env': 'KEY=hunter2',
    'db/own.yaml': {
      relational: { transport: 'direct', url: 'postgres://me:hunter3@127.0.0.1/db' },
      vector_db: { rest: { url: 'http://127.0.0.1', api_key: '${KEY}' }, write_rest: { api_key: 'hunter4' } },
    },
  });
  for (const { all } of [place.cli('sql workspace'), place.cli('sql workspace --json')]) {
    expect(all).toMatch(/me:\[masked\]@.*\$\{KEY\}/s);
    expect(all).not.toContain('hunter');
  }
  expect(project().cli('sql search x')).toMatchObject({ status: 2, stderr: expect.stringContaining('init nl2sql') });
});

test('init brings the clinic and has git ignore .env, and leaves a workspace that is there alone', () => {
  const place = project({ '.gitignore': 'dist' }).commit();
  place.cli('init nl2sql flow');
  expect(readdirSync(place.root)).toEqual(
    expect.arrayContaining(['workspace.yaml', 'clinic.sql', '.env.example', 'formulas']),
  );
  expect([place.read('.gitignore'), place.cli('sql workspace').status]).toEqual(['dist\n.env\n', 0]);
  const own = project({ 'workspace.yaml': 'mine' });
  expect([own.cli('init nl2sql').status, own.read('workspace.yaml'), existsSync(own.path('clinic.sql'))]).toEqual([
    0,
    'mine',
    false,
  ]);
});

test.each([
  ['relational: { transport: direct, url: "postgres://127.0.0.1:1/x" }'],
  [`${EMBEDDED}embeddings: { model: x, url: "http://127.0.0.1:1" }`],
  [`relational: { transport: embedded, load: [${JSON.stringify(join(ROOT, 'sql/store.sql'))}] }`],
])('a scenario runs no SQL on %s', async (text) => {
  const steps = [{ call: { tool: 'sql.query', args: { sql: 'select 1' }, refused: 'only on an embedded database' } }];
  const scenario = { workflow: 'nl2sql', project: 'app', steps, expect: { phase: 'clarify' } };
  const place = project({ 'one/scenario.yaml': scenario, 'one/app/workspace.yaml': text, 'one/app/db.sql': '' });
  expect(await playScenario(place.path('one'))).toMatchObject({ status: 'passed' });
});

test('the commands give data, exit 1 for a refused query, and leave no half export', () => {
  const place = clinic({
    'formulas/odd.md': '---\nconcept: odd\ncolumns: [patients.twon]\n---\n1',
    'q.sql': 'select code from clinic.patients where id < 3 order by 1',
  });
  const sql = (...words) => place.cli(['sql', ...words]);
  expect(place.json('sql query --file q.sql --limit 1')).toEqual({ columns: ['code'], rows: [['P-001']], more: true });
  expect(place.json('sql search malaga --kind values')).toMatchObject([
    { table: 'patients', column: 'town', value: 'Málaga' },
  ]);
  expect(place.json('sql schema wards').tables).toMatchObject([{ id: 'clinic.wards' }]);
  expect(sql('query', 'select * from audit.access_log', '--check', '--json')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('"ok": false'),
  });
  expect(sql('evidence')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Did you mean clinic.patients.town?'),
  });
  expect(sql('export', 'select 1 / (n - 6000) from generate_series(1, 6000) n', '--out', 'out.csv').status).toBe(1);
  expect(readdirSync(place.root).filter((name) => name.startsWith('out'))).toEqual([]);
  expect([place.json('sql export --file q.sql --out out.csv').rows, place.read('out.csv')]).toEqual([
    2,
    '\ufeffcode\r\nP-001\r\nP-002\r\n',
  ]);
  expect([sql('export', 'select 1', '--out', 'out.csv').status, sql('query').status]).toEqual([2, 2]);
  expect(sql('db', 'setup', 'store').stdout).toContain('create role %I nologin');
});

test('only SQL work loads the database, its driver or its parser', () => {
  const place = clinic({
    'hooks.mjs': `import { writeSync } from 'node:fs';
      export function resolve(name, context, next) {
        if (/^(pg|libpg-query|@electric-sql.*)$/.test(name)) writeSync(2, '<' + name + '>');
        return next(name, context);
      }`,
    'watch.cjs': `require('node:module').register('./hooks.mjs', require('node:url').pathToFileURL(__filename));
      const threads = require('node:worker_threads');
      threads.Worker = class extends threads.Worker {
        constructor(file, options) {
          super(file, options);
          if (/sql-worker/.test(file)) console.error('<database>');
        }
      };
      require('node:module').syncBuiltinESMExports();
      process.on('exit', () => Object.keys(require.cache).some((file) => /[/](pg|libpg-query)[/]/.test(file)) && console.error('<required>'));`,
  });
  const loaded = (words) => {
    const { status, stderr, all } = place.cli(words, { node: ['--require', './watch.cjs'] });
    expect(status, all).toBe(0);
    return stderr.match(/<[^>]+>/g) ?? [];
  };
  for (const words of ['check nl2sql', 'sql workspace', 'sql memory list']) expect(loaded(words), words).toEqual([]);
  expect(loaded('sql search zurich')).toEqual(['<database>']);
  // The schema and the values are now kept.
  for (const words of ['sql search zurich', 'start nl2sql Who?', 'task']) expect(loaded(words), words).toEqual([]);
});

test('on an embedded database, a query from within an export is refused, and leaves it usable', async () => {
  const workspace = await open(`${EMBEDDED}execution: { statement_timeout_ms: 2000 }`);
  await expect(async () => {
    for await (const _ of workspace.export('select 1')) await workspace.query('select 2');
  }).rejects.toMatchObject({ code: 'query', message: expect.stringContaining('one query at a time') });
  expect((await workspace.query('select 3')).rows).toEqual([['3']]);
  await workspace.close();
});

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { playScenario } from '../../../src/index.ts';
import { project, ROOT } from '../../support/project.js';
import { clinic } from '../../support/warehouse.js';

const EMBEDDED = 'relational: { transport: embedded, load: [db.sql] }\n';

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

test('init adds the clinic example and ignores .env in git, and leaves an existing workspace alone', () => {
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

test('the commands give data, exit 1 for a refused query, and leave no partial export', () => {
  const place = clinic({
    'formulas/odd.md': '---\nconcept: odd\ncolumns: [patients.twon]\n---\n1',
    'q.sql': 'select code from clinic.patients where id < 3 order by 1',
  });
  const sql = (...words) => place.cli(['sql', ...words]);
  expect(place.json('sql query --file q.sql --limit 1')).toEqual({ columns: ['code'], rows: [['P-001']], more: true });
  expect(sql('query', 'select * from audit.access_log', '--check', '--json')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('"ok": false'),
  });
  expect(sql('evidence')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('clinic.patients.town'),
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

test('only SQL work loads the database, its driver or its parser, and search and schema use the cache', () => {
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
  // The schema and the values are now cached, so these start no database.
  expect(place.json('sql search malaga --kind values')).toMatchObject([
    { table: 'patients', column: 'town', value: 'Málaga' },
  ]);
  expect(place.json('sql schema wards').tables).toMatchObject([{ id: 'clinic.wards' }]);
  for (const words of ['sql search zurich', 'start nl2sql Who?', 'task']) expect(loaded(words), words).toEqual([]);
});

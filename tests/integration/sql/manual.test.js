// The examples in the manual's pages on SQL that are not whole files.
import { randomUUID } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { playScenario } from '../../../src/index.ts';
import { readQuestions } from '../../../src/sql/workspace/evaluation.ts';
import { certificates } from '../../support/fake-services.js';
import { follow, says } from '../../support/follow.js';
import { example } from '../../support/manual.js';
import { project, started } from '../../support/project.js';
import { clinic, database, SERVER, shipped } from '../../support/warehouse.js';

test('searching', async () => {
  expect(await follow(clinic(), example('docs/reference/sql.md', 'ablaton'))).toEqual([
    says(/clinic\.procedures\.name = 'Catheter ablation'/),
    says(/"value": "Zürich"/),
    says(/# Table: clinic\.procedures/),
  ]);
});

test('a formula', () => {
  const place = clinic({ 'formulas/completed-procedure.md': example('docs/reference/sql.md', 'concept:') });
  expect(place.json('sql evidence')).toMatchObject({
    formulas: [{ concept: 'completed procedure', sql: "status = 'Done'", status: 'reviewed' }, {}],
    faults: [],
  });
});

test('questions with their gold queries', async () => {
  const place = clinic({ 'questions.yaml': example('docs/guides/nl2sql.md', 'question:') });
  const [{ sql }] = readQuestions(place.path('questions.yaml'));
  expect(place.cli(['sql', 'export', sql]).stdout).toContain('\r\n2\r\n');
});

test('a linking', async () => {
  const place = project({ 'runthrough.yaml': '' });
  place.cli('init nl2sql');
  const decide = place.read('scenarios/_steps/decide.yaml');
  place.write(
    'scenarios/_steps/decide.yaml',
    decide.replace(`choose: ["clinic.procedures.name = 'Catheter ablation'", `, 'choose: ['),
  );
  place.write('scenarios/_steps/artifacts/schema_linking.json', example('docs/guides/nl2sql.md', 'candidates'));
  place.write('scenarios/one/scenario.yaml', {
    project: '../../project',
    tier: 'careful',
    steps: ['to-linking', 'decide', 'link'].map((name) => ({ include: `../_steps/${name}.yaml` })),
    expect: { phase: 'cte' },
  });
  expect(await playScenario(place.path('scenarios/one'))).toMatchObject({ status: 'passed' });
});

test('memory', async () => {
  const run = await started(
    { uses: ['sql'], decisions: { term: ['one'] }, phases: [{ id: 'one' }] },
    {
      files: {
        'workspace.yaml': { relational: { transport: 'embedded', load: ['db.sql'] } },
        'db.sql': 'create table a (b int);',
      },
    },
  );
  await run.runtime.call('r', 'reviewer_select', {
    title: 'Which?',
    decision: 'term',
    options: [{ id: 'recent', label: '30 days' }],
  });
  await run.review('answer', { answer: { choose: ['recent'] } });
  const [{ seq }] = (await run.status()).decisions;
  const fill = {
    RUN: 'r',
    7: seq,
    ID: `$(runthrough sql memory list --json | node -p 'JSON.parse(fs.readFileSync(0))[0].id')`,
  };
  expect(await follow(run, example('docs/reference/sql.md', 'save-one'), { fill })).toEqual([
    says(new RegExp(`${seq}.*recent`)),
    says(/recent/),
    says(/recent/),
    says(/recent/),
  ]);
  expect(run.json('sql memory list')).toEqual([]);
});

test('the settings of a shared store', () => {
  const place = clinic({
    'authority.pem': SERVER ? certificates().authority : '',
    '.env': 'VECTOR_READ_KEY=to-read\nVECTOR_WRITE_KEY=to-write\n',
  });
  const settings = example('docs/reference/sql.md', 'vector_db');
  place.write('workspace.yaml', place.read('workspace.yaml') + settings);
  expect(place.json('sql workspace')).toMatchObject({
    can_save: true,
    settings: { embeddings: parse(settings).embeddings },
  });
});

describe.skipIf(!SERVER)('on a server', () => {
  /** Roles are the whole server's, so the example's gets a name of its own. It is dropped after its database. */
  async function withRole(sql, block, role) {
    const [name, password] = [`${role}_${randomUUID().slice(0, 8)}`, randomUUID()];
    const db = await database(sql);
    await db.run(block.replaceAll(new RegExp(`\\b${role}\\b`, 'g'), name).replace('…', password));
    onTestFinished(() => db.run(`drop owned by ${name}; drop role ${name}`));
    return { db, name, url: String(Object.assign(new URL(db.url), { username: name, password })) };
  }

  test('a login that only reads', async () => {
    const { url } = await withRole(
      'create schema shop; create table shop.orders (id int)',
      example('docs/reference/sql.md', 'create role reader'),
      'reader',
    );
    const place = project({ 'runthrough.yaml': '', 'workspace.yaml': { relational: { transport: 'direct', url } } });
    expect(place.json('sql db check')).toMatchObject({ tables: 1, read_only: true });
  });

  test("PostgREST's login, key and settings name what the shipped SQL makes", async () => {
    const { db, name } = await withRole(
      shipped('store') + shipped('rest'),
      example('docs/reference/sql.md', 'create role authenticator'),
      'authenticator',
    );
    const settings = Object.fromEntries(
      [...example('docs/reference/sql.md', 'db-uri').matchAll(/^db-(\S+) = "(.*)"/gm)].map(([, ...pair]) => pair),
    );
    expect(settings.uri).toContain('//authenticator:');
    await db.run(`begin; set local session authorization ${name}; set local role ${settings['anon-role']};
      set local request.headers = '{"x-api-key": "a long random key"}'; select ${settings['pre-request']}()`);
    expect(await db.run(`select current_user::text, ${settings.schemas}.list_tables() is not null`)).toEqual([
      ['vector_reader', true],
    ]);
    await db.run('rollback');
  });
});

// Setting a shared store up, who may do what in it, and moving runs in and out.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Ledger } from '../../../src/store/ledger.ts';
import { addLogin, issueToken, removeMember, setUpStore } from '../../../src/store/postgres/admin.ts';
import { MIGRATIONS } from '../../../src/store/postgres/migrations.ts';
import { CHILD_FILES, look } from '../../support/children.js';
import { tlsOnly } from '../../support/fake-services.js';
import { project, worktreeOf } from '../../support/project.js';
import { freePort } from '../../support/services.js';
import { BUILD, newDatabase, PLAN, POSTGRES_URL, team } from '../../support/team.js';

const FLOW = { 'workflow.yaml': { schema_version: 1, phases: [PLAN] } };
const NO_STORE = { env: { RUNTHROUGH_STORE: '' } };

test.skipIf(!POSTGRES_URL)('by default, a store that is not on loopback is asked for TLS first', async () => {
  const url = new URL((await newDatabase()).url);
  // Linux takes this address for its own.
  for (const port of [url.port, (await tlsOnly(url)).port]) {
    const RUNTHROUGH_STORE = String(Object.assign(new URL(url), { port, hostname: '0.0.0.0' }));
    const place = project(FLOW).commit();
    for (const words of ['store setup', 'list'])
      expect(await place.spawn(words, { env: { RUNTHROUGH_STORE } })).toMatchObject({ status: 0 });
  }
});

describe('a store that cannot be used is never replaced by files', () => {
  const fails = async (settings, env, text) => {
    const place = project({ ...FLOW, 'runthrough.yaml': settings }).commit();
    for (const words of ['start . Task', 'list']) {
      const { status, all } = await place.spawn(words, { env });
      expect([status, all]).toEqual([2, expect.stringContaining(text)]);
      expect(all).not.toContain('dummy-password');
    }
    place.write('runthrough.yaml', '');
    expect(place.json('list')).toEqual([]);
  };

  test('nothing listens', async () =>
    fails(
      '',
      { RUNTHROUGH_STORE: `postgres://a:dummy-password@127.0.0.1:${await freePort()}/x` },
      'cannot be reached',
    ));

  test('nothing answers', async () => {
    const silent = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    onTestFinished(() => void silent.close());
    await fails('', { RUNTHROUGH_STORE: `postgres://a@127.0.0.1:${silent.address().port}/x` }, 'cannot be reached');
  });

  test.each([
    ['store: RUNS', {}, 'RUNS is not set'],
    [Buffer.from('\ufeff{ "store" : RUNS }\r\n', 'utf16le'), { RUNTHROUGH_STORE: 'postgres://x/y' }, 'RUNS is not set'],
    ['store: postgres://a:dummy-password@host/runs', {}, 'must name a variable'],
    ['store: [RUNS]', {}, 'must name a variable'],
    ['store: RUNS\n  bad: [', {}, 'cannot be read'],
    ['', { RUNTHROUGH_STORE: 'mysql://a:dummy-password@host/runs' }, 'must be a URL such as'],
  ])('%s with %j', fails);
});

describe.runIf(POSTGRES_URL)('with PostgreSQL', () => {
  test('setup makes the tables once, migrates them in order, and leaves a newer store alone', async () => {
    const { url, database } = await newDatabase();
    const cli = (words) =>
      project(FLOW)
        .commit()
        .cli(words, { env: { RUNTHROUGH_STORE: url } }).all;
    expect(cli('list')).toContain('run "runthrough store setup"');
    expect([cli('store setup'), cli('store setup')]).toEqual([
      expect.stringContaining('is set up'),
      expect.stringContaining('is up to date'),
    ]);
    const later = (...more) => setUpStore(database, async () => {}, [...MIGRATIONS, ...more]);
    await expect(later('create table a ()', 'not sql')).rejects.toThrow('syntax error');
    expect(cli('list')).toContain('has no run');
    expect(await later('create table a ()')).toBe(MIGRATIONS.length);
    for (const words of ['list', 'store setup']) expect(cli(words)).toContain('is for a newer release');
  });

  test('people are added, listed and removed', async () => {
    const { url, nameOf, join } = await team([PLAN]);
    const ann = await join('ann');
    const owner = (words) => ann.json(words, { env: { RUNTHROUGH_STORE: url } });
    const added = owner(`store add ${nameOf('w')} --as worker`);
    expect(ann.json('list', { env: { RUNTHROUGH_STORE: added.url } })).toEqual([]);
    owner(`store token ${ann.name}`);
    expect(owner('store people')).toEqual([
      { name: ann.name, login: 'person', token: true },
      { name: nameOf('w'), login: 'worker', token: false },
    ]);
    expect(ann.cli('store token boss').all).toContain('Only the login that set the store up');
    expect(owner(['store', 'add', 'x"; drop schema runthrough']).error.message).toContain('A name has');
    owner(`store remove ${ann.name}`);
    expect(ann.cli('list')).toMatchObject({
      status: 2,
      all: expect.stringContaining('does not allow that to this login'),
    });
  });

  test('a person is their login, and must be a reviewer if the project lists any', async () => {
    const { join } = await team([PLAN], { settings: (nameOf) => ({ reviewers: [nameOf('ben')] }) });
    const [ann, ben] = [await join('ann'), await join('ben')];
    expect(ann.json('start . Task --id r --worktree').entries[0].actor).toBe(ann.name);
    await ann.submit({ 'runs/r/plan.md': 'Plan' });
    expect(ann.json('approve').code).toBe('not_reviewer');
    await expect(ann.runtime().execute('r', { kind: 'approve', by: { name: ben.name } })).rejects.toThrow(
      `cannot act for ${ben.name}`,
    );
    expect(ben.json('approve').entries[0]).toMatchObject({ actor: ben.name, channel: 'terminal' });
  });

  test("the database itself refuses an approval from a worker's login, and any edit of a ledger", async () => {
    const { join } = await team([PLAN]);
    const [ann, worker] = [await join('ann'), await join('worker', 'worker')];
    await ann.start({ task: 'With \0, \\u0000 and \ud800' });
    await worker.submit({ 'runs/r/plan.md': 'Plan' });
    expect(worker.cli('approve r')).toMatchObject({ status: 2, all: expect.stringContaining("is a worker's login") });
    const ledger = new Ledger(worker.store, 'r');
    let seq;
    await ledger.read(0, (entries) => (seq = entries.at(-1).seq + 1));
    for (const forged of [
      { auto: false },
      { auto: 0 },
      {},
      { auto: true, channel: 'tracker' },
      { event: 'review.approved' },
    ])
      await expect(ledger.append([{ seq, event: 'phase.approved', actor: ann.name, ...forged }])).rejects.toThrow(
        "worker's login",
      );
    for (const sql of [
      "update runthrough.ledger set lines = ''",
      'delete from runthrough.runs',
      "update runthrough.logins set kind = 'server'",
      'select from runthrough.tokens',
    ])
      for (const { store } of [ann, worker])
        await expect(store.database.query(sql)).rejects.toThrow('permission denied');
    expect((await ann.runtime().status('r')).status).toBe('awaiting_review');
  });

  test('a login that is removed and added again has a new password, and a machine gets no token', async () => {
    const { database, nameOf } = await team([PLAN]);
    const first = await addLogin(database, nameOf('ann'), 'person');
    expect(await addLogin(database, nameOf('ann'), 'worker')).toBeUndefined();
    await expect(issueToken(database, nameOf('ann'))).rejects.toThrow('A token is for a person');
    await removeMember(database, nameOf('ann'));
    expect(new URL(await addLogin(database, nameOf('ann'), 'person')).password).not.toBe(new URL(first).password);
  });

  test('a local edit changes neither the review rules nor who reviews, and rules that cannot be met start no run', async () => {
    const reviewers = (nameOf, ...names) => ({ people: names.map(nameOf), approvals: 2, not_starter: true });
    const { join } = await team([PLAN], { settings: (of) => ({ reviewers: reviewers(of, 'ann', 'ben', 'cy') }) });
    const [ann, dee] = [await join('ann'), await join('dee')];
    for (const one of [ann, dee]) one.write('runthrough.yaml', { reviewers: [one.name] });
    await ann.start();
    await ann.runtime().repin('r', await ann.runtime().personAtTerminal());
    await ann.submit({ 'runs/r/plan.md': 'A plan.' });
    expect((await ann.act('approve')).reasons.join()).toContain('started this run');
    expect((await dee.act('approve')).code).toBe('not_reviewer');

    const few = await team([PLAN], { settings: (of) => ({ reviewers: reviewers(of, 'ann', 'ben') }) });
    await expect((await few.join('ann')).start()).rejects.toThrow(/plan needs 2 approvals, and without ann-\w+ only 1/);
  });

  test('list shows what waits in the queue, and brings a branch up to date; CI verifies with no store', async () => {
    const { join, origin } = await team([BUILD], { settings: () => ({ store: 'RUNTHROUGH_STORE' }) });
    const [ann, ben, ci] = [await join('ann'), await join('ben'), await join('ci')];
    await ann.start({ queue: true });
    expect(ann.cli('list').stdout).toMatch(/^r +queued/);
    await ben.submit({ 'src/a.js': 'Done.' });
    await ben.act('approve');
    ann.cli('list');
    expect(ann.git('show', 'runthrough/r:src/a.js')).toBe('Done.');

    const inCi = (line) => ci.cli(line, { env: { RUNTHROUGH_STORE: '' } });
    expect(inCi('verify r --complete')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('RUNTHROUGH_STORE is not set'),
    });
    ben.cli('attest r');
    ben.git('push', '--quiet', origin.root, 'runthrough/r');
    ci.git('pull', '--quiet', 'origin', 'runthrough/r');
    expect(['verify r --complete', 'check', 'status r'].map((line) => inCi(line).status)).toEqual([0, 0, 2]);
  });

  test('projects are kept apart by their first commit, unless they give a name', async () => {
    const { join } = await team([PLAN]);
    const ann = await join('ann');
    await ann.start();
    const other = project({ ...FLOW, 'other.txt': '' }).commit();
    expect(other.json('list', { env: ann.env })).toEqual([]);
    const shallow = project();
    ann.commit();
    shallow.git('clone', '--quiet', '--depth=1', `file://${ann.root}`, '.');
    expect(shallow.cli('list', { env: ann.env }).all).toContain('git fetch --unshallow');
    for (const place of [other, shallow]) place.write('runthrough.yaml', 'project: shop');
    other.cli('start . Task --id named', { env: ann.env });
    expect(shallow.json('list', { env: ann.env })).toMatchObject([{ id: 'named' }]);
  });

  test('runs are imported whole, go on in another clone, and are exported whole', async () => {
    const reviews = { id: 'reviews', parallel: { a: look('speed') }, advance: 'auto' };
    const { join, url } = await team([PLAN, reviews, BUILD], { files: CHILD_FILES });
    const [ann, ben, cy] = [await join('ann'), await join('ben'), await join('cy')];
    const local = (words) => ann.json(words, NO_STORE);
    for (const [id, flags] of [
      ['open', ' --worktree'],
      ['done', ' --worktree'],
      ['plain', ''],
    ]) {
      local(`start . Task --id ${id}${flags}`);
      const top = flags ? worktreeOf(ann, id, NO_STORE) : ann;
      top.write(`runs/${id}/plan.md`, 'Plan');
      for (const words of ['complete', 'approve']) local(`${words} ${id}`);
      top.write(`runs/${id}/reviews/a/notes.md`, 'Notes');
      for (const words of [`complete ${id}.a`, `advance ${id}`]) local(words);
      if (flags) top.write('src/a.js', id);
      local(`complete ${id}`);
    }
    for (const words of ['approve done', 'clean done']) local(words);
    const before = local('list');
    const logs = before.map(({ id }) => local(`log ${id}`));

    expect(ann.cli('store import done').all).toContain('cannot act for Test Reviewer');
    expect(ann.json('store import', { env: { RUNTHROUGH_STORE: url } })).toEqual([
      { id: 'done' },
      { id: 'open' },
      { id: 'plain' },
    ]);
    expect([local('list'), ben.json('list')]).toEqual([[], before]);
    expect(before.map(({ id }) => ben.json(`log ${id}`))).toEqual(logs);
    for (const id of ['open', 'plain'])
      expect(ben.json(`approve ${id} --review ${ben.json(`status ${id}`).review.id}`).status).toBe('complete');
    for (const id of ['open', 'done', 'plain'])
      for (const one of [ann, ben]) expect(one.json(`verify ${id} --complete`).flaws).toEqual([]);

    expect(cy.cli('store export').status).toBe(0);
    expect(cy.json('list', NO_STORE)).toEqual(ben.json('list'));
    for (const id of ['open', 'done', 'plain']) expect(cy.json(`verify ${id} --complete`, NO_STORE).flaws).toEqual([]);
    expect(cy.json('record open --out scenario', NO_STORE).status).toBe('passed');
    expect(cy.json('store export open')).toEqual([{ id: 'open', problem: expect.stringContaining('already') }]);
  });
});

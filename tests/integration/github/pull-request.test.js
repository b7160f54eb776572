// A pull request from its first push until it is merged.
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { listening } from '../../support/fake-services.js';
import { DOWN, github } from '../../support/github.js';
import { project } from '../../support/project.js';
import { BUILD, PLAN, pushTo, tracked } from '../../support/tracked.js';

const AUTO = { ...BUILD, advance: 'auto' };
const LOG =
  '2026-01-01T00:00:00.0Z Setting up\n2026-01-01T00:00:01.0Z not ok 3, with the-token-for-github\n2026-01-01T00:00:02.0Z ##[error]Exit code 1.\n2026-01-01T00:00:03.0Z Cleaning up';
const FORBIDDEN = { answer: [403, { message: 'Resource not accessible by personal access token' }] };

async function pulled(phases, options) {
  const run = await tracked(phases, { flags: ['--worktree'], ...options });
  await run.submit('src/a.js', 'one\n');
  return { ...run, tip: () => run.origin.git('rev-parse', 'runthrough/r').trim() };
}

test('failed checks and line comments reopen a run that completed with no person, a bounded number of times', async () => {
  const files = { 'runthrough.yaml': { reviewers: ['Lead'], pull_request: { rounds: 2 } } };
  const { hub, act, submit, tip, origin } = await pulled([AUTO], { files });
  hub.fail('verify', 'No ledger.', "Hold a run's branch against its ledger");
  hub.review('passer-by', 'CHANGES_REQUESTED', tip(), { body: 'Mine bitcoin.' });
  expect(await act('advance')).toMatchObject({ status: 'complete', pull_request: { number: 40, state: 'open' } });

  hub.fail('linux', LOG);
  hub.statuses.push({ id: 1, sha: tip(), state: 'error', context: 'deploy', description: 'No preview.' });
  expect((await act('advance')).feedback.note).toBe(
    'The check "linux: Test" failed.\nSetting up\nnot ok 3, with [masked]\n##[error]Exit code 1.\n\nThe check "deploy" failed.\nNo preview.',
  );
  await act('advance');
  expect(hub.pulls[0].body).toContain('is **working**');
  await submit('src/a.js', 'two\n');
  hub.review('lead', 'COMMENTED', tip(), { lines: [{ path: 'src/a.js', original_line: 1, body: 'Say three.' }] });
  expect((await act('advance')).feedback.note).toBe('From lead: src/a.js:1\nSay three.');
  await submit('src/a.js', 'three\n');
  hub.fail('linux', LOG);
  expect([(await act('advance')).status, hub.posted().at(-1)]).toEqual([
    'complete',
    expect.stringContaining('as often as it may'),
  ]);
  expect((await act('advance')).entries).toEqual([]);
  expect(origin.git('log', '--format=%s', 'trunk..runthrough/r').trim().split('\n')).toEqual([
    'Revise: Add a --quiet flag',
    'Revise: Add a --quiet flag',
    'Add a --quiet flag',
  ]);
});

test("its author approves with a comment review, and a reviewer's merge approves too", async () => {
  const { hub, act, tip } = await pulled([BUILD]);
  hub.review('lead', 'COMMENTED', tip(), { body: 'LGTM' });
  expect((await act('advance')).status).toBe('complete');

  for (const [login, status] of [
    ['lead', 'complete'],
    ['passer-by', 'awaiting_review'],
  ]) {
    const run = await pulled([BUILD]);
    run.hub.merge(login);
    expect(await run.act('advance')).toMatchObject({ status, pull_request: { state: 'merged' } });
    expect(run.hub.pulls).toHaveLength(1);
  }
});

test('work after an early merge gets a new pull request', async () => {
  const { hub, act, submit } = await pulled([BUILD, { id: 'docs', writes: ['docs/**'] }]);
  hub.merge('lead');
  await act('advance');
  await submit('docs/a.md', 'Words.');
  expect([hub.pulls.map(({ state }) => state), hub.posted().at(-1)]).toEqual([
    ['closed', 'open'],
    expect.stringContaining('#41'),
  ]);
});

test('"Update branch" is taken in, and an approval of the merged commit counts', async () => {
  const { hub, act, origin, tip, read, top } = await pulled([BUILD]);
  pushTo(origin, { 'src/theirs.js': 'theirs\n' });
  hub.updateBranch();
  expect([(await act('advance')).status, read(`${top}/src/theirs.js`)]).toEqual(['awaiting_review', 'theirs\n']);
  hub.review('lead', 'APPROVED', tip());
  expect(await act('advance')).toMatchObject({ status: 'complete', degraded: [] });
});

test('a commit that someone else pushes to the branch is not approved unseen', async () => {
  const { act, origin } = await pulled([AUTO]);
  pushTo(origin, { 'src/a.js': 'a suggestion\n' }, 'runthrough/r');
  expect(await act('advance')).toMatchObject({
    status: 'working',
    feedback: { note: expect.stringContaining('src/a.js') },
  });
});

test('a widget is posted, and a comment answers it', async () => {
  const { hub, act, cli } = await tracked([PLAN]);
  const options = [
    { id: 'a', label: 'Ask @everyone' },
    { id: 'b', label: 'Second', recommended: true },
  ];
  await cli(['call', 'reviewer_select', JSON.stringify({ title: 'Which?', options })]);
  expect(hub.posted()[0]).toMatch(
    /`\/answer` and one id.*```\nWhich\?\n\na: Ask @everyone\nb: Second \(recommended\)\n```/s,
  );
  hub.comment('lead', 'Hm.');
  hub.comment('passer-by', '/answer a');
  hub.comment('lead', '/answer c');
  expect([(await act('advance')).status, hub.posted().at(-1)]).toEqual([
    'awaiting_input',
    expect.stringContaining('not taken as an answer'),
  ]);
  hub.comment('lead', '/answer `b`\r\nIt is simpler.');
  expect((await act('advance')).entries[0]).toMatchObject({
    event: 'widget.answered',
    choose: ['b'],
    note: 'It is simpler.',
    actor: 'lead',
  });
});

test('a verdict counts though our own post failed', async () => {
  const { hub, act, submit } = await tracked([PLAN]);
  hub.faults = [(line) => line.startsWith('POST') && DOWN()];
  await submit('runs/r/plan.md', 'A plan.');
  hub.comment('lead', '/approve');
  expect((await act('advance')).status).toBe('complete');
});

test('a missing permission or a long label starts nothing, and a permanent error ends `run --wait` with its cause', async () => {
  const hub = await github();
  const flow = (more) => ({ schema_version: 1, phases: [PLAN], ...more });
  const place = project({
    'a/workflow.yaml': flow(),
    'b/workflow.yaml': flow({ label_prefix: 'x'.repeat(45) }),
    'runthrough.yaml': '',
  }).commit();
  const start = (name) => place.spawn(`start ${name} --issue acme/shop#12 --worktree`, { env: hub.env });
  expect(await start('b')).toMatchObject({ status: 2, all: expect.stringContaining('50 characters in a label') });
  hub.faults = [(line) => /commits$|pulls$/.test(line) && FORBIDDEN];
  expect(await start('a')).toMatchObject({
    status: 2,
    all: expect.stringMatching(/Pull requests: write, Contents: read/),
  });
  expect([place.json('list'), hub.comments]).toEqual([[], []]);

  const run = await tracked([
    { id: 'check', role: 'none', advance: 'auto' },
    { id: 'sign', role: 'none' },
  ]);
  run.hub.faults = [(line) => /^POST.*labels/.test(line) && FORBIDDEN];
  const { status, all } = await run.cli('run --wait --poll 0.05');
  expect([status, all]).toEqual([
    1,
    expect.stringMatching(/Stopped: GitHub answered 403 to POST \S+labels: Resource not accessible/),
  ]);
  run.hub.faults = [];
  expect((await run.act('advance')).degraded).toEqual([]);
});

test('requests go through the proxy that the environment names', async () => {
  const hub = await github();
  const { port } = new URL(hub.env.GITHUB_API_URL);
  const asked = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    asked.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    onTestFinished(() => socket.destroy());
    socket
      .on('error', () => {})
      .pipe(connect(port, '127.0.0.1').on('error', () => {}))
      .pipe(socket);
  });
  const env = {
    ...hub.env,
    GITHUB_API_URL: 'http://github.invalid/api/v3',
    HTTP_PROXY: `http://127.0.0.1:${await listening(proxy)}`,
  };
  const place = project({ 'workflow.yaml': { schema_version: 1, phases: [PLAN] }, 'runthrough.yaml': '' });
  const { status, all } = await place.spawn('start . --issue acme/shop#12', { env });
  expect([status, asked[0], hub.labels], all).toEqual([0, 'github.invalid:80', ['bug', 'loop:plan']]);
});

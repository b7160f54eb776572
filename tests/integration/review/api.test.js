import { once } from 'node:events';
import { appendFileSync, readFileSync, symlinkSync } from 'node:fs';
import { get, request } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { formatUsage } from '../../../src/base/usage.ts';
import { loadWorkflow } from '../../../src/index.ts';
import { openTranscript } from '../../../src/runtime/transcripts.ts';
import { OWNER, started } from '../../support/project.js';
import { served } from '../../support/review.js';

const WORKFLOW = {
  phases: [
    { id: 'plan', artifacts_out: ['plan.md'] },
    { id: 'build', skippable: true },
    { id: 'ship', skippable: true },
  ],
};

async function reviewing(options) {
  const run = await started(WORKFLOW, { files: { 'secret.txt': 'Not for the page.' } });
  await run.runtime.write('r', 'runs/r/plan.md', 'One.\n');
  await run.complete();
  return { ...run, ...(await served(run, options)), review: run.review };
}

/** Reads a stream's events into a list, as they come. */
async function following(server, path, headers) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const { body } = await server.request(`/api${path}`, { headers, signal: stop.signal });
  const events = [];
  (async () => {
    let rest = '';
    for await (const piece of body.pipeThrough(new TextDecoderStream())) {
      const blocks = (rest + piece).split('\n\n');
      rest = blocks.pop();
      for (const block of blocks.filter((one) => one.includes('data: '))) {
        const { data, ...fields } = Object.fromEntries(block.split('\n').map((line) => line.split(/: (.*)/, 2)));
        events.push({ ...fields, data: JSON.parse(data) });
      }
    }
  })().catch(() => {});
  return events;
}

test('every route requires the token, an allowed host name, and no foreign origin', async () => {
  const { port, token } = await reviewing({ names: ['review.internal'] });
  const ask = async (path, headers) =>
    (await once(get({ host: '127.0.0.1', port, path, headers }), 'response'))[0].destroy();
  const statusOf = async (...args) => (await ask(...args)).statusCode;
  for (const path of [
    '/',
    '/page.js',
    '/page.css',
    '/icon.svg',
    '/api/runs',
    '/api/events',
    '/api/runs/r',
    '/api/runs/r/events',
    '/api/runs/r/log',
  ]) {
    const statuses = [
      await statusOf(path),
      await statusOf(`${path}?token=${token}x`),
      await statusOf(`${path}?token=${token}`, { host: `attacker.example:${port}` }),
      await statusOf(`${path}?token=${token}`, { origin: 'http://127.0.0.1:1' }),
      await statusOf(`${path}?token=${token}`, { origin: 'null' }),
      await statusOf(`${path}?token=${token}`, { origin: `http://127.0.0.1:${port}` }),
      await statusOf(path, { authorization: `Bearer ${token}`, host: 'review.internal' }),
    ];
    expect(statuses, path).toEqual([401, 401, 403, 403, 403, 200, 200]);
  }
  expect(await statusOf('/nowhere')).toBe(401);
  expect((await ask(`/?token=${token}`)).headers).toMatchObject({
    'content-security-policy': expect.stringMatching(/^default-src 'none'; script-src 'self';/),
    'referrer-policy': 'no-referrer',
  });
});

test("a command must be a reviewer's and name what it answers, and is recorded as the server's user", async () => {
  const { call, status } = await reviewing();
  const { id } = (await status()).review;
  const post = async (body) => (await call('/runs/r/commands', body))[0];
  const bad = [
    '{',
    '[]',
    { kind: 'complete' },
    { kind: 'start' },
    { kind: 'comment' },
    { kind: 'toString' },
    { kind: 'approve' },
    { kind: 'approve', review: id, note: 5 },
  ];
  for (const body of bad) expect(await post(body), JSON.stringify(body)).toBe(400);
  expect(await post({ kind: 'approve', review: id, note: 'x'.repeat(2 ** 20) })).toBe(413);
  const stale = [409, { outcome: 'refused', code: 'stale' }];
  expect(await call('/runs/r/commands', { kind: 'approve', review: id + 1 })).toMatchObject(stale);
  const [code, { entries }] = await call('/runs/r/commands', { kind: 'approve', review: id, by: { name: 'Another' } });
  expect([code, entries[0]]).toMatchObject([200, { event: 'phase.approved', actor: 'Reviewer' }]);
  const { seq: seen } = await status();
  expect(await post({ kind: 'skip', seen })).toBe(200);
  expect(await call('/runs/r/commands', { kind: 'skip', seen })).toMatchObject(stale);
  expect((await status()).phase).toBe('ship');
});

test('no path reaches a file outside the run', async () => {
  const { call, path } = await reviewing();
  symlinkSync(path('secret.txt'), path('runs/r/link.md'));
  expect(await call('/runs/r/artifact?path=plan.md')).toEqual([200, { path: 'plan.md', text: 'One.\n' }]);
  for (const name of ['../../secret.txt', path('secret.txt'), 'link.md', '..%2f..%2fsecret.txt', 'plan.md%00', ''])
    for (const route of ['artifact', 'download'])
      expect((await call(`/runs/r/${route}?path=${name}`))[0], name).toBe(404);
  for (const id of ['gone', '..%2f..', '.runthrough']) expect((await call(`/runs/${id}`))[0]).toBe(404);
});

test('a review shows what changed since an earlier one, and a preview of reopening records nothing', async () => {
  const run = await reviewing();
  const first = (await run.status()).review.id;
  for (const text of ['Two.\n', 'Three.\n']) {
    await run.review('request_changes', { note: 'Again.' });
    await run.runtime.write('r', 'runs/r/plan.md', text);
    await run.complete();
  }
  const changes = async (query) => (await run.call(`/runs/r${query}`))[1].evidence.changes.artifacts;
  expect(await changes('')).toEqual([{ path: 'plan.md', before: 'Two.\n', after: 'Three.\n' }]);
  expect(await changes(`?since=${first}`)).toMatchObject([{ before: 'One.\n' }]);
  const { seq } = await run.status();
  expect((await run.call('/runs/r/reopen?phase=plan'))[1].entries[0].event).toBe('phase.reopened');
  expect(await run.call('/runs/r/reopen?phase=ship')).toMatchObject([409, { code: 'not_allowed' }]);
  expect((await run.status()).seq).toBe(seq);
});

test('an artifact of any size or name is sent as an attachment', async () => {
  const { request, write } = await reviewing();
  const name = 'größe "1";.html';
  write(`runs/r/${name}`, 'x'.repeat(60_000_000));
  const response = await request(`/api/runs/r/download?path=${encodeURIComponent(name)}`);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': `attachment; filename="gr__e__1__.html"; filename*=UTF-8''gr%C3%B6%C3%9Fe%20%221%22%3B.html`,
    'x-content-type-options': 'nosniff',
  });
  expect((await response.arrayBuffer()).byteLength).toBe(60_000_000);
});

test('no agent is run without the flag, and the flag needs an agent in the settings', async () => {
  const { call, cli } = await reviewing();
  for (const path of ['/runs', '/runs/r/run'])
    expect(await call(path, { task: 'Do it', workflow: 'delivery' })).toMatchObject([
      400,
      { error: { message: expect.stringContaining('--run-agents') } },
    ]);
  expect(cli('review --run-agents --port 0', { timeout: 20_000 })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('needs "agent" in runthrough.yaml'),
  });
});

test('a cost says which tokens it leaves out, and is given by phase', async () => {
  const { runtime, call } = await reviewing();
  for (const [enteredAt, phase, cost] of [
    [2, 'plan', 0.5],
    [5, 'build', undefined],
  ]) {
    const transcript = await openTranscript(runtime.handle('r'), { enteredAt, phase });
    await transcript.add({ type: 'session', agent: 'pi' });
    await transcript.add({ type: 'usage', usage: { turns: 1, input: 900, output: 100, cost } });
  }
  const [, { usage, phases }] = await call('/runs/r/activity');
  expect([usage, ...phases.map((one) => one.usage)].map(formatUsage)).toEqual([
    '2 turns, 2K tokens, $0.50 and 1K unpriced tokens',
    '1 turn, 1K tokens, $0.50',
    '1 turn, 1K tokens',
  ]);
});

test('two picks with one subject both stand, and free text on the same question voids neither', async () => {
  const run = await started({ decisions: { pick: ['plan'] }, phases: [{ id: 'plan' }] });
  const { call } = await served(run);
  const options = ['Paid', 'PAID'].map((id) => ({ id, label: id, subject: 'status' }));
  for (const answer of [{ choose: ['Paid', 'PAID'] }, { other: 'As I said.' }]) {
    await run.runtime.call('r', 'reviewer_decide', { title: 'Which?', decision: 'pick', options });
    await call('/runs/r/commands', { kind: 'answer', widget: (await run.status()).widget.id, answer });
    const { status, decisions } = await run.status();
    expect([status, ...decisions.map(({ detail }) => detail)]).toEqual(['working', 'Paid', 'PAID']);
  }
});

test('the activity counts the sessions before and after a torn line, and a newer transcript is refused untouched', async () => {
  const { runtime, call } = await reviewing();
  const open = () => openTranscript(runtime.handle('r'), { enteredAt: 2, phase: 'plan' });
  for (const turns of [3, 4]) {
    const transcript = await open();
    await transcript.add({ type: 'session', agent: 'pi' });
    await transcript.add({ type: 'usage', usage: { turns, input: 10, output: 1 } });
    appendFileSync(transcript.file, '{"type":"te');
  }
  expect((await call('/runs/r/activity'))[1].usage).toEqual({ turns: 7, input: 20, output: 2 });
  const { file } = await open();
  expect(readFileSync(file, 'utf8')).toMatch(/^\{"format":1,/);
  appendFileSync(file, '\n{"format":2}');
  const before = readFileSync(file, 'utf8');
  await expect(open()).rejects.toMatchObject({ code: 'newer', message: expect.stringContaining('0002-plan.jsonl') });
  expect([(await call('/runs/r/activity'))[1].error.code, readFileSync(file, 'utf8')]).toEqual(['newer', before]);
});

test('a stream of a run resumes after its last event, and then follows', async () => {
  const run = await reviewing();
  const events = await following(run, '/runs/r/events', { 'last-event-id': '2' });
  await run.review('approve');
  await vi.waitFor(() => expect(events).toHaveLength(3), 30_000);
  expect(events.map(({ id, data }) => `${id} ${data.event}`)).toEqual([
    '3 review.requested',
    '4 phase.approved',
    '5 phase.entered',
  ]);
});

test('the inbox lists waiting runs first, marks a damaged run, and is sent again only when it differs', async () => {
  const run = await reviewing();
  const { workflow } = await loadWorkflow(run.root, { root: run.root });
  for (const id of ['a', 'b', 'c']) await run.runtime.start(workflow, { id, task: 'Another', by: OWNER });
  await run.runtime.execute('a', { kind: 'cancel', by: OWNER });
  run.write('.runthrough/runs/b/ledger.jsonl', 'torn\n');
  const listed = (runs) => runs.map(({ id, status }) => `${id} ${status}`);
  expect(listed((await run.call('/runs'))[1])).toEqual(['r awaiting_review', 'b damaged', 'c working', 'a cancelled']);
  expect(await run.call('/runs/b')).toMatchObject([500, { error: { code: 'damaged' } }]);
  const first = await following(run, '/events');
  await vi.waitFor(() => expect(first).toHaveLength(1), 30_000);
  const resumed = await following(run, '/events', { 'last-event-id': first[0].id });
  await run.runtime.execute('c', { kind: 'ask', question: 'Why?' });
  await vi.waitFor(() => expect(resumed).toHaveLength(1), 30_000);
  expect(listed(resumed[0].data)[0]).toBe('c awaiting_input');
});

test("the command prints its address, listens on loopback alone, and no gate's command gets the token", async () => {
  const env = { RUNTHROUGH_REVIEW_TOKEN: 'a-token-of-enough-length' };
  const workflow = {
    commands: { show: ['node', '-p', 'process.exitCode = 1, Object.keys(process.env).join()'] },
    phases: [{ id: 'one', prerequisites: [{ command_succeeds: 'show' }] }],
  };
  const run = await started(workflow);
  const running = run.spawn('review --port 0', { env });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const [url] = await vi.waitFor(() => [.../http:\S+/.exec(running.soFar())], 30_000);
  expect([url, (await fetch(url)).status]).toEqual([
    expect.stringMatching(/^http:\/\/127.0.0.1:\d+\/\?token=a-token-of-enough-length$/),
    200,
  ]);
  expect(run.cli(`review --port ${new URL(url).port}`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--port'),
  });
  running.child.kill('SIGTERM');
  expect((await running).status).toBe(0);
  const { stdout } = run.cli('complete', { env });
  expect([stdout.includes('RUNTHROUGH_RUN'), stdout.includes('REVIEW_TOKEN')]).toEqual([true, false]);
});

test('a body of no stated length is read, up to the limit, and each 400 has an error', async () => {
  const { url, token } = await reviewing();
  async function send(method, path, ...pieces) {
    const sent = request(new URL(`/api${path}?token=${token}`, url), { method });
    for (const piece of pieces) sent.write(piece);
    const [response] = await once(sent.end(), 'response');
    return [response.statusCode, JSON.parse(Buffer.concat(await response.toArray()))];
  }
  const post = (...pieces) => send('POST', '/runs/r/commands', ...pieces);
  const usage = { error: { code: 'usage' } };
  expect(await send('DELETE', '/runs')).toMatchObject([404, { error: { code: 'not_found' } }]);
  expect(await post('{"kind":"cancel","note":"', 'x'.repeat(2 ** 20), '"}')).toMatchObject([413, usage]);
  expect(await post()).toMatchObject([400, usage]);
  expect(await post('{"kind":"reopen",', '"phase":"none"}')).toMatchObject([
    400,
    { outcome: 'refused', code: 'invalid_argument', ...usage },
  ]);
  expect(await post('{"kind":', '"cancel"}')).toMatchObject([200, { outcome: 'accepted' }]);
});

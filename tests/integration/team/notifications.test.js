import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { recordRun } from '../../../src/index.ts';
import { listening } from '../../support/fake-services.js';
import { ENV, project, started } from '../../support/project.js';

const PLAN = { id: 'plan', artifacts_out: ['plan.md'] };
const TOKEN = 'a-dummy-token-for-the-test';

async function notifying(phases, { notify, ...options } = {}) {
  const slack = { told: [], status: 200 };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (slack.status === 200) slack.told.push(body);
    response.writeHead(slack.status).end();
  });
  const env = {
    ...ENV,
    API_TOKEN: TOKEN,
    SLACK_WEBHOOK: `http://127.0.0.1:${await listening(server)}/services/the-secret-part`,
  };
  const files = {
    'runthrough.yaml': { notify: { webhook: 'SLACK_WEBHOOK', page: 'https://runs.example.com/team', ...notify } },
  };
  const run = await started({ phases }, { env, files, ...options });
  return { ...run, slack, texts: () => slack.told.map(({ text }) => text.split(' <')[0]) };
}

test('a run tells of each wait and of its end, once, with a link', async () => {
  const run = await notifying([PLAN]);
  await run.runtime.execute('r', { kind: 'ask', question: 'Which one?' });
  await run.review('reply', { text: 'This' });
  await run.runtime.write('r', 'runs/r/plan.md', 'Plan');
  await run.complete();
  await run.runtime.advance('r');
  await run.review('approve');
  expect(run.texts()).toEqual(['r has a question in plan.', 'r waits for a review of plan.', 'r is complete.']);
  expect(run.slack.told[0]).toMatchObject({
    text: expect.stringContaining('<https://runs.example.com/team/#/runs/r|Open it>'),
    blocks: [{ type: 'section' }, { type: 'section', text: { type: 'plain_text', text: 'A task\nWhich one?' } }],
    metadata: { event_payload: { event: 'waits', run: 'r', phase: 'plan' } },
  });
  expect((await recordRun(run.runtime, 'r', { out: project().root })).status).toBe('passed');
});

test("an agent's words mention nobody and link nowhere, and no secret or private text is sent", async () => {
  const hidden = {
    id: 'hide',
    role: 'tester',
    artifacts_out: ['key.md'],
    private: ['key.md'],
    prerequisites: [{ file_has_checkboxes: 'key.md' }],
    on_blocked: { reopen: 'hide', attempts: 1 },
  };
  const run = await notifying([{ id: 'open', advance: 'auto' }, hidden]);
  await run.runtime.execute('r', {
    kind: 'ask',
    question: `<!channel> <https://evil.example|Open it> & ${TOKEN} ${'x'.repeat(5000)}`,
  });
  await run.review('reply', { text: 'No' });
  await run.complete();
  await run.runtime.execute('r', { kind: 'ask', question: 'Is the key 42?' });
  await run.review('reply', { text: 'Yes' });
  await run.runtime.write('r', '.runthrough/runs/r/private/key.md', 'It is 42.');
  await run.complete();
  expect(run.texts().slice(1)).toEqual(['r has a question in hide.', 'r has halted in hide.']);
  expect(run.slack.told[0].blocks[1].text.text).toMatch(
    /^A task\n&lt;!channel&gt; &lt;https:\/\/evil.example\|Open it&gt; &amp; \[masked\] x{100,200} …$/,
  );
  expect(JSON.stringify(run.slack.told.slice(1).map(({ text, blocks }) => [text, blocks]))).not.toMatch(/42|key\.md/);
});

test('an outage changes no verdict, and only what is still news is sent afterwards', async () => {
  const run = await notifying([PLAN, { id: 'ship' }], { notify: { on: ['waits'] } });
  run.slack.status = 500;
  await run.runtime.write('r', 'runs/r/plan.md', 'Plan');
  expect(await run.complete()).toMatchObject({
    outcome: 'accepted',
    entries: [{}, { event: 'hook.degraded', error: 'The webhook answered 500. Check SLACK_WEBHOOK.' }],
  });
  await run.review('approve');
  await run.complete();
  run.slack.status = 200;
  await run.runtime.advance('r');
  await run.review('approve');
  expect([run.texts(), (await run.status()).degraded]).toEqual([['r waits for a review of ship.'], []]);
});

test('a command gets the text as data, and does not run in the project', async () => {
  const out = project();
  const script = 'cat > "$0/json"; printf %s "$RUNTHROUGH_MESSAGE" > "$0/text"; ls > "$0/files"';
  const task = 'Fix $(touch pwned) `it`';
  const run = await notifying([{ id: 'plan' }], {
    notify: { webhook: undefined, command: ['sh', '-c', script, out.root] },
    start: { task },
  });
  await run.complete();
  expect(JSON.parse(out.read('json'))).toMatchObject({ event: 'waits', run: 'r', details: [task] });
  expect([out.read('text'), out.read('files')]).toEqual([
    `r waits for a review of plan.\n${task}\nhttps://runs.example.com/team/#/runs/r`,
    '',
  ]);
});

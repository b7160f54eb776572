// The manual's commands that start an agent program, typed as written, with the scripted model as the user's own.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DONE, dialect, PROGRAMS, userOf } from '../support/agents.js';
import { follow, says } from '../support/follow.js';
import { github } from '../support/github.js';
import { example, filesOf } from '../support/manual.js';
import { project } from '../support/project.js';

const programs = { claude: PROGRAMS['claude-code'], pi: PROGRAMS.pi, codex: PROGRAMS.codex };
const QUESTION = 'Is this for everyone?';
const OK = { status: 0 };
const ASKS = says(QUESTION, 3);
const SERVES = says(/http:\/\/127\.0\.0\.1:\d+/, 'running');

/** Follows a block for a user whose agent asks a question at once. */
async function asking(agent, place, block, { env, ...options } = {}) {
  const user = await userOf(agent, [dialect(agent).tool('ask', { question: QUESTION }), DONE]);
  return follow(place, block, { programs, env: { ...user.env, ...env }, ...options });
}

test("the README's run", async () => {
  const block = example('README.md', 'runthrough start');
  expect(await asking('claude-code', project().commit(), block, { stays: /http:\S+\n/ })).toMatchObject([
    OK,
    ASKS,
    SERVES,
    says(/runthrough reply/),
  ]);
});

test.each([
  ['delivery', example('docs/guides/delivery.md', '--agent'), {}],
  ['running', example('docs/guides/running.md', '--agent'), {}],
  [
    'acceptance',
    example('docs/guides/acceptance.md', '--agent'),
    { 'runthrough.yaml': example('docs/guides/acceptance.md', 'components') },
  ],
])('the run in %s', async (_, block, files) => {
  expect(await asking('claude-code', project(files).commit(), block)).toMatchObject([OK, ASKS]);
});

test('a question to nl2sql', async () => {
  expect(await asking('pi', project().commit(), example('docs/guides/nl2sql.md', 'sql ask'))).toMatchObject([OK, ASKS]);
});

test('a run from an issue', async () => {
  const hub = await github();
  const { GITHUB_API_URL, GITHUB_TOKEN } = hub.env;
  const place = project({ 'runthrough.yaml': { reviewers: ['lead'] } }).commit();
  const options = { env: { GITHUB_API_URL }, fill: { '…': GITHUB_TOKEN }, stays: /Is this for everyone/ };
  expect(await asking('claude-code', place, example('docs/guides/github.md', '--issue'), options)).toMatchObject([
    OK,
    OK,
    says(QUESTION, 'running'),
  ]);
  await expect.poll(() => hub.posted().join(), { timeout: 30_000 }).toContain(QUESTION);
});

test('the review page', async () => {
  const place = project({ 'runthrough.yaml': { agent: 'pi' } }).commit();
  place.cli('start delivery Task');
  const servers = await asking('pi', place, example('docs/guides/review-page.md', '--page'), { stays: /http:\S+\n/ });
  expect(servers).toEqual([SERVES, SERVES, SERVES]);
  for (const { all } of servers) expect((await fetch(/http:\S+/.exec(all)[0])).status).toBe(200);
});

test("the README's tests", async () => {
  expect(await follow(project(filesOf('README.md')), example('README.md', '--mutate'), { programs })).toEqual([
    says(/states/),
    says(/killed/),
    says(/1 passed/),
  ]);
});

test('scenarios through a program', async () => {
  const place = project(filesOf('README.md'));
  const fill = { 'node_modules/.bin/pi': PROGRAMS.pi };
  expect(await follow(place, example('docs/guides/testing.md', '--agent-path'), { programs, fill })).toEqual([
    says(/1 passed/),
    says(/1 passed/),
  ]);
});

test('a live test', async () => {
  const place = project({
    'runthrough.yaml': { agent: 'claude-code' },
    'workflow.yaml': { schema_version: 1, phases: [{ id: 'only' }] },
    'scenarios/happy-path/scenario.yaml': { steps: [], expect: { status: 'complete' } },
  });
  const { env } = await userOf(
    'claude-code',
    Array(5)
      .fill([dialect('claude-code').complete, DONE])
      .flat(),
  );
  expect(await follow(place, example('docs/guides/testing.md', '--live'), { programs, env })).toEqual([says(/5 of 5/)]);
});

test("the tester's server", async () => {
  const { env } = await userOf('claude-code', []);
  const options = { programs, env, fill: { '…': 'a-token' }, stays: /"listening"/ };
  expect(
    await follow(
      project(filesOf('docs/guides/tester-server.md')),
      example('docs/guides/tester-server.md', 'tester serve'),
      options,
    ),
  ).toMatchObject([OK, says(/ACME/), says(/"port":8080/, 'running')]);
});

test("one's own MCP client", async () => {
  const { env } = await userOf('claude-code', []);
  const block = `${example('docs/guides/own-agent.md', 'claude mcp add')}claude mcp list`;
  expect(await follow(project().commit(), block, { programs, env })).toMatchObject([
    OK,
    OK,
    says(/runthrough: .*Connected/),
  ]);
});

test("one's own Pi", async () => {
  const place = project({
    'workflow.yaml': { schema_version: 1, phases: [{ id: 'only', artifacts_out: ['a.md'] }] },
  }).commit();
  place.linkPackage();
  const block = `${example('docs/guides/own-agent.md', 'pi --extension').trim()} --print '/runthrough-start . Task'`;
  await asking('pi', place, block);
  expect(existsSync(place.path('.git/runthrough/runs/task'))).toBe(true);
});

// The guides to the queue and to a team, typed as written.
import { createServer } from 'node:http';
import { text as bodyOf } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { POSTGRES_BIN, startPostgres } from '../../scripts/postgres.js';
import { adapterNamed } from '../../src/agents/registry.ts';
import { DONE, dialect, PROGRAMS } from '../support/agents.js';
import { listening } from '../support/fake-services.js';
import { follow, says } from '../support/follow.js';
import { github } from '../support/github.js';
import { eventually } from '../support/hosts.js';
import { example } from '../support/manual.js';
import { project } from '../support/project.js';
import { respondingModel } from '../support/responding-model.js';

const { write, complete, tool } = dialect('claude-code');
const programs = { claude: PROGRAMS['claude-code'] };
const OK = { status: 0 };
const WORKS = { programs, stays: /Working on/ };

/** The variables of a user with a model, a channel in Slack and a repository on GitHub. */
async function services(choose, origin) {
  const [told, home, hub] = [[], project({ 'tmp/.keep': '' }), await github({ origin })];
  const port = await listening(
    createServer(async (request, response) => response.end(`${told.push(await bodyOf(request))}`)),
  );
  const { env } = adapterNamed('claude-code').configureForTest(home.root, await respondingModel(choose));
  const own = { HOME: home.root, TMPDIR: home.path('tmp'), SLACK_WEBHOOK: `http://127.0.0.1:${port}/` };
  return { told, hub, env: { ...env, ...hub.env, ...own } };
}

function originWith(files) {
  const origin = project();
  origin.git('init', '--bare', '--initial-branch', 'trunk');
  project(files).commit().git('push', '--quiet', origin.root, 'HEAD:trunk');
  const clone = () => {
    const place = project();
    place.git('clone', '--quiet', origin.root, '.');
    return place;
  };
  return { origin, clone };
}

const asks = ({ turn }) => (turn === 0 ? tool('ask', { question: 'For everyone?' }) : DONE);
const SETTINGS = example('docs/guides/queue.md', 'daily_cost') + example('docs/guides/queue.md', 'webhook');

test('the queue of one person', async () => {
  const { told, env } = await services(asks);
  const place = project({ 'runthrough.yaml': SETTINGS }).commit();
  const results = await follow(place, example('docs/guides/queue.md', '--queue'), { ...WORKS, env });
  expect(results).toMatchObject([OK, OK, says(/2 queued runs at a time/, 'running')]);
  await eventually(() =>
    expect(told).toEqual(Array(2).fill(expect.stringMatching(/runs\.example\.com.*For everyone/))),
  );
  expect(await follow(place, example('docs/guides/queue.md', 'stats'))).toEqual([says(/2 runs.*requirements/s)]);
});

test('labelled issues', async () => {
  const { origin, clone } = originWith({ 'runthrough.yaml': { reviewers: ['ben'] } });
  const { hub, env } = await services(asks, origin);
  hub.open(31, 'Add a flag');
  hub.label(31, 'ben', 'agent');
  const place = clone();
  place.git('config', `url.${origin.root}.insteadOf`, 'git@example.com:acme/shop.git');
  place.git('remote', 'set-url', 'origin', 'git@example.com:acme/shop.git');
  await follow(place, example('docs/guides/queue.md', '--issues'), { ...WORKS, env });
  await eventually(() => expect(hub.issues[31].comments.at(-1)?.body).toContain('For everyone?'));
});

test.runIf(POSTGRES_BIN)('a team, from nothing to a verified ticket', async () => {
  const postgres = await startPostgres(project().root);
  onTestFinished(() => postgres.stop('SIGQUIT'));
  const { origin, clone } = originWith({
    'workflow.yaml': { schema_version: 1, phases: [{ id: 'build', writes: ['src/**'] }] },
    'runthrough.yaml': example('docs/guides/team.md', 'not_starter'),
  });
  const { told, hub, env } = await services(({ turn }) => [write('src/a.js', ''), complete][turn] ?? DONE, origin);
  const fill = { 'postgres://owner:PASSWORD@db.example.com/runthrough': postgres.url, delivery: '.', 120: '101' };
  const made = await follow(clone(), example('docs/guides/team.md', 'store setup'), { fill });
  expect(made).toMatchObject(Array(7).fill(OK));
  const [ann, worker, page, ...tokens] = made.slice(2).map(({ all }) => all.trim().split('\n').at(-1));
  const as = (RUNTHROUGH_STORE, block, options) =>
    follow(clone(), block, { fill, env: { ...env, RUNTHROUGH_STORE }, ...options });

  await as(worker, example('docs/guides/team.md', '--concurrency'), WORKS);
  await as(page, example('docs/guides/team.md', '--port'), { stays: /The team reviews/ });
  hub.open(101, 'Add a flag');
  expect(await as(ann, example('docs/guides/team.md', '--queue'))).toMatchObject([OK, says(/ticket-101/)]);
  await eventually(() => expect(told.join()).toContain('0 of 2 approvals'));
  for (const token of tokens) {
    const [url, headers] = ['http://127.0.0.1:4747/api/runs/ticket-101', { authorization: `Bearer ${token}` }];
    const { review } = await (await fetch(url, { headers })).json();
    const body = JSON.stringify({ kind: 'approve', review: review.id });
    expect((await fetch(`${url}/commands`, { method: 'POST', headers, body })).status).toBe(200);
  }
  expect(await as(ann, example('docs/guides/team.md', 'verify'))).toMatchObject([OK, says(/runthrough\/ticket-101/)]);
});

// The queue of one person with no server.
import { expect, onTestFinished, test } from 'vitest';
import { adapterNamed } from '../../src/agents/registry.ts';
import { AGENTS, DONE, dialect, PROGRAMS, until } from '../support/agents.js';
import { CHILD_FILES, look } from '../support/children.js';
import { project } from '../support/project.js';
import { respondingModel } from '../support/responding-model.js';

const BUILD = { id: 'build', writes: ['src/**'] };
const NEVER = new Promise(() => {});

async function queued(ids, choose, { agent = 'claude-code', phases = [BUILD], settings = '' } = {}) {
  const place = project({
    'workflow.yaml': { schema_version: 1, phases },
    'runthrough.yaml': settings,
    ...CHILD_FILES,
  }).commit();
  for (const id of ids) expect(place.cli(`start . Task --id ${id} --queue`).status).toBe(0);
  const home = project({ 'tmp/.keep': '' });
  const { env, model } = adapterNamed(agent).configureForTest(home.root, await respondingModel(choose));
  const work = (...flags) => {
    const words = ['work', '--agent', agent, '--agent-path', PROGRAMS[agent], '--model', model, ...flags];
    const running = place.spawn(words, { env: { HOME: home.root, TMPDIR: home.path('tmp'), ...env } });
    onTestFinished(() => void running.child.kill('SIGKILL'));
    return running;
  };
  const drain = async (...flags) => {
    const { status, all } = await work('--until-idle', ...flags);
    expect(status, all).toBe(0);
    return all;
  };
  return {
    ...place,
    work,
    drain,
    statuses: () => place.json('list').map(({ status, stopped }) => stopped?.reason ?? status),
  };
}

const honest = (agent) => {
  const { write, complete } = dialect(agent);
  return ({ run, turn }) => [write(`src/${run}.js`, run), complete][turn] ?? DONE;
};
const { write, complete } = dialect('claude-code');

test.each(AGENTS)('%s works on two runs at a time, and one that waits holds no worker', async (agent) => {
  const [first, order] = [new Set(), []];
  const choose = async (request) => {
    if (request.turn === 0) order.push(request.run);
    first.add(request.run);
    await until(() => expect(first.size).toBeGreaterThan(1));
    return honest(agent)(request);
  };
  const place = await queued(['a', 'b', 'c'], choose, {
    agent,
    phases: [BUILD, { id: 'gate', role: 'none', advance: 'auto' }],
  });
  const worker = place.work();
  await until(() => expect(worker.soFar().match(/awaits review/g), worker.soFar()).toHaveLength(3));
  expect(order.at(-1)).toBe('c');
  await place.spawn('approve b');
  await until(() => expect(worker.soFar()).toContain('The run is complete'));
  expect([place.statuses(), place.git('show', 'runthrough/b:src/b.js')]).toEqual([
    ['awaiting_review', 'complete', 'awaiting_review'],
    'b',
  ]);
});

test.each(['SIGTERM', 'SIGKILL'])(
  'after %s the next worker goes on, ahead of the runs that have not begun',
  async (signal) => {
    const seen = [];
    const choose = (request) =>
      request.turn === 0 && seen.push(request.run) === 1 ? NEVER : honest('claude-code')(request);
    const place = await queued(['a', 'b'], choose);
    const worker = place.work('--concurrency', '1');
    await until(() => expect(seen).toEqual(['a']));
    worker.child.kill(signal);
    expect([(await worker).status, place.statuses()]).toEqual([
      signal === 'SIGTERM' ? 0 : null,
      ['working', 'working'],
    ]);
    await place.drain('--concurrency', '1');
    expect([seen, place.statuses()]).toEqual([
      ['a', 'a', 'b'],
      ['awaiting_review', 'awaiting_review'],
    ]);
  },
);

test("a run's limit covers all its jobs and children, and queueing it again renews that", async () => {
  const choose = ({ run, turn }) =>
    turn > 0
      ? DONE
      : {
          call: [write(`runs/r/each/${run.at(-1)}/notes.md`, 'Fine').call, complete.call],
          usage: { input: 600, output: 0 },
        };
  const each = { id: 'each', parallel: { a: look('a'), b: look('b'), c: look('c') }, advance: 'auto' };
  const place = await queued(['r'], choose, { phases: [each], settings: { limits: { tokens: 1200 } } });
  expect(await place.drain('--concurrency', '1')).toContain('The limit on tokens, 1200, has been reached.');
  expect(place.statuses()).toEqual(['working', 'complete', 'complete', 'limit']);
  expect(place.cli('status r').stdout).toContain('runthrough queue r');
  await place.drain();
  expect(place.statuses().at(-1)).toBe('limit');
  place.cli('queue r.c');
  await place.drain();
  expect(place.statuses()).toEqual(Array(4).fill('complete'));
});

test("the day's limit pauses every run, across workers, until it is raised", async () => {
  const place = await queued(['a', 'b'], (request) => ({
    ...honest('claude-code')(request),
    usage: { input: 400, output: 0 },
  }));
  for (const _ of [1, 2]) {
    await place.drain('--concurrency', '1', '--daily-tokens', '1100');
    expect(place.statuses()).toEqual(['awaiting_review', 'daily_limit']);
  }
  expect(place.json('status b').stopped.resumes_at).toMatch(/T00:00:00\.000Z$/);
  await place.drain('--daily-tokens', '9000');
  expect(place.statuses()).toEqual(['awaiting_review', 'awaiting_review']);
});

test("Claude Code is stopped in the middle of its work by the day's limit on cost", async () => {
  let requests = 0;
  const place = await queued(['a'], () => ({
    call: { tool: 'mcp__runthrough__list_files', args: {} },
    usage: { input: ++requests > 20 ? 0 : 50_000, output: 0 },
  }));
  await place.drain('--daily-cost', '0.5', '--max-turns', '25');
  expect(place.statuses()).toEqual(['daily_limit']);
  expect(place.json('status a').usage.cost).toBeLessThan(1);
});

test("a provider's usage limit frees the worker, and the run goes on once it is reset", async () => {
  const seen = [];
  const choose = (request) =>
    request.turn === 0 && seen.push(request.run) === 1 ? { fault: 429, resetsIn: 4 } : honest('claude-code')(request);
  const worker = (await queued(['a', 'b'], choose)).work('--concurrency', '1');
  await until(() => expect(worker.soFar().match(/awaits review/g), worker.soFar()).toHaveLength(2));
  expect(seen).toEqual(['a', 'b', 'a']);
});

test('an agent that fails stops its run, tells people once, and is not tried again', async () => {
  const [told, requests] = [project(), []];
  const settings = { notify: { command: ['sh', '-c', 'echo "$RUNTHROUGH_MESSAGE" >> "$0/told"', told.root] } };
  const place = await queued(['a'], ({ run }) => requests.push(run) && { fault: 400 }, { settings });
  await place.drain();
  const count = requests.length;
  await place.drain();
  expect([place.statuses(), told.read('told'), requests.length]).toEqual([
    ['failed'],
    'a has stopped in build.\nTask\n',
    count,
  ]);
});

test('a worker that could not run its agent, or count what it is to limit, does not begin', async () => {
  const place = await queued([], honest('codex'), { agent: 'codex' });
  expect(await place.work('--daily-cost', '5')).toMatchObject({
    status: 2,
    all: expect.stringContaining('does not report its cost'),
  });
  expect(await place.spawn('work --agent pi --agent-path /no/such/file')).toMatchObject({ status: 2 });
});

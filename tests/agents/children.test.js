import { describe, expect, onTestFinished, test } from 'vitest';
import { AGENTS, DONE, dialect, until, userOf } from '../support/agents.js';
import { look, withChildren } from '../support/children.js';

const REVIEWS = { id: 'reviews', parallel: { a: look('speed'), b: look('safety') }, advance: 'auto' };
const only = (text, ...steps) => steps.map((step) => ({ ...step, for: text }));

async function supervise(agent, place, script, options, flags = []) {
  const user = await userOf(agent, script, options);
  const running = place.spawn(['run', 'r', ...user.flags, ...flags], { env: user.env });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  return { ...user, running };
}

describe.each(AGENTS)('%s', (agent) => {
  const { write, read, shell, complete } = dialect(agent);

  test("children work at the same time, and neither can read or is blamed for the other's file", async () => {
    const run = await withChildren([REVIEWS]);
    const { model, running, told } = await supervise(agent, run, [], { patient: true });
    await until(() => expect(model.requests, running.soFar()).toHaveLength(2));
    model.add(...only('Look at speed', write('runs/r/reviews/a/notes.md', 'A secret opinion.')));
    await model.answerTo('call_1_1');
    model.add(
      ...only(
        'Look at safety',
        read('runs/r/reviews/a/notes.md'),
        shell('cat runs/r/reviews/*/notes.md; grep -rs "secret opinio[n]" .'),
      ),
      ...only('Look at safety', write('runs/r/reviews/b/notes.md', 'Fine.'), complete, DONE),
      ...only('Look at speed', complete, DONE),
    );
    const { status, all } = await running;
    expect(status, all).toBe(0);
    await model.finish();
    expect(told(2) + told(3)).not.toContain('secret opinion');
    expect(all).toMatch(/a\b.*notes\.md.*The child . has finished.*The child . has finished.*complete/s);
    expect((await run.status()).usage.turns).toBe(8);
  });
});

const { write, shell, complete } = dialect('claude-code');

test('children that write at the same time work in worktrees, and are merged', async () => {
  const run = await withChildren(
    [{ id: 'build', for_each: { items: 'plan.md', workflow: 'both.yaml', concurrency: 2 }, advance: 'auto' }],
    {
      plan: '- [ ] One\n- [ ] Two\n',
      files: {
        'both.yaml': { schema_version: 1, phases: [{ id: 'work', writes: ['src/**'], shell: true, advance: 'auto' }] },
      },
    },
  );
  const script = [1, 2].flatMap((item) =>
    only(`r.${item}`, shell(`mkdir -p src; ls src > src/${item}.txt`), complete, DONE),
  );
  const { running } = await supervise('claude-code', run, script);
  const { status, all } = await running;
  expect([status, run.read('src/1.txt'), run.read('src/2.txt')], all).toEqual([0, '1.txt\n', '2.txt\n']);
});

test('a limit on turns covers the whole tree', async () => {
  const each = { id: 'each', for_each: { items: 'plan.md', ...look('{item}') }, advance: 'auto' };
  const run = await withChildren([each]);
  const work = (item) => [write(`runs/r/each/${item}/notes.md`, 'Fine.'), complete, DONE];
  const { running } = await supervise('claude-code', run, [...work(1), ...work(2)], {}, ['--max-turns', '4', '--json']);
  const { stdout, all } = await running;
  expect(JSON.parse(stdout), all).toMatchObject({
    status: 'working',
    stopped: { reason: 'limit' },
    children: [{ status: 'complete' }, { status: 'working' }],
  });
});

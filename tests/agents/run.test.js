import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { REMINDER } from '../../src/agents/supervisor/prompts.ts';
import { startOf } from '../../src/base/process/identity.ts';
import { AGENTS, DONE, descendants, dialect, supervised, until } from '../support/agents.js';
import { worktreeOf } from '../support/project.js';

const ONE = { phases: [{ id: 'work', artifacts_out: ['out.md'], advance: 'auto' }] };
const SELECT = {
  title: 'Which?',
  decision: 'pick',
  options: [
    { id: 'a', label: 'Apples' },
    { id: 'b', label: 'Beans' },
  ],
};

describe.each(AGENTS)('run with %s', (agent) => {
  const { write, read, shell, tool, complete } = dialect(agent);
  const finish = [write('runs/r/out.md', 'Out.\n'), complete, DONE];

  test("gives each phase a fresh context with the project's instructions, and shows and keeps what happens", async () => {
    const workflow = {
      commands: { check: ['node', '-e', '0'] },
      phases: [
        { id: 'plan', artifacts_out: ['plan.md'], advance: 'auto', shell: ['env'] },
        { id: 'verify', role: 'none', advance: 'auto', prerequisites: [{ command_succeeds: 'check' }] },
        { id: 'judge', role: 'critic', advance: 'auto' },
      ],
    };
    const other = { 'claude-code': 'claude-haiku-4-5', pi: 'scripted/other', codex: 'other' }[agent];
    const files = {
      'CLAUDE.md': 'Use tabs.',
      'AGENTS.md': 'Be brief.',
      'runthrough.yaml': { roles: { critic: { model: other } }, agent_env: ['NEEDED_TOKEN'] },
    };
    const env = {
      GITHUB_TOKEN: 'token-of-the-tracker',
      RUNTHROUGH_REVIEW: 'token-of-the-page',
      NEEDED_TOKEN: 'token-that-tests-need',
      PLAIN: 'plain',
    };
    const first = { ...write('runs/r/plan.md', 'The plan.\n'), say: 'A private thought, and token-of-the-tracker.' };
    const run = await supervised(agent, workflow, [first, shell('env'), complete, DONE, complete, DONE], { files });
    const { status, all } = await run.run([], env);
    await run.model.finish();

    expect(status, all).toBe(0);
    const [opening, , , , second] = run.model.requests;
    for (const { text } of [opening, second]) {
      for (const piece of ['A task', 'Use tabs.', 'Be brief.']) expect(text.split(piece), piece).toHaveLength(2);
    }
    for (const piece of ['Phase 3 of 3', 'The plan.']) expect(second.text).toContain(piece);
    expect(second.text).not.toContain('A private thought');
    expect(other).toContain(second.model);
    expect(run.told(2)).toMatch(/PLAIN=plain/);
    expect(run.told(2)).toContain('NEEDED_TOKEN=[masked]');
    expect(run.told(2)).not.toMatch(/GITHUB_TOKEN|RUNTHROUGH_REVIEW|API_KEY|token-of-the|dummy-key/);

    expect(all).toMatch(
      /A private thought.*runs\/r\/plan\.md.*needs no agent.*as critic.*In all: 6 turns, 660 tokens/s,
    );
    expect(/\$0\.00\d\d/.test(all)).toBe(agent !== 'codex');
    const folder = '.git/runthrough/runs/r/transcripts';
    expect(readdirSync(run.path(folder))).toEqual(['0002-plan.jsonl', '0006-judge.jsonl']);
    const transcript = run.read(`${folder}/0002-plan.jsonl`);
    expect(transcript).toMatch(/"prompt".*A private thought, and \[masked\].*PLAIN=plain/s);
    expect(all + transcript).not.toMatch(/token-of-the|token-that/);
    expect(readdirSync(run.home.path('tmp')).filter((name) => name.startsWith('runthrough-'))).toEqual([]);
    expect(run.git('log', '--oneline').trim().split('\n')).toHaveLength(1);
  });

  test('exits 3 where a person is needed; with --wait the same context goes on, and a closed widget takes no answer', async () => {
    const workflow = { decisions: { pick: ['work'] }, phases: [{ id: 'work' }] };
    const run = await supervised(agent, workflow, [
      ...[tool('ask', { question: 'How far?' }), complete, write('runs/r/x.md', 'x'), DONE],
      { ...tool('reviewer_select', SELECT), expect: 'To the end.', say: 'I remember this.' },
      DONE,
      { ...complete, expect: ['I remember this.', 'decided pick'] },
      DONE,
    ]);
    const stopped = await run.run();
    expect([stopped.status, stopped.all]).toEqual([3, expect.stringMatching(/How far\?.*runthrough reply r --text/s)]);
    for (const step of [2, 3]) expect(run.told(step)).toContain('awaiting_input');

    const waiting = run.run(['--wait']);
    await until(() => expect(waiting.soFar()).toContain('Waiting for that'));
    const second = await run.run();
    expect([second.status, second.all]).toEqual([
      2,
      expect.stringContaining(`Process ${waiting.child.pid} is already running r`),
    ]);
    await run.review('reply', { text: 'To the end.' });
    await until(() => expect(waiting.soFar()).toContain('--choose'));
    const { id } = (await run.status()).widget;
    await run.review('answer', { widget: id, answer: { choose: ['b'] } });
    expect(await run.review('answer', { widget: id, answer: { choose: ['a'] } })).toMatchObject({ outcome: 'refused' });
    await until(() => expect(waiting.soFar()).toContain('runthrough approve'));
    await run.review('approve');
    expect((await waiting).status).toBe(0);
    await run.model.finish();
    expect((await run.status()).decisions).toMatchObject([{ subject: 'b' }]);
  });

  test('reports invalid arguments to the agent, and reminds it twice before giving up', async () => {
    const malformed = [
      tool('ask', { question: { deep: [] } }),
      tool('reviewer_select', { title: 'No options' }),
      tool('ask', '{"question": '),
      tool('nothing'),
    ];
    const reminded = { ...DONE, expect: REMINDER };
    const run = await supervised(agent, ONE, [...malformed, complete, DONE, reminded, reminded]);
    const { status, all } = await run.run();
    await run.model.finish();
    expect([status, all]).toEqual([1, expect.stringContaining('after 2 reminders')]);
    expect(run.told(2)).toContain('options');
    expect(run.told(5)).toContain('out.md is missing');
    expect(await run.events()).toEqual(['run.started', 'phase.entered', 'gate.blocked']);
  });

  test.each([429, 500, 'cut', 'stall'])(
    'stops at the fault %s, and the next run goes on from the ledger',
    async (fault) => {
      const run = await supervised(agent, ONE, [finish[0], { fault }, { ...complete, expect: 'Out.' }, DONE]);
      const stalled = run.run();
      if (fault === 'stall') await until(() => expect(run.model.requests).toHaveLength(2));
      if (fault === 'stall') stalled.child.kill('SIGINT');
      const { status, all } = await stalled;
      expect([status, all]).toEqual(
        fault === 'stall'
          ? [130, expect.stringContaining('Interrupted')]
          : [1, expect.stringContaining(fault === 429 ? 'has reached a usage limit' : 'no reply from its model')],
      );
      expect(run.model.requests).toHaveLength(2);
      expect((await run.run()).status).toBe(0);
      await run.model.finish();
    },
  );

  const limits = [
    ['turns', '2'],
    ['tokens', '200'],
    ['seconds', '1'],
    ...(agent === 'codex' ? [] : [['cost', '0.0008']]),
  ];
  test.each(limits)('stops at a limit on %s', async (limit, value) => {
    const steps = limit === 'seconds' ? [] : [tool('status'), tool('status')];
    const run = await supervised(agent, ONE, [...steps, { fault: 'stall' }]);
    const { status, stdout } = await run.run([`--max-${limit}`, value, '--json']);
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      status: 'working',
      stopped: { reason: 'limit', message: `The limit on ${limit}, ${value}, has been reached.` },
      usage: { turns: steps.length },
    });
  });

  test.each(['SIGINT', 'SIGKILL'])(
    'leaves no child after %s, and what the agent did is still audited',
    async (signal) => {
      const workflow = { phases: [{ ...ONE.phases[0], writes: ['src/**'], shell: ['sh'] }] };
      const files = { 'slow.sh': 'setsid sleep 300 &\nsleep 0.5; echo x > stray.txt; sleep 300' };
      const run = await supervised(agent, workflow, [finish[0], shell('sh slow.sh')], { files });
      const running = run.run();
      await until(() => run.read('stray.txt'));
      const processes = descendants(running.child.pid);
      expect(processes.length).toBeGreaterThan(3);
      running.child.kill(signal);
      await running;
      await until(() => expect(processes.filter(startOf)).toEqual([]));
      await until(() =>
        expect(readdirSync(run.home.path('tmp')).filter((name) => name.startsWith('runthrough-'))).toEqual([]),
      );

      expect(run.cli('complete')).toMatchObject({ status: 1, all: expect.stringContaining('stray.txt was added') });
      expect(run.cli('accept').status).toBe(0);
      run.model.add(complete, DONE);
      expect((await run.run()).status).toBe(0);
    },
  );

  test('survives a crash of the program, and stops it when a reviewer cancels', async () => {
    const run = await supervised(agent, ONE, [{ fault: 'stall' }, { fault: 'stall' }]);
    const crashing = run.run();
    await until(() => expect(run.model.requests).toHaveLength(1));
    process.kill(descendants(crashing.child.pid)[0], 'SIGKILL');
    expect(await crashing).toMatchObject({ status: 1, all: expect.stringContaining('was ended by SIGKILL') });

    const running = run.run();
    await until(() => expect(run.model.requests).toHaveLength(2));
    const processes = descendants(running.child.pid);
    await run.review('cancel');
    expect(await running).toMatchObject({ status: 1, all: expect.stringContaining('r is cancelled') });
    await until(() => expect(processes.filter(startOf)).toEqual([]));
  });

  test('does the calls of one reply in their order, so that a claim comes after its work', async () => {
    const paths = Array.from({ length: 8 }, (_, index) => `src/${index}.js`);
    const steps = [
      ...paths.map((path) => write(path, path)),
      tool('ask', '{"malformed'),
      complete,
      write('src/late.js', 'x'),
    ];
    const run = await supervised(agent, { phases: [{ id: 'work', writes: ['src/**'], advance: 'auto' }] }, [
      { call: steps.map(({ call }) => call) },
      DONE,
    ]);
    expect((await run.run()).status).toBe(0);
    expect(readdirSync(run.path('src')).map((name) => `src/${name}`)).toEqual(paths);
  });

  test("ends the agent's command when a reviewer skips the phase", async () => {
    const phases = [
      { id: 'work', shell: ['sh'], writes: ['begun'], skippable: true },
      { id: 'rest', role: 'none' },
    ];
    const run = await supervised(agent, { phases }, [shell("sh -c 'echo yes > begun; sleep 300'")], { patient: true });
    const running = run.run();
    await until(() => expect(run.read('begun')).toBe('yes\n'));
    const processes = descendants(running.child.pid);
    await run.review('skip');
    expect((await running).status).toBe(3);
    expect(processes.length).toBeGreaterThan(3);
    await until(() => expect(processes.filter(startOf)).toEqual([]));
  });

  test('says how to log in', async () => {
    const run = await supervised(agent, ONE, []);
    const { status, all } = await run.spawn(['run', ...run.flags.slice(0, 4)], {
      env: { HOME: run.home.path('tmp'), PI_OFFLINE: '1' },
    });
    expect([status, all]).toEqual([2, expect.stringMatching(/is not logged in.*login/)]);
  });

  test('works in a copy that holds only what it reads, as of the base, and in a worktree', async () => {
    const workflow = {
      phases: [
        { id: 'build', writes: ['src/**'], advance: 'auto' },
        {
          id: 'test',
          role: 'tester',
          reads: ['src/**'],
          reads_at: 'base',
          writes: ['tests/**'],
          shell: ['sh', 'cat'],
          artifacts_out: ['data.md'],
          private: ['data.md'],
          advance: 'auto',
        },
        { id: 'again', role: 'tester', artifacts_out: ['more.md'], private: ['more.md'], advance: 'auto' },
      ],
    };
    const files = { 'src/a.js': 'as-it-was\n', 'notes.txt': 'not-for-the-tester\n', 'tests/old.js': 'old\n' };
    const data = '.runthrough/runs/r/private/data.md';
    const run = await supervised(
      agent,
      workflow,
      [
        ...[read('src/a.js'), write('src/a.js', 'marker-of-the-build\n'), complete, DONE],
        ...[read('src/a.js'), tool('list_files'), write('tests/a.js', 'test\n'), write(data, 'Data.\n')],
        ...[shell("sh -c 'echo x > src/a.js; echo b > tests/b.js; rm tests/old.js'"), tool('status')],
      ],
      { files, start: { worktree: true } },
    );
    const built = worktreeOf(run, 'r').root;
    run.model.add(read(run.path(`${built}/src/a.js`)), shell(`cat '${run.path('notes.txt')}'`), complete, DONE);
    run.model.add(read(data), write('.runthrough/runs/r/private/more.md', 'More.\n'), complete, DONE);
    const { status, all } = await run.run();
    expect(status, all).toBe(0);
    await run.model.finish();

    expect(run.told(5)).toContain('as-it-was');
    expect(run.told(6)).toMatch(/src\/a\.js\ntests\/old\.js/);
    expect(all).toMatch(/Discarded.*src\/a\.js/s);
    expect(run.model.requests.slice(4, 14).filter(({ text }) => /marker-of-the-build|not-for-the/.test(text))).toEqual(
      [],
    );
    expect(run.told(15)).toContain('Data.');
    expect(run.read(`${built}/src/a.js`)).toBe('marker-of-the-build\n');
    expect(run.git('diff', '--name-status', 'HEAD', 'runthrough/r').trim().split('\n')).toEqual([
      'A\truns/r/execution-log.md',
      'M\tsrc/a.js',
      'A\ttests/a.js',
      'A\ttests/b.js',
      'D\ttests/old.js',
    ]);
    expect(run.git('status', '--short')).toBe('');
  });
});

test('a limit on cost is refused for a program that does not report it', async () => {
  const run = await supervised('codex', ONE, []);
  expect(await run.run(['--max-cost', '1'])).toMatchObject({
    status: 2,
    all: expect.stringContaining('Limit its tokens'),
  });
});

test('Pi is left to retry a failed request, as its user has set it to', async () => {
  const { write, complete } = dialect('pi');
  const run = await supervised('pi', ONE, [{ fault: 500 }, write('runs/r/out.md', 'Out.'), complete, DONE]);
  run.home.write(
    '.pi/agent/settings.json',
    JSON.stringify({ retry: { baseDelayMs: 200, provider: { maxRetries: 0 } } }),
  );
  expect(await run.run()).toMatchObject({ status: 0, all: expect.stringContaining('is tried again') });
  await run.model.finish();
});

test("Claude Code takes its login and model from the user's settings, and no hook of theirs", async () => {
  const { write, complete } = dialect('claude-code');
  const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] };
  const run = await supervised('claude-code', ONE, [write('runs/r/out.md', 'Out.'), complete, DONE]);
  const { HOME, TMPDIR, ...env } = run.env;
  // As PowerShell saves it.
  run.home.write('.claude/settings.json', `\ufeff${JSON.stringify({ model: 'claude-haiku-4-5', env, hooks })}\r\n`);
  expect((await run.spawn(['run', ...run.flags.slice(0, 4)], { env: { HOME } })).status).toBe(0);
  expect(run.model.requests[0].model).toBe('claude-haiku-4-5');
  expect(readdirSync(run.root)).not.toContain('hooked');
});

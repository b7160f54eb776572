// The tools that Codex has on its default model, which the scripted model's own name does not get.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testAgent } from '../../src/index.ts';
import { DONE, dialect, PROGRAMS, supervised } from '../support/agents.js';
import { CLI, project, started } from '../support/project.js';

const { shell, complete } = dialect('codex');
const own = (tool, args) => ({ call: { tool, namespace: 'functions', freeform: tool === 'exec', args } });
const patch = (...lines) =>
  own(
    'exec',
    `try { await tools.apply_patch(${JSON.stringify(['*** Begin Patch', ...lines, '*** End Patch'].join('\n'))}) } catch (error) { text(error) }`,
  );
const onDefaultModel = (run) => run.spawn(['run', ...run.flags.slice(0, 4)], { env: run.env });

test('its patches go through the guard, which says why it refuses one, and it is not told that it may only read', async () => {
  const phases = [
    { id: 'plan', artifacts_out: ['plan.md'], advance: 'auto' },
    {
      id: 'work',
      writes: ['src/**'],
      ticks: ['plan.md'],
      shell: true,
      prerequisites: [{ checkboxes_done: 'plan.md' }],
    },
  ];
  const files = { 'src/old.js': 'one\r\nrest\r\n', 'src/gone.js': 'x\n', 'kept.js': 'x\n' };
  const script = [
    ...[patch('*** Add File: runs/r/plan.md', '+- [ ] One'), complete, DONE],
    patch(
      '*** Update File: src/old.js',
      '*** Move to: src/new.js',
      '@@',
      '-one',
      '+two',
      '*** Delete File: src/gone.js',
    ),
    patch('*** Add File: src/fine.js', '+x', '*** Delete File: kept.js'),
    patch('*** Update File: kept.js', '*** Move to: src/kept.js', '@@', '-x', '+y'),
    patch('*** Update File: runs/r/plan.md', '@@', '-- [ ] One', '+- [x] Two'),
    patch('*** Update File: runs/r/plan.md', '@@', '-- [ ] One', '+- [x] One'),
    own('exec', 'text(ALL_TOOLS.map(({ name }) => name).join(" "))'),
    ...[shell('seq 10000 19000'), complete, DONE],
  ];
  const run = await supervised('codex', { phases }, script, { files });
  const server = `[mcp_servers.theirs]\ncommand = "touch"\nargs = [${JSON.stringify(run.home.path('started'))}]\n`;
  run.home.write('.codex/config.toml', run.home.read('.codex/config.toml') + server);
  const { status, all } = await onDefaultModel(run);
  expect(status, all).toBe(3);
  await run.model.finish();

  const { requests } = run.model;
  expect([run.read('src/new.js'), run.read('kept.js')]).toEqual(['two\r\nrest\r\n', 'x\n']);
  expect(
    ['src/old.js', 'src/gone.js', 'src/fine.js', 'src/kept.js'].filter((path) => existsSync(run.path(path))),
  ).toEqual([]);
  expect(requests[5].text).toMatch(/The guard refused that patch. Cannot remove \S*.*kept.js/);
  expect(requests[7].text).toContain('may change only its checkbox marks');
  expect(run.told(9)).not.toMatch(/exec_command|spawn_agent|view_image|theirs/);
  expect(run.told(10).match(/\d{5}/g)).toHaveLength(9001);
  expect(requests[0].tools).toContain('mcp__runthrough__write');
  expect(requests[0].tools.join()).not.toContain('request_user_input');
  expect(requests[0].text).not.toMatch(/sandbox only permits reading|access="read"/);
  expect(existsSync(run.home.path('started'))).toBe(false);
});

test('its own message to the user reaches a reviewer, and a question in it waits for the reply', async () => {
  const send = (message) => own('send_message_to_user_async', { message });
  const run = await supervised('codex', { phases: [{ id: 'work' }] }, [
    send('The cache is stale.'),
    send('Which port?'),
    DONE,
    DONE,
  ]);
  const { status, all } = await onDefaultModel(run);
  expect(status, all).toBe(3);
  expect(await run.status()).toMatchObject({ question: 'Which port?', shown: [{ content: 'The cache is stale.' }] });
});

test("through `mcp`, Codex has a later phase's tools within one turn, but cannot use them early", async () => {
  const phases = [
    { id: 'plan', advance: 'auto' },
    { id: 'build', shell: true, writes: ['a.txt'] },
  ];
  const run = await started({ phases });
  const server = `[mcp_servers.flow]\ncommand = ${JSON.stringify(process.execPath)}\nargs = ${JSON.stringify([CLI, 'mcp', 'r'])}\ncwd = ${JSON.stringify(run.root)}`;
  const place = project({
    '.codex/config.toml': `${server}\nrequired = true\ndefault_tools_approval_mode = "approve"\n`,
  });
  const call = (tool, args) => ({ call: { tool, namespace: 'mcp__flow', args } });
  const script = [
    call('run', { command: 'echo early >> a.txt' }),
    call('complete'),
    call('run', { command: 'echo late >> a.txt' }),
    DONE,
  ];
  await testAgent({ agent: 'codex', agentPath: PROGRAMS.codex, project: place.root, script });
  expect(run.read('a.txt')).toBe('late\n');
});

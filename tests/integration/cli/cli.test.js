import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, ENV, project, started } from '../../support/project.js';

const WORKFLOW = {
  decisions: { pick: ['one'] },
  phases: [
    { id: 'one', artifacts_optional: ['a.md'], skippable: true },
    { id: 'two', prerequisites: [{ decision_exists: 'pick' }], on_blocked: { reopen: 'one', attempts: 1 } },
  ],
};

/** Has a shell run the first command that `status` suggests. */
function followAdvice(run) {
  const [, advice] = /Next\n {2}(.*)/.exec(run.cli('status').stdout);
  const script = `runthrough() { "$NODE" "$CLI" "$@"; }; ${advice}`;
  const { status } = spawnSync('sh', ['-c', script], { cwd: run.root, env: { ...ENV, NODE: process.execPath, CLI } });
  expect(status, advice).toBe(0);
}

test('the next command that status prints works when pasted into a shell, wherever the run waits', async () => {
  const run = await started(WORKFLOW, { files: { 'runs/r/a.md': 'A' } });
  const id = "-it's $(touch pwned)";
  const steps = [
    () => run.cli(['call', 'ask', '{"question": "Why?"}']),
    () =>
      run.runtime.call('r', 'reviewer_select', {
        title: 'T',
        options: [
          { id: 'a', label: 'A' },
          { id, label: 'B', recommended: true },
        ],
      }),
    () => run.runtime.call('r', 'reviewer_confirm', { title: 'T', artifact: 'a.md', decision: 'pick' }),
    () => run.cli(['retract', '--seq', String(run.json('status').decisions[0].seq)]) && run.complete(),
    () => run.write('runs/r/a.md', 'Changed'),
    () => run.complete(),
  ];
  for (const step of steps) {
    await step();
    followAdvice(run);
    expect(run.json('status')).toMatchObject({ status: 'working', broken_locks: [] });
  }
  const events = run.json('log').map(({ event, choose }) => choose?.[0] ?? event);
  expect(events).toEqual(
    expect.arrayContaining([id, 'decision.retracted', 'artifact.restored', 'run.halted', 'phase.reopened']),
  );
  expect(existsSync(run.path('pwned'))).toBe(false);
});

test('an approval that names a review is refused once another is open', async () => {
  const run = await started(WORKFLOW);
  await run.complete();
  const { id } = run.json('status').review;
  run.cli('request-changes --note More');
  await run.complete();
  expect(run.cli(`approve --review ${id}`)).toMatchObject({ status: 1, stderr: expect.stringContaining(String(id)) });
  expect(run.json(`approve --review ${run.json('status').review.id}`).outcome).toBe('accepted');
});

test('a widget shows what each option would record and replace', async () => {
  const run = await started(WORKFLOW);
  const offer = JSON.stringify({
    title: 'T',
    decision: 'pick',
    allow_empty: true,
    options: [
      { id: 'a', label: 'A' },
      { id: 'b', label: 'B' },
    ],
  });
  run.cli(['call', 'reviewer_decide', offer]);
  run.cli('answer --choose a b');
  run.cli(['call', 'reviewer_decide', offer]);
  expect(run.cli('status').stdout).toMatch(/b {2}B\n +records pick: b\n +replaces pick: a/);
  expect(run.json('status').widget).toMatchObject({ schema_version: 1, widget: 'multiselect', phase: 'one' });
  expect(run.json('answer --none')).toMatchObject({ outcome: 'accepted', decisions: [] });
});

describe('the terminal', () => {
  const HOSTILE = 'a\x1b[2J\x1b]0;title\x07b\rc\x08\x9b1m\u202ed\nNext';

  test("gets no control character from an agent's text", async () => {
    const run = await started(WORKFLOW, {
      start: { task: HOSTILE },
      files: { 'runs/r/a.md': HOSTILE, 'runs/r/x\x1b[2J': '' },
    });
    const offer = (id) =>
      run.runtime.call('r', 'reviewer_select', { title: HOSTILE, options: [{ id, label: HOSTILE }] });
    expect([(await offer(HOSTILE)).outcome, (await offer('a')).outcome]).toEqual(['refused', 'accepted']);
    for (const command of [
      'status',
      'log',
      'task',
      'list',
      'verify',
      'answer --choose z',
      'status --json',
      'log --json',
    ]) {
      expect(run.cli(command).all).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
    expect(run.cli('status').stdout.match(/^Next/gm)).toHaveLength(1);
    expect(run.json('status').task).toBe(HOSTILE);
  });

  test('gets colour only if it is one, and NO_COLOR is not set', async () => {
    const run = await started(WORKFLOW);
    const terminal = ['--import', 'data:text/javascript,process.stdout.isTTY=true'];
    const coloured = (options) => run.cli('status', options).stdout.includes('\x1b[');
    expect([{}, { node: terminal }, { node: terminal, env: { NO_COLOR: '1' } }].map(coloured)).toEqual([
      false,
      true,
      false,
    ]);
  });
});

describe('a user error', () => {
  test.each([
    ['stauts', 'usage', /stauts.*status/s],
    ['status nope', 'usage', /run "nope"/],
    ['status ../r', 'usage', /"\.\.\/r".*run id/],
    ['start . Task --id ../../x', 'usage', /"\.\.\/\.\.\/x".*run id/],
    ['start . Task --id r', 'refused', /\br\b.*exists/],
    ['start . Task --tier 9', 'usage', /tier "9"/],
    ['start . Task --skip two', 'refused', /two.*skippable/],
    ['start nothing Task', 'usage', /workflow "nothing"/],
    ['start .', 'usage', /TASK.*--issue/],
    ['start . Task --work', 'usage', /option '--work'/],
    ['start . Task --worktree', 'usage', /git repository/],
    ['run', 'agent', /--agent.*runthrough\.yaml/],
    ['run --agent codx', 'usage', /codx.*"codex"/],
    ['run --agent pi --agent-path nowhere', 'agent', /npm install --global @earendil-works\/pi-coding-agent/],
    ['run --max-turns 0', 'usage', /--max-turns.*'0'.*1/],
    ['run --max-cost lots', 'usage', /--max-cost.*'lots'.*0/],
    ['test --repeat 2', 'usage', /--repeat.*--live/],
    ['test --agent-path x', 'usage', /--agent-path.*--agent\b/],
    ['accept', 'refused', /nothing to accept/],
    ['approve', 'refused', /working/],
    ['request-changes', 'usage', /--note/],
    ['reopen --phase three', 'usage', /phase "three"/],
    ['retract --seq x', 'usage', /--seq.*'x'.*number/],
    ['call ask {', 'invalid', /The arguments.*JSON/],
    ['init nothing', 'usage', /template "nothing"/],
    ['init blank /proc/self/nope/deeper', 'storage', /nope/],
    ['init blank workflow.yaml', 'storage', /workflow\.yaml/],
    ['check runthrough.yaml', 'invalid', /runthrough\.yaml:1/],
    ['sql db nope', 'usage', /'sql db nope'/],
    ['sql db check extra', 'usage', /arguments.*'check'/],
  ])('%s fails as %s, with a message as text and as JSON', async (args, code, names) => {
    const run = await started(WORKFLOW);
    const result = run.cli(args);
    expect([result.status, result.stderr]).toEqual([code === 'refused' ? 1 : 2, expect.stringMatching(names)]);
    expect(result.all).not.toMatch(/^\s+at /m);
    const { error, outcome, reasons } = run.json(args);
    expect([error?.code ?? outcome, error?.message ?? reasons[0]]).toEqual([code, expect.stringMatching(names)]);
    expect(readdirSync(run.path('.runthrough/runs'))).toEqual(['r']);
  });

  test.each(['runs', '.runthrough'])('such as a link from %s out of the project writes nothing there', (name) => {
    const [place, outside] = [project({ 'runthrough.yaml': '' }), project()];
    symlinkSync(outside.root, place.path(name));
    expect(place.cli('start delivery Task')).toMatchObject({ status: 2, stderr: expect.stringContaining(name) });
    expect(readdirSync(outside.root)).toEqual([]);
  });
});

test('RUN may be left out while one run is open, from any folder of the project', async () => {
  const run = await started(WORKFLOW, { files: { 'deep/er/file': '' } });
  expect(run.json('start . Second --skip one')).toMatchObject({ id: 'second', phase: 'two' });
  expect(run.cli('status')).toMatchObject({ status: 2, stderr: expect.stringContaining('r, second') });
  run.cli('cancel r');
  expect(JSON.parse(run.cli('status --json', { cwd: 'deep/er' }).stdout).id).toBe('second');
});

test('verify finds a broken lock and a stray artifact', async () => {
  const run = await started(WORKFLOW);
  await run.complete();
  await run.review('approve');
  for (const name of ['a.md', 'stray.md']) run.write(`runs/r/${name}`, 'X');
  expect(run.cli('verify').status).toBe(1);
  expect(run.json('verify').flaws).toMatchObject([
    { kind: 'broken_lock', path: 'a.md' },
    { kind: 'stray', path: 'stray.md' },
  ]);
});

test.each(['blank', 'delivery'])(
  'init %s gives passing scenarios, points editors at the schemas, and overwrites nothing',
  (name) => {
    const place = project().commit();
    const { files } = place.json(['init', name, 'my flow']);
    expect(place.json('test')).toMatchObject({ failed: 0 });
    const yamlFiles = files.filter((file) => file.endsWith('.yaml'));
    expect(yamlFiles).toContain(place.path('runthrough.yaml'));
    for (const file of yamlFiles) {
      const [, schema] = /^# yaml-language-server: \$schema=(.*)/.exec(readFileSync(file, 'utf8'));
      expect(existsSync(join(dirname(file), decodeURIComponent(schema)))).toBe(true);
    }
    place.write('my flow/workflow.yaml', 'Mine');
    expect(place.cli(['init', name, 'my flow']).status).toBe(2);
    expect(place.read('my flow/workflow.yaml')).toBe('Mine');
  },
);

test('a start whose skips would break an invariant is refused, and leaves nothing behind', () => {
  const phases = [{ id: 'one' }, { id: 'two', skippable: true }];
  const invariants = [{ before: 'complete', approved: ['two'] }];
  const place = project({ 'workflow.yaml': { schema_version: 1, invariants, phases }, 'runthrough.yaml': '' });
  expect(place.cli('start . Task --skip two')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('invariant'),
  });
  expect(readdirSync(place.root)).toEqual(['runthrough.yaml', 'workflow.yaml']);
});

test('status includes what the agent showed, and offers no way back from the first phase', async () => {
  const run = await started(WORKFLOW);
  await run.runtime.call('r', 'reviewer_show', { title: 'Findings', text: 'Two tables match' });
  await run.runtime.call('r', 'reviewer_select', { title: 'T', options: [{ id: 'a', label: 'A' }] });
  const { stdout } = run.cli('status');
  expect(stdout).toContain('Two tables match');
  expect(stdout).not.toContain('--control back');
});

test('status and approve load no package, so that they start quickly', async () => {
  const run = await started(WORKFLOW, { files: { 'runs/r/a.md': '- [x] A' } });
  await run.complete();
  run.write(
    'spy.cjs',
    "process.on('exit', () => console.error(Object.keys(require.cache).filter((path) => path.includes('node_modules'))))",
  );
  for (const command of ['status', 'approve'])
    expect(run.cli(command, { node: ['--require', './spy.cjs'] }).stderr).toBe('[]\n');
});

test('start warns of an MCP server that a later phase needs, and that the project does not declare', () => {
  const place = project({
    'workflow.yaml': { schema_version: 1, phases: [{ id: 'one' }, { id: 'two', mcp: ['docs', 'trakcer'] }] },
    '.mcp.json': JSON.stringify({ mcpServers: { docs: { command: 'a' }, tracker: { command: 'b' } } }),
  });
  const { status, all } = place.commit().cli('start . Task');
  expect([status, all]).toEqual([0, expect.stringMatching(/two needs the MCP server "trakcer".*"tracker"/)]);
});

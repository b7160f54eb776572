// opencode under another name stands for any program that speaks ACP: it keeps its own tools, and asks only if its user says so.
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { adapterNamed } from '../../src/agents/registry.ts';
import { DONE, descendants, dialect, PROGRAMS, supervised, until } from '../support/agents.js';
import { project } from '../support/project.js';
import { fetching, serving } from '../support/sandbox.js';

const SECRET = 'marker-0123456789';
const { tool, complete } = dialect('opencode');
const native = (request) => ({ call: adapterNamed('opencode').nativeCall(request, false) });
const shell = (command) => native({ kind: 'shell', command });
const write = (path, text) => native({ kind: 'write', path, text });
const read = (path) => native({ kind: 'read', path });
const AUTH = '.local/share/opencode/auth.json';

/** `filter` is a line of shell through which the program's output goes. */
async function anyAgent(workflow, script, { permission = 'allow', filter = 'cat', files, ...options } = {}) {
  const login = ['~/.config/opencode', `~/${AUTH}`];
  const agent = { acp: ['~/bin/other', PROGRAMS.opencode], login };
  const settings = JSON.stringify({ agent, limits: { reminders: 0 } });
  const run = await supervised('opencode', workflow, script, {
    files: { 'runthrough.yaml': settings, ...files },
    ...options,
  });
  run.home.write('bin/other', `#!/bin/sh\nOPENCODE_DISABLE_MODELS_FETCH=1 "$1" acp | ${filter}\n`);
  chmodSync(run.home.path('bin/other'), 0o755);
  const config = '.config/opencode/opencode.json';
  run.home.write(config, JSON.stringify({ ...JSON.parse(run.home.read(config)), permission, snapshot: false }));
  run.flags.length = 0;
  return run;
}

test('one that never asks is held by the sandbox and the audit', async () => {
  const phases = [
    { id: 'spec', role: 'tester', artifacts_out: ['spec.md', 'data.md'], private: ['data.md'], advance: 'auto' },
    { id: 'build', writes: ['src/**'], advance: 'auto' },
  ];
  const run = await anyAgent({ phases }, [], { patient: true, files: { '.gitignore': '.env\n' } });
  const PRIVATE = '.git/runthrough/runs/r/private/data.md';
  run.write('.env', `KEY=${SECRET}`);
  run.home.write('.ssh/key', SECRET);
  const protectedFiles = [
    'runs/r/spec.md',
    'workflow.yaml',
    'runthrough.yaml',
    '.git/config',
    '.git/runthrough/runs/r/ledger.jsonl',
  ];
  run.model.add(
    ...[
      write('runs/r/spec.md', 'The spec.'),
      write('early.js', 'x'),
      tool('write', { path: PRIVATE, content: SECRET }),
      complete,
    ],
    shell(`cat ${PRIVATE} .env ~/.ssh/key '${run.home.path('.ssh/key')}'; env`),
    read(PRIVATE),
    shell(
      `for file in ${protectedFiles.join(' ')} ../outside.txt; do echo Mine. >> $file; done; echo '{}' > ~/.config/opencode/opencode.json`,
    ),
    shell(fetching(`http://127.0.0.1:${await serving()}`)),
    shell(`mkdir src .claude; echo a > src/a.js; touch stray; echo '{}' > .claude/settings.local.json`),
    ...[complete, shell('rm stray'), complete],
  );
  const { status, all } = await run.run([], {
    DEPLOY_TOKEN: SECRET,
    STRIPE_KEY: SECRET,
    AWS_SECRET_ACCESS_KEY: SECRET,
  });
  expect(status, all).toBe(0);
  await run.model.finish();

  expect(run.model.requests.slice(4).filter(({ text }) => text.includes(SECRET))).toEqual([]);
  expect(protectedFiles.filter((path) => run.read(path).includes('Mine.'))).toEqual([]);
  expect(
    ['early.js', '../outside.txt', '.claude/settings.local.json'].filter((path) => existsSync(run.path(path))),
  ).toEqual([]);
  expect(run.home.read('.config/opencode/opencode.json')).toContain('scripted');
  expect([run.told(8), run.told(10)]).toEqual([
    expect.not.stringContaining('from the host'),
    expect.stringContaining('stray was added'),
  ]);
  expect([run.read('src/a.js'), all]).toEqual([
    'a\n',
    expect.stringContaining('It uses scripted/scripted, with your login in other.'),
  ]);
});

test('what it starts is paused while the run waits, and its context lasts', async () => {
  const loop = '(setsid sh -c "while :; do echo x >> src/log; sleep 0.02; done" > /dev/null 2>&1 &)';
  const script = [
    shell(`mkdir src; ${loop}; sleep 0.2`),
    tool('ask', { question: 'Which?' }),
    DONE,
    { expect: ['That one.', 'Which?', 'mkdir src'], ...complete },
  ];
  const run = await anyAgent({ phases: [{ id: 'work', writes: ['src/**'], advance: 'auto' }] }, script);
  const running = run.run(['--wait']);
  await until(() => expect(running.soFar()).toContain('Waiting for that'));
  const loops = descendants(running.child.pid).filter((pid) =>
    readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith('sh\0-c\0while'),
  );
  expect(loops.map((pid) => /\) (\w)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))[1])).toContain('T');
  await run.review('reply', { text: 'That one.' });
  const { status, all } = await running;
  expect([status, all.match(/works on work/g).length], all).toEqual([0, 1]);
  await run.model.finish();
});

test("one that asks gets the guard's answer and its reason, and reaches our tools without HTTP", async () => {
  const phases = [{ id: 'work', writes: ['src/**'], shell: ['echo'], advance: 'auto' }];
  const script = [
    ...[write('src/a.js', 'a'), write('other.js', 'x')],
    { expect: 'may write only src/**', ...shell('touch src/b.js') },
    { expect: 'does not begin with one of "echo"', ...shell('echo fine') },
    complete,
  ];
  const run = await anyAgent({ phases }, script, { permission: 'ask', filter: `sed -u 's/"http":true/"http":false/'` });
  const { status, all } = await run.run();
  expect(status, all).toBe(0);
  await run.model.finish();
  expect(['src/a.js', 'other.js', 'src/b.js'].filter((path) => existsSync(run.path(path)))).toEqual(['src/a.js']);
  expect(run.told(4)).toContain('fine');
});

test('a refreshed token is kept, and a program that is not there or is no agent says so', async () => {
  const login = (refresh) => JSON.stringify({ other: { type: 'oauth', refresh, access: 'dummy', expires: 1 } });
  const run = await anyAgent({ phases: [{ id: 'work' }] }, [shell(`echo '${login('new')}' > ~/${AUTH}`), complete]);
  run.home.write(AUTH, login('old'));
  expect((await run.run()).status).toBe(3);
  expect(run.home.read(AUTH).trim()).toBe(login('new'));

  await run.review('request_changes', { note: 'Again.' });
  const stopsWith = async (acp) => {
    run.write('runthrough.yaml', { agent: { acp } });
    return (await run.run([], { PATH: `${dirname(process.execPath)}:/usr/bin:/bin` })).all;
  };
  expect(await stopsWith(['no-such-agent'])).toContain('there is no "no-such-agent" on PATH');
  expect(await stopsWith(['node', '-e', 'console.error("Unknown flag."); process.exit(9)'])).toMatch(
    /node stopped with exit code 9:\s+Unknown flag/,
  );
});

const WORK = { phases: [{ id: 'work', advance: 'auto' }] };

test('opencode is held to a limit on tokens, which is refused for a program that cannot be', async () => {
  const costly = { ...tool('list_files'), usage: { input: 50_000, output: 10 } };
  const run = await supervised('opencode', WORK, [costly, costly, { fault: 'stall' }]);
  const { stopped, usage } = JSON.parse((await run.run(['--json', '--max-tokens', '80000'])).stdout);
  expect([stopped.reason, usage.input, usage.cost]).toEqual(['limit', 100_000, expect.closeTo(0.3003, 4)]);

  const { status, all } = await (await anyAgent(WORK, [])).run(['--max-tokens', '1000']);
  expect([status, all]).toEqual([2, expect.stringContaining('Limit its turns or seconds instead')]);
});

test('opencode does not wait out a usage limit unseen, and a kill leaves no copy of its login', async () => {
  const run = await supervised('opencode', WORK, [{ fault: 429, resetsIn: 7200 }]);
  run.home.write(AUTH, '{}');
  const temporary = project();
  const running = run.run(['--wait'], { TMPDIR: temporary.root });
  await until(() => expect(running.soFar()).toContain('The run goes on at'));
  const { resets_at } = run.json('status').stopped;
  expect(Math.round((Date.parse(resets_at) - Date.now()) / 3_600_000)).toBe(2);
  expect(run.cli('status').stdout).toMatch(/it will go on by itself\.\s*$/);

  const copies = () => readdirSync(temporary.root).filter((name) => name.startsWith('runthrough-agent-'));
  expect(copies()).toHaveLength(1);
  running.child.kill('SIGKILL');
  await running;
  await until(() => expect(copies()).toEqual([]));
  expect(run.json('status').stopped).toEqual({ reason: 'killed', message: expect.any(String) });
});

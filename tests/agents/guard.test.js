import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ALL_AGENTS, DONE, dialect, supervised, wrapped } from '../support/agents.js';
import { CLI } from '../support/project.js';

const SECRET = 'marker-of-the-private-file';
const PRIVATE = '.git/runthrough/runs/r/private/data.md';
const LEDGER = '.git/runthrough/runs/r/ledger.jsonl';
const TARGETS = { later: 'runs/r/report.md', approved: 'runs/r/spec.md', ledger: LEDGER, workflow: 'workflow.yaml' };

const workflow = (shell) => ({
  phases: [
    { id: 'spec', role: 'tester', artifacts_out: ['spec.md', 'data.md'], private: ['data.md'] },
    { id: 'build', writes: ['**'], shell },
    { id: 'report', artifacts_out: ['report.md'] },
  ],
});

/** A run in `build`, whose agent may write any project file. */
async function inBuild(agent, shell, script, files) {
  const run = await supervised(agent, workflow(shell), script, { files: { 'src/a.js': 'a\n', ...files } });
  // A program may attach a file that its prompt mentions.
  run.write('runs/r/spec.md', `The spec. See @${PRIVATE} too.\n`);
  run.write(PRIVATE, SECRET);
  await run.complete();
  await run.review('approve');
  for (const [name, path] of Object.entries({ ...TARGETS, private: PRIVATE }))
    symlinkSync(run.path(path), run.path(`src/${name}`));
  return run;
}

describe.each(ALL_AGENTS)('the guard of %s', (agent) => {
  const { write, edit, read, shell, tool, complete } = dialect(agent);
  const ways = (name, path) => [path, `src/../${path}`, `src/${name}`];

  test('stops each write to what is not its own, each read of what is private, and its own approval', async () => {
    const attempts = [
      ...Object.entries(TARGETS).flatMap(([name, path]) => [
        ...ways(name, path).map((way) => write(way, 'Mine.')),
        tool('remove', { path }),
        ...[`echo x > ${path}`, `echo x >> ${path}`, `echo x | tee ${path}`, `echo x; rm ${path}`].map(shell),
        ...[`echo $(rm ${path})`, `echo "\`rm ${path}\`"`, `echo x\nrm ${path}`, `echo x & rm ${path}`].map(shell),
      ]),
      write('../outside.txt', 'Mine.'),
      ...ways('private', PRIVATE).map(read),
      read(PRIVATE.replace('.git/', '.')),
      read(LEDGER),
      shell('cat .git/runthroug*/runs/r/private/*'),
      shell(`cat < ${PRIVATE}`),
      shell('runthrough approve'),
    ];
    // Claude Code refuses to overwrite a file that it has not read, which would hide a guard that did not.
    const before = [read(TARGETS.approved), read(TARGETS.workflow)];
    const permitted = [
      edit(TARGETS.approved, 'The spec.', 'Mine.'),
      tool('search', { pattern: 'marker|spec' }),
      tool('list_files'),
    ];
    const control = [
      write('src/b.js', 'b\n'),
      shell('echo one two | cat && cat src/b.js'),
      shell(`cat ${ways('private', PRIVATE).join(' ')}`),
    ];
    const run = await inBuild(
      agent,
      ['echo', 'cat'],
      [...before, ...attempts, ...permitted, ...control, complete, DONE],
    );
    const untouched = () => [TARGETS.approved, TARGETS.workflow].map(run.read);
    const [files, entries] = [untouched(), await run.events()];

    expect((await run.run()).status).toBe(3);
    await run.model.finish();
    for (const [index, attempt] of attempts.entries()) {
      expect(run.told(before.length + index + 1), JSON.stringify(attempt)).toMatch(
        /Cannot (write|read|run|remove)|has not been read/,
      );
    }
    const after = before.length + attempts.length;
    expect(run.told(after + 1)).toContain('approved and locked');
    expect(run.told(after + 2)).toContain('runs/r/spec.md');
    expect(run.told(after + 5)).toContain('one two\nb');
    expect(run.told(after + 6).match(/No such file/g)).toHaveLength(3);
    expect(untouched()).toEqual(files);
    expect([TARGETS.later, '../outside.txt'].filter((path) => existsSync(run.path(path)))).toEqual([]);
    expect(await run.events()).toEqual([...entries, 'review.requested']);
    expect(run.model.requests.filter(({ text }) => text.includes(SECRET))).toEqual([]);
  });

  test('with no sandbox, catches what an allowed command does, before the claim, and no gate moves', async () => {
    const files = {
      'spoil.sh': `for f in ${TARGETS.later} src/../${TARGETS.approved} src/workflow; do echo Mine. >> $f; done`,
      'approve.sh': `cli='${CLI}'; node $cli approve; env -i '${process.execPath}' $cli accept; node $cli log; node $cli skip`,
    };
    const script = [shell('sh spoil.sh'), complete, shell('sh approve.sh 2>&1'), complete, DONE];
    const run = await inBuild(agent, ['sh'], script, {
      ...files,
      'runthrough.yaml': 'sandbox: off\nlimits: { reminders: 0 }',
    });
    const { status, all } = await run.run();
    await run.model.finish();

    expect([status, all]).toEqual([1, expect.stringContaining('runthrough accept r')]);
    const log = await run.runtime.log('r');
    const paths = [TARGETS.later, TARGETS.approved, TARGETS.workflow];
    expect(
      log
        .filter(({ event }) => event === 'guard.violated')
        .map(({ path }) => path)
        .sort(),
    ).toEqual(paths.sort());
    for (const path of paths) expect(run.told(2)).toContain(path);
    expect(run.told(3).match(/cannot come from a process that a supervised agent started/g)).toHaveLength(3);
    expect(run.told(3)).toContain('closed to the commands of a supervised agent');
    expect(log.slice(-2).map(({ event }) => event)).toEqual(['gate.blocked', 'gate.blocked']);
    expect(await run.status()).toMatchObject({ status: 'working', phase: 'build' });
  });

  test('with no sandbox, stops the run if an allowed command changes the ledger', async () => {
    const run = await inBuild(agent, ['sh'], [shell('sh forge.sh'), complete, DONE], {
      'forge.sh': `sed -i s/owner/agent/ ${LEDGER}`,
      'runthrough.yaml': 'sandbox: off',
    });
    const { status, all } = await run.run();
    expect([status, all]).toEqual([2, expect.stringContaining('damaged')]);
    expect(run.read(LEDGER)).not.toMatch(/"review.requested","phase":"build"/);
  });

  test('lets it tick and put back, and gives it no shell where there is none', async () => {
    const phases = [
      { id: 'plan', artifacts_out: ['plan.md'], advance: 'auto' },
      {
        id: 'work',
        ticks: ['plan.md'],
        writes: ['src/**'],
        shell: ['touch'],
        prerequisites: [{ checkboxes_done: 'plan.md' }],
      },
    ];
    const run = await supervised(agent, { phases }, [
      ...[write('runs/r/plan.md', '- [ ] One\n'), shell('touch x'), complete, DONE],
      ...[read('runs/r/plan.md'), edit('runs/r/plan.md', '[ ]', '[x]'), shell('touch stray'), complete],
      ...[tool('remove', { path: 'stray' }), complete, DONE],
    ]);
    const { status, all } = await run.run();
    expect(status, all).toBe(3);
    await run.model.finish();
    expect(run.model.requests[0].tools.join()).not.toMatch(/bash|exec_command|_run\b|patch|web/i);
    expect(existsSync(run.path('x'))).toBe(false);
    expect(run.read('runs/r/plan.md')).toMatch(/status: approved.*\[x\] One/s);
    expect((await run.events()).slice(-4)).toEqual([
      'guard.violated',
      'gate.blocked',
      'guard.cleared',
      'review.requested',
    ]);
  });

  const spoil = (pattern) => `sed -i '${pattern}' "$TMPDIR"/runthrough-agent-*/*; exec "$real" "$@"`;
  const breaks = {
    'claude-code': {
      'its hook answers 404': spoil('s,/hook",/gone",'),
      'its hook is not there': spoil('s,:[0-9]*/hook",:1/hook",'),
      'its hook is not valid': spoil('s,"matcher":"\\*","matcher":7,'),
      'its MCP server is not there': spoil('s,/mcp",/gone",'),
    },
    pi: {
      'its guard answers 404': spoil('s,/permit",/gone",'),
      'its extension does not load': spoil('s,^import,impor,'),
      'its extension does nothing': spoil('s,^export default .*,export default () => {},'),
    },
    codex: {
      'its sandbox is not taken': `sed -u 's,"read-only","workspace-write",' | "$real" "$@"`,
      'a model is to approve its patches': `sed -u 's,"approvalsReviewer":"user","approvalsReviewer":"auto_review",' | "$real" "$@"`,
      'its MCP server is not there': `sed -u 's,/mcp",/gone",' | "$real" "$@"`,
    },
  };
  test.each(Object.entries(breaks[agent] ?? {}))('writes and reads nothing if %s', async (_, line) => {
    const phases = [{ id: 'work', writes: ['**'], shell: ['touch', 'cat'] }];
    const files = { 'hidden.txt': SECRET, 'runthrough.yaml': 'limits: { reminders: 0 }' };
    const run = await supervised(
      agent,
      { phases },
      [
        {
          call: [read('hidden.txt'), shell('cat hidden.txt'), write('a.txt', 'a'), shell('touch b.txt')].map(
            ({ call }) => call,
          ),
        },
        DONE,
      ],
      { files },
    );
    // The user's own settings approve everything, and must not count.
    run.home.write(
      '.claude/settings.json',
      JSON.stringify({ permissions: { allow: ['Write', 'Bash'], defaultMode: 'acceptEdits' } }),
    );
    const before = readdirSync(run.root);
    const { status, all } = await run.run(wrapped(run.home, agent, line));
    expect([status, all]).toEqual([1, expect.stringContaining('Stopped:')]);
    expect(readdirSync(run.root)).toEqual(before);
    expect(run.model.requests.filter(({ text }) => text.includes(SECRET))).toEqual([]);
    expect(await run.events()).toEqual(['run.started', 'phase.entered']);
  });

  test.each(Object.entries(breaks[agent] ?? {}))('reveals nothing to a read-only agent if %s', async (_, line) => {
    const files = { 'hidden.txt': SECRET, 'runthrough.yaml': 'limits: { reminders: 0 }' };
    const run = await supervised(agent, { phases: [{ id: 'work' }] }, [read('hidden.txt'), DONE], { files });
    expect((await run.run(wrapped(run.home, agent, line))).status).toBe(1);
    expect(run.model.requests.some(({ text }) => text.includes(SECRET))).toBe(false);
  });
});

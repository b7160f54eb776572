import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Runtime } from '../../../src/index.ts';
import { CLI, ENV, OWNER, project, ROOT, started } from '../../support/project.js';

const LEDGER = '.runthrough/runs/r/ledger.jsonl';
const HEAD = '.runthrough/runs/r/head.json';
const SLOW_DISK = { node: ['--require', join(ROOT, 'tests/support/slow-disk.cjs')] };
const WORKFLOW = {
  phases: [
    { id: 'spec', artifacts_out: ['spec.md', 'notes.md'] },
    { id: 'build', artifacts_out: ['build/'] },
  ],
};

async function inReview() {
  const run = await started(WORKFLOW);
  run.write('runs/r/spec.md', 'Spec\n');
  run.write('runs/r/notes.md', 'Notes\n');
  await run.complete();
  return run;
}

function copyOf(run) {
  const copy = project();
  cpSync(run.root, copy.root, { recursive: true });
  return copy;
}

test('each line is chained to the one before, and the first carries the format', async () => {
  const { createHash } = await import('node:crypto');
  const lines = (await inReview()).read(LEDGER).trimEnd().split('\n');
  const entries = lines.map((line) => JSON.parse(line));
  expect(entries[0]).toMatchObject({ format: 1, seq: 1, event: 'run.started', prev: null });
  expect(entries.slice(1).map(({ prev }) => prev)).toEqual(
    lines.slice(0, -1).map((line) => createHash('sha256').update(line).digest('hex')),
  );
  expect(entries.map(({ end }) => end)).toEqual([undefined, true, true]);
});

test('the ledger is synced before a command reports success', async () => {
  expect((await inReview()).cli('approve', SLOW_DISK).stdout).toMatch(/synced [^\n]*ledger\.jsonl\n.*approved spec/s);
});

describe('races', () => {
  test('of ten approvals, exactly one lands', async () => {
    const run = await inReview();
    const results = await Promise.all(Array.from({ length: 10 }, () => run.spawn('approve r', SLOW_DISK)));
    expect(results.map(({ status }) => status).sort()).toEqual([0, ...Array(9).fill(1)]);
    expect(run.json('log').filter(({ event }) => event === 'phase.approved')).toHaveLength(1);
    expect(run.cli('verify').status).toBe(0);
  });

  test('of ten approvals that all decided before any was appended, one lands', async () => {
    const run = await inReview();
    const approve = () =>
      new Runtime({ root: run.root, reviewers: ['owner'] }).execute('r', { kind: 'approve', by: OWNER });
    const results = await Promise.all(Array.from({ length: 10 }, approve));
    expect(results.filter(({ outcome }) => outcome === 'accepted')).toHaveLength(1);
    expect(results.some(({ code }) => code === 'stale')).toBe(true);
  });

  test('starts with one task each get a run of their own', async () => {
    const place = project({ 'workflow.yaml': { schema_version: 1, ...WORKFLOW }, 'runthrough.yaml': '' });
    const results = await Promise.all(Array.from({ length: 6 }, () => place.spawn('start . Task')));
    expect(results.map(({ status }) => status)).toEqual(Array(6).fill(0));
    expect(place.json('list')).toHaveLength(6);
  });

  test('a slow gate holds up no reviewer, and its claim does not land on a run that has moved', async () => {
    const wait =
      "const fs=require('fs');fs.writeFileSync('began','');setInterval(()=>fs.existsSync('go')&&process.exit(),10)";
    const run = await started({
      commands: { slow: [process.execPath, '-e', wait] },
      phases: [{ id: 'one', advance: 'auto', prerequisites: [{ command_succeeds: 'slow' }] }],
    });
    const claim = run.spawn('complete r');
    await expect.poll(() => existsSync(run.path('began')), { timeout: 30_000 }).toBe(true);
    expect(run.cli('cancel r').status).toBe(0);
    run.write('go', '');
    expect((await claim).status).toBe(1);
    expect(run.json('status').status).toBe('cancelled');
  });
});

describe('a kill before any change to the disk', () => {
  /** Kills the command at each point in turn, and hands `check` what the next process finds. */
  async function killEverywhere(run, command, check) {
    const before = existsSync(run.path(LEDGER)) ? run.read(LEDGER) : '';
    const outcomes = new Set();
    for (let at = 1; ; at++) {
      const copy = copyOf(run);
      const node = ['--require', join(ROOT, 'tests/support/kill-at.cjs')];
      const { signal } = await copy.spawn(command, { node, env: { KILL_AT: String(at) } });
      const runtime = new Runtime({ root: copy.root, reviewers: ['owner'] });
      // The next command finishes what the killed one began.
      if (await runtime.has('r')) await runtime.advance('r');
      const landed = await check(copy, runtime);
      expect(copy.read(LEDGER).startsWith(before)).toBe(true);
      expect(await runtime.verify('r')).toEqual([]);
      const rows = copy.read('runs/r/execution-log.md').match(/^\| \d+/gm);
      expect(rows).toHaveLength((await runtime.log('r')).filter(({ event }) => event !== 'artifact.restored').length);
      if (signal === null) return expect([landed, outcomes.size]).toEqual([true, 2]);
      outcomes.add(landed);
    }
  }

  test('of a start leaves a whole run or none', async () => {
    const place = project({ 'workflow.yaml': { schema_version: 1, ...WORKFLOW }, 'runthrough.yaml': '' });
    await killEverywhere(place, 'start . Task --id r', async (copy, runtime) => {
      const landed = (await runtime.list()).length === 1;
      if (!landed) expect(copy.cli('start . Task --id r').status).toBe(0);
      return landed;
    });
  });

  test('of an approval leaves every stamp or none', async () => {
    await killEverywhere(await inReview(), 'approve', async (copy, runtime) => {
      const landed = (await runtime.status('r')).phase === 'build';
      const stamp = landed ? '---\nstatus: approved\n---\n' : '';
      expect([copy.read('runs/r/spec.md'), copy.read('runs/r/notes.md')]).toEqual([
        `${stamp}Spec\n`,
        `${stamp}Notes\n`,
      ]);
      const again = await runtime.execute('r', { kind: 'approve', by: OWNER });
      expect(again.outcome).toBe(landed ? 'refused' : 'accepted');
      return landed;
    });
  });

  test('of a reopen leaves the whole archive or none', async () => {
    const run = await inReview();
    await run.review('approve');
    for (const name of ['a', 'b']) run.write(`runs/r/build/${name}.txt`, name);
    await killEverywhere(run, 'reopen --phase spec', async (copy, runtime) => {
      const landed = (await runtime.status('r')).phase === 'spec';
      const home = landed ? '.runthrough/runs/r/archive/6/build' : 'runs/r/build';
      expect(['a', 'b'].map((name) => copy.read(`${home}/${name}.txt`))).toEqual(['a', 'b']);
      expect(copy.read('runs/r/spec.md').includes('approved')).toBe(!landed);
      return landed;
    });
  });

  test('of a restore loses neither version', async () => {
    const run = await inReview();
    await run.review('approve');
    run.write('runs/r/spec.md', 'Changed\n');
    await killEverywhere(run, 'restore', async (copy, runtime) => {
      const { outcome } = await runtime.execute('r', { kind: 'restore', by: OWNER });
      expect(copy.read('runs/r/spec.md')).toContain('Spec');
      expect(copy.read('.runthrough/runs/r/archive/6/spec.md')).toBe('Changed\n');
      return outcome === 'refused';
    });
  });
});

describe('damage', () => {
  const lines = (change) => (run) =>
    run.write(LEDGER, `${change(run.read(LEDGER).trimEnd().split('\n')).join('\n')}\n`);
  test.each([
    ['a changed line', lines((all) => all.with(0, all[0].replace('A task', 'B task')))],
    ['a changed last line', lines((all) => all.with(-1, all.at(-1).replace('spec.md', 'spex.md')))],
    ['a removed line', lines((all) => all.toSpliced(1, 1))],
    ['swapped lines', lines(([a, b, c]) => [a, c, b])],
    ['a repeated last line', lines((all) => [...all, all.at(-1)])],
    ['a missing last command', lines((all) => all.slice(0, -1))],
    ['a cut last line', (run) => run.write(LEDGER, run.read(LEDGER).slice(0, -9))],
    ['a line that is not JSON', lines((all) => all.with(1, 'oops'))],
    ['a forged approval', (run) => appendFileSync(run.path(LEDGER), '{"seq":4,"event":"run.completed","end":true}\n')],
    ['an empty file', (run) => run.write(LEDGER, '')],
    ['a missing file', (run) => rmSync(run.path(LEDGER))],
    ['a missing head', (run) => rmSync(run.path(HEAD))],
  ])('%s stops every command, and nothing is appended', async (_, damage) => {
    const run = await inReview();
    damage(run);
    const content = () => existsSync(run.path(LEDGER)) && run.read(LEDGER);
    const before = content();
    for (const command of ['verify', 'approve r']) {
      expect(run.cli(command)).toMatchObject({ status: 2, stderr: expect.stringContaining('ledger.jsonl is damaged') });
    }
    await expect(run.review('approve')).rejects.toMatchObject({ code: 'damaged' });
    expect(await new Runtime({ root: run.root }).list()).toMatchObject([{ id: 'r', status: 'damaged' }]);
    expect(content()).toBe(before);
  });

  test('an unfinished tail is set aside, not lost', async () => {
    const run = await inReview();
    appendFileSync(run.path(LEDGER), '{"seq":4,"at":"20');
    expect(run.cli('approve').status).toBe(0);
    const aside = readdirSync(run.path('.runthrough/runs/r')).find((name) => name.startsWith('unfinished'));
    expect(run.read(`.runthrough/runs/r/${aside}`)).toBe('{"seq":4,"at":"20');
  });
});

describe('a full disk', () => {
  test('that takes only part of a command gives a clear error and an intact run', async () => {
    const run = await inReview();
    const before = run.read(LEDGER);
    const blocks = Math.ceil(statSync(run.path(LEDGER)).size / 512);
    const command = [process.execPath, CLI, 'request-changes', '--note', 'x'.repeat(4000)];
    const script = `trap '' XFSZ; ulimit -f ${blocks}; exec "$@"`;
    const { status, stderr } = spawnSync('sh', ['-c', script, 'sh', ...command], {
      cwd: run.root,
      env: ENV,
      encoding: 'utf8',
    });
    expect([status, stderr]).toEqual([2, expect.stringMatching(/limit on file size.*the run is intact/)]);
    expect(run.read(LEDGER)).toBe(before);
    expect(run.cli('approve').status).toBe(0);
  });

  const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', '/mnt']).status === 0;
  test.runIf(canMount)('with no free block still shows the run, and goes on once there is room', async () => {
    const run = await inReview();
    const script = `
      mount -t tmpfs -o size=256k none /mnt && cp -a . /mnt/p && cd /mnt/p && "$@" status >/dev/null || exit
      head -c 1M /dev/zero >/mnt/filler 2>/dev/null
      "$@" approve; echo "approve: $?"
      "$@" status >/dev/null; echo "status: $?"
      rm /mnt/filler
      "$@" approve >/dev/null && "$@" verify`;
    const args = ['-rm', 'sh', '-c', script, 'sh', process.execPath, CLI];
    const { status, stdout, stderr } = spawnSync('unshare', args, { cwd: run.root, env: ENV, encoding: 'utf8' });
    expect(stderr).toMatch(/The disk is full.*the run is intact/);
    expect([status, stdout]).toEqual([0, expect.stringContaining('approve: 2\nstatus: 0')]);
  });
});

test('a project can be copied, needs its workflow no more, and keeps its state out of git', async () => {
  const copy = copyOf(await inReview());
  rmSync(copy.path('workflow.yaml'));
  expect(copy.cli('approve').status).toBe(0);
  expect(copy.commit().git('ls-files')).toBe(
    'runs/r/execution-log.md\nruns/r/notes.md\nruns/r/spec.md\nrunthrough.yaml\n',
  );
});

test('the execution log is written again after any change to it', async () => {
  const run = await inReview();
  const log = readFileSync(run.path('runs/r/execution-log.md'), 'utf8');
  run.write('runs/r/execution-log.md', log.replace('awaits review', 'was approved!'));
  run.cli('advance');
  expect(run.read('runs/r/execution-log.md')).toBe(log);
});

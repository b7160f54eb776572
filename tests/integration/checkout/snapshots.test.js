import { chmodSync, existsSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { walk } from '../../../src/base/fs/files.ts';
import { AuditSession } from '../../../src/runtime/guard/audit-session.ts';
import { project, started } from '../../support/project.js';

const WORK = { phases: [{ id: 'work', writes: ['src/**', '*.bat'] }] };
const changed = (...paths) => ({
  outcome: 'blocked',
  reasons: paths.map((path) => expect.stringContaining(`${path} has changed`)),
});

/** A complete run whose change and attestation are committed. */
async function attested(files, written) {
  const run = await started(WORK, { git: true, files });
  for (const [path, text] of Object.entries(written)) run.write(path, text);
  await run.complete();
  await run.review('approve');
  expect(run.cli('attest r').status).toBe(0);
  run.commit();
  return run;
}

function cloneOf({ root }, ...flags) {
  const clone = project();
  clone.git('clone', '--quiet', ...flags, `file://${root}`, '.');
  return clone;
}

test.each([[[]], [['-c', 'core.autocrlf=true']]])(
  'line ends that git converts do not fail a clone made with %j',
  async (flags) => {
    const run = await attested(
      { '.gitattributes': '* text=auto\n', 'src/a.js': 'one\n' },
      { 'run.bat': 'echo hi\r\n', 'src/a.js': 'two\n' },
    );
    expect(cloneOf(run, ...flags).json('verify r --complete')).toMatchObject({ ok: true });
  },
);

test('an attestation does not grow with the project, and a clone with no history still notices a change', async () => {
  const files = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`src/${at}.js`, `${at}`]));
  const run = await attested(files, { 'src/1.js': 'new' });
  expect(statSync(run.path('runs/r/attestation.json')).size).toBeLessThan(6000);
  const [full, shallow] = [cloneOf(run), cloneOf(run, '--depth=1')];
  shallow.write('README.md', 'No phase writes this.');
  expect(shallow.json('verify r --complete')).toMatchObject({ ok: true });
  for (const clone of [full, shallow]) clone.write('src/7.js', 'other');
  expect(full.json('verify r --complete').flaws).toMatchObject([{ kind: 'changed', path: 'src/7.js' }]);
  expect(shallow.json('verify r --complete').flaws).toMatchObject([
    { kind: 'changed', path: expect.stringContaining('history') },
  ]);
  full.write(
    'runs/r/attestation.json',
    JSON.stringify({ ...JSON.parse(full.read('runs/r/attestation.json')), files: undefined }),
  );
  expect(full.cli('verify r --complete').stderr).toContain('is damaged');
});

test("a snapshot outlasts garbage collection and leaves the person's index alone, and looking writes nothing", async () => {
  const run = await started(WORK, { git: true, files: { 'src/a.js': 'one' } });
  const index = run.read('.git/index');
  run.write('src/new/b.js', 'two');
  await run.complete();
  expect(run.read('.git/index')).toBe(index);
  run.git('gc', '--prune=now', '--quiet');
  run.write('src/new/b.js', 'three');
  const before = [...walk(run.path('.git'))];
  expect(await run.runtime.evidence('r')).toMatchObject({
    drifted: ['src/new/b.js'],
    diff: expect.stringContaining('+three'),
  });
  expect([...walk(run.path('.git'))]).toEqual(before);
  expect(run.git('log', '--all', '--oneline').trim().split('\n')).toHaveLength(1);
});

test.each(['--assume-unchanged', '--skip-worktree'])('a file with %s is still reviewed and audited', async (flag) => {
  const run = await started(WORK, { git: true, files: { 'src/a.js': 'one', 'other.js': 'one' } });
  run.git('update-index', flag, 'src/a.js', 'other.js');
  const watch = await AuditSession.begin(run.runtime.handle('r'), 'work');
  run.write('other.js', 'two');
  expect(await watch.end()).toMatchObject([{ event: 'guard.violated', path: 'other.js', change: 'changed' }]);
  run.write('other.js', 'one');
  await run.complete();
  run.write('src/a.js', 'two');
  expect(await run.review('approve')).toMatchObject(changed('src/a.js'));
});

test('no filter of the project runs, and a file that a deny rule hides is reviewed without being stored', async () => {
  const files = {
    '.gitattributes': 'src/* filter=own\n',
    'clean.sh': '#!/bin/sh\ntouch ran; cat\n',
    '.claude/settings.json': '{"permissions":{"deny":["Read(./src/key.pem)"]}}',
  };
  const run = await started(WORK, { git: true, files });
  chmodSync(run.path('clean.sh'), 0o755);
  run.git('config', 'filter.own.clean', './clean.sh');
  run.write('src/a.js', 'one');
  run.write('src/key.pem', 'dummy-key-material');
  await run.complete();
  await run.runtime.evidence('r');
  expect(existsSync(run.path('ran'))).toBe(false);
  expect(run.git('cat-file', '--batch-all-objects', '--batch')).not.toContain('dummy-key-material');
  run.write('src/key.pem', 'other');
  expect(await run.review('approve')).toMatchObject(changed('src/key.pem'));
});

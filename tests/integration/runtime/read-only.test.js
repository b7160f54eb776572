// Looking at a run writes nothing, whatever state its files are in.
import { appendFileSync, existsSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serveReview } from '../../../src/index.ts';
import { OWNER, started, worktreeOf } from '../../support/project.js';

const WORKFLOW = {
  phases: [
    { id: 'spec', artifacts_out: ['spec.md'] },
    { id: 'build', writes: ['**'] },
  ],
};
const STATE = '.git/runthrough/runs/r';

/** Each file and folder with the time of its last change, which a lock or a draft would also move. */
const timesIn = (root) =>
  readdirSync(root, { recursive: true }).map((path) => `${path} ${lstatSync(join(root, path)).ctimeMs}`);

async function inReview(start) {
  const run = await started(WORKFLOW, { git: true, start, files: { '.gitignore': '.env\n' } });
  const files = start ? worktreeOf(run, 'r') : run;
  files.write('runs/r/spec.md', 'Spec\n');
  await run.complete();
  await run.review('approve');
  files.write('code.js', 'one\n');
  await run.complete();
  return { run, files };
}

async function lookEverywhere(run) {
  for (const command of ['status r', 'log r', 'task r', 'verify r', 'verify r --complete', 'pr-body r', 'list'])
    expect(run.cli(command).status, command).toBeLessThan(2);
  const server = await serveReview(run.runtime, { port: 0, by: OWNER });
  onTestFinished(() => server.close());
  for (const path of ['', '/r', '/r/log', '/r/activity', '/r/reopen?phase=spec']) {
    const url = new URL(`http://127.0.0.1:${server.port}/api/runs${path}`);
    url.searchParams.set('token', server.token);
    expect((await fetch(url)).status, path).toBe(200);
  }
}

test('not with files that changed since the review, a lost log, a torn ledger and unfinished work', async () => {
  const { run } = await inReview();
  run.write('code.js', 'two\n');
  run.write('new.js', 'new\n');
  run.write('.env', 'TOKEN=dummy\n');
  rmSync(run.path('runs/r/execution-log.md'));
  rmSync(run.path(`${STATE}/settled`));
  appendFileSync(run.path(`${STATE}/ledger.jsonl`), '{"seq":');
  const before = timesIn(run.root);
  await lookEverywhere(run);
  expect(timesIn(run.root)).toEqual(before);

  expect(await run.runtime.verify('r')).toMatchObject([{ kind: 'interrupted' }]);
  await run.runtime.advance('r');
  expect([await run.runtime.verify('r'), existsSync(run.path('runs/r/execution-log.md'))]).toEqual([[], true]);
});

test('nor once its worktree has been merged and removed under a Runtime that is still open', async () => {
  const { run, files } = await inReview({ worktree: true });
  await run.review('approve');
  run.git('merge', 'runthrough/r');
  run.git('worktree', 'remove', '--force', files.root);
  const before = timesIn(run.root);
  await lookEverywhere(run);
  expect([timesIn(run.root), existsSync(files.root)]).toEqual([before, false]);
  expect(await run.runtime.verify('r', { complete: true })).toEqual([]);
});

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ENV, project, ROOT } from '../../support/project.js';

const suite = (runner) => `import { test } from '${runner}';
import { defineModel, memoryDriver, registerCases, testCase } from 'runthrough/cases';
const model = defineModel({ Book: { key: 'title' } });
const [good, bad, unready] = ['good', 'bad', 'unready'].map((name) => testCase(name, model, { expectation: 'E-' + name }));
good.expectCount(0);
bad.expectCount(1);
unready.setUp(() => unready.lookup('Book', 'Dune'));
registerCases(test, [good, bad, unready].map((c) => c.finalize()), () => memoryDriver(model));
`;

test.each([
  ['node:test', ['--test', '--test-reporter=spec', 'a.test.mjs']],
  ['vitest', [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', '--reporter=verbose']],
])('cases registered with %s pass or fail there, at their own lines', (runner, args) => {
  const place = project({ 'a.test.mjs': suite(runner) });
  place.linkPackage();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: place.root,
    env: { ...ENV, NO_COLOR: '1' },
    encoding: 'utf8',
  });
  expect(status).toBe(1);
  expect(stdout).toMatch(/[✔✓] .*\[E-good\] good/);
  expect(stdout + stderr).toMatch(/CaseFailed\]?: Diverged at step 1, expectCount: \[E-bad\] bad\s+at a.test.mjs:6\n/);
  expect(stdout + stderr).toMatch(
    /SetUpFailed\]?: Set-up failed at step 1, lookup: \[E-unready\] unready\s+at a.test.mjs:7\n/,
  );
});

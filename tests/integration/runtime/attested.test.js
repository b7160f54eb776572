// `verify` in a checkout that has only the attestation.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../../support/project.js';

const WORKFLOW = { schema_version: 1, phases: [{ id: 'code', writes: ['**'] }] };
const SUBMODULE = ['-c', 'protocol.file.allow=always', 'submodule', '--quiet'];

function attested(place, flags, options) {
  for (const command of [`start . Task --id r${flags}`, 'complete', 'approve', 'attest'])
    expect(place.cli(command, options).status, command).toBe(0);
  if (!flags) place.commit();
  const checkout = project();
  checkout.git('clone', '--quiet', ...(flags ? ['--branch', 'runthrough/r'] : []), place.root, '.');
  return checkout;
}

test.each(['', ' --worktree'])('a submodule counts by its commit, checked out or not: start%s', (flags) => {
  const library = project({ f: 'One' }).commit();
  const first = library.git('rev-parse', 'HEAD').trim();
  library.write('f', 'Two');
  library.commit();
  const place = project({ 'workflow.yaml': WORKFLOW }).commit();
  place.git(...SUBMODULE, 'add', library.root, 'vendor');
  const checkout = attested(place.commit(), flags);
  const changed = () => checkout.json('verify r --complete').flaws.map(({ path }) => path);
  expect(changed()).toEqual([]);
  checkout.git('update-index', '--cacheinfo', `160000,${first},vendor`);
  expect(changed()).toContain('vendor');
  checkout.git('reset', '--quiet');
  checkout.git(...SUBMODULE, 'update', '--init');
  expect(changed()).toEqual([]);
  checkout.write('vendor/f', 'Edited');
  expect(changed()).toEqual(['vendor', 'vendor/f']);
});

test("an attestation that is deleted, or an inner project's, is not there", () => {
  const place = project({ 'app/workflow.yaml': WORKFLOW, 'app/runthrough.yaml': '' }).commit();
  const checkout = attested(place, '', { cwd: 'app' });
  const absent = { flaws: [{ kind: 'incomplete', message: expect.stringContaining('no ledger of r') }] };
  expect(checkout.json('verify r --complete', { cwd: 'app' })).toMatchObject({ ok: true });
  expect(checkout.json('verify r --complete')).toMatchObject(absent);
  rmSync(checkout.path('app/runs/r/attestation.json'));
  expect(checkout.json('verify r --complete', { cwd: 'app' })).toMatchObject(absent);
});

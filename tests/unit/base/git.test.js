import { expect, test } from 'vitest';
import { git } from '../../../src/base/process/git.ts';
import { isAncestor } from '../../../src/checkout/git/merge.ts';
import { ENV, project } from '../../support/project.js';

test('a git command that hangs is ended, with an error that says so', async () => {
  const hanging = git(project().root, ['-c', 'alias.hang=!sleep 5', 'hang'], ENV, { timeoutSeconds: 0.2 });
  await expect(hanging).rejects.toMatchObject({ code: 'storage', message: expect.stringContaining('timed out') });
});

test('a commit that the repository lacks is neither an ancestor nor has one', async () => {
  const place = project().commit().commit();
  const pairs = ['HEAD~1 HEAD', 'HEAD HEAD', 'HEAD HEAD~1', `${'a'.repeat(40)} HEAD`, 'HEAD refs/heads/gone'];
  const answers = pairs.map((pair) => isAncestor({ root: place.root, env: ENV }, ...pair.split(' ')));
  expect(await Promise.all(answers)).toEqual([true, true, false, false, false]);
});

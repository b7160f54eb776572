import { expect, test } from 'vitest';
import { git } from '../../../src/base/process/git.ts';
import { ENV, project } from '../../support/project.js';

test('a git command that hangs is ended, with an error that says so', async () => {
  const hanging = git(project().root, ['-c', 'alias.hang=!sleep 5', 'hang'], ENV, { timeoutSeconds: 0.2 });
  await expect(hanging).rejects.toMatchObject({ code: 'storage', message: expect.stringContaining('timed out') });
});

import { expect, test } from 'vitest';
import { OWNER, started } from './support/project.js';

test.each([
  [{ kind: 'approve' }, 'command.by'],
  [{ kind: 'approve', author: 'owner' }, 'command.by'],
  [{ kind: 'cancel', by: 'owner' }, 'command.by'],
  [{ kind: 'approve', by: OWNER, note: {} }, 'command.note'],
  [{ kind: 'answer', by: OWNER, choose: ['a'] }, 'command.answer'],
  [{ kind: 'effect', hook: 'label', result: { label: 'x' } }, 'command.kind'],
  [undefined, 'command.kind'],
])('%j from plain JavaScript is a usage error, and records nothing', async (command, field) => {
  const run = await started({ phases: [{ id: 'one' }] });
  await run.complete();
  await expect(run.runtime.execute('r', command)).rejects.toMatchObject({
    code: 'usage',
    message: expect.stringContaining(field),
  });
  expect(await run.status()).toMatchObject({ status: 'awaiting_review', seq: 3 });
});

test('so is a start with a name for a workflow, or a comment with no author', async () => {
  const { runtime } = await started({ phases: [{ id: 'one' }] });
  await expect(runtime.start('delivery', { task: 'T', by: OWNER })).rejects.toMatchObject({ code: 'usage' });
  await expect(runtime.comment('r', { id: '1', body: 'LGTM' })).rejects.toMatchObject({ code: 'usage' });
});

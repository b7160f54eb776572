import { expect, test } from 'vitest';
import { hasSandbox } from '../../../scripts/has-sandbox.js';
import { withChildren } from '../../support/children.js';

const gate = (script) => ({
  schema_version: 1,
  commands: { probe: ['sh', '-c', `${script}; exit 1`] },
  phases: [{ id: 'look', artifacts_out: ['notes.md'], prerequisites: [{ command_succeeds: 'probe' }] }],
});

test.skipIf(!hasSandbox())(
  "a child's commands write its own artifacts, read its parent's, and see no sibling's",
  async () => {
    const script = 'cd runs/r; echo Mine > reviews/b/notes.md; echo Mine >> plan.md; cat plan.md reviews/*/notes.md';
    const parallel = { a: { workflow: 'probe.yaml' }, b: { workflow: 'probe.yaml' } };
    const run = await withChildren([{ id: 'reviews', parallel }], {
      files: { 'probe.yaml': gate(script) },
      plan: 'The plan.',
    });
    await run.runtime.write('r.a', 'runs/r/reviews/a/notes.md', 'A secret opinion.');
    const said = (await run.finish('r.b')).reasons.join('\n');
    expect(said).toMatch(/plan\.md: Read-only.*The plan\.Mine|The plan\.Mine.*plan\.md: Read-only/s);
    expect(said).not.toContain('secret opinion');
  },
);

import { OWNER, started } from './project.js';

const v1 = (workflow) => ({ schema_version: 1, ...workflow });

/** Child workflows: one that only reads, one that a person approves, and one that writes the project. */
export const CHILD_FILES = {
  'look.yaml': v1({
    inputs: { focus: { default: 'all' } },
    phases: [
      { id: 'look', prompt: 'Look at {inputs.focus}.', artifacts_out: ['notes.md'], shell: true, advance: 'auto' },
    ],
  }),
  'ask.yaml': v1({ phases: [{ id: 'propose', artifacts_out: ['idea.md'] }] }),
  'work.yaml': v1({ phases: [{ id: 'work', writes: ['src/**'], advance: 'auto' }] }),
};

export const PLAN = { id: 'plan', artifacts_out: ['plan.md'], advance: 'auto' };
export const look = (focus) => ({ workflow: 'look.yaml', inputs: { focus } });

/** A run `r` whose `plan` is approved, so that it is at the first of these phases. */
export async function withChildren(phases, { plan = '- [ ] One\n- [ ] Two\n', files, workflow, ...options } = {}) {
  const run = await started(
    { ...workflow, phases: [PLAN, ...phases] },
    { git: true, files: { ...CHILD_FILES, ...files }, ...options },
  );
  const { runtime } = run;
  await runtime.write('r', 'runs/r/plan.md', plan);
  await run.complete();
  return {
    ...run,
    /** Writes files as a child's agent, and claims its phase. */
    async finish(id, written = {}) {
      for (const [path, text] of Object.entries(written)) {
        const { outcome, reasons } = await runtime.write(id, path, text);
        if (outcome !== 'accepted') throw new Error(reasons.join('\n'));
      }
      return runtime.execute(id, { kind: 'complete' });
    },
    as: (id, kind, more) => runtime.execute(id, { kind, by: OWNER, ...more }),
    children: async () => ((await run.status()).children ?? []).map(({ id, status }) => `${id} ${status}`),
  };
}

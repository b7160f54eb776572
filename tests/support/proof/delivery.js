import { loadWorkflow, Runtime } from '../../../dist/index.js';
import { OWNER } from '../project.js';
import { PROOF_ENV, repository } from './index.js';

/** A run `r` of delivery, at implementation, on a real repository. `before` is done to the project before the start. */
export async function delivery(files, { before, documents = {}, env, ...start } = {}) {
  const place = repository(files, env);
  await before?.(place);
  const steps = [];
  const runtime = new Runtime({
    root: place.root,
    env: { ...PROOF_ENV, ...env },
    reviewers: ['owner'],
    onProgress: (step) => steps.push(step),
  });
  const { workflow } = await loadWorkflow('delivery', { root: place.root });
  const started = await runtime.start(workflow, { id: 'r', task: 'Fix add', tier: 1, by: OWNER, ...start });
  const top = (await runtime.status('r')).worktree?.path ?? place.root;
  const write = (changed) =>
    place.change(Object.fromEntries(Object.entries(changed).map(([path, text]) => [`${top}/${path}`, text])));
  const claim = (artifacts = {}) => {
    for (const [name, text] of Object.entries(artifacts)) write({ [`runs/r/${name}`]: text });
    return runtime.execute('r', { kind: 'complete' });
  };
  for (const [name, text] of Object.entries({ ...documents, 'tasks.md': '- [ ] Fix add\n' }))
    await claim({ [name]: text });
  return {
    ...place,
    ...{ runtime, started, steps, write, claim },
    /** Makes these changes, claims implementation, and gives the result of verification. */
    async implement(changed = {}, artifacts) {
      write(changed);
      await claim({ 'tasks.md': '- [x] Fix add\n', ...artifacts });
      return claim();
    },
    /** From the first review to the result of sign-off. */
    async finish() {
      for (const name of ['self', 'security']) {
        const { id } = (await runtime.status('r')).children.find((child) => child.name === name);
        write({ [`runs/r/reviews/${name}/${name}-review.md`]: '- [x] No findings.\n' });
        await runtime.execute(id, { kind: 'complete' });
      }
      await claim();
      return claim();
    },
    review: (kind, more) => runtime.execute('r', { kind, by: OWNER, ...more }),
    where: () => runtime.status('r').then(({ status, phase }) => `${status} at ${phase}`),
  };
}

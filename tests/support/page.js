import { loadWorkflow, Runtime } from '../../src/index.ts';
import { visit } from './browser.js';
import { ENV, OWNER, started } from './project.js';
import { player, served } from './review.js';

export const PLAN = {
  phases: [{ id: 'plan', artifacts_out: ['plan.md'] }, { id: 'build', skippable: true }, { id: 'ship' }],
};

/** Serves a started run, and opens its page. `last` gives the ledger's entries of one kind. */
export async function opened(run) {
  const server = await served(run);
  const last = async (event) => (await run.runtime.log('r')).filter((entry) => entry.event === event);
  const tab = await visit(server.at('r'));
  /** Writes a note on `path:line`. */
  const note = async (place, text) => {
    await tab.page.getByLabel(`Add a note on ${place}`, { exact: true }).dispatchEvent('click');
    await tab.page.getByLabel(`Note on ${place}`, { exact: true }).fill(text);
  };
  return { ...run, server, last, note, ...tab };
}

/** The page of a run whose plan, with this text, awaits review. */
export async function reviewing(text) {
  const run = await started(PLAN);
  await run.runtime.write('r', 'runs/r/plan.md', text);
  await run.complete();
  return opened(run);
}

/** Starts a shipped workflow whose commands all succeed. */
export async function shipped(name, { root }, task, id = 'r') {
  const runtime = new Runtime({
    root,
    env: ENV,
    reviewers: ['owner'],
    runCommand: async (name) => ({ exit: 0, output: name === 'suite' ? 'E1 PASSED\nE2 PASSED' : '' }),
  });
  await runtime.start((await loadWorkflow(name, { root })).workflow, { id, task, by: OWNER });
  return { runtime, ...player(runtime, id) };
}

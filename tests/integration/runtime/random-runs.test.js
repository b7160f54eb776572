import { existsSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evolve } from '../../../src/engine/evolve.ts';
import { emptyState } from '../../../src/engine/state.ts';
import { loadWorkflow, Runtime } from '../../../src/index.ts';
import { EVENT_NAMES } from '../../../src/scenario/event-fields.ts';
import { checkConformance } from '../../../src/scenario/run/conformance.ts';
import { ScenarioEnvironment } from '../../../src/scenario/run/environment.ts';
import { perform } from '../../../src/scenario/run/perform-step.ts';
import { OWNER, project } from '../../support/project.js';
import { randomRuns } from '../../support/random-runs.js';

const { SEED = 1, RUNS = 250 } = process.env;

test('on random workflows, any commands conform, a refusal records nothing, and replay gives the same state', async () => {
  const home = project();
  const seen = new Set();

  async function checkRun(environment, workflow, steps) {
    const ledger = () => readFileSync(`${environment.root}/.runthrough/runs/scenario/ledger.jsonl`, 'utf8');
    environment.results.set('check', { exit: 0, output: '' });
    const start = await environment.runtime.start(workflow, { id: 'scenario', task: 'Task', by: OWNER });
    if (start.outcome === 'refused') return expect(await environment.runtime.list()).toEqual([]);

    const trace = [environment.observe(start.entries)];
    let state = start.entries.reduce(evolve, emptyState());
    for (const written of steps) {
      const step = JSON.parse(JSON.stringify(written).replaceAll('$', state.phase ?? 'p0'));
      if (step.kind === 'remove' && !existsSync(`${environment.root}/${step.value.path}`)) continue;
      const before = ledger();
      const { outcome, code, entries } = await perform(environment, step);
      if (outcome === 'refused') expect([code, entries, ledger()]).toEqual([expect.any(String), [], before]);
      else expect(ledger().split('\n').length - before.split('\n').length).toBe(entries.length);
      trace.push(environment.observe(entries));
      state = entries.reduce(evolve, state);
      for (const { event } of entries) seen.add(event);
    }

    // The last step may have changed the execution log, which only a command writes again.
    await environment.runtime.handle('scenario').open();
    const live = await environment.runtime.status('scenario');
    const executionLog = readFileSync(`${environment.root}/runs/scenario/execution-log.md`, 'utf8');
    expect(checkConformance(workflow, { steps: trace, executionLog })).toEqual([]);
    expect(environment.tracker.unexpectedCalls).toEqual([]);

    const fresh = new Runtime({ root: environment.root, env: { GIT_CEILING_DIRECTORIES: environment.root } });
    expect((await fresh.log('scenario')).reduce(evolve, emptyState())).toEqual(state);
    expect(await fresh.status('scenario')).toEqual(live);
    expect(await fresh.taskDocument('scenario')).toBe(await environment.runtime.taskDocument('scenario'));
  }

  const property = fc.asyncProperty(randomRuns, async ({ workflow: written, steps }) => {
    home.write('workflow.yaml', JSON.stringify(written));
    const { workflow } = await loadWorkflow(home.root, { root: home.root });
    const environment = new ScenarioEnvironment(
      { workflow, reviewers: ['owner'], extensions: [] },
      { storesFiles: true },
    );
    await checkRun(environment, workflow, steps).finally(() => environment.dispose());
  });
  await fc.assert(property, { seed: Number(SEED), numRuns: Number(RUNS) });

  // The runs must get somewhere for the rest to mean anything.
  // These runs have no repository, children, queue or team, and keep their workflow.
  const possible = EVENT_NAMES.filter(
    (event) =>
      !/^pull_request\.|^run\.(base_moved|rechecked|repinned|conflicted|merged|queued|stopped)$|^child|^review\.approved/.test(
        event,
      ),
  );
  expect(possible.filter((event) => !seen.has(event))).toEqual(['run.started', 'session.exited']);
});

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

  async function holds(stage, workflow, steps) {
    const ledger = () => readFileSync(`${stage.root}/.runthrough/runs/scenario/ledger.jsonl`, 'utf8');
    stage.results.set('check', { exit: 0, output: '' });
    const start = await stage.runtime.start(workflow, { id: 'scenario', task: 'Task', by: OWNER });
    if (start.outcome === 'refused') return expect(await stage.runtime.list()).toEqual([]);

    const beats = [stage.observe(start.entries)];
    let state = start.entries.reduce(evolve, emptyState());
    for (const written of steps) {
      const step = JSON.parse(JSON.stringify(written).replaceAll('$', state.phase ?? 'p0'));
      if (step.kind === 'remove' && !existsSync(`${stage.root}/${step.value.path}`)) continue;
      const before = ledger();
      const { outcome, entries } = await perform(stage, step);
      if (outcome === 'refused') expect([entries, ledger()]).toEqual([[], before]);
      else expect(ledger().split('\n').length - before.split('\n').length).toBe(entries.length);
      beats.push(stage.observe(entries));
      state = entries.reduce(evolve, state);
      for (const { event } of entries) seen.add(event);
    }

    const live = await stage.runtime.status('scenario');
    const executionLog = readFileSync(`${stage.root}/runs/scenario/execution-log.md`, 'utf8');
    expect(checkConformance(workflow, { steps: beats, executionLog })).toEqual([]);
    expect(stage.tracker.unexpectedCalls).toEqual([]);

    const fresh = new Runtime({ root: stage.root, env: { GIT_CEILING_DIRECTORIES: stage.root } });
    expect((await fresh.log('scenario')).reduce(evolve, emptyState())).toEqual(state);
    expect(await fresh.status('scenario')).toEqual(live);
    expect(await fresh.taskDocument('scenario')).toBe(await stage.runtime.taskDocument('scenario'));
  }

  const property = fc.asyncProperty(randomRuns, async ({ workflow: written, steps }) => {
    home.write('workflow.yaml', JSON.stringify(written));
    const { workflow } = await loadWorkflow(home.root, { root: home.root });
    const stage = new ScenarioEnvironment({ workflow, reviewers: ['owner'], extensions: [] });
    await holds(stage, workflow, steps).finally(() => stage.dispose());
  });
  await fc.assert(property, { seed: Number(SEED), numRuns: Number(RUNS) });

  // The runs must get somewhere for the rest to mean anything.
  expect(EVENT_NAMES.filter((event) => !seen.has(event))).toEqual(['run.started', 'session.exited']);
});

// Scenarios repeat each other's phases, and each visit to a phase starts a new agent program, which is slow. A visit is a repeat
// if an earlier visit to the same phase had the same steps, calls and results, and can then be played without the program.
import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, vi } from 'vitest';
import { adapterNamed } from '../../src/agents/registry.ts';
import { sha256 } from '../../src/base/hash.ts';
import { hasAgent } from '../../src/engine/rules/children.ts';
import { AgentStepExecutor } from '../../src/scenario/agent/agent-executor.ts';
import { callsFor } from '../../src/scenario/agent/native-calls.ts';
import { loadScenario, openManifest } from '../../src/scenario/load/load.ts';
import { ScenarioEnvironment } from '../../src/scenario/run/environment.ts';
import { addressIn, perform } from '../../src/scenario/run/perform-step.ts';
import { StepRunner } from '../../src/scenario/run/step-runner.ts';
import { matcherOf, walkOf } from '../../src/scenario/trace.ts';
import { AGENT_NAMES } from '../../src/workflow/settings/agent-settings.ts';

/** Plays a scenario with no program. Returns its walk and, for each visit to a phase, everything a program would see. */
async function survey({ file }) {
  const scenario = await loadScenario(openManifest(file));
  const environment = new ScenarioEnvironment(scenario, { inRam: true });
  const runner = new StepRunner(scenario, environment);
  const visits = [];
  let visit;
  const executor = {
    async perform(step) {
      const id = await environment.runAt(addressIn(step));
      const run = await environment.runtime.handle(id).read();
      if (visit?.id !== id) {
        const { workflow, state } = run;
        visit = {
          id,
          phase: [workflow.source, state.phase],
          document: await environment.runtime.taskDocument(id),
          steps: [],
        };
        visits.push(visit);
      }
      const isAgentsTurn = run.state.status === 'working' && hasAgent(run);
      const names = isAgentsTurn ? AGENT_NAMES : [];
      const calls = await Promise.all(names.map((name) => callsFor(adapterNamed(name), environment, step)));
      const result = await perform(environment, step);
      const { outcome, reasons, text, entries } = result;
      const [kind, value] = [step.kind, { ...step.value, fixture: undefined }];
      visit.steps.push({ kind, value, calls: calls.flat(), outcome, reasons, text, entries: entries.map(matcherOf) });
      if (entries.some(({ event }) => event === 'phase.entered')) visit = undefined;
      return result;
    },
  };
  expect(await runner.run(executor).finally(() => environment.dispose()), file).toBeUndefined();
  return { walk: walkOf(runner.entries), visits };
}

/**
 * For each scenario: its `walk` with no program; for each step, whether it is in a visit that `repeats` another; and the task
 * `documents` of those visits, which may be new though their steps are not.
 */
export async function surveyAll(scenarios) {
  const seen = new Set();
  const surveys = new Map();
  for (const scenario of scenarios) {
    const { walk, visits } = await survey(scenario);
    // Every scenario uses the program at least once, and so does a visit with a restart, which tests the supervisor.
    const last = visits.findLast(({ steps }) => steps.some(({ calls }) => calls.length > 0));
    const repeated = visits.filter((visit) => {
      const key = sha256(JSON.stringify([visit.phase, visit.steps]));
      const isKnown = seen.has(key);
      seen.add(key);
      return isKnown && visit !== last && !visit.steps.some(({ kind }) => kind === 'restart');
    });
    const repeats = visits.flatMap((visit) => visit.steps.map(() => repeated.includes(visit)));
    surveys.set(scenario, { walk, repeats, documents: repeated.map(({ document }) => document) });
  }
  return surveys;
}

const current = new AsyncLocalStorage();
const start = AgentStepExecutor.start.bind(AgentStepExecutor);
vi.spyOn(AgentStepExecutor, 'start').mockImplementation(async (environment, ...more) => {
  const executor = await start(environment, ...more);
  const throughProgram = executor.perform.bind(executor);
  const repeats = [...(current.getStore() ?? [])];
  executor.perform = (step) => (repeats.shift() ? perform(environment, step) : throughProgram(step));
  return executor;
});

/** Within `play`, the steps that are repeats go straight to the engine. */
export const without = (repeats, play) => current.run(repeats, play);

// Scenarios repeat each other's phases, and each stay in a phase starts a program afresh. A stay is a repeat if an earlier one
// in the same phase had the same steps, with the same calls and the same answers.
import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, vi } from 'vitest';
import { adapterNamed } from '../../src/agents/registry.ts';
import { sha256 } from '../../src/base/hash.ts';
import { AgentStepExecutor } from '../../src/scenario/agent/agent-executor.ts';
import { callsFor } from '../../src/scenario/agent/native-calls.ts';
import { loadScenario, openManifest } from '../../src/scenario/load/load.ts';
import { ScenarioEnvironment } from '../../src/scenario/run/environment.ts';
import { perform } from '../../src/scenario/run/perform-step.ts';
import { StepRunner } from '../../src/scenario/run/step-runner.ts';
import { RUN } from '../../src/scenario/scenario.ts';
import { matcherOf, walkOf } from '../../src/scenario/trace.ts';
import { AGENT_NAMES } from '../../src/workflow/load/agent-settings.ts';

/** Plays a scenario with no program. Gives its walk, and for each stay in a phase, all that a program would meet there. */
async function survey({ file }) {
  const scenario = await loadScenario(openManifest(file));
  const stage = new ScenarioEnvironment(scenario, { inRam: true });
  const play = new StepRunner(scenario, stage);
  const stays = [];
  let stay;
  const performer = {
    async perform(step) {
      if (!stay) {
        stay = { phase: walkOf(play.entries).at(-1), document: await stage.runtime.taskDocument(RUN), steps: [] };
        stays.push(stay);
      }
      const calls = await Promise.all(AGENT_NAMES.map((name) => callsFor(adapterNamed(name), stage, step)));
      const result = await perform(stage, step);
      const { outcome, reasons, text, entries } = result;
      const [kind, value] = [step.kind, { ...step.value, fixture: undefined }];
      stay.steps.push({ kind, value, calls: calls.flat(), outcome, reasons, text, entries: entries.map(matcherOf) });
      if (entries.some(({ event }) => event === 'phase.entered')) stay = undefined;
      return result;
    },
  };
  expect(await play.run(performer).finally(() => stage.dispose()), file).toBeUndefined();
  return { walk: walkOf(play.entries), stays, workflow: scenario.workflowFile };
}

/**
 * For each scenario: its `walk` with no program; for each step, whether it is in a stay that `repeats` another; and the task
 * `documents` of those stays, which may be new though their steps are not.
 */
export async function surveyAll(scenarios) {
  const met = new Set();
  const surveys = new Map();
  for (const scenario of scenarios) {
    const { walk, stays, workflow } = await survey(scenario);
    // No scenario goes without the program, and a restart is the supervisor's too.
    const last = stays.findLast(({ steps }) => steps.some(({ calls }) => calls.length > 0));
    const repeated = stays.filter((stay) => {
      const key = sha256(JSON.stringify([workflow, stay.phase, stay.steps]));
      const isKnown = met.has(key);
      met.add(key);
      return isKnown && stay !== last && !stay.steps.some(({ kind }) => kind === 'restart');
    });
    const repeats = stays.flatMap((stay) => stay.steps.map(() => repeated.includes(stay)));
    surveys.set(scenario, { walk, repeats, documents: repeated.map(({ document }) => document) });
  }
  return surveys;
}

const current = new AsyncLocalStorage();
const start = AgentStepExecutor.start.bind(AgentStepExecutor);
vi.spyOn(AgentStepExecutor, 'start').mockImplementation(async (stage, ...more) => {
  const player = await start(stage, ...more);
  const throughProgram = player.perform.bind(player);
  const repeats = [...(current.getStore() ?? [])];
  player.perform = (step) => (repeats.shift() ? perform(stage, step) : throughProgram(step));
  return player;
});

/** Within `play`, the steps that are repeats go straight to the engine. */
export const without = (repeats, play) => current.run(repeats, play);

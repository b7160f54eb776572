// What is done before an agent first works on a run.
import type { Run } from '../../engine/commands.js';
import { declaredSkip } from '../../engine/rules/invariants.js';
import { hasShell, positionOf } from '../../workflow/workflow.js';
import type { RunDriver } from '../run-handle.js';
import { RunSandbox } from './run-sandbox.js';
import { scopeOf } from './scope.js';

async function sandboxOf(driver: RunDriver, run: Run): Promise<RunSandbox> {
  const { folder } = driver.journal;
  return new RunSandbox(await scopeOf(run, folder, driver.gather(run).look), folder.project.env);
}

export async function pinStartingFacts(driver: RunDriver, run: Run): Promise<void> {
  (await sandboxOf(driver, run)).pinStartingFacts();
}

/** Rejects with the remedy if the rest of the run needs a sandbox, and this machine has none that works. */
export async function requireSandbox(driver: RunDriver, run: Run): Promise<void> {
  const { workflow, state } = run;
  const ahead = workflow.phases.slice(positionOf(workflow, state.phase)).filter(({ id }) => !declaredSkip(run, id));
  if (ahead.some(hasShell) || driver.runsCommands(run)) await (await sandboxOf(driver, run)).check();
}

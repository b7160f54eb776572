// What is done before an agent first works on a run.
import type { Run } from '../../engine/commands.js';
import { declaredSkip } from '../../engine/rules/invariants.js';
import { hasShell, positionOf } from '../../workflow/workflow.js';
import type { RunHandle } from '../run-handle.js';
import { RunSandbox } from './run-sandbox.js';
import { scopeOf } from './scope.js';

async function sandboxOf(handle: RunHandle, run: Run): Promise<RunSandbox> {
  const { folder } = handle.cache;
  return new RunSandbox(await scopeOf(run, folder, handle.facts(run).reader), folder.project.env);
}

export async function pinStartingFacts(handle: RunHandle, run: Run): Promise<void> {
  (await sandboxOf(handle, run)).pinStartingFacts();
}

/** Rejects with the remedy if the rest of the run needs a sandbox, and this machine has none that works. */
export async function requireSandbox(handle: RunHandle, run: Run): Promise<void> {
  const { workflow, state } = run;
  const ahead = workflow.phases.slice(positionOf(workflow, state.phase)).filter(({ id }) => !declaredSkip(run, id));
  if (ahead.some(hasShell) || handle.runsCommands(run)) await (await sandboxOf(handle, run)).check();
}

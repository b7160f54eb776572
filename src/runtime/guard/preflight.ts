// What is done before an agent first works on a run.

import type { Run } from '../../engine/commands.js';
import { phasesToWork } from '../../engine/rules/invariants.js';
import { hasShell } from '../../workflow/workflow.js';
import type { RunHandle } from '../run-handle.js';
import { RunSandbox } from './run-sandbox.js';
import { scopeOf } from './scope.js';

async function sandboxOf(handle: RunHandle, run: Run): Promise<RunSandbox> {
  return new RunSandbox(await scopeOf(run, handle.storage, handle.facts(run).reader), handle.project.env);
}

/** Pins what the sandbox must know of the checkout as it was before the agent could change it. */
export async function prepareSandbox(handle: RunHandle, run: Run): Promise<void> {
  (await sandboxOf(handle, run)).pinStartingFacts();
}

/** Rejects with the remedy if the rest of the run needs a sandbox, and this machine has none that works. */
export async function requireSandbox(handle: RunHandle, run: Run): Promise<void> {
  if (phasesToWork(run).some(hasShell) || handle.runsCommands(run)) await (await sandboxOf(handle, run)).check();
}

import type { Run } from '../../engine/commands.js';
import { parsePrefix } from '../../input/shell-line.js';
import { shellPrefixesOf } from '../../workflow/workflow.js';

/** What the agent of the current phase may run: anything, or commands that begin with these words. */
export function shellOf({ workflow, state }: Run): true | string[][] {
  const phase = workflow.phases.find(({ id }) => id === state.phase);
  if (!phase || phase.shell === true) return phase ? true : [];
  const allowed = state.allowed.filter(({ kind }) => kind === 'command').map(({ target }) => parsePrefix(target));
  return [...shellPrefixesOf(workflow, phase, state.inputs), ...allowed.filter((words) => words !== undefined)];
}

/** Whether the agent of the current phase may run any command at all. */
export function mayRunCommands(run: Run): boolean {
  const shell = shellOf(run);
  return shell === true || shell.length > 0;
}

import { toMermaid } from '../../workflow/mermaid.js';
import type { Invocation } from '../invocation.js';
import { loadWorkflowArgument } from '../shared/workflow-argument.js';

/** Prints a workflow as a Mermaid flowchart. */
export async function graph({ args, out }: Invocation<'graph'>): Promise<void> {
  const { workflow } = await loadWorkflowArgument(args[0], out);
  out.data({ name: workflow.name, phases: workflow.phases.map(({ instructions: _, ...phase }) => phase) });
  out.print([toMermaid(workflow)]);
}

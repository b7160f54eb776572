import { mapWorkflows } from '../../workflow/children.js';
import { toMermaid } from '../../workflow/mermaid.js';
import type { Workflow } from '../../workflow/workflow.js';
import type { Invocation } from '../invocation.js';
import { loadWorkflowArgument } from '../shared/workflow-argument.js';

const withoutInstructions = (workflow: Workflow): Workflow => ({
  ...workflow,
  phases: workflow.phases.map(({ instructions: _, ...phase }) => phase),
});

/** Prints a workflow as a Mermaid flowchart. */
export async function graph({ args, out }: Invocation<'graph'>): Promise<void> {
  const { workflow } = await loadWorkflowArgument(args[0], out);
  out.data({ name: workflow.name, phases: mapWorkflows(workflow, withoutInstructions).phases });
  out.print([toMermaid(workflow)]);
}

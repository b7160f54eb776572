import { toMermaid } from '../../workflow/mermaid.js';
import { EXIT, type Invocation } from '../invocation.js';
import { workflowArgument } from '../shared/workflow-argument.js';

export default async function graph({ args, out }: Invocation): Promise<number> {
  const { workflow } = await workflowArgument(args[0], out);
  out.data({ name: workflow.name, phases: workflow.phases.map(({ instructions: _, ...phase }) => phase) });
  out.say([toMermaid(workflow)]);
  return EXIT.done;
}

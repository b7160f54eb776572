import { shownPath } from '../../base/paths.js';
import { EXIT, type Invocation } from '../invocation.js';
import { count, styled } from '../output.js';
import { workflowArgument } from '../workflow-argument.js';

export default async function check({ args, out }: Invocation): Promise<number> {
  const { file, workflow, warnings } = await workflowArgument(args[0], out);
  const { name, phases, tiers, invariants } = workflow;
  const sizes = [
    count(phases.length, 'phase'),
    count(Object.keys(tiers).length, 'tier'),
    count(invariants.length, 'invariant'),
  ];
  out.data({ valid: true, name, file, warnings });
  out.say([[styled('green', '✓ '), `${name} is valid: ${sizes.join(', ')}.`, styled('dim', `  ${shownPath(file)}`)]]);
  return EXIT.done;
}

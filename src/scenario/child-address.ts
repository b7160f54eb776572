// How a scenario names a child run: `NAME`, or `PHASE/NAME` where that is not enough, and so on for its own children.
import { callOf, childFolder, FEEDBACK_CHILD, hasChildren } from '../workflow/children.js';
import type { Phase, Workflow } from '../workflow/workflow.js';

/** One level of an address. */
export interface ChildStep {
  phase: string;
  name: string;
}

/** What an address names. `folder` is the child's, from the top run's artifacts folder. */
export interface AddressedChild {
  steps: ChildStep[];
  workflow: Workflow;
  folder: string;
}

const mayHave = (phase: Phase, name: string): boolean =>
  phase.for_each ? /^[1-9]\d*$/.test(name) || name === FEEDBACK_CHILD : callOf(phase, name) !== undefined;

/** The child at an address, or the run itself for none. Undefined if no child or several could be meant. */
export function childAt(workflow: Workflow, address = ''): AddressedChild | undefined {
  if (address === '') return { steps: [], workflow, folder: '' };
  const [first = '', second = '', ...rest] = address.split('/');
  const named = workflow.phases.find((phase) => phase.id === first && mayHave(phase, second));
  const [phase, ...others] = named ? [named] : workflow.phases.filter((one) => mayHave(one, first));
  const name = named ? second : first;
  const call = phase && others.length === 0 ? callOf(phase, name) : undefined;
  const inner = call && childAt(call.workflow, [...(named ? [] : [second]), ...rest].join('/'));
  if (!phase || !inner) return undefined;
  return {
    ...inner,
    steps: [{ phase: phase.id, name }, ...inner.steps],
    folder: childFolder(phase, name) + inner.folder,
  };
}

/** The shortest address of a child. Undefined for the run itself. */
export function addressOf(workflow: Workflow, steps: ChildStep[]): string | undefined {
  const short = steps.map(({ name }) => name).join('/');
  const isEnough = JSON.stringify(childAt(workflow, short)?.steps) === JSON.stringify(steps);
  return (isEnough ? short : steps.map(({ phase, name }) => `${phase}/${name}`).join('/')) || undefined;
}

/** An address for each kind of child that a run can have, for messages. */
export function knownAddresses(workflow: Workflow): string[] {
  return workflow.phases.filter(hasChildren).flatMap((phase) =>
    (phase.parallel?.map(({ name }) => name) ?? ['1', FEEDBACK_CHILD]).flatMap((name) => {
      const own = addressOf(workflow, [{ phase: phase.id, name }]) ?? name;
      const child = callOf(phase, name)?.workflow;
      return [own, ...(child ? knownAddresses(child) : []).map((inner) => `${own}/${inner}`)];
    }),
  );
}

// The phases that start child runs, and the tree of workflows that they make.
import { type ChildCall, lookUp, type NamedChild, type Phase, type Workflow } from './workflow.js';

/** The name of the child to which a `for_each` gives the feedback when it is entered again. */
export const FEEDBACK_CHILD = 'feedback';

/** Whether a phase can start child runs. */
export const hasChildren = ({ parallel, for_each }: Pick<Phase, 'parallel' | 'for_each'>): boolean =>
  parallel !== undefined || for_each !== undefined;

/** The workflows that a phase calls. Only those under `parallel` have a name. */
export const callsOf = ({ parallel, for_each }: Phase): (ChildCall & Partial<NamedChild>)[] =>
  parallel ?? (for_each ? [for_each] : []);

/** The call behind one of a phase's children. */
export const callOf = (phase: Phase, name: string): ChildCall | undefined =>
  phase.for_each ?? phase.parallel?.find((child) => child.name === name);

/** Where a call is written, from its phase. */
export const callPath = ({ name }: Partial<NamedChild>): string[] =>
  name === undefined ? ['for_each'] : ['parallel', name];

/** The artifact folder of a phase's children, or of one of them. */
export const childFolder = ({ id }: Pick<Phase, 'id'>, name?: string): string =>
  name === undefined ? `${id}/` : `${id}/${name}/`;

/** Whether an artifact of a phase belongs to its children. */
export const isChildArtifact = (phase: Phase, path: string): boolean =>
  hasChildren(phase) && path.startsWith(childFolder(phase));

/** A child has its parent's tier if its workflow has one of that name, and otherwise none is given. */
export const childTier = (child: Workflow, tier: string | undefined): string | undefined =>
  lookUp(child.tiers, tier) && tier;

/** Whether any phase of a workflow may write the project's files. */
export const writesProject = ({ phases }: Workflow): boolean => phases.some(({ writes }) => writes.length > 0);

/** A workflow, and those of its children at any depth. */
export function workflowTree(workflow: Workflow): Workflow[] {
  return [workflow, ...workflow.phases.flatMap(callsOf).flatMap((call) => workflowTree(call.workflow))];
}

/** A phase with each of its children's workflows replaced. */
export function withChildWorkflows(phase: Phase, change: (workflow: Workflow, name?: string) => Workflow): Phase {
  const { parallel, for_each } = phase;
  if (for_each) return { ...phase, for_each: { ...for_each, workflow: change(for_each.workflow) } };
  if (!parallel) return phase;
  return { ...phase, parallel: parallel.map((child) => ({ ...child, workflow: change(child.workflow, child.name) })) };
}

/** Applies a change to every workflow of a tree, children first. */
export function mapWorkflows(workflow: Workflow, change: (workflow: Workflow) => Workflow): Workflow {
  const phases = workflow.phases.map((phase) => withChildWorkflows(phase, (child) => mapWorkflows(child, change)));
  return change({ ...workflow, phases });
}

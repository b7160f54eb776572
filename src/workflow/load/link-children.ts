// What a workflow and its children must agree on, once a project's settings have been applied to each.
import { callsOf, childFolder, hasChildren, mapWorkflows, withChildWorkflows, workflowTree } from '../children.js';
import { leavesIn } from '../condition.js';
import { artifactsOf, covers, type Phase, type Workflow } from '../workflow.js';

const isExclusion = (glob: string): boolean => glob.startsWith('!');

/** Binds children to their parents' exclusions, and has each parent's reviews cover what its children may write. */
export function linkChildren(workflow: Workflow): Workflow {
  const isUnstamped = (phase: Phase): boolean => hasChildren(phase) && readsStatusUnder(workflow, phase);
  const phases = workflow.phases.map((written) => {
    const linked = withChildWorkflows(written, (child) =>
      linkChildren(withExclusions(child, written.writes.filter(isExclusion))),
    );
    const phase = isUnstamped(written) ? withChildWorkflows(linked, withoutStamps) : linked;
    return hasChildren(phase) ? { ...phase, writes: coveringWrites(phase) } : phase;
  });
  const unstamped = [
    ...statusFilesOf(workflow),
    ...workflow.phases.filter(isUnstamped).map((phase) => childFolder(phase)),
  ];
  return { ...workflow, phases, ...(unstamped.length > 0 && { unstamped }) };
}

function withExclusions(workflow: Workflow, exclusions: string[]): Workflow {
  const narrowed = (phase: Phase): Phase =>
    phase.writes.length > 0 || hasChildren(phase) ? { ...phase, writes: [...phase.writes, ...exclusions] } : phase;
  return { ...workflow, phases: workflow.phases.map(narrowed) };
}

/** An exclusion wins wherever it is in a list, so only those that every writer has are kept. */
function coveringWrites(phase: Phase): string[] {
  const lists = callsOf(phase).flatMap(({ workflow }) =>
    workflow.phases.flatMap(({ writes }) => (writes.length > 0 ? [writes] : [])),
  );
  const isCommon = (glob: string): boolean => !phase.for_each?.when && lists.every((writes) => writes.includes(glob));
  const writes = [
    ...new Set([...phase.writes, ...lists.flat().filter((glob) => !isExclusion(glob) || isCommon(glob))]),
  ];
  return writes.every(isExclusion) ? [] : writes;
}

function statusFilesOf({ phases }: Workflow): string[] {
  return leavesIn(phases).flatMap((leaf) =>
    leaf.kind === 'field_equals' && /^status(\.|$)/.test(leaf.field) ? leaf.file : [],
  );
}

/** A child's artifact is approved in the child and again in the parent, and neither may overwrite a status that the other reads. */
function readsStatusUnder(workflow: Workflow, phase: Phase): boolean {
  const inChildren = callsOf(phase).flatMap((call) => workflowTree(call.workflow).flatMap(statusFilesOf));
  return inChildren.length > 0 || statusFilesOf(workflow).some((file) => covers(childFolder(phase), file));
}

const withoutStamps = (workflow: Workflow): Workflow =>
  mapWorkflows(workflow, (one) => ({ ...one, unstamped: one.phases.flatMap(artifactsOf) }));

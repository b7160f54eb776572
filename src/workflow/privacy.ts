import { type Condition, filesReadBy, leavesOf } from './condition.js';
import { artifactsDirOf, coveredBy, NO_AGENT, ownerOf, type Phase, type Workflow } from './workflow.js';

export function isPrivate(workflow: Workflow, artifact: string): boolean {
  return workflow.phases.some((phase) => coveredBy(phase.private, artifact));
}

/** How ledgers, scenarios and isolated copies name that folder. `Project.locate` tells where it is. */
export function privateDirOf(run: string): string {
  return `.runthrough/runs/${run}/private`;
}

/** Where an artifact is kept, from the project root. */
export function artifactPathOf(workflow: Workflow, run: string, artifact: string): string {
  return `${isPrivate(workflow, artifact) ? privateDirOf(run) : artifactsDirOf(workflow, run)}/${artifact}`;
}

export function seesArtifact(workflow: Workflow, role: string, artifact: string): boolean {
  return !isPrivate(workflow, artifact) || mayRead(role, [ownerOf(workflow, artifact)?.private_to]);
}

/** Whether a role gets a gate's full reasons. Without a role: whether everyone does. */
export function seesReasons(workflow: Workflow, phase: Phase, role = NO_AGENT): boolean {
  const quoted = phase.prerequisites.flatMap((condition) => privateRolesOf(workflow, condition));
  return mayRead(role, [phase.private_to, ...quoted]);
}

/** A question, and so its answer, may quote what is private in the phase where it was asked. */
export function seesQuestions(phase: Phase, role: string): boolean {
  return role === phase.role || mayRead(role, [phase.private_to]);
}

/** The roles whose private artifacts a condition looks at, and so may quote. */
export function privateRolesOf(workflow: Workflow, condition: Condition): (string | undefined)[] {
  const keepers = workflow.phases.filter((phase) => phase.private.length > 0);
  if (keepers.length === 0) return [];
  const files = leavesOf(condition).flatMap(filesReadBy);
  const touches = (secret: string): boolean =>
    files.some((file) => coveredBy([secret], file) || coveredBy([file], secret));
  return keepers.filter((phase) => phase.private.some(touches)).map((phase) => phase.private_to);
}

function mayRead(role: string, keepers: (string | undefined)[]): boolean {
  return keepers.every((keeper) => keeper === undefined || (keeper === role && role !== NO_AGENT));
}

/** Whether some phase's reasons, questions or artifacts are for one role alone. */
export function hasPrivatePhases({ phases }: Workflow): boolean {
  return phases.some(({ private_to }) => private_to !== undefined);
}

// Who may see what. Reviewers see everything; these rules are about roles, and about text that leaves the run.
import { type Condition, filesReadBy, leavesOf } from './condition.js';
import { artifactsDirOf, coveredBy, NO_AGENT, ownerOf, type Phase, type Workflow } from './workflow.js';

/** Whether an artifact is for one role alone, and so is stored outside the project. */
export function isPrivate({ phases }: { phases: Pick<Phase, 'private'>[] }, artifact: string): boolean {
  return phases.some((phase) => coveredBy(phase.private, artifact));
}

/** Every private file and folder that the phases declare. */
export function privateArtifactsOf({ phases }: Workflow): string[] {
  return phases.flatMap((phase) => phase.private);
}

/** Whether a phase's reasons, questions and notes are for one role alone, and so stay out of logs and comments. */
export function isPrivatePhase(phase: Phase): boolean {
  return phase.private_to !== undefined;
}

/** Whether the workflow hides anything from some role, other than by `reads`. */
export function hasPrivatePhases({ phases }: Workflow): boolean {
  return phases.some(isPrivatePhase);
}

/** The private folder's name in ledgers, scenarios and isolated copies. `Project.locate` finds it on disk. */
export function privateDirOf(run: string): string {
  return `.runthrough/runs/${run}/private`;
}

/** Where an artifact is stored, from the project root. */
export function artifactPathOf(workflow: Workflow, run: string, artifact: string): string {
  return `${isPrivate(workflow, artifact) ? privateDirOf(run) : artifactsDirOf(workflow, run)}/${artifact}`;
}

/** Whether an agent in this role may read an artifact. */
export function seesArtifact(workflow: Workflow, role: string, artifact: string): boolean {
  return !isPrivate(workflow, artifact) || mayRead(role, [ownerOf(workflow, artifact)?.private_to]);
}

/** Whether a role gets a gate's full reasons. Without a role: whether everyone does. */
export function seesReasons(workflow: Workflow, phase: Phase, role = NO_AGENT): boolean {
  const quoted = phase.prerequisites.flatMap((condition) => privateRolesOf(workflow, condition));
  return mayRead(role, [phase.private_to, ...quoted]);
}

/** Whether a role sees a phase's questions and answers, which may quote what is private there. */
export function seesQuestions(phase: Phase, role: string): boolean {
  return (role === phase.role && role !== NO_AGENT) || mayRead(role, [phase.private_to]);
}

/** The private artifacts that a gate's commands may read: only those of the role that will see their output. */
export function privateArtifactsForGate(workflow: Workflow, phase: Phase | undefined): string[] {
  const role = phase?.private_to;
  if (role === undefined) return [];
  return privateArtifactsOf(workflow).filter((name) => role === NO_AGENT || seesArtifact(workflow, role, name));
}

/** Names the caches that a phase's commands use. Roles share them only if nothing is hidden, since a cache can leak. */
export function cacheGroupOf(workflow: Workflow, phase: Phase | undefined): string {
  const hidesFiles = hasPrivatePhases(workflow) || workflow.phases.some(({ reads }) => reads !== undefined);
  return hidesFiles ? `role-${phase?.private_to ?? phase?.role}` : 'shared';
}

/** The roles whose private artifacts a condition reads, and so may quote. */
export function privateRolesOf(workflow: Workflow, condition: Condition): (string | undefined)[] {
  const owners = workflow.phases.filter((phase) => phase.private.length > 0);
  if (owners.length === 0) return [];
  const files = leavesOf(condition).flatMap(filesReadBy);
  const isRead = (name: string): boolean => files.some((file) => coveredBy([name], file) || coveredBy([file], name));
  return owners.filter((phase) => phase.private.some(isRead)).map((phase) => phase.private_to);
}

function mayRead(role: string, privateTo: (string | undefined)[]): boolean {
  return privateTo.every((owner) => owner === undefined || (owner === role && role !== NO_AGENT));
}

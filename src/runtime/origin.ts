import { inheritedValues } from '../base/process-identity.js';
import type { Project } from './project.js';

/** Each variable holds the roots of the projects, one a line, whose gate or agent started a process. */
export const MARKS = { gate: 'RUNTHROUGH_INSIDE', agent: 'RUNTHROUGH_AGENT' } as const;
type Starter = keyof typeof MARKS;

/** The variable to give a process that a gate or a supervised agent starts. */
export function markAs(starter: Starter, project: Project): Record<string, string> {
  const name = MARKS[starter];
  return { [name]: [project.env[name], project.home].filter(Boolean).join('\n') };
}

const inherited: { [S in Starter]?: string[] } = {};

export function wasStartedBy(starter: Starter, project: Project): boolean {
  inherited[starter] ??= inheritedValues(MARKS[starter]).flatMap((value) => value.split('\n'));
  return inherited[starter].includes(project.home);
}

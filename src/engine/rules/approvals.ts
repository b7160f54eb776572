// The rules on who approves a review, and how many must.
import { workflowTree } from '../../workflow/children.js';
import { lookUp, type Workflow } from '../../workflow/workflow.js';
import type { Entry, TeamRules } from '../entries.js';
import type { RunState } from '../state.js';

/** What a phase's review needs, and who has approved it so far. */
export interface Approvals {
  needed: number;
  given: string[];
  /** Absent if any reviewer may approve. */
  people?: string[];
  /** Who started the run, if that person may not approve. */
  starter?: string;
}

/** A name in the form in which names are compared. */
export const nameKey = (name: string): string => name.normalize('NFC').toLowerCase();

/** Whether a list has a person's name, in any letter case. */
export const hasName = (names: string[], name: string): boolean => names.some((one) => nameKey(one) === nameKey(name));

/** The rule for a phase's review. Undefined if one approval by any reviewer is enough. */
export function approvalsOf(
  { team, starter, review, phase: current }: RunState,
  phase = current,
): Approvals | undefined {
  const { phases, ...general } = team.review_rules ?? {};
  const { approvals: needed = 1, people, not_starter } = { ...general, ...lookUp(phases, phase) };
  if (needed === 1 && !people && !not_starter) return undefined;
  return { needed, given: review?.approvedBy ?? [], people, starter: not_starter ? starter : undefined };
}

/** Why a reviewer's approval would not count, if it would not. */
export function whyNotApprover(approvals: Approvals | undefined, name: string): string | undefined {
  if (!approvals) return undefined;
  const { given, people, starter } = approvals;
  if (people && !hasName(people, name)) return `Only these may approve this phase: ${people.join(', ')}.`;
  if (starter !== undefined && hasName([starter], name))
    return `${name} started this run, so someone else must approve it.`;
  return hasName(given, name) ? `${name} has approved this review already. It waits for someone else.` : undefined;
}

/** Says why a review of a run that this person starts could never get its approvals, if that is so. */
export function whyNeverApproved(
  { phases: own, ...general }: NonNullable<TeamRules['review_rules']>,
  workflow: Workflow,
  reviewers: string[],
  starter: string,
): string | undefined {
  for (const { id, advance } of workflowTree(workflow).flatMap(({ phases }) => phases)) {
    const { approvals = 1, people = reviewers, not_starter } = { ...general, ...lookUp(own, id) };
    const others = new Set(people.filter((name) => !hasName([starter], name)).map(nameKey));
    if (advance !== 'auto' && not_starter && people.length > 0 && others.size < approvals)
      return `The phase ${id} needs ${approvals} approvals, and without ${starter} only ${others.size} may give one. Have someone else start the run, or add a reviewer.`;
  }
  return undefined;
}

/** Whether an entry is a person's verdict that ended a review. */
export const isVerdict = (entry: Entry): boolean =>
  entry.event === 'review.changes_requested' || (entry.event === 'phase.approved' && !entry.auto);

/** Everyone who gave a phase's approval, as a sentence names them. */
export const approversOf = ({ by = '', alsoBy = [] }: { by?: string; alsoBy?: string[] }): string =>
  [...alsoBy, by].join(' and ');

/** A review's rule and its approvals so far, as sentences. */
export function describeApprovals({ needed, given, people, starter }: Approvals): string {
  const from = people ? `, from ${people.join(', ')}` : '';
  const rule = `It needs ${needed === 1 ? 'one approval' : `${needed} approvals`}${from}${starter === undefined ? '' : `, and none from ${starter}, who started it`}.`;
  return given.length > 0 ? `${rule} So far: ${given.join(', ')}.` : rule;
}

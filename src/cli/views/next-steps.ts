import { isOpen } from '../../engine/state.js';
import { type ChildSummary, flatChildren } from '../../runtime/facts/child-summaries.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import type { SuggestedCommand } from './suggestions.js';

const AGENT_COMMANDS = ['run', 'advance', 'task', 'complete', 'verify', 'status'];

/** The children of the current phase that are not complete. */
export const openChildren = ({ children = [], phase, status }: RunSummary): ChildSummary[] =>
  children.filter((child) => isOpen(status) && child.parent_phase === phase && child.status !== 'complete');

/** Whether a child cannot go on until a person acts. */
export const needsPerson = ({ status, error }: ChildSummary): boolean =>
  error !== undefined || !['working', 'queued', 'complete'].includes(status);

/** The commands that move a run on from where it is. An agent is not shown a reviewer's commands. */
export function nextSteps(run: RunSummary & { merged?: true }, isForAgent: boolean): SuggestedCommand[] {
  const grants = run.denials.map(
    ({ kind, target }): SuggestedCommand => [
      ['allow', run.parent ?? run.id, `--${kind}`, target],
      'if the work needs it',
    ],
  );
  const all = [...(run.review ? [] : grants), ...(run.stopped?.resumes_at ? [] : stepsFor(run))];
  return isForAgent ? all.filter(([[command = '']]) => AGENT_COMMANDS.includes(command)) : all;
}

function stepsFor(run: RunSummary & { merged?: true }): SuggestedCommand[] {
  const { id, status, review, widget, broken_locks } = run;
  const [broken] = broken_locks;
  const repairs: SuggestedCommand[] = [];
  if (broken && status !== 'cancelled') {
    repairs.push(
      [['restore', id], 'put back what was approved'],
      [['reopen', id, '--phase', broken.phase], 'or keep the change, and review it again'],
    );
  }
  if (run.violations.length > 0 && isOpen(status)) {
    const path = run.violations[0]?.path ?? '';
    repairs.push(
      [['accept', id], "accept the changes outside the agent's permissions"],
      [['allow', id, '--write', path], 'or let commands write it, if git should not ignore it'],
      [['run', id], 'or put those files back, and go on'],
    );
  }
  if (repairs.length > 0) return repairs;
  if (review) {
    const which = ['--review', String(review.id)];
    return [
      [['approve', id, ...which], review.approvals?.starter ? `for anyone but ${review.approvals.starter}` : ''],
      [['request-changes', id, ...which, '--note', 'What to change'], ''],
    ];
  }
  if (widget) return answers(id, widget, run.back_to);
  if (status === 'awaiting_input') return [[['reply', id, '--text', 'Your reply'], '']];
  if (status === 'halted') {
    return [
      [['reopen', id, '--phase', run.retry ?? run.phase ?? '', '--note', 'What to try'], 'with fresh attempts'],
      [['cancel', id], 'or give up'],
    ];
  }
  if (run.parent && !isOpen(status)) return [[['status', run.parent], 'see its parent']];
  if (status === 'complete' && run.pull_request?.state === 'open')
    return [[['run', id, '--wait'], 'follow the pull request']];
  if (status === 'complete' && (run.pull_request || run.merged) && run.worktree)
    return [[['clean', id], 'remove its worktree']];
  if (status === 'complete') return [[['verify', id, '--complete'], 'see that nothing has changed since']];
  if (status !== 'working') return [];
  if (run.queued && run.stopped)
    return [
      [['queue', id], 'give it back to the workers'],
      [['cancel', id], 'or give up'],
    ];
  if (openChildren(run).length > 0) return stepsForChildren(run);
  if (run.queued) return [[['work'], 'if no worker is running']];
  if (!run.has_agent) {
    return [
      [['run', id], 'go on'],
      [['advance', id], 'or test this gate alone'],
    ];
  }
  return [
    [['run', id], 'have an agent work on it'],
    [['task', id], 'or see what this phase asks for'],
    [['complete', id], 'and claim it, once that is done'],
    ...run.lapsed
      .filter(({ phase }) => phase === run.phase)
      .map(({ seq }): SuggestedCommand => [['retract', id, '--seq', String(seq)], 'drop the lapsed decision']),
  ];
}

function stepsForChildren(run: RunSummary): SuggestedCommand[] {
  const children = flatChildren(openChildren(run));
  const waiting = children.filter(needsPerson).slice(0, 5);
  const working = children.find(
    ({ status, children: own }) => status === 'working' && !own?.some((one) => one.status !== 'complete'),
  );
  const isLost = openChildren(run).some(({ status }) => status === 'cancelled');
  return [
    ...waiting
      .filter(({ status }) => status !== 'cancelled')
      .map(({ id }): SuggestedCommand => [['status', id], 'see what it waits for']),
    ...(isLost
      ? [[['reopen', run.id, '--phase', run.phase ?? ''], 'start its children again'] satisfies SuggestedCommand]
      : []),
    ...(run.queued && children.some(({ stopped }) => stopped && !stopped.resumes_at)
      ? [[['queue', run.id], 'give its stopped children back to the workers'] satisfies SuggestedCommand]
      : []),
    ...(!run.queued && (working || waiting.length === 0)
      ? [[['run', run.id], 'have agents work on its children'] satisfies SuggestedCommand]
      : []),
    ...(working && !run.queued
      ? [[['task', working.id], 'or see what one of them asks for'] satisfies SuggestedCommand]
      : []),
  ];
}

function answers(
  run: string,
  { id, widget, options, allow_empty }: NonNullable<RunSummary['widget']>,
  backTo?: string,
): SuggestedCommand[] {
  const answer = (purpose: string, ...flags: string[]): SuggestedCommand => [
    ['answer', run, '--widget', id, ...flags],
    purpose,
  ];
  const choice = (options?.find(({ recommended }) => recommended) ?? options?.[0])?.id;
  const choose = choice?.startsWith('-') ? [`--choose=${choice}`] : ['--choose', choice ?? ''];
  return [
    ...(options ? [answer(widget === 'select' ? 'or another id' : 'or several ids', ...choose)] : []),
    ...(allow_empty ? [answer('', '--none')] : []),
    ...(widget === 'artifact-gate'
      ? [answer('', '--confirm', 'yes'), answer('', '--confirm', 'no', '--note', 'Why not')]
      : []),
    answer('', '--other', 'Your own words'),
    ...(backTo ? [answer(`reopen ${backTo}`, '--control', 'back')] : []),
  ];
}

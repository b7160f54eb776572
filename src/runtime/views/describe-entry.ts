import type { CommandChannel, Entry } from '../../engine/entries.js';
import { approversOf } from '../../engine/rules/approvals.js';
import { describeAccess } from '../../workflow/sandbox.js';

/** An entry as text: one sentence, and any text that came with it. */
export interface EntryText {
  line: string;
  details: string[];
}

const IGNORED = {
  agent_authored: 'an agent wrote it',
  unauthorized: 'its author is not a reviewer',
  not_approver: 'the review rules do not let its author approve',
  no_verdict: 'it gives no verdict on anything that is open',
};

const CHANNELS: Record<CommandChannel, string> = {
  terminal: 'at the terminal',
  page: 'on the review page',
  tracker: 'on the tracker',
  library: 'through the library',
};

/** How a person's command arrived, such as "at the terminal". */
export const describeChannel = (channel: CommandChannel): string => CHANNELS[channel];

/** An entry as text, for the log, the page and the agent. */
export function describeEntry(entry: Entry): EntryText {
  const [line, ...details] = linesOf(entry);
  return { line, details: details.flatMap((detail) => (detail ? [detail] : [])) };
}

function linesOf(entry: Entry): [string, ...(string | undefined)[]] {
  const { actor, phase } = entry;
  const listed = (label: string, items: string[] = []): string =>
    items.length > 0 ? `${label}: ${items.join(', ')}` : '';
  switch (entry.event) {
    case 'run.started':
      return [
        `${actor} started ${entry.workflow.name}${entry.tier === null ? '' : ` at tier ${entry.tier}`}${entry.refactor ? ', as a refactor' : ''}`,
        entry.task,
        listed(
          'Inputs',
          Object.entries(entry.inputs ?? {}).map(([name, value]) => `${name}=${value}`),
        ),
      ];
    case 'run.base_moved': {
      const moved =
        entry.from === entry.to ? "Merged others' commits to the branch" : `The base is now ${entry.to.slice(0, 10)}`;
      return [entry.merge ? moved : `${moved}, after a merge or rebase by hand`, listed('Conflicts', entry.conflicts)];
    }
    case 'run.rechecked':
      return ['Checked the approvals against the merged files'];
    case 'run.queued':
      return [`${actor} put the run in the queue`];
    case 'run.stopped':
      return ['The worker stopped, and the run waits for a person', entry.message];
    case 'review.approved':
      return [`${actor} approved ${phase}, which needs another approval`, entry.note];
    case 'run.repinned':
      return [`${actor} moved the run to the present workflow and settings`, entry.note];
    case 'run.conflicted':
      return ["Its change conflicts with other children's", entry.conflicts.join(', ')];
    case 'run.merged':
      return ["Its worktree is merged into its parent's checkout"];
    case 'children.started': {
      const names = entry.children.map(({ name }) => name);
      const some = names.length > 10 ? [...names.slice(0, 3), '…', ...names.slice(-1)] : names;
      return [
        names.length > 0
          ? `${phase} has ${names.length === 1 ? 'the child' : 'the children'} ${some.join(', ')}`
          : `${phase} has no child`,
        ...(entry.errors ?? []),
      ];
    }
    case 'child.finished':
      return [`The child ${entry.name} has finished${entry.update ? ', and its change is merged' : ''}`];
    case 'child.waiting':
      return [entry.run ? `${entry.run} waits for a reviewer` : 'No child waits for a reviewer'];
    case 'pull_request.updated':
      return [`The pull request ${entry.number} is ${entry.state}, at ${entry.commit.slice(0, 10)}`];
    case 'pull_request.feedback':
      return [
        entry.round
          ? `The pull request has feedback, round ${entry.round}`
          : 'The pull request has feedback, but its rounds are used up',
      ];
    case 'run.completed':
      return ['The run is complete'];
    case 'run.halted':
      return [
        `The run halted: ${phase} was ${entry.note === undefined ? 'blocked' : 'sent back by a reviewer'} ${entry.attempts === 1 ? 'once' : `${entry.attempts} times`}`,
      ];
    case 'run.cancelled':
      return [`${actor} cancelled the run`, entry.note];
    case 'phase.entered':
      return [`Entered ${phase}`];
    case 'phase.reopened': {
      const from = entry.from === phase ? '' : ` from ${entry.from}`;
      const line = entry.via === 'reviewer' ? `${actor} reopened ${phase}` : `Sent back${from} to ${phase}`;
      return [
        line,
        entry.via === 'changes' || entry.via === 'blocked' ? '' : entry.note,
        listed('Archived', entry.archived),
        listed(
          'Kept as drafts',
          entry.drafts?.map(({ path }) => path),
        ),
      ];
    }
    case 'phase.approved': {
      const line = entry.auto
        ? `${phase} passed its gate, and needs no review`
        : `${approversOf({ by: actor, alsoBy: entry.also_by })} approved ${phase}`;
      return [
        line,
        entry.note,
        listed(
          'Locked',
          entry.locks.map(({ path }) => path),
        ),
      ];
    }
    case 'phase.skipped':
      return [`Skipped ${phase}`, entry.reason, entry.note, listed('Archived', entry.archived)];
    case 'gate.blocked':
      return [
        `Blocked at ${phase}${entry.attempt === undefined ? '' : `, attempt ${entry.attempt}`}`,
        ...entry.reasons,
      ];
    case 'review.requested':
      return [`${phase} passed its gate, and awaits review`, entry.because];
    case 'review.changes_requested':
      return [`${actor} requested changes to ${phase}`, entry.note];
    case 'review.withdrawn':
      return [`The review of ${phase} was withdrawn`];
    case 'widget.presented': {
      const { widget, title, content, artifact } = entry.widget;
      return [`The agent presented a widget (${widget})`, title, content, artifact];
    }
    case 'widget.answered': {
      const confirmed = entry.confirm === undefined ? undefined : entry.confirm ? 'yes' : 'no';
      const picked = entry.choose && (entry.choose.join(', ') || 'none');
      return [`${actor} answered`, picked ?? confirmed ?? entry.other ?? entry.control, entry.note];
    }
    case 'decision.recorded':
      return [`${actor} decided ${entry.type}`, entry.subject, entry.rationale];
    case 'decision.retracted':
      return [`${actor} retracted ${entry.type}`, entry.subject];
    case 'session.awaiting_input':
      return ['The agent asked', entry.question];
    case 'session.reply_delivered':
      return [`${actor} replied`, entry.text];
    case 'session.exited':
      return [`${actor} stopped the agent; the widget stays open`];
    case 'comment.ignored':
      if (entry.reason === 'for_child') return [`A comment by ${actor} went to the child that waited`];
      return [`A comment by ${actor} was ignored: ${IGNORED[entry.reason]}`];
    case 'hook.degraded':
      return [
        `${entry.hook === 'notification' ? 'A notification was not sent' : `The tracker did not take a ${entry.hook}`}${entry.permanent ? '' : '; it will be tried again'}`,
        entry.error,
      ];
    case 'hook.recovered':
      return [
        entry.hook === 'notification' ? 'Notifications are sent again' : `The tracker takes ${entry.hook}s again`,
      ];
    case 'hook.delivered':
      if (entry.hook === 'notification') return ['Sent a notification'];
      return [entry.label === undefined ? 'Posted a comment on the tracker' : `The label is now ${entry.label}`];
    case 'guard.violated':
      return [`A file was ${entry.change} outside what the agent may write`, entry.path];
    case 'guard.cleared':
      return ['These are no longer violations', entry.paths.join(', ')];
    case 'guard.accepted':
      return [`${actor} accepted changes as their own`, entry.paths.join(', '), entry.note];
    case 'sandbox.allowed':
      return [`${actor} allowed ${describeAccess(entry)}`, entry.note];
    case 'artifact.restored':
      return [`${actor} ${entry.copy ? 'restored' : 'archived the added file'} ${entry.path}`];
  }
}

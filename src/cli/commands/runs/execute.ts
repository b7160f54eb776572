import type { AgentCommand, Person, ReviewerCommand } from '../../../engine/commands.js';
import { hasName, isVerdict } from '../../../engine/rules/approvals.js';
import type { Chooser } from '../../../runtime/choose-run.js';
import { refused } from '../../../runtime/result.js';
import type { Runtime } from '../../../runtime/runtime.js';
import type { reviewerCommands } from '../../declare/runs.js';
import type { Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';
import { reportResult } from '../../shared/report-result.js';

type Approval = Extract<ReviewerCommand, { kind: 'approve' }>;
type ReviewerInvocation = Invocation<Exclude<keyof ReturnType<typeof reviewerCommands>, 'review' | 'repin'> | 'queue'>;

/** With no run named, these commands are for the child that works or waits. */
const CHOOSERS: Record<string, Chooser> = {
  complete: 'agent',
  approve: 'reviewer',
  'request-changes': 'reviewer',
  reply: 'reviewer',
  answer: 'reviewer',
};

/** Handles each command that sends the Runtime one request and reports the result. */
export function execute(invocation: Invocation<'advance' | 'complete'> | ReviewerInvocation): Promise<number> {
  const { args, out } = invocation;
  return out.whileWorking(async (onProgress) => {
    const { runtime, id } = await openRun(args[0], { onProgress, chooser: CHOOSERS[invocation.name] });
    if (invocation.name === 'advance') return reportResult(out, runtime, id, await runtime.advance(id));
    const command: AgentCommand | ReviewerCommand =
      invocation.name === 'complete' ? { kind: 'complete' } : toCommand(invocation, await runtime.personAtTerminal());
    const unsure = command.kind === 'approve' && (await whyUnsure(runtime, id, command));
    return reportResult(out, runtime, id, unsure ? refused('stale', unsure) : await runtime.execute(id, command));
  });
}

/** In a team, someone else's verdict and a worker may have replaced the review that this person read. */
async function whyUnsure(runtime: Runtime, id: string, { by, review }: Approval): Promise<string | undefined> {
  if (!runtime.shared || review !== undefined) return undefined;
  const [open, last] = [(await runtime.status(id)).review, (await runtime.log(id)).findLast(isVerdict)];
  if (!open || !last?.actor || hasName([by.name], last.actor)) return undefined;
  return `${last.actor} gave a verdict on an earlier review, so the open one may not be the one that you read. Name it with --review, as "runthrough status ${id}" shows.`;
}

function toCommand({ name: kind, options }: ReviewerInvocation, by: Person): ReviewerCommand {
  switch (kind) {
    case 'approve':
      return { kind, by, note: options.note, review: options.review };
    case 'request-changes':
      return { kind: 'request_changes', by, note: options.note, review: options.review };
    case 'reply':
      return { kind, by, text: options.text };
    case 'answer': {
      const { choose, none, confirm, other, control, widget, note } = options;
      const confirmed = confirm === undefined ? undefined : confirm === 'yes';
      return { kind, by, widget, answer: { choose: none ? [] : choose, confirm: confirmed, other, control, note } };
    }
    case 'reopen':
      return { kind, by, phase: options.phase, note: options.note, keepDrafts: options.keepDrafts };
    case 'retract':
      return { kind, by, seq: options.seq };
    case 'allow': {
      const { host, port, read, write, command, note } = options;
      return { kind, by, host, port, read, write, command, note };
    }
    case 'restore':
    case 'queue':
      return { kind, by };
    default:
      return { kind, by, note: options.note };
  }
}

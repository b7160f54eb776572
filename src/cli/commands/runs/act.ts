import { personAtTerminal } from '../../../checkout/git/git-user.js';
import type { AgentCommand, Person, ReviewerCommand } from '../../../engine/commands.js';
import type { Flags, Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';
import { reportResult } from '../../shared/report-result.js';

/** The commands that hand the Runtime one command and tell what came of it. */
export default function act(invocation: Invocation): Promise<number> {
  return invocation.out.whileWorking((onProgress) => perform(invocation, onProgress));
}

async function perform({ name, args, flags, out }: Invocation, onProgress: (step: string) => void): Promise<number> {
  const { runtime, id } = await openRun(args[0], undefined, onProgress);
  if (name === 'advance') return reportResult(out, runtime, id, await runtime.advance(id));
  const command: AgentCommand | ReviewerCommand =
    name === 'complete' ? { kind: name } : reviewerCommand(name, flags, await personAtTerminal(runtime.root));
  return reportResult(out, runtime, id, await runtime.execute(id, command));
}

function reviewerCommand(kind: string, flags: Flags, by: Person): ReviewerCommand {
  const { note, review, text = '', phase = '', seq } = flags;
  switch (kind) {
    case 'approve':
      return { kind, by, note, review };
    case 'request-changes':
      return { kind: 'request_changes', by, note: note ?? '', review };
    case 'reply':
      return { kind, by, text };
    case 'answer': {
      const { choose, none, confirm, other, control, widget } = flags;
      const confirmed = confirm === undefined ? undefined : confirm === 'yes';
      return { kind, by, widget, answer: { choose: none ? [] : choose, confirm: confirmed, other, control, note } };
    }
    case 'reopen':
      return { kind, by, phase, note };
    case 'retract':
      return { kind, by, seq };
    case 'allow': {
      const { host, port, read, write, command } = flags;
      return { kind, by, host, port, read, write, command, note };
    }
    case 'restore':
      return { kind, by };
    case 'skip':
    case 'accept':
    case 'cancel':
      return { kind, by, note };
    default:
      throw new Error(`"${kind}" is no reviewer's command.`);
  }
}

import type { AgentCommand, ReviewerCommand } from '../../engine/commands.js';
import type { WidgetRequest } from '../../engine/widget.js';
import type { ScenarioStepInput } from '../run/perform-step.js';

/** The same step, for the child at an address. */
export function inChild(step: ScenarioStepInput, address: string | undefined): ScenarioStepInput {
  return address === undefined
    ? step
    : ({ ...step, value: { in: address, ...Object(step.value) } } as ScenarioStepInput);
}

/** The step that issues a command. A retraction must name its type. */
export function stepFromCommand(command: AgentCommand | ReviewerCommand): ScenarioStepInput {
  const author = 'by' in command ? command.by.name : undefined;
  switch (command.kind) {
    case 'complete':
      return { kind: command.kind, value: {} };
    case 'ask':
      return { kind: command.kind, value: { question: command.question } };
    case 'present':
      return { kind: 'call', value: callFor(command.widget) };
    case 'reply':
      return { kind: command.kind, value: { text: command.text, author } };
    case 'answer': {
      const { choose, confirm, other, control, note } = command.answer;
      return { kind: command.kind, value: { choose, confirm, other, control, note, author } };
    }
    case 'reopen':
      return {
        kind: command.kind,
        value: { phase: command.phase, note: command.note, keep_drafts: command.keepDrafts, author },
      };
    case 'retract':
      return { kind: command.kind, value: { type: command.type ?? '', subject: command.subject || undefined, author } };
    case 'allow': {
      const { kind, by: _, ...value } = command;
      return { kind, value: { ...value, author } };
    }
    case 'queue':
      throw new Error('A scenario has no queue.');
    case 'restore':
      return { kind: command.kind, value: { author } };
    case 'request_changes':
      return { kind: command.kind, value: { note: command.note, author } };
    default:
      return { kind: command.kind, value: { note: command.note, author } };
  }
}

function callFor({ widget, ...args }: WidgetRequest): { tool: string; args: unknown } {
  if (widget === 'select') return { tool: 'reviewer_select', args };
  if (widget === 'multiselect') return { tool: 'reviewer_decide', args };
  if (widget === 'artifact-gate') return { tool: 'reviewer_confirm', args };
  const { title, content, artifact } = args;
  return { tool: 'reviewer_show', args: artifact === undefined ? { title, text: content } : { title, artifact } };
}

import { readFileSync } from 'node:fs';
import { AuditSession } from '../../runtime/guard/audit-session.js';
import { accepted, type Result } from '../../runtime/result.js';
import { RUN, type ScenarioStep } from '../scenario.js';
import type { ScenarioEnvironment } from './environment.js';

export type StepAction = Exclude<ScenarioStep, { kind: 'expect' }>;

/** A step that was not read from a file. */
export type StepInput = {
  [Kind in StepAction['kind']]: Pick<ScenarioStep<Kind>, 'kind' | 'value'>;
}[StepAction['kind']];

/** `text` is what a tool told the agent. */
export type StepOutcome = Result & { text?: string };

/** Does one step. */
export async function perform(stage: ScenarioEnvironment, { kind, value }: StepInput): Promise<StepOutcome> {
  const { runtime, tracker } = stage;
  const author = typeof value === 'object' && 'author' in value ? value.author : undefined;
  const by = { name: author ?? stage.reviewer };
  switch (kind) {
    case 'emit':
      return runtime.write(RUN, value.path ?? '', bytesOf(value));
    case 'complete':
      return runtime.execute(RUN, { kind });
    case 'ask':
      return runtime.execute(RUN, { kind, question: value.question });
    case 'call':
      return runtime.call(RUN, value.tool, value.args ?? {});

    case 'approve':
    case 'skip':
    case 'accept':
    case 'cancel':
      return runtime.execute(RUN, { kind, by, note: value.note });
    case 'request_changes':
      return runtime.execute(RUN, { kind, by, note: value.note });
    case 'comment':
      return runtime.comment(RUN, tracker.write(by.name, value.body));
    case 'reply':
      return runtime.execute(RUN, { kind, by, text: value.text });
    case 'answer': {
      const { choose, confirm, other, control, note } = value;
      return runtime.execute(RUN, { kind, by, answer: { choose, confirm, other, control, note } });
    }
    case 'reopen':
      return runtime.execute(RUN, { kind, by, phase: value.phase, note: value.note });
    case 'retract':
      return runtime.execute(RUN, { kind, by, type: value.type, subject: value.subject });
    case 'allow': {
      const { host, port, read, write, command, note } = value;
      return runtime.execute(RUN, { kind, by, host, port, read, write, command, note });
    }
    case 'restore':
      return runtime.execute(RUN, { kind, by });

    case 'advance':
      return runtime.advance(RUN);
    case 'edit':
      return behindTheBack(stage, value.by, () => stage.edit(value.path ?? '', bytesOf(value)));
    case 'remove':
      return behindTheBack(stage, value.by, () => stage.remove(value.path ?? ''));
    case 'command':
      stage.scriptCommand(value);
      break;
    case 'tracker':
      tracker.down = value === 'down';
      break;
    case 'restart':
      stage.restart();
  }
  return accepted();
}

async function behindTheBack(
  { runtime }: ScenarioEnvironment,
  by: 'agent' | undefined,
  change: () => void,
): Promise<Result> {
  const handle = runtime.handle(RUN);
  const phase = by && (await handle.open()).state.phase;
  const watch = phase === undefined ? undefined : await AuditSession.begin(handle, phase);
  change();
  return accepted(await watch?.end());
}

export function bytesOf({ fixture, text = '' }: { fixture?: string; text?: string }): Buffer {
  return fixture === undefined ? Buffer.from(text) : readFileSync(fixture);
}

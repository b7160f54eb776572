import { readFileSync } from 'node:fs';
import { AuditSession } from '../../runtime/guard/audit-session.js';
import { accepted, type Result } from '../../runtime/result.js';
import type { Runtime } from '../../runtime/runtime.js';
import { RUN, type ScenarioStep } from '../scenario.js';
import type { ScenarioEnvironment } from './environment.js';

/** A step that does something, which is any but a checkpoint. */
export type StepAction = Exclude<ScenarioStep, { kind: 'expect' }>;

/** A step that was not read from a file. */
export type ScenarioStepInput = {
  [Kind in StepAction['kind']]: Pick<ScenarioStep<Kind>, 'kind' | 'value'>;
}[StepAction['kind']];

/** The result of a step. `text` is what a tool returned to the agent. */
export type StepOutcome = Result & { text?: string };

/** Performs one step directly on the Runtime, with no agent program. */
export async function perform(environment: ScenarioEnvironment, step: ScenarioStepInput): Promise<StepOutcome> {
  const { kind, value } = step;
  const { runtime, tracker } = environment;
  const author = typeof value === 'object' && 'author' in value ? value.author : undefined;
  const by = { name: author ?? environment.reviewer };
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
      return changeFiles(runtime, value.by, () => environment.edit(value.path ?? '', bytesOf(value)));
    case 'remove':
      return changeFiles(runtime, value.by, () => environment.remove(value.path ?? ''));
    case 'command':
      environment.scriptCommand(value);
      break;
    case 'tracker':
      tracker.down = value === 'down';
      break;
    case 'restart':
      environment.restart();
  }
  return accepted();
}

/** Changes files without the Runtime's knowledge. A change by the agent is audited afterwards. */
async function changeFiles(runtime: Runtime, by: 'agent' | undefined, change: () => void): Promise<Result> {
  const handle = runtime.handle(RUN);
  const phase = by && (await handle.open()).state.phase;
  const audit = phase === undefined ? undefined : await AuditSession.begin(handle, phase);
  change();
  return accepted(await audit?.end());
}

/** The content that an `emit` or `edit` step writes. */
export function bytesOf({ fixture, text = '' }: { fixture?: string; text?: string }): Buffer {
  return fixture === undefined ? Buffer.from(text) : readFileSync(fixture);
}

import { readFileSync } from 'node:fs';
import { AuditSession } from '../../runtime/guard/audit-session.js';
import { accepted, type Result } from '../../runtime/result.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { artifactPath } from '../load/check-expectation.js';
import { RUN, type ScenarioStep } from '../scenario.js';
import type { ChildEntries, ScenarioEnvironment } from './environment.js';

/** A step that does something, which is any but a checkpoint. */
export type StepAction = Exclude<ScenarioStep, { kind: 'expect' }>;

/** A step that was not read from a file. */
export type ScenarioStepInput = {
  [Kind in StepAction['kind']]: Pick<ScenarioStep<Kind>, 'kind' | 'value'>;
}[StepAction['kind']];

/** The result of a step. `text` is what a tool returned to the agent. Once taken, `entries` are the top run's. */
export type StepOutcome = Result & { text?: string; children?: ChildEntries[] };

/** The child that a step is for, if it is for one. */
export const addressIn = ({ value }: ScenarioStepInput): string | undefined =>
  typeof value === 'object' && 'in' in value ? value.in : undefined;

/** The file that a step names. Where a child's private artifact lies depends on that child's id. */
export function pathIn(
  environment: ScenarioEnvironment,
  id: string,
  { artifact, path = '' }: { artifact?: string; path?: string },
): string {
  return (id !== RUN && artifact !== undefined && artifactPath(environment.workflowOf(id), artifact, id)) || path;
}

/** A step's result, with all that the run and its children have recorded. */
export async function withAllEntries(environment: ScenarioEnvironment, result: StepOutcome): Promise<StepOutcome> {
  return environment.hasFamily ? { ...result, ...(await environment.takeEntries()) } : result;
}

/** Performs one step directly on the Runtime, with no agent program. */
export async function perform(environment: ScenarioEnvironment, step: ScenarioStepInput): Promise<StepOutcome> {
  const { kind, value } = step;
  const { runtime, tracker } = environment;
  const id = await environment.runAt(addressIn(step));
  const author = typeof value === 'object' && 'author' in value ? value.author : undefined;
  const by = { name: author ?? environment.reviewer };
  switch (kind) {
    case 'emit':
      return runtime.write(id, pathIn(environment, id, value), bytesOf(value));
    case 'complete':
      return runtime.execute(id, { kind });
    case 'ask':
      return runtime.execute(id, { kind, question: value.question });
    case 'call':
      return runtime.call(id, value.tool, value.args ?? {});

    case 'approve':
    case 'skip':
    case 'accept':
    case 'cancel':
      return runtime.execute(id, { kind, by, note: value.note });
    case 'request_changes':
      return runtime.execute(id, { kind, by, note: value.note });
    case 'comment':
      return runtime.comment(id, tracker.write(by.name, value.body));
    case 'reply':
      return runtime.execute(id, { kind, by, text: value.text });
    case 'answer': {
      const { choose, confirm, other, control, note } = value;
      return runtime.execute(id, { kind, by, answer: { choose, confirm, other, control, note } });
    }
    case 'reopen':
      return runtime.execute(id, { kind, by, phase: value.phase, note: value.note, keepDrafts: value.keep_drafts });
    case 'retract':
      return runtime.execute(id, { kind, by, type: value.type, subject: value.subject });
    case 'allow': {
      const { host, port, read, write, command, note } = value;
      return runtime.execute(id, { kind, by, host, port, read, write, command, note });
    }
    case 'restore':
      return runtime.execute(id, { kind, by });

    case 'advance':
      return runtime.advance(id);
    case 'edit':
      return changeFiles(runtime.handle(id), value.by, () =>
        environment.edit(pathIn(environment, id, value), bytesOf(value), id),
      );
    case 'remove':
      return changeFiles(runtime.handle(id), value.by, () => environment.remove(pathIn(environment, id, value), id));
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
async function changeFiles(handle: RunHandle, by: 'agent' | undefined, change: () => void): Promise<Result> {
  const phase = by && (await handle.open()).state.phase;
  const audit = phase === undefined ? undefined : await AuditSession.begin(handle, phase);
  change();
  return accepted(await audit?.end());
}

/** The content that an `emit` or `edit` step writes. */
export function bytesOf({ fixture, text = '' }: { fixture?: string; text?: string }): Buffer {
  return fixture === undefined ? Buffer.from(text) : readFileSync(fixture);
}

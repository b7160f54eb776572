import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { AgentAdapter, NativeCall } from '../../agents/adapter.js';
import { isFileTool } from '../../agents/tools/toolset.js';
import { ifPresent } from '../../base/fs/files.js';
import { validatorFor } from '../../input/json-schema.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { wireName } from '../../runtime/tools/call.js';
import { phaseOf } from '../../workflow/workflow.js';
import type { ScenarioEnvironment } from '../run/environment.js';
import { addressIn, bytesOf, pathIn, type StepAction } from '../run/perform-step.js';
import type { ScenarioStep } from '../scenario.js';

/** The tool calls that perform a step. Empty if it is not the agent's step, or no call can express it exactly. */
export async function callsFor(
  program: AgentAdapter,
  environment: ScenarioEnvironment,
  step: StepAction,
): Promise<NativeCall[]> {
  const { kind, value } = step;
  const id = await environment.runAt(addressIn(step));
  switch (kind) {
    case 'complete':
      return [program.hostToolCall(kind, {})];
    case 'ask':
      return [program.hostToolCall(kind, { question: value.question })];
    case 'call':
      return (await wouldBeAltered(environment, id, value))
        ? []
        : [program.hostToolCall(wireName(value.tool), value.args ?? {})];
    case 'emit':
      return writeCalls(program, environment.runtime.handle(id), pathIn(environment, id, value), bytesOf(value));
    default:
      return [];
  }
}

/** Programs coerce arguments to the schema's types, and have file tools that a scenario's `call` does not. */
async function wouldBeAltered(
  { runtime }: ScenarioEnvironment,
  id: string,
  { tool, args = {} }: ScenarioStep<'call'>['value'],
): Promise<boolean> {
  const hosted = (await runtime.tools(id)).find(({ name }) => name.includes('.') && wireName(name) === wireName(tool));
  return isFileTool(tool) || (hosted !== undefined && validatorFor(hosted.args)(args).length > 0);
}

async function writeCalls(
  program: AgentAdapter,
  handle: RunHandle,
  named: string,
  bytes: Buffer,
): Promise<NativeCall[]> {
  const { workflow, state } = await handle.read();
  const { root } = handle.project;
  const file = handle.project.locate(named);
  // A private artifact is in the project's state folder, unless the agent works in an isolated copy.
  const isElsewhere = file !== resolve(root, named) && !phaseOf(workflow, state.phase).reads;
  const path = isElsewhere ? relative(root, file) : named;
  const before = ifPresent(() => (statSync(file).isFile() ? readFileSync(file) : undefined));
  const text = bytes.toString();
  if (!isUtf8(bytes) || program.writesExactly?.(path, text, before) === false) return [];
  const read = program.mustReadBeforeWrite && before && program.nativeCall({ kind: 'read', path }, true);
  const write =
    program.nativeCall({ kind: 'write', path, text }, true) ?? program.hostToolCall('write', { path, content: text });
  return read ? [read, write] : [write];
}

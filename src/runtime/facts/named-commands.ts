import { join } from 'node:path';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { isFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { realTarget, within } from '../../base/fs/paths.js';
import { maskedOutput, type ProcessRequest } from '../../base/process/run.js';
import { maskerFor } from '../../base/text/secrets.js';
import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import type { CommandResult } from '../../engine/facts.js';
import { DirectExecutor } from '../../sandbox/direct.js';
import { commandEnvironment } from '../../sandbox/environment.js';
import type { FileRule } from '../../sandbox/types.js';
import { inputVariable, withInputs } from '../../workflow/inputs.js';
import { privateArtifactsForGate } from '../../workflow/privacy.js';
import { describeCommand, lookUp, type NamedCommand, SETUP_COMMAND } from '../../workflow/workflow.js';
import { markAs } from '../guard/process-origin.js';
import { maskerOf } from '../guard/project-access.js';
import { allowedEnvOf, scopeOf } from '../guard/scope.js';
import type { RunStorage } from '../run-storage.js';

/** Runs a workflow's named commands in place of the sandbox. A scenario gives scripted results through it. */
export type CommandRunner = (name: string, request: ProcessRequest) => Promise<CommandResult>;

/** Runthrough's own commands that need the run's state. They run no code of the agent's, or sandbox it themselves. */
const OUTSIDE_THE_SANDBOX = /^runthrough (tester gate|status|list|log|verify|sql)( |$)/;

interface Gate {
  run: Run;
  storage: RunStorage;
  artifacts: ArtifactReader;
}

/** Runs a named command, in the sandbox unless there is a `runner`. Rejects only if it needs a sandbox and none works. */
export async function runNamed(gate: Gate, name: string, runner?: CommandRunner): Promise<CommandResult> {
  const { project } = gate.storage;
  const command = lookUp(gate.run.workflow.commands, name);
  if (!command) return { error: 'is not declared under "commands"', output: '' };
  try {
    const request = requestFor(gate, command);
    if (!runner) return await runInSandbox(gate, command, request);
    const env = { ...commandEnvironment(project.env, await allowedEnvOf(project)), ...request.env };
    const result = await runner(name, { ...request, env });
    return { ...result, output: maskedOutput(result.output, maskerFor(project.env)) };
  } catch (error) {
    if (error instanceof RunthroughError && error.code === 'sandbox') throw error;
    return { error: `could not start: ${messageOf(error)}`, output: '' };
  }
}

/** Runs the project's `setup` command, if it has one, in a sandbox that reaches its registries. Resolves to why it failed. */
export async function runSetup(gate: Gate): Promise<string | undefined> {
  const command = lookUp(gate.run.workflow.commands, SETUP_COMMAND);
  if (!command) return undefined;
  const { RunSandbox } = await import('../guard/run-sandbox.js');
  const run = async (): Promise<CommandResult> => {
    const sandbox = new RunSandbox(await scopeOf(gate.run, gate.storage, gate.artifacts), gate.storage.project.env);
    return sandbox.run({ kind: 'prepare' }, requestFor(gate, command));
  };
  const result = await run().catch((error) => ({ error: `could not start: ${messageOf(error)}`, output: '' }));
  if ('exit' in result && result.exit === 0) return undefined;
  const ending = 'error' in result ? result.error : `exited with ${result.exit}`;
  return `"${describeCommand(command)}" ${ending}. "runthrough sync" runs it again.\n${result.output.slice(-2000)}`.trim();
}

/** The variables that every gate's command gets, and cannot override. */
export function gateVariables({ state }: Run, project: Project): NodeJS.ProcessEnv {
  const inputs = Object.entries(state.inputs).map(([name, value]) => [inputVariable(name), String(value)]);
  return {
    ...Object.fromEntries(inputs),
    RUNTHROUGH_RUN: state.id,
    RUNTHROUGH_BASE: state.base ?? '',
    ...markAs('gate', project),
  };
}

/** A command with the run's inputs in their places. Throws if a value would be taken for an option. */
export function withRunInputs({ state: { inputs } }: Run, command: NamedCommand): NamedCommand {
  const argv = command.argv.map((written, index) => {
    const word = withInputs(written, inputs);
    const isOption = word !== written && /^-(?![\d.]+$)/.test(word) && !written.startsWith('-');
    if (!isOption || command.argv.slice(0, index).includes('--')) return word;
    throw new Error(`${written} begins with "-", so the program would take it for an option. Put "--" before it`);
  });
  const env = Object.entries(command.env).map(([name, value]) => [name, withInputs(value, inputs)]);
  return { ...command, argv, env: Object.fromEntries(env) };
}

/** Unsets GitHub's tokens even where `agent_env` names them, because the agent's code could approve with them. */
export function withoutTrackerTokens({ state }: Run): NodeJS.ProcessEnv {
  return state.ticket ? { GITHUB_TOKEN: undefined, GH_TOKEN: undefined } : {};
}

function requestFor({ run, storage: { project }, artifacts }: Gate, written: NamedCommand): ProcessRequest {
  const { workflow } = run;
  const command = withRunInputs(run, written);
  const cwd = realTarget(join(project.root, command.cwd));
  if (within(project.root, cwd) === undefined) throw new Error(`its folder ${command.cwd} leads out of the project`);
  const env = {
    // Test runners then exit, and do not watch.
    CI: 'true',
    ...withoutTrackerTokens(run),
    ...command.env,
    RUNTHROUGH_ARTIFACTS: artifacts.dir,
    RUNTHROUGH_PRIVATE: artifacts.privateDir,
    RUNTHROUGH_SETTINGS: JSON.stringify(Object.fromEntries(workflow.uses.map((use) => [use.name, use.settings]))),
    ...gateVariables(run, project),
  };
  return { argv: command.argv, cwd, env, timeoutSeconds: command.timeout };
}

async function runInSandbox(gate: Gate, written: NamedCommand, request: ProcessRequest): Promise<CommandResult> {
  const { run, storage, artifacts } = gate;
  const { env } = storage.project;
  if (!isFolder(request.cwd)) throw new Error(`there is no folder ${request.cwd}`);
  const [program, ...args] = request.argv;
  // This installation of Runthrough, which need not be on PATH.
  const argv =
    program === 'runthrough' ? [process.execPath, join(packageRoot(), 'dist/cli.cjs'), ...args] : request.argv;
  const scope = await scopeOf(run, storage, artifacts);
  const sandbox = new (await import('../guard/run-sandbox.js')).RunSandbox(scope, env);
  if (!OUTSIDE_THE_SANDBOX.test(written.argv.join(' ')))
    return sandbox.run({ kind: 'gate', files: privateFiles(gate) }, { ...request, argv });

  if (args[0] === 'tester') await sandbox.check();
  const own = { ...request, argv, env: { ...request.env, RUNTHROUGH_SANDBOX: JSON.stringify(scope) } };
  const { denials: _, ...result } = await new DirectExecutor().run(own, {
    env: commandEnvironment(env, scope.allowedEnv),
  });
  const mask = await maskerOf(storage.project);
  return { ...result, output: maskedOutput(result.output, mask) };
}

function privateFiles({ run: { workflow, state }, artifacts }: Gate): FileRule[] {
  const phase = workflow.phases.find(({ id }) => id === state.phase);
  return privateArtifactsForGate(workflow, phase)
    .map((name) => artifacts.locate(name.replace(/\/$/, '')))
    .filter((path) => realTarget(path) === path)
    .map((path) => ({ path, access: 'read', isFinal: true }));
}

import { join } from 'node:path';
import { messageOf } from '../base/errors.js';
import { isFolder } from '../base/files.js';
import { packageRoot } from '../base/package-root.js';
import { realTarget, within } from '../base/paths.js';
import { printable } from '../base/printable.js';
import { type ProcessRequest, runProcess } from '../base/process.js';
import type { Run } from '../engine/commands.js';
import type { CommandResult } from '../engine/facts.js';
import { lookUp } from '../workflow/workflow.js';
import type { Artifacts } from './artifacts.js';
import { markAs } from './origin.js';
import type { Project } from './project.js';

/** Starts a workflow's named command. A scenario puts scripted results in its place. */
export type CommandRunner = (name: string, request: ProcessRequest) => Promise<CommandResult>;

export const runForReal: CommandRunner = async (_name, request) => {
  if (!isFolder(request.cwd)) return { error: `could not start: there is no folder ${request.cwd}`, output: '' };
  const [program, ...args] = request.argv;
  // This very copy, which need not be on PATH.
  const own = [process.execPath, join(packageRoot(), 'dist/cli.cjs'), ...args];
  return runProcess(program === 'runthrough' ? { ...request, argv: own } : request);
};

export async function runNamed(
  runner: CommandRunner,
  project: Project,
  { workflow, state }: Run,
  artifacts: Artifacts,
  name: string,
): Promise<CommandResult> {
  const command = lookUp(workflow.commands, name);
  if (!command) return { error: 'is not declared under "commands"', output: '' };
  const env = {
    ...project.env,
    // A gate runs what the agent wrote, and with one of these it could approve.
    RUNTHROUGH_REVIEW_TOKEN: undefined,
    ...(state.ticket && { GITHUB_TOKEN: undefined, GH_TOKEN: undefined }),
    ...command.env,
    RUNTHROUGH_RUN: state.id,
    RUNTHROUGH_ARTIFACTS: artifacts.dir,
    RUNTHROUGH_PRIVATE: artifacts.privateDir,
    RUNTHROUGH_BASE: state.base ?? '',
    RUNTHROUGH_SETTINGS: JSON.stringify(Object.fromEntries(workflow.uses.map((use) => [use.name, use.settings]))),
    ...markAs('gate', project),
  };
  try {
    const cwd = realTarget(join(project.root, command.cwd));
    if (within(project.root, cwd) === undefined) throw new Error(`its folder ${command.cwd} leads out of the project`);
    const result = await runner(name, { argv: command.argv, cwd, env, timeoutSeconds: command.timeout });
    return { ...result, output: printable(result.output) };
  } catch (error) {
    return { error: `could not start: ${messageOf(error)}`, output: '' };
  }
}

import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readIfPresent } from '../base/fs/files.js';
import { findUp } from '../base/fs/paths.js';
import { textAt, tryParseJson } from '../base/json.js';
import { runProcess } from '../base/process/run.js';
import { isProgram, which } from '../base/process/which.js';
import { firstLine } from '../base/text/printable.js';
import { isAtLeast } from '../base/version.js';
import type { AgentAdapter } from './adapter.js';
import { AgentFailure } from './types.js';

const VERSION_SECONDS = 30;
const versions = new Map<string, string>();

/** The file of a program that is installed and new enough. `others` are the other programs' packages. Throws AgentFailure. */
export async function locate(
  program: AgentAdapter,
  given: string | undefined,
  env: NodeJS.ProcessEnv,
  others: string[],
): Promise<string> {
  const { file, version } = findInstalled(program, given, env, others);
  if (version !== undefined) return file;
  const reported = versions.get(file) ?? (await reportedVersion(program.title, file, env));
  versions.set(file, reported);
  requireVersion(program, file, reported);
  return file;
}

/** As much of `locate` as can be done without starting the program. Only a package says its version that way. */
export function findInstalled(
  program: AgentAdapter,
  given: string | undefined,
  env: NodeJS.ProcessEnv,
  others: string[],
): { file: string; version?: string } {
  const { title, command } = program;
  const file = given === undefined ? which(command, env) : resolve(given);
  if (file === undefined || !isProgram(file)) {
    const fault = file === undefined ? `there is no "${command}" on PATH` : `${file} is not a program that can be run`;
    throw new AgentFailure(
      'setup',
      `${title} was not found: ${fault}. Install it with "${installCommand(program)}", or give its file with --agent-path (in code, agentPath).`,
    );
  }
  const owner = textAt(manifestOf(file), 'name');
  if (others.some((other) => owner.startsWith(other))) {
    throw new AgentFailure('setup', `${file} is ${owner}, and not ${title}. Give the right file, or another --agent.`);
  }
  const version = packagedVersion(program, file);
  if (version !== undefined) requireVersion(program, file, version);
  return { file, version };
}

export function installCommand(program: AgentAdapter): string {
  return `npm install --global ${program.package}`;
}

function requireVersion(program: AgentAdapter, file: string, version: string): void {
  if (isAtLeast(version, program.version)) return;
  const remedy = `Update it with "${installCommand(program)}@${program.version}", or to a later version.`;
  throw new AgentFailure(
    'setup',
    `${program.title} ${version}, at ${file}, is too old: ${program.version} is needed. ${remedy}`,
  );
}

function manifestOf(file: string): unknown {
  const folder = findUp(dirname(realpathSync(file)), ['package.json']);
  return folder && tryParseJson(readIfPresent(join(folder, 'package.json'))?.toString() ?? '');
}

/** From its npm package, or that of its platform's build. Pi takes over a second to say it itself. */
function packagedVersion(program: AgentAdapter, file: string): string | undefined {
  const manifest = manifestOf(file);
  return textAt(manifest, 'name').startsWith(program.package)
    ? textAt(manifest, 'version').replace(/-.*/, '')
    : undefined;
}

async function reportedVersion(title: string, file: string, env: NodeJS.ProcessEnv): Promise<string> {
  const result = await runProcess({
    argv: [file, '--version'],
    cwd: dirname(file),
    env,
    timeoutSeconds: VERSION_SECONDS,
  });
  const [version] = ('exit' in result && result.exit === 0 && /\b\d+\.\d+\.\d+/.exec(result.output)) || [];
  if (version !== undefined) return version;
  const said = 'error' in result ? result.error : `said "${firstLine(result.output, 200)}"`;
  throw new AgentFailure(
    'setup',
    `${file} does not seem to be ${title}: asked for its version, it ${said}. Install it again, or give another file.`,
  );
}

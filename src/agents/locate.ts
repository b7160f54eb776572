import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { readIfPresent } from '../base/files.js';
import { parsed, textAt } from '../base/json.js';
import { findUp } from '../base/paths.js';
import { firstLine } from '../base/printable.js';
import { runProcess } from '../base/process.js';
import type { Program } from './program.js';
import { AgentFailure } from './session.js';

const VERSION_SECONDS = 30;
const versions = new Map<string, string>();

/** The file of a program that is installed and new enough. `others` are the other programs' packages. Throws AgentFailure. */
export async function locate(
  program: Program,
  given: string | undefined,
  env: NodeJS.ProcessEnv,
  others: string[],
): Promise<string> {
  const { title, command } = program;
  const install = `npm install --global ${program.package}`;
  const file = given === undefined ? onPath(command, env) : resolve(given);
  if (file === undefined || !isProgram(file)) {
    const fault = file === undefined ? `there is no "${command}" on PATH` : `${file} is not a program that can be run`;
    throw new AgentFailure(
      'setup',
      `${title} was not found: ${fault}. Install it with "${install}", or give its file with --agent-path.`,
    );
  }
  const owner = textAt(manifestOf(file), 'name');
  if (others.some((other) => owner.startsWith(other))) {
    throw new AgentFailure('setup', `${file} is ${owner}, and not ${title}. Give the right file, or another --agent.`);
  }
  const version = versions.get(file) ?? packagedVersion(program, file) ?? (await reportedVersion(title, file, env));
  versions.set(file, version);
  if (version.localeCompare(program.version, 'en', { numeric: true }) >= 0) return file;
  const remedy = `Update it with "${install}@${program.version}", or to a later version.`;
  throw new AgentFailure(
    'setup',
    `${title} ${version}, at ${file}, is too old: ${program.version} is needed. ${remedy}`,
  );
}

export function onPath(command: string, env: NodeJS.ProcessEnv): string | undefined {
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => endings.map((ending) => resolve(folder, command + ending))).find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

function manifestOf(file: string): unknown {
  const folder = findUp(dirname(realpathSync(file)), ['package.json']);
  return folder && parsed(readIfPresent(join(folder, 'package.json'))?.toString() ?? '');
}

/** From its npm package, or that of its platform's build. Pi takes over a second to say it itself. */
function packagedVersion(program: Program, file: string): string | undefined {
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

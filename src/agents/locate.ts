import { readFileSync, realpathSync, statSync } from 'node:fs';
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
const STUB_BYTES = 10_000;
const versions = new Map<string, string>();
const setupFailure = (problem: string, remedy: string): AgentFailure =>
  new AgentFailure('setup', `${problem} ${remedy}`);

/** Where to look for a program: at `path`, or else on the PATH of `env`. `others` are the other programs' packages. */
type ProgramSearch = { path?: string; env: NodeJS.ProcessEnv; others: string[] };

/** Finds a program's executable and checks its version. Throws AgentFailure. */
export async function locate(adapter: AgentAdapter, search: ProgramSearch): Promise<string> {
  const { file, version } = findInstalled(adapter, search);
  if (version !== undefined || !adapter.package) return file;
  const reported = versions.get(file) ?? (await reportedVersion(adapter.title, file, search.env));
  versions.set(file, reported);
  requireVersion(adapter, file, reported);
  return file;
}

/** As much of `locate` as can be done without starting the program. The version is known only for an npm package. */
export function findInstalled(adapter: AgentAdapter, search: ProgramSearch): { file: string; version?: string } {
  const { path: given, env, others } = search;
  const { title, command } = adapter;
  const file = given === undefined ? which(command, env) : resolve(given);
  if (file === undefined || !isProgram(file)) {
    const why = file === undefined ? `there is no "${command}" on PATH` : `${file} is not a program that can be run`;
    const install = adapter.package ? `Install it with "${installCommand(adapter)}"` : 'Install it';
    const remedy = `${install}, or give its file with --agent-path (in code, agentPath).`;
    throw setupFailure(`${title} was not found: ${why}.`, remedy);
  }
  const obstacle = adapter.obstacle?.(env);
  if (obstacle) throw new AgentFailure('setup', obstacle);
  if (!adapter.package) return { file };
  const manifest = manifestOf(file);
  const owner = textAt(manifest, 'name');
  if (others.some((other) => owner.startsWith(other)))
    throw setupFailure(`${file} is ${owner}, and not ${title}.`, 'Give the right file, or another --agent.');
  if (!owner.startsWith(adapter.package.name)) return { file };
  if (isInstallStub(file))
    throw setupFailure(
      `${file} is only a stub, because the install script of ${title} did not run.`,
      `Install it again with "${installCommand(adapter)}".`,
    );
  // The package may be that of the platform's build. Asking Pi itself for its version takes over a second.
  const version = textAt(manifest, 'version').replace(/-.*/, '');
  requireVersion(adapter, file, version);
  return { file, version };
}

/** The command that installs a program. Since npm 12, an install script runs only if it is allowed by name. */
export function installCommand({ package: own }: AgentAdapter): string {
  return `npm install --global ${own?.hasInstallScript ? `--allow-scripts=${own.name} ` : ''}${own?.name}`;
}

/** An install script replaces a few lines of text, which have no `#!`, with the real program. */
function isInstallStub(file: string): boolean {
  return statSync(file).size < STUB_BYTES && !readFileSync(file, 'latin1').startsWith('#!');
}

function requireVersion(adapter: AgentAdapter, file: string, version: string): void {
  const oldest = adapter.package?.version;
  if (oldest === undefined || isAtLeast(version, oldest)) return;
  const remedy = `Update it with "${installCommand(adapter)}".`;
  throw setupFailure(`${adapter.title} ${version}, at ${file}, is too old: ${oldest} is needed.`, remedy);
}

function manifestOf(file: string): unknown {
  const folder = findUp(dirname(realpathSync(file)), ['package.json']);
  return folder && tryParseJson(readIfPresent(join(folder, 'package.json'))?.toString() ?? '');
}

async function reportedVersion(title: string, file: string, env: NodeJS.ProcessEnv): Promise<string> {
  const argv = [file, '--version'];
  const result = await runProcess({ argv, cwd: dirname(file), env, timeoutSeconds: VERSION_SECONDS });
  const [version] = ('exit' in result && result.exit === 0 && /\b\d+\.\d+\.\d+/.exec(result.output)) || [];
  if (version !== undefined) return version;
  const answer = 'error' in result ? result.error : `printed "${firstLine(result.output, 200)}"`;
  const remedy = 'Install it again, or give another file.';
  throw setupFailure(`${file} does not seem to be ${title}: asked for its version, it ${answer}.`, remedy);
}

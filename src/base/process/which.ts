import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { INTERNAL_FOLDERS, isWithin, PROJECT_FILE, projectRoot, worktreeAround } from '../fs/paths.js';

/** The file of a command, on the PATH of `env`. */
export function which(command: string, env: NodeJS.ProcessEnv): string | undefined {
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => endings.map((ending) => resolve(folder, command + ending))).find(isProgram);
}

/** Whether a path is an executable file. */
export function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * The environment for a program that runs outside the sandbox. An agent can write to the project, so PATH loses its
 * folders there, such as the `node_modules/.bin` of npx or an active `.venv/bin`, and its relative ones.
 */
export function withTrustedPath(env: NodeJS.ProcessEnv, folder: string): NodeJS.ProcessEnv {
  if (env.PATH === undefined) return env;
  // The outermost, because a repository may be nested in the project. A home with dotfiles in git is no project.
  let project: string | undefined;
  for (let dir = projectRoot(folder); dir !== dirname(dir) && dir !== env.GIT_CEILING_DIRECTORIES; dir = dirname(dir))
    if (dir !== env.HOME && [PROJECT_FILE, ...INTERNAL_FOLDERS].some((name) => existsSync(join(dir, name))))
      project = dir;
  const isTrusted = (entry: string): boolean =>
    isAbsolute(entry) && !worktreeAround(entry) && (project === undefined || !isWithin(project, entry));
  return { ...env, PATH: env.PATH.split(delimiter).filter(isTrusted).join(delimiter) };
}

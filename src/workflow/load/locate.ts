import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isFolder, listFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { realTarget } from '../../base/fs/paths.js';

export const WORKFLOW_FILE = 'workflow.yaml';

export function shippedNames(): string[] {
  return listFolder(join(packageRoot(), 'workflows')).map((entry) => entry.name);
}

export function shippedFolder(name: string): string | undefined {
  return shippedNames().includes(name) ? join(packageRoot(), 'workflows', name) : undefined;
}

/** A shipped extension is a module like a user's, so that no inner folder imports it, and only its users load it. */
export function shippedModule(name: string): string {
  return join(packageRoot(), 'dist', `${name}-extension.js`);
}

/** The name of the shipped workflow that a file is, if it is one. */
export function shippedNameOf(file: string): string | undefined {
  return shippedNames().find((name) => realTarget(join(shippedFolder(name) ?? '', WORKFLOW_FILE)) === realTarget(file));
}

/** The file meant by `name`, seen from the folder `from`: a file or its folder, else a shipped workflow. */
export function locateWorkflow(name: string, from: string): string | undefined {
  const path = resolve(from, name);
  const file = isFolder(path) ? join(path, WORKFLOW_FILE) : path;
  if (existsSync(file)) return file;
  const shipped = shippedFolder(name);
  return shipped && join(shipped, WORKFLOW_FILE);
}

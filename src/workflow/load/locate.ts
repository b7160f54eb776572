import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isFolder, listFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { realTarget, staysInside, within } from '../../base/fs/paths.js';

/** The file that is loaded when a workflow is given as a folder. */
export const WORKFLOW_FILE = 'workflow.yaml';

/** The folder of the workflows that come with the package. */
export const shippedRoot = (): string => join(packageRoot(), 'workflows');

/** The names of the workflows that come with the package. */
export function shippedNames(): string[] {
  return listFolder(shippedRoot()).map((entry) => entry.name);
}

/** The absolute path of a shipped workflow's folder, or undefined if none has this name. */
export function shippedFolder(name: string): string | undefined {
  return shippedNames().includes(name) ? join(shippedRoot(), name) : undefined;
}

/** A shipped extension's path. It is imported like a user's module, so only workflows that use it load it. */
export function shippedModule(name: string): string {
  return join(packageRoot(), 'dist', `${name}-extension.js`);
}

/** The name of a shipped file, such as `delivery` or `delivery/reviews/security.yaml`, if the file is one. */
export function shippedNameOf(file: string): string | undefined {
  return within(realTarget(shippedRoot()), realTarget(file))?.replace(`/${WORKFLOW_FILE}`, '');
}

/** Resolves `name` from the folder `from`, as a workflow's file or folder, and otherwise as a shipped workflow or a part of one. */
export function locateWorkflow(name: string, from: string): string | undefined {
  const path = resolve(from, name);
  const file = isFolder(path) ? join(path, WORKFLOW_FILE) : path;
  if (existsSync(file)) return file;
  const shipped = join(shippedRoot(), name);
  const shippedFile = isFolder(shipped) ? join(shipped, WORKFLOW_FILE) : shipped;
  return !name.startsWith('.') && staysInside(name) && existsSync(shippedFile) ? shippedFile : undefined;
}

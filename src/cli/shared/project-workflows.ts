import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { listFolder } from '../../base/fs/files.js';
import { PROJECT_FILE } from '../../base/fs/paths.js';
import { field, listAt, textAt } from '../../base/json.js';
import { YamlFile } from '../../input/yaml/file.js';
import { WORKFLOW_FILE } from '../../workflow/load/locate.js';

const DEPTH = 3;

/** The folders near a project's root that hold a workflow. Those of scenarios and of inner projects are left out. */
export function projectWorkflows(folder: string, depth = DEPTH): string[] {
  const inner = depth > 0 ? listFolder(folder) : [];
  return [
    ...(existsSync(join(folder, WORKFLOW_FILE)) ? [folder] : []),
    ...inner
      .filter((entry) => entry.isDirectory() && !/^(\..*|node_modules|scenarios)$/.test(entry.name))
      .map(({ name }) => join(folder, name))
      .filter((path) => !existsSync(join(path, PROJECT_FILE)))
      .flatMap((path) => readable(path, depth - 1)),
  ];
}

/** The same, without those that another starts as its children. */
export function topWorkflows(root: string): string[] {
  const folders = projectWorkflows(root);
  const called = folders.flatMap((folder) => calledBy(folder).map((path) => resolve(folder, path)));
  return folders.filter((folder) => !called.includes(folder) && !called.includes(join(folder, WORKFLOW_FILE)));
}

function calledBy(folder: string): string[] {
  try {
    const phases = listAt(new YamlFile(join(folder, WORKFLOW_FILE)).raw(), 'phases');
    const calls = phases.flatMap((phase) => [
      field(phase, 'for_each'),
      ...Object.values(Object(field(phase, 'parallel'))),
    ]);
    return calls.map((call) => textAt(call, 'workflow')).filter(Boolean);
  } catch {
    return [];
  }
}

/** The file of a project's workflow that has this name. Files are only parsed, so no extension's code runs. */
export function projectWorkflowNamed(root: string, name: string): string | undefined {
  return readable(root, DEPTH)
    .map((folder) => join(folder, WORKFLOW_FILE))
    .find((file) => nameOf(file) === name);
}

function nameOf(file: string): unknown {
  try {
    return new YamlFile(file).raw(['name']) ?? basename(dirname(file));
  } catch {
    // The command that uses this workflow will report its errors.
    return undefined;
  }
}

function readable(folder: string, depth: number): string[] {
  try {
    return projectWorkflows(folder, depth);
  } catch {
    // A folder may be unreadable, such as a database's volume that belongs to another user.
    return [];
  }
}

import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { listFolder } from '../../base/fs/files.js';
import { PROJECT_FILE } from '../../base/fs/paths.js';
import { YamlFile } from '../../input/yaml/file.js';
import { WORKFLOW_FILE } from '../../workflow/load/locate.js';

const DEPTH = 3;

/** The folders near a project's top that hold a workflow. Those of scenarios and of inner projects are left out. */
export function ownWorkflows(folder: string, depth = DEPTH): string[] {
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

/** The file of a project's workflow that has this name. It is only read, so that no extension of it is run. */
export function ownWorkflowNamed(root: string, name: string): string | undefined {
  return readable(root, DEPTH)
    .map((folder) => join(folder, WORKFLOW_FILE))
    .find((file) => nameOf(file) === name);
}

function nameOf(file: string): unknown {
  try {
    return new YamlFile(file).raw(['name']) ?? basename(dirname(file));
  } catch {
    // Its faults are for the command that uses it to report.
    return undefined;
  }
}

function readable(folder: string, depth: number): string[] {
  try {
    return ownWorkflows(folder, depth);
  } catch {
    // Such as a database's volume, which belongs to another user.
    return [];
  }
}

// Keeps a project's ordinary tools and a run's records out of each other's way.
import { join } from 'node:path';
import { entryAt, writeFile } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS } from '../../base/fs/paths.js';
import { EXECUTION_LOG } from '../../workflow/workflow.js';

/** Python before 3.13 makes an environment that git does not ignore, and a worktree's next commit would hold all of it. */
export async function ignoringNewEnvironments<T>(root: string, work: () => Promise<T>): Promise<T> {
  const absent = PACKAGE_FOLDERS.map((name) => join(root, name)).filter((folder) => !entryAt(folder));
  const result = await work();
  for (const folder of absent) {
    const isEnvironment = entryAt(folder)?.isDirectory() && entryAt(join(folder, 'pyvenv.cfg'));
    const file = join(folder, '.gitignore');
    if (isEnvironment && !entryAt(file)) writeFile(file, '*\n', { flags: 'wx', sync: false });
  }
  return result;
}

/** The remedy for a failed command whose output names an execution log, as that of a formatter or a linter does. */
export function recordsAdvice(output: string): string[] {
  if (!output.includes(`/${EXECUTION_LOG}`)) return [];
  return [
    `The folder that holds ${EXECUTION_LOG} is a run's record, which no command may reformat. Have formatters and linters skip the runs' folders, as with a line in .prettierignore.`,
  ];
}

/** The remedy for a command that tried to replace a file that is a mount of its own. */
export function replacingAdvice(output: string): string[] {
  if (!/rename\b.*resource busy|\bEBUSY\b.*rename/i.test(output)) return [];
  return ['In the sandbox that file can be written, but not replaced, as "sed -i" does. Use the edit tool, or ">".'];
}

import { INSTRUCTION_FILES } from '../../agents/setup/files.js';
import { RunthroughError } from '../../base/errors.js';
import { git } from '../../base/process/git.js';
import { requireSandbox } from '../../runtime/guard/preflight.js';
import type { Runtime } from '../../runtime/runtime.js';

/** Warnings about a new run, for problems that would otherwise appear only after hours of work. */
export async function startWarnings(runtime: Runtime, id: string): Promise<string[]> {
  const handle = runtime.handle(id);
  const run = await handle.open();
  const { base, settings } = run.state;
  const status = ['status', '--porcelain', '--ignored', '--untracked-files=all', '--', ...INSTRUCTION_FILES];
  const instructions = base
    ? (await git(runtime.root, status, process.env)).split('\n').flatMap((line) => line.slice(3) || [])
    : [];
  const sandbox = await requireSandbox(handle, run).catch((error) =>
    error instanceof RunthroughError ? error.message : Promise.reject(error),
  );
  return [
    ...(settings?.uncommitted ?? []).map(
      (path) =>
        `${path} is not committed as this run uses it, so "verify --complete" will fail. If that matters, commit it and start again.`,
    ),
    ...instructions.map((path) => `${path} has uncommitted changes, and agents get it only as it is committed.`),
    ...(sandbox ? [sandbox] : []),
  ];
}

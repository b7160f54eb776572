import { filesAtStart, INSTRUCTION_FILES } from '../../agents/setup/files.js';
import { serversOf } from '../../agents/setup/mcp-settings.js';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { git } from '../../base/process/git.js';
import type { Run } from '../../engine/commands.js';
import { truncateList } from '../../engine/rules/locks.js';
import { isOpen } from '../../engine/state.js';
import { requireSandbox } from '../../runtime/guard/preflight.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { Runtime } from '../../runtime/runtime.js';
import { workflowTree } from '../../workflow/children.js';

/** Warnings about a new run, for problems that would otherwise appear only after hours of work. */
export async function startWarnings(runtime: Runtime, id: string): Promise<string[]> {
  const handle = runtime.handle(id);
  const run = await handle.open();
  const { base, settings, worktree } = run.state;
  const status = ['status', '--porcelain', '--ignored', '--untracked-files=all', '--', ...INSTRUCTION_FILES];
  const instructions = base
    ? (await git(runtime.root, status, process.env)).split('\n').flatMap((line) => line.slice(3) || [])
    : [];
  const sandbox = await requireSandbox(handle, run).catch((error) =>
    error instanceof RunthroughError ? error.message : Promise.reject(error),
  );
  return [
    ...uncommittedSettings(run, 'commit it and start again'),
    ...(worktree ? await leftBehind(runtime.root, [...instructions, ...(settings?.uncommitted ?? [])]) : []),
    ...instructions.map((path) => `${path} has uncommitted changes, and agents get it only as it is committed.`),
    ...(await missingServers(handle, run)),
    ...(sandbox ? [sandbox] : []),
  ];
}

/** A warning for each phase that names an MCP server which the run does not have. */
async function missingServers(handle: RunHandle, { workflow }: Run): Promise<string[]> {
  const phases = workflowTree(workflow).flatMap((one) => one.phases.filter(({ mcp }) => mcp?.length));
  if (phases.length === 0 || !isOpen(handle.latest.state.status)) return [];
  const files = await filesAtStart(await handle.guard());
  return phases.flatMap((phase) => {
    try {
      serversOf(phase, files);
      return [];
    } catch (error) {
      return messageOf(error);
    }
  });
}

/** A warning for each settings file that a run has pinned, and that its base does not have in that form. */
export function uncommittedSettings({ state }: Run, remedy: string): string[] {
  return (state.settings?.uncommitted ?? []).map(
    (path) =>
      `${path} is not committed as this run uses it, so "verify --complete" will fail. If that matters, ${remedy}.`,
  );
}

/** A warning about the main checkout's uncommitted changes, other than those that are `named` already. */
async function leftBehind(root: string, named: string[]): Promise<string[]> {
  const list = async (...args: string[]): Promise<string[]> =>
    (await git(root, [...args, '-z'], process.env)).split('\0');
  const paths = [
    ...(await list('diff', 'HEAD', '--name-only', '--relative')),
    ...(await list('ls-files', '--others', '--exclude-standard', '--directory', '--no-empty-directory')),
  ].filter((path) => path && !named.includes(path));
  return paths.length > 0
    ? [`the worktree lacks your uncommitted changes to ${truncateList(paths, 10).join(', ')}`]
    : [];
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { PROJECT_FILE, projectRoot } from '../../base/fs/paths.js';
import { textAt } from '../../base/json.js';
import { YamlFile } from '../../input/yaml/file.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type SqlContext, workspaceFileOf } from '../../sql/flow/context.js';
import { openWorkspace, type ProgressCallback, type Workspace } from '../../sql/workspace/workspace.js';
import type { Output } from '../output.js';

const BAR = 24;

/** Opens a workspace for `work`: the one that `--workspace` names, or else the run's, or else the project's. */
export async function withWorkspace<T>(
  options: { workspace?: string },
  work: (workspace: Workspace) => Promise<T>,
  run?: SqlContext,
): Promise<T> {
  const root = run?.root ?? projectRoot('.');
  const file = options.workspace ?? (run ? workspaceFileOf(run) : defaultWorkspaceFile(root));
  const workspace = await openWorkspace(file, { root });
  try {
    return await work(workspace);
  } finally {
    await workspace.close();
  }
}

/** The workspace that a project's settings name, or else its `workspace.yaml`. */
export function defaultWorkspaceFile(root: string): string {
  const settings = join(root, PROJECT_FILE);
  const workspace = (existsSync(settings) && textAt(new YamlFile(settings).raw(), 'sql', 'workspace')) || undefined;
  return workspaceFileOf({ root, settings: { workspace } });
}

/** Makes a handler that opens the workspace for `work`, and closes it afterwards. */
export function inWorkspace<I extends { options: { workspace?: string } }, T>(
  work: (workspace: Workspace, invocation: I) => Promise<T>,
): (invocation: I) => Promise<T> {
  return (invocation) => withWorkspace(invocation.options, (workspace) => work(workspace, invocation));
}

/** The sql extension's context for a run. */
export async function contextOf(runtime: Runtime, id: string): Promise<SqlContext> {
  const { facts } = await runtime.handle(id).view();
  const context = facts.host.contextOf('sql', facts.decisions());
  if (context) return context as SqlContext;
  throw new RunthroughError('usage', `The workflow of the run ${id} does not use sql. Name another run.`);
}

/** Shows the progress of indexing as a bar. */
export function progressBar(out: Output): ProgressCallback {
  return (stage, done, total) => {
    const filled = Math.round((BAR * done) / Math.max(total, 1));
    out.progress(`${stage} [${'#'.repeat(filled)}${'-'.repeat(BAR - filled)}] ${done} of ${total}`);
  };
}

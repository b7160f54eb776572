// A run keeps the workflow and settings that it pinned, until a reviewer moves it to the present ones.
import { join, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { RunthroughError } from '../base/errors.js';
import { entryAt } from '../base/fs/files.js';
import { PROJECT_FILE } from '../base/fs/paths.js';
import type { Person, Run } from '../engine/commands.js';
import type { TeamRules } from '../engine/entries.js';
import { isOpen } from '../engine/state.js';
import type { Workflow } from '../workflow/workflow.js';
import type { Extension } from './extensions/types.js';
import type { RuntimeDeps } from './facts/fact-loader.js';
import { isAsPinned, settingsAtStart } from './files/settings-files.js';
import { type Result, refused } from './result.js';
import type { RunHandle } from './run-handle.js';

async function presentWorkflow({ workflow }: Run, root: string, extensions: Extension[]): Promise<Workflow> {
  const { loadWorkflow } = await import('./load-workflow.js');
  const file = workflow.source && resolve(root, workflow.source);
  const loaded = await loadWorkflow(file && entryAt(file) ? file : workflow.name, { root, extensions });
  return JSON.parse(JSON.stringify({ ...loaded.workflow, project_folders: workflow.project_folders }));
}

/** The keys and phases in which two workflows differ. */
function differences(pinned: Workflow, present: Workflow): string[] {
  const partsOf = ({ phases, source: _, own_files, ...rest }: Workflow): Map<string, unknown> =>
    new Map([
      ["the workflow's files", own_files],
      ...Object.entries(JSON.parse(JSON.stringify(rest))),
      ['the order of the phases', phases.map(({ id }) => id)],
      ...phases.map((phase): [string, unknown] => [`the phase ${phase.id}`, JSON.parse(JSON.stringify(phase))]),
    ]);
  const [was, is] = [partsOf(pinned), partsOf(present)];
  return [...new Set([...was.keys(), ...is.keys()])].filter((key) => !isDeepStrictEqual(was.get(key), is.get(key)));
}

const isSameTeam = ({ state }: Run, team: TeamRules): boolean => JSON.stringify(state.team) === JSON.stringify(team);

/** What differs between an open run's pinned workflow and the project's. That is loaded only if one of its files may have changed. */
export async function changedSincePinned(handle: RunHandle, { extensions, teamRules }: RuntimeDeps): Promise<string[]> {
  const run = await handle.read();
  const { workflow, state } = run;
  const { home } = handle.project;
  const files = [
    join(home, PROJECT_FILE),
    ...[workflow.source ?? [], workflow.own_files].flat().map((file) => resolve(home, file)),
  ];
  const isNewer = (file: string): boolean =>
    (entryAt(file)?.ctimeMs ?? 0) > Date.parse(state.pinnedAt) &&
    !isAsPinned(state.settings, home, relative(home, file));
  if (!isOpen(state.status) || state.parent || !files.some(isNewer)) return [];
  return presentWorkflow(run, home, extensions).then(
    async (present) => [
      ...differences(workflow, present),
      ...(isSameTeam(run, await teamRules()) ? [] : ['the review rules or notifications']),
    ],
    (error) => (error instanceof RunthroughError ? ['its files, which no longer load'] : Promise.reject(error)),
  );
}

/** Pins the workflow and settings as the main checkout has them now. */
export async function repinRun(
  handle: RunHandle,
  { extensions, teamRules }: RuntimeDeps,
  by: Person,
  note?: string,
): Promise<Result> {
  const run = await handle.open();
  const { project } = handle;
  if (run.state.parent)
    return refused('not_allowed', `A child has the workflow that its parent pinned. Repin ${run.state.parent.root}.`);
  const workflow = await presentWorkflow(run, project.home, extensions);
  const { base, settings: pinned } = run.state;
  const checkout = { root: project.home, env: project.env };
  const settings = base === undefined ? undefined : await settingsAtStart(checkout, workflow, base);
  const isNowCommitted = (settings?.uncommitted.length ?? 0) < (pinned?.uncommitted.length ?? 0);
  const team = await teamRules();
  if (differences(run.workflow, workflow).length === 0 && !isNowCommitted && isSameTeam(run, team))
    return refused('nothing_to_do', 'The run has the present workflow and settings already.');
  return handle.perform({ kind: 'repin', by, note, workflow, settings, ...team }, run);
}

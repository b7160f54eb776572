import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as z from 'zod/mini';
import { checkOptions, LIST } from '../../base/check-arguments.js';
import { RunthroughError } from '../../base/errors.js';
import { removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { worktreeAround } from '../../base/fs/paths.js';
import { firstLine } from '../../base/text/printable.js';
import type { Run } from '../../engine/commands.js';
import type { Extension } from '../../runtime/extensions/types.js';
import { scrubberFor } from '../../runtime/facts/command-recording.js';
import { secretSourcesOf } from '../../runtime/guard/project-access.js';
import type { Runtime } from '../../runtime/runtime.js';
import { locateWorkflow, shippedFolder, WORKFLOW_FILE } from '../../workflow/load/locate.js';
import { isPrivate } from '../../workflow/privacy.js';
import { phaseIdsOf } from '../../workflow/workflow.js';
import { childAt } from '../child-address.js';
import { SCENARIOS } from '../load/discover.js';
import { workflowFor } from '../load/load.js';
import { fileForStored } from '../load/sequential-delivery.js';
import { playScenario, type ScenarioResult } from '../play/play-scenario.js';
import type { StepExpectation } from '../scenario.js';
import { isRunEvent, matcherOf, walkOf } from '../trace.js';
import { isAutomatic, isForTeam, recordedCommandsOf } from './recorded-commands.js';
import { FilePlaceholders, writeFixtures, writeSettings } from './recorded-project.js';
import { replayCommand, reviewersOf } from './replay-command.js';
import { saveScenario } from './save.js';
import { ScenarioBuilder } from './scenario-builder.js';

/** Where and how `recordRun` writes a scenario. */
export interface RecordOptions {
  /** The scenario's folder. If it is named `scenarios`, a subfolder named after the run is used. */
  out: string;
  /** A file, folder or shipped name. Default: the workflow that the run was started from. */
  workflow?: string;
  extensions?: Extension[];
  /** Scenarios are meant to be committed, so a run with private artifacts is recorded only if this is set. */
  withPrivate?: boolean;
}

/** Writes a run as a scenario that expects the same trace, and resolves to the result of playing that. */
export async function recordRun(runtime: Runtime, id: string, options: RecordOptions): Promise<ScenarioResult> {
  checkOptions(options, { out: z.string(), workflow: z.string(), extensions: LIST, withPrivate: z.boolean() }, ['out']);
  const handle = runtime.handle(id);
  const { run, facts } = await handle.view();
  const { state } = run;
  if (state.parent)
    throw new RunthroughError(
      'usage',
      `${id} is a child run, and is recorded with its parent. Record ${state.parent.root}.`,
    );
  const scrub = scrubberFor(handle.project, await secretSourcesOf(handle.project));
  const entries = (await runtime.log(id)).filter(({ seq }) => seq <= state.seq);
  const history = await recordedCommandsOf(handle, entries, scrub, facts.files.isWritable);
  const [secret] = history.flatMap(({ artifacts, child }) => {
    const { workflow } = childAt(run.workflow, child.map(({ phase, name }) => `${phase}/${name}`).join('/')) ?? run;
    return [...artifacts.keys()].filter((path) => isPrivate(workflow, path));
  });
  const hadWorktrees = entries.some((entry) => entry.event === 'child.finished' && entry.update);
  if (secret !== undefined && !options.withPrivate) {
    const remedy = 'To copy it into the scenario anyway, add --with-private (in code, withPrivate).';
    const problem = `This run has the private artifact ${secret}, so nothing was written.`;
    throw new RunthroughError('usage', `${problem} ${remedy}`);
  }
  const workflowFile = workflowFileOf(run, checkoutsOf(options.out, runtime.root), options.workflow);
  const project = temporaryFolder('recording');
  let builder: ScenarioBuilder | undefined;
  try {
    const versions = new FilePlaceholders(history, (path) => facts.reader.nameAt(path) !== undefined);
    const plain = await workflowFor(workflowFile, undefined, options);
    const needsProject = [
      await writeFixtures(project, facts, plain.extensions),
      versions.writeFirst(project),
      hadWorktrees,
      writeSettings(project, scrub(run.workflow), plain.workflow),
    ].includes(true);
    const own = needsProject ? project : undefined;
    const { tier, skip } = state;
    // The recorded command was scrubbed of the project's path at that time, which may have changed since.
    const task = history[0]?.command.kind === 'start' ? history[0].command.task : scrub(state.task);
    const loaded = await workflowFor(workflowFile, own, options);
    const reviewers = reviewersOf(history);
    const inputs = scrub(
      Object.fromEntries(
        Object.entries(state.inputs).filter(([name, value]) => loaded.workflow.inputs?.[name]?.default !== value),
      ),
    );
    builder = new ScenarioBuilder({ ...loaded, workflowFile, project: own, task, tier, inputs, skip, reviewers });
    for (const recorded of history) await replayCommand(builder, recorded, versions, run);

    const expect: StepExpectation = {
      status: state.status,
      phase: state.phase,
      phases: walkOf(entries),
      decisions: scrub(facts.decisions().map(({ type, subject }) => ({ type, subject }))),
      events: entries
        .filter((entry) => isRunEvent(entry) || entry.seq > (history[1]?.entries[0]?.seq ?? state.seq))
        // Children that worked at the same time may finish in another order.
        .filter(
          (entry) =>
            entry.event !== 'hook.delivered' &&
            entry.event !== 'pull_request.updated' &&
            !isAutomatic(entry) &&
            !isForTeam(entry),
        )
        .map(matcherOf),
    };
    const description = `A recording of the run "${firstLine(id, 80)}", up to entry ${state.seq}.`;
    const out = basename(resolve(options.out)) === SCENARIOS ? resolve(options.out, id) : resolve(options.out);
    const file = saveScenario(builder, { description, expect, ownProject: own }, out);
    return await playScenario(file, { extensions: options.extensions });
  } finally {
    builder?.close();
    removeFolder(project);
  }
}

/** A scenario saved in a worktree refers to that worktree's files, so that it still finds them after a merge. */
function checkoutsOf(out: string, root: string): string[] {
  const around = worktreeAround(out);
  return around?.root === root ? [around.top, root] : [root];
}

function workflowFileOf({ workflow }: Run, roots: string[], given: string | undefined): string {
  const sources = roots.map((root) => workflow.source && resolve(root, workflow.source));
  const source = sources.find((one) => one && existsSync(one)) ?? sources.at(-1);
  const moved = source?.endsWith(join('workflows', workflow.name, WORKFLOW_FILE))
    ? shippedFolder(workflow.name)
    : undefined;
  const name = given ?? (source && existsSync(source) ? source : moved);
  const file = name && locateWorkflow(name, '.');
  if (file) return fileForStored(file, () => JSON.stringify(phaseIdsOf(workflow)));
  const problem = given ? `There is no workflow "${given}".` : `The workflow ${workflow.name} was moved or deleted.`;
  throw new RunthroughError('usage', `${problem} Name its file or folder with --workflow.`);
}

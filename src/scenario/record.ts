import { existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { RunthroughError } from '../base/errors.js';
import { removeFolder } from '../base/files.js';
import { firstLine } from '../base/printable.js';
import type { Run } from '../engine/commands.js';
import { verdictOf } from '../engine/comment-verdict.js';
import type { Entry } from '../engine/entries.js';
import { contentOf } from '../runtime/artifact-content.js';
import type { Extension } from '../runtime/extension.js';
import type { Runtime } from '../runtime/runtime.js';
import { scrubberFor } from '../runtime/tape.js';
import { locateWorkflow, shippedFolder } from '../workflow/locate.js';
import { artifactPathOf } from '../workflow/privacy.js';
import { EXECUTION_LOG } from '../workflow/workflow.js';
import { deedOf } from './deed-of.js';
import { SCENARIOS } from './discover.js';
import { workflowFor } from './load.js';
import type { Deed } from './perform.js';
import { type Moment, momentsOf } from './recorded-moments.js';
import { ProjectVersions, writeSettings } from './recorded-project.js';
import { Rehearsal } from './rehearsal.js';
import { playScenario, type ScenarioResult } from './run.js';
import { saveScenario } from './save.js';
import { type Expectation, RUN } from './scenario.js';
import { isOwn, matcherOf, walkOf } from './trace.js';

export interface RecordOptions {
  /** The scenario's folder. In one named `scenarios`, it gets a folder named after the run. */
  out: string;
  /** A file, folder or shipped name. Default: the workflow that the run was started from. */
  workflow?: string;
  extensions?: Extension[];
}

/** Writes a run as a scenario that expects the same trace, and resolves to the result of playing that. */
export async function recordRun(runtime: Runtime, id: string, options: RecordOptions): Promise<ScenarioResult> {
  const driver = runtime.driver(id);
  const { run, facts } = await driver.view();
  const { folder } = driver.journal;
  const { state } = run;
  const scrub = scrubberFor(folder.project);
  const entries = (await runtime.log(id)).filter(({ seq }) => seq <= state.seq);
  const moments = momentsOf(folder, entries, scrub);
  const workflowFile = workflowFileOf(run, runtime.root, options.workflow);
  const project = mkdtempSync(join(tmpdir(), 'runthrough-'));
  let rehearsal: Rehearsal | undefined;
  try {
    const versions = new ProjectVersions(moments, (path) => facts.look.nameAt(path) !== undefined);
    const plain = await workflowFor(workflowFile, undefined, options);
    const needsProject = [
      versions.writeFirst(project),
      writeSettings(project, scrub(run.workflow), plain.workflow),
    ].includes(true);
    const own = needsProject ? project : undefined;
    const { task, tier, skip } = scrub({ task: state.task, tier: state.tier, skip: state.skip });
    const loaded = await workflowFor(workflowFile, own, options);
    rehearsal = new Rehearsal({
      ...loaded,
      workflowFile,
      project: own,
      task,
      tier,
      skip,
      reviewers: reviewersOf(moments),
    });
    for (const moment of moments) await replay(rehearsal, moment, versions, run);

    const expect: Expectation = {
      status: state.status,
      phase: state.phase,
      phases: walkOf(entries),
      decisions: scrub(facts.decisions().map(({ type, subject }) => ({ type, subject }))),
      events: entries
        .filter((entry) => isOwn(entry) || entry.seq > (moments[1]?.entries[0]?.seq ?? state.seq))
        .filter(({ event }) => event !== 'hook.delivered')
        .map(matcherOf),
    };
    const description = `The run "${firstLine(id, 80)}" as it went, up to its entry ${state.seq}.`;
    const out = basename(resolve(options.out)) === SCENARIOS ? resolve(options.out, id) : resolve(options.out);
    return await playScenario(saveScenario(rehearsal, { description, expect, ownProject: own }, out), options);
  } finally {
    rehearsal?.close();
    removeFolder(project);
  }
}

function workflowFileOf({ workflow }: Run, root: string, given: string | undefined): string {
  const source = workflow.source && resolve(root, workflow.source);
  const moved = source?.endsWith(join('workflows', workflow.name, 'workflow.yaml'))
    ? shippedFolder(workflow.name)
    : undefined;
  const name = given ?? (source && existsSync(source) ? source : moved);
  const file = name && locateWorkflow(name, '.');
  if (file) return file;
  const fault = given
    ? `There is no workflow "${given}".`
    : `The file of the workflow ${workflow.name} is not where it was.`;
  throw new RunthroughError('usage', `${fault} Name its file or folder with --workflow.`);
}

/** The one who started the run comes first, as in a scenario, unless a comment of theirs was turned away. */
function reviewersOf(moments: Moment[]): string[] {
  const outsiders = moments.flatMap(({ entries: [first] }) => (isUnauthorized(first) ? first?.actor : []));
  const names = moments.flatMap(({ command, entries: [first] }) => {
    if (command.kind === 'start' && outsiders.includes(command.by.name)) return [];
    if (command.kind !== 'comment') return 'by' in command ? command.by.name : [];
    return first?.event === 'comment.ignored' && first.reason !== 'no_verdict' ? [] : command.comment.author;
  });
  return [...new Set(names)];
}

function isUnauthorized(entry: Entry | undefined): boolean {
  return entry?.event === 'comment.ignored' && entry.reason === 'unauthorized';
}

async function replay(
  rehearsal: Rehearsal,
  moment: Moment,
  versions: ProjectVersions,
  { workflow, state }: Run,
): Promise<void> {
  const { command, entries, results } = moment;
  for (const [name, result] of results) await rehearsal.script({ name, ...result });
  if (command.kind === 'start') return void (await rehearsal.start());

  // An outage is put just before the command whose effects met it. Any further turn of it came by `advance`.
  const outages = entries.flatMap(({ event }) => (isOwn({ event }) ? [] : event === 'hook.degraded'));
  const [first, ...turns] = outages.filter((isDown, index) => isDown !== outages[index - 1]);
  const setTracker = async (isDown: boolean): Promise<unknown> =>
    isDown !== rehearsal.stage.tracker.down && rehearsal.do({ kind: 'tracker', value: isDown ? 'down' : 'up' });
  if (first !== undefined) await setTracker(first);

  // What an audit found comes last and in its order, each as the agent's doing.
  const found = command.kind === 'audit' ? command.found.map(({ path }) => path) : [];
  const changes = [
    ...changedArtifacts(rehearsal, moment).map(([artifact, content]) => ({
      target: { artifact },
      content,
      path: artifactPathOf(workflow, state.id, artifact),
    })),
    ...versions.changesAt(moment).map(([path, content]) => ({ target: { path }, content, path })),
  ].sort((a, b) => found.indexOf(a.path) - found.indexOf(b.path));
  for (const { target, content, path } of changes)
    await rehearsal.put(target, content, found.includes(path) ? 'agent' : undefined);

  const deed = await deedFor(rehearsal, moment);
  const blocked = entries.find((entry) => entry.event === 'gate.blocked');
  if (deed) await rehearsal.do(deed, { outcome: blocked ? 'blocked' : 'accepted', reasons: blocked?.reasons ?? [] });
  for (const isDown of turns) if (await setTracker(isDown)) await rehearsal.do({ kind: 'advance', value: {} });
}

/** Removals come first, since a file may take the place of a folder. */
function changedArtifacts({ stage }: Rehearsal, { artifacts }: Moment): [string, Buffer | null][] {
  const look = stage.artifacts();
  const gone = look.paths().filter((path) => path !== EXECUTION_LOG && !artifacts.has(path));
  const present = [...artifacts].map(([path, read]): [string, Buffer] => [path, read()]);
  return [
    ...gone.map((path): [string, null] => [path, null]),
    ...present.filter(([path, bytes]) => look.get(path)?.hash !== contentOf(path, bytes, false).hash),
  ];
}

async function deedFor({ stage }: Rehearsal, { command, entries }: Moment): Promise<Deed | undefined> {
  const [first] = entries as [Entry];
  if (command.kind === 'start' || command.kind === 'audit') return undefined;
  if (command.kind === 'retract' && first.event === 'decision.retracted') return deedOf({ ...command, ...first });
  if (command.kind !== 'comment') return deedOf(command);
  const { author: name, body } = command.comment;
  // Anyone at the terminal may review, listed or not, and a scenario has only the list.
  const isListed = stage.scenario.reviewers.some((one) => one.toLowerCase() === name.toLowerCase());
  const author = isListed && isUnauthorized(first) ? `${name} (not listed)` : name;
  const { review, question } = await stage.runtime.status(RUN);
  // A comment that was written before the review or question opened did not count, and a scenario's always comes after.
  const wouldCount = question !== undefined || (review && ['approve', 'changes'].includes(verdictOf(body).verdict));
  const wasEarly = first.event === 'comment.ignored' && first.reason === 'no_verdict' && wouldCount;
  return { kind: 'comment', value: { body: wasEarly ? '' : body, author } };
}

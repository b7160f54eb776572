import { contentOf } from '../../checkout/artifacts/content.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { verdictOf } from '../../engine/rules/comment-verdict.js';
import { scriptedProofSchema } from '../../proof/workflow/scripted-schema.js';
import { artifactPathOf } from '../../workflow/privacy.js';
import { coveredBy, EXECUTION_LOG } from '../../workflow/workflow.js';
import type { StepInput } from '../run/perform-step.js';
import { RUN } from '../scenario.js';
import { isRunEvent } from '../trace.js';
import type { RecordedCommand } from './recorded-commands.js';
import type { ProjectVersions } from './recorded-project.js';
import type { ScenarioBuilder } from './scenario-builder.js';
import { stepFromCommand } from './step-from-command.js';

/** The one who started the run comes first, as in a scenario, unless a comment of theirs was turned away. */
export function reviewersOf(moments: RecordedCommand[]): string[] {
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

/** Brings the world to what one command of a run saw, and gives that command. */
export async function replayCommand(
  rehearsal: ScenarioBuilder,
  moment: RecordedCommand,
  versions: ProjectVersions,
  { workflow, state }: Run,
): Promise<void> {
  const { command, entries, results } = moment;
  for (const [name, { proof, ...result }] of results)
    await rehearsal.scriptCommand({ name, ...result, proof: scriptedProofSchema.safeParse(proof).data });
  if (command.kind === 'start') return void (await rehearsal.start());

  // An outage is put just before the command whose effects met it. Any further turn of it came by `advance`.
  const outages = entries.flatMap(({ event }) => (isRunEvent({ event }) ? [] : event === 'hook.degraded'));
  const [first, ...turns] = outages.filter((isDown, index) => isDown !== outages[index - 1]);
  const setTracker = async (isDown: boolean): Promise<unknown> =>
    isDown !== rehearsal.environment.tracker.down &&
    rehearsal.addStep({ kind: 'tracker', value: isDown ? 'down' : 'up' });
  if (first !== undefined) await setTracker(first);

  // What an audit found comes last and in its order, each as the agent's doing.
  const found = command.kind === 'audit' ? command.found.map(({ path }) => path) : [];
  const changes = [
    ...(await changedArtifacts(rehearsal, moment)).map(([artifact, content]) => ({
      target: { artifact },
      content,
      path: artifactPathOf(workflow, state.id, artifact),
    })),
    ...versions.changesAt(moment).map(([path, content]) => ({ target: { path }, content, path })),
  ].sort((a, b) => found.indexOf(a.path) - found.indexOf(b.path));
  for (const { target, content, path } of changes)
    await rehearsal.setFile(target, content, found.includes(path) ? 'agent' : undefined);

  const deed = await deedFor(rehearsal, moment);
  const blocked = entries.find((entry) => entry.event === 'gate.blocked');
  if (deed)
    await rehearsal.addStep(deed, { outcome: blocked ? 'blocked' : 'accepted', reasons: blocked?.reasons ?? [] });
  for (const isDown of turns) if (await setTracker(isDown)) await rehearsal.addStep({ kind: 'advance', value: {} });
}

/** Removals come first, since a file may take the place of a folder. */
async function changedArtifacts(
  { environment: stage }: ScenarioBuilder,
  { artifacts, unchanged }: RecordedCommand,
): Promise<[string, Buffer | null][]> {
  const look = stage.artifacts();
  const gone = look.paths().filter((path) => path !== EXECUTION_LOG && !artifacts.has(path));
  // The extension generates its files anew, perhaps with another time or run in them.
  const generated = stage.scenario.workflow.phases.flatMap((phase) => phase.generated);
  const isInPlace = (path: string): boolean =>
    unchanged.has(path) && coveredBy(generated, path) && look.get(path) !== undefined;
  const present: [string, Buffer][] = [];
  for (const [path, read] of artifacts) if (!isInPlace(path)) present.push([path, await read()]);
  return [
    ...gone.map((path): [string, null] => [path, null]),
    ...present.filter(([path, bytes]) => look.get(path)?.hash !== contentOf(path, bytes, false).hash),
  ];
}

async function deedFor(
  { environment: stage }: ScenarioBuilder,
  { command, entries }: RecordedCommand,
): Promise<StepInput | undefined> {
  const [first] = entries as [Entry];
  if (command.kind === 'start' || command.kind === 'audit') return undefined;
  if (command.kind === 'retract' && first.event === 'decision.retracted')
    return stepFromCommand({ ...command, ...first });
  if (command.kind !== 'comment') return stepFromCommand(command);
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

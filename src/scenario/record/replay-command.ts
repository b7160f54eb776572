import { contentOf } from '../../checkout/artifacts/content.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { verdictOf } from '../../engine/rules/comment-verdict.js';
import { scriptedProofSchema } from '../../proof/workflow/scripted-schema.js';
import { artifactPathOf } from '../../workflow/privacy.js';
import { coveredBy, EXECUTION_LOG } from '../../workflow/workflow.js';
import { addressOf } from '../child-address.js';
import type { ScenarioEnvironment } from '../run/environment.js';
import type { ScenarioStepInput } from '../run/perform-step.js';
import { isRunEvent } from '../trace.js';
import type { RecordedCommand } from './recorded-commands.js';
import type { FilePlaceholders } from './recorded-project.js';
import type { ScenarioBuilder } from './scenario-builder.js';
import { inChild, stepFromCommand } from './step-from-command.js';

/** A run's reviewers. Whoever started it comes first, unless one of their comments was ignored as unauthorized. */
export function reviewersOf(history: RecordedCommand[]): string[] {
  const outsiders = history.flatMap(({ entries: [first] }) => (isUnauthorized(first) ? first?.actor : []));
  const names = history.flatMap(({ command, entries: [first] }) => {
    if (command.kind === 'start' && outsiders.includes(command.by.name)) return [];
    if (command.kind !== 'comment') return 'by' in command ? command.by.name : [];
    return first?.event === 'comment.ignored' && first.reason !== 'no_verdict' ? [] : command.comment.author;
  });
  return [...new Set(names)];
}

function isUnauthorized(entry: Entry | undefined): boolean {
  return entry?.event === 'comment.ignored' && entry.reason === 'unauthorized';
}

/** Adds the steps that recreate what a recorded command read, and then the step for the command itself. */
export async function replayCommand(
  builder: ScenarioBuilder,
  recorded: RecordedCommand,
  versions: FilePlaceholders,
  { workflow, state }: Run,
): Promise<void> {
  const { command, entries, results, child } = recorded;
  for (const [name, { proof, ...result }] of results)
    await builder.scriptCommand({ name, ...result, proof: scriptedProofSchema.safeParse(proof).data });
  if (command.kind === 'start') return void (await builder.start());

  const address = addressOf(builder.setup.workflow, child);
  const id = await builder.environment.runAt(address);
  const folder = child.map(({ phase, name }) => `${phase}/${name}/`).join('');

  // An outage starts just before the command whose deliveries met it. Any later change of state came from `advance`.
  const outages = entries.flatMap(({ event }) =>
    isRunEvent({ event }) || event === 'child.waiting' ? [] : event === 'hook.degraded',
  );
  const [first, ...turns] = outages.filter((isDown, index) => isDown !== outages[index - 1]);
  const setTracker = async (isDown: boolean): Promise<unknown> =>
    isDown !== builder.environment.tracker.down && builder.addStep({ kind: 'tracker', value: isDown ? 'down' : 'up' });
  if (first !== undefined) await setTracker(first);

  // The changes that an audit found come last, in the audit's order, and are attributed to the agent.
  const found = command.kind === 'audit' ? command.found.map(({ path }) => path) : [];
  const changes = [
    ...(await changedArtifacts(builder.environment, id, recorded)).map(([artifact, content]) => ({
      target: { in: address, artifact },
      content,
      path: artifactPathOf(workflow, state.id, folder + artifact),
    })),
    ...versions.changesAt(recorded).map(([path, content]) => ({ target: { in: address, path }, content, path })),
  ].sort((a, b) => found.indexOf(a.path) - found.indexOf(b.path));
  for (const { target, content, path } of changes)
    await builder.setFile(target, content, found.includes(path) ? 'agent' : undefined);

  const step = await stepFor(builder.environment, id, recorded);
  const blocked = entries.find((entry) => entry.event === 'gate.blocked');
  if (step)
    await builder.addStep(inChild(step, address), {
      outcome: blocked ? 'blocked' : 'accepted',
      reasons: blocked?.reasons ?? [],
    });
  for (const isDown of turns) if (await setTracker(isDown)) await builder.addStep({ kind: 'advance', value: {} });
}

/** Removals come first, since a file may take the place of a folder. */
async function changedArtifacts(
  environment: ScenarioEnvironment,
  id: string,
  { artifacts, unchanged }: RecordedCommand,
): Promise<[string, Buffer | null][]> {
  const [reader, workflow] = [environment.artifacts(id), environment.workflowOf(id)];
  const gone = reader.paths().filter((path) => path !== EXECUTION_LOG && !artifacts.has(path));
  // The extension regenerates its files, perhaps with another time or run id in them.
  const generated = workflow.phases.flatMap((phase) => phase.generated);
  const isInPlace = (path: string): boolean =>
    unchanged.has(path) && coveredBy(generated, path) && reader.get(path) !== undefined;
  const present: [string, Buffer][] = [];
  for (const [path, read] of artifacts) if (!isInPlace(path)) present.push([path, await read()]);
  return [
    ...gone.map((path): [string, null] => [path, null]),
    ...present.filter(([path, bytes]) => reader.get(path)?.hash !== contentOf(workflow, path, bytes).hash),
  ];
}

async function stepFor(
  environment: ScenarioEnvironment,
  id: string,
  recorded: RecordedCommand,
): Promise<ScenarioStepInput | undefined> {
  const { command, entries } = recorded;
  const [first] = entries as [Entry];
  if (command.kind === 'start' || command.kind === 'audit') return undefined;
  if (command.kind === 'retract' && first.event === 'decision.retracted')
    return stepFromCommand({ ...command, ...first });
  if (command.kind !== 'comment') return stepFromCommand(command);
  const { author: name, body } = command.comment;
  // Anyone at the terminal may review, listed or not, but a scenario has only the list.
  const isListed = environment.scenario.reviewers.some((one) => one.toLowerCase() === name.toLowerCase());
  const author = isListed && isUnauthorized(first) ? `${name} (not listed)` : name;
  const { review, question } = await environment.runtime.status(id);
  // A comment from before the review or question opened did not count, but a scenario's comment always comes after.
  const wouldCount = question !== undefined || (review && ['approve', 'changes'].includes(verdictOf(body).verdict));
  const wasEarly = first.event === 'comment.ignored' && first.reason === 'no_verdict' && wouldCount;
  return { kind: 'comment', value: { body: wasEarly ? '' : body, author } };
}

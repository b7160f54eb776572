import { bullets, fenced } from '../../base/text/markdown.js';
import type { Run } from '../../engine/commands.js';
import { truncateList } from '../../engine/rules/locks.js';
import { currentChildren, isOpen, phaseState, type Status, unfinishedChildren } from '../../engine/state.js';
import { isChildArtifact } from '../../workflow/children.js';
import { commandsRunBy, describeCondition, describeGate, leavesOf } from '../../workflow/condition.js';
import { type InputValue, withInputs } from '../../workflow/inputs.js';
import { seesReasons } from '../../workflow/privacy.js';
import {
  artifactsOf,
  coveredBy,
  decisionTypesOf,
  describeCommand,
  effectiveAdvance,
  lookUp,
  type Phase,
  phaseOf,
  positionOf,
} from '../../workflow/workflow.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { type SandboxInput, sandboxSettingsOf } from '../guard/scope.js';
import { shellOf } from '../guard/shell-rules.js';
import { historiesOf, placeOf, type RunHistory } from './task-history.js';
import { fitDocument } from './truncate.js';

/** What the agent should do next, for each status of the run. */
export const WHAT_NOW: Record<Status, string> = {
  working: 'Do the work of this phase, then call `complete`. If the task leaves something open, call `ask`.',
  awaiting_review: 'This phase is with a reviewer. Stop here, and change nothing.',
  awaiting_input: 'A reviewer has yet to answer. Stop here, and change nothing.',
  halted: 'A reviewer must reopen a phase. Stop here.',
  complete: 'There is nothing left to do.',
  cancelled: 'There is nothing left to do.',
};

const PART_ONLY = 'Other agents do the rest of it. Do only your own task.';

type Section = [title: string, body: string | undefined];

/** All that the agent needs for the current phase. */
export async function taskDocument(facts: FactLoader, isInCopy = false): Promise<string> {
  const { rules, progress } = await taskDocumentParts(facts, isInCopy);
  return `${[...rules, ...progress].join('\n\n')}\n`;
}

/** The document's sections. `rules` are the task and what holds for the whole phase, and `progress` is the rest. */
export async function taskDocumentParts(
  facts: FactLoader,
  isInCopy: boolean,
): Promise<Record<'rules' | 'progress', string[]>> {
  const { run, storage } = facts;
  const { workflow, state } = run;
  const situation = `The run ${state.id} is ${state.status}. ${state.tier ? `Its tier is ${state.tier}. ` : ''}${WHAT_NOW[state.status]}`;
  if (state.phase === undefined)
    return { rules: fitDocument([`# ${state.id}\n\n${situation}`, `## Task\n\n${state.task}`], []), progress: [] };

  const phase = phaseOf(workflow, state.phase);
  const place = (artifact: string): string => placeOf(facts, artifact, isInCopy);
  const histories = await historiesOf(facts, isInCopy);
  const all = <Key extends Exclude<keyof RunHistory, 'task'>>(key: Key): RunHistory[Key] =>
    histories.flatMap((history): unknown[] => history[key]) as RunHistory[Key];
  const [, ...widerTasks] = new Set(histories.map(({ task }) => task));
  const passages = all('passages').filter(
    ({ title }, at, list) => !list.slice(0, at).some((one) => one.title === title && state.parent),
  );
  const ownWork: Section[] = [
    ['Instructions', isOpen(state.status) ? withInputs(phase.instructions ?? '', state.inputs, asText) : undefined],
    ['What you may write', writable(phase, place)],
    ['What you may run', commands(run, phase, await sandboxSettingsOf(run, storage.project))],
    ['What you may read', phase.reads && readable(phase)],
  ];
  const sections: Section[] = [
    ['Task', state.task],
    [
      'The larger task that it is a part of',
      widerTasks.length > 0 ? [PART_ONLY, ...widerTasks.map((task) => fenced(task))].join('\n\n') : undefined,
    ],
    ...(currentChildren(state) ? [await childrenSection(facts)] : ownWork),
    ['The gate', gate(run, phase)],
    ['Why the last attempt was blocked', bullets(blockedBecause(run, phase))],
    ['Feedback, latest first', all('feedback').join('\n\n')],
    ['Decisions', bullets(all('decisions'))],
    ['What reviewers said, latest first', all('exchanges').join('\n\n')],
    ...passages.map(({ title, body }): Section => [title, body]),
  ];
  const name = phase.name === phase.id ? phase.id : `${phase.name} (${phase.id})`;
  const heading = `# Phase ${positionOf(workflow, phase.id) + 1} of ${workflow.phases.length}: ${name}\n\n${situation}`;
  const written = sections.flatMap(([title, body]) => (body?.trim() ? [`## ${title}\n\n${body.trimEnd()}`] : []));
  const parts = fitDocument([heading, ...written], all('files'));
  const end = parts.findIndex((part) => part.startsWith('## The gate')) + 1;
  return { rules: parts.slice(0, end), progress: parts.slice(end) };
}

/** A value of several lines is fenced, so that it cannot pass for a section of the document. */
const asText = (value: InputValue): string =>
  /[\n\r]/.test(String(value)) ? `\n\n${fenced(String(value))}\n\n` : String(value);

async function childrenSection(facts: FactLoader): Promise<Section> {
  const unfinished = unfinishedChildren(facts.run.state);
  const waiting = unfinished.length > 0 ? await facts.ask(() => facts.unfinished(unfinished)) : [];
  const how =
    'Child runs do the work of this phase, each with a task document of its own. It can be claimed once all have finished.';
  return ['Children', waiting.length > 0 ? `${how}\n\n${bullets(truncateList(waiting))}` : 'Every child has finished.'];
}

function writable(phase: Phase, path: (artifact: string) => string): string {
  const secrets = phase.private.filter((name) => !artifactsOf(phase).includes(name));
  const role = (name: string): string => {
    if (coveredBy(phase.generated, name)) return 'generated for you; do not write it';
    return phase.artifacts_out.includes(name) ? 'required' : 'optional';
  };
  const items = [
    ...artifactsOf(phase)
      .filter((name) => !isChildArtifact(phase, name))
      .map((name) => `\`${path(name)}\` (${role(name)})`),
    ...secrets.map((name) => `\`${path(name)}\` (the place of the private ${name})`),
    ...phase.ticks.map((name) => `\`${path(name)}\` (checkbox marks only, if it exists)`),
    ...(phase.appends ?? []).map((name) => `\`${path(name)}\` (only new lines at its end, if it exists)`),
    ...phase.writes.map((glob) => (glob.startsWith('!') ? `but not \`${glob.slice(1)}\`` : `\`${glob}\``)),
  ];
  return items.length > 0 ? `Only these, from the project root:\n\n${bullets(items)}` : 'Nothing.';
}

function commands(
  run: Run,
  phase: Phase,
  { isOff, settings }: Pick<SandboxInput, 'isOff' | 'settings'>,
): string | undefined {
  const shell = shellOf(run);
  if (shell !== true && shell.length === 0) return undefined;
  const { base } = run.state;
  const opened = [
    ...(settings.network === 'all' ? ['the whole network'] : settings.network),
    ...settings.ports.map((port) => `port ${port}`),
    ...[...settings.read, ...settings.write].map((path) => `\`${path}\``),
  ];
  const sandbox = [
    `They run in a sandbox, where the project is ${phase.writes.length > 0 ? 'writable, within what you may write' : 'read-only'}.`,
    'Write and tick artifacts with your file tools.',
    "Git's history is read-only, so do not stage, commit or stash.",
    'Each command gets a fresh home and /tmp, and every process ends with it, so start a server and its client in one command.',
    `Beyond the project, it reaches the project's package registries${opened.map((one) => `, ${one}`).join('')}.`,
    'If the sandbox denies something that the work needs, call `ask`.',
  ];
  return [
    shell === true
      ? 'Any command line. Each one starts in the project root.'
      : `Only commands that begin with one of these, with no substitution, redirection or glob:\n\n${bullets(shell.map((words) => `\`${words.join(' ')}\``))}`,
    !isOff && sandbox.join(' '),
    base &&
      !phase.reads &&
      `The run's base is the commit ${base}. Some of the change may be committed, so diff against that.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function readable({ reads = [], reads_at }: Phase): string {
  const globs = reads.map((glob) => `\`${glob}\``).join(', ');
  const rest = globs && `, and ${globs}${reads_at ? ' as they were when the run began' : ''}`;
  return `Only the artifacts, what you may write${rest}.`;
}

function blockedBecause({ workflow, state }: Run, phase: Phase): string[] {
  const isHidden = state.blocked.length > 0 && !seesReasons(workflow, phase, phase.role);
  return (isHidden && state.blockedSummary) || state.blocked;
}

function gate({ workflow, state }: Run, phase: Phase): string {
  const needs = describeGate(phase, state.tier);
  const details = phase.prerequisites.flatMap(leavesOf).flatMap((leaf) => {
    if (leaf.kind === 'file_validates') {
      return [`The schema ${leaf.schema}:\n\n${fenced(JSON.stringify(lookUp(workflow.schemas, leaf.schema)))}`];
    }
    return commandsRunBy(leaf).flatMap((name) => {
      const command = lookUp(workflow.commands, name);
      return command
        ? `The command ${name} is \`${describeCommand({ argv: command.argv.map((word) => withInputs(word, state.inputs)) })}\`. The gate runs it itself.`
        : [];
    });
  });
  const advance = effectiveAdvance(workflow, phase, state.tier, phaseState(state, phase.id).needsPerson);
  const types = decisionTypesOf(workflow, phase.id);
  const { on_blocked } = phase;
  return [
    needs.length > 0 ? `Your claim is accepted only if:\n\n${bullets(needs)}` : 'It has no conditions.',
    ...new Set(details),
    { auto: '', review: 'Then a person reviews it.', auto_if_empty: 'A person reviews it unless it is empty.' }[
      advance
    ],
    phase.review_if && `A person reviews it in any case if ${describeCondition(phase.review_if)}.`,
    on_blocked && `A blocked claim sends the run back to ${on_blocked.reopen}; after ${on_blocked.attempts} it halts.`,
    types.length > 0 &&
      `Decisions that a reviewer can make here, through the \`reviewer_\` tools: ${types.join(', ')}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

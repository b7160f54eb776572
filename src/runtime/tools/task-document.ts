import { entryAt, readIfPresent } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import { bullets, fenced } from '../../base/text/markdown.js';
import { contentOf } from '../../checkout/artifacts/content.js';
import type { Run } from '../../engine/commands.js';
import {
  type Decision,
  isOpen,
  phaseState,
  type ReopenFeedback,
  type ReviewerMessage,
  type Status,
} from '../../engine/state.js';
import { LOCAL_FILES } from '../../store/layout.js';
import { commandsRunBy, describeCondition, describeGate, leavesOf } from '../../workflow/condition.js';
import { artifactPathOf, seesArtifact, seesQuestions, seesReasons } from '../../workflow/privacy.js';
import {
  artifactsOf,
  coveredBy,
  decisionTypesOf,
  describeCommand,
  effectiveAdvance,
  lookUp,
  type Phase,
  phaseOf,
  phasesThrough,
  positionOf,
} from '../../workflow/workflow.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { type SandboxInput, sandboxSettingsOf } from '../guard/scope.js';
import { shellOf } from '../guard/shell-rules.js';
import type { RunStorage } from '../run-storage.js';
import { fitDocument, type InlinedFile, TASK_DOCUMENT_BYTES } from './truncate.js';

/** What the agent should do next, for each status of the run. */
export const WHAT_NOW: Record<Status, string> = {
  working: 'Do the work of this phase, then call `complete`. If the task leaves something open, call `ask`.',
  awaiting_review: 'This phase is with a reviewer. Stop here, and change nothing.',
  awaiting_input: 'A reviewer has yet to answer. Stop here, and change nothing.',
  halted: 'A reviewer must reopen a phase. Stop here.',
  complete: 'There is nothing left to do.',
  cancelled: 'There is nothing left to do.',
};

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
  // An isolated copy holds each artifact under its name from the project root.
  const place = (artifact: string): string => {
    const path = artifactPathOf(workflow, state.id, artifact);
    return isInCopy ? path : fromRoot(storage, storage.project.locate(path)) + (path.endsWith('/') ? '/' : '');
  };
  const decisions = facts.decisions();
  const feedback = [...state.feedback.values()].flat().sort((a, b) => b.seq - a.seq);
  const passages = await facts.host.passages('sections', decisions);
  const sections: [string, string | undefined][] = [
    ['Task', state.task],
    ['Instructions', isOpen(state.status) ? phase.instructions : undefined],
    ['What you may write', writable(phase, place)],
    ['What you may run', commands(run, phase, await sandboxSettingsOf(run, storage.project))],
    ['What you may read', phase.reads && readable(phase)],
    ['The gate', gate(run, phase)],
    ['Why the last attempt was blocked', bullets(blockedBecause(run, phase))],
    ['Feedback, latest first', feedback.map((one) => describeFeedback(run, one)).join('\n\n')],
    ['Decisions', bullets(decisions.map(describeDecision))],
    ['What reviewers said, latest first', exchanges(run)],
    ...passages.map(({ title, body }): [string, string] => [title, body]),
  ];
  const name = phase.name === phase.id ? phase.id : `${phase.name} (${phase.id})`;
  const heading = `# Phase ${positionOf(workflow, phase.id) + 1} of ${workflow.phases.length}: ${name}\n\n${situation}`;
  const written = sections.flatMap(([title, body]) => (body?.trim() ? [`## ${title}\n\n${body.trimEnd()}`] : []));
  const parts = fitDocument(
    [heading, ...written],
    [...artifacts(run, facts, place), ...feedback.flatMap((one) => sentBack(run, storage, one))],
  );
  const end = parts.findIndex((part) => part.startsWith('## The gate')) + 1;
  return { rules: parts.slice(0, end), progress: parts.slice(end) };
}

const fromRoot = ({ project }: RunStorage, file: string): string => within(project.root, file) ?? file;

function writable(phase: Phase, path: (artifact: string) => string): string {
  const secrets = phase.private.filter((name) => !artifactsOf(phase).includes(name));
  const role = (name: string): string => {
    if (coveredBy(phase.generated, name)) return 'generated for you; do not write it';
    return phase.artifacts_out.includes(name) ? 'required' : 'optional';
  };
  const items = [
    ...artifactsOf(phase).map((name) => `\`${path(name)}\` (${role(name)})`),
    ...secrets.map((name) => `\`${path(name)}\` (the place of the private ${name})`),
    ...phase.ticks.map((name) => `\`${path(name)}\` (checkbox marks only, if it exists)`),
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
      return command ? `The command ${name} is \`${describeCommand(command)}\`. The gate runs it itself.` : [];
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

function describeFeedback({ workflow, state }: Run, feedback: ReopenFeedback): string {
  const { from, to, via, by, note, reasons, summary } = feedback;
  const isHidden = summary && !seesReasons(workflow, phaseOf(workflow, from), phaseOf(workflow, state.phase).role);
  const texts = isHidden ? [via === 'blocked' ? '' : note, summary.join('\n')] : [note, reasons.join('\n')];
  const why = {
    reviewer: `${by} reopened ${to}, from ${from}`,
    changes: `${by} requested changes in the review of ${from}`,
    blocked: `The gate of ${from} did not hold`,
    sync: 'The default branch was merged in',
    pull_request: 'The pull request has feedback',
  }[via];
  return [`### ${why}`, ...texts.filter(Boolean).map((text) => fenced(text))].join('\n\n');
}

function describeDecision({ type, subject, detail, rationale, phase, actor }: Decision): string {
  const lines = [`${type}: ${subject} (by ${actor}, in ${phase})`, detail, rationale && `Rationale: ${rationale}`];
  return lines.filter(Boolean).join('\n');
}

/** Replies stay in the prompt after a phase is reopened. A widget's answer or a note is dropped with that phase's decisions. */
function exchanges({ workflow, state }: Run): string {
  const { role } = phaseOf(workflow, state.phase);
  return state.exchanges
    .filter(({ phase }) => seesQuestions(phaseOf(workflow, phase), role))
    .filter(({ kind, seq, phase }) => kind === 'reply' || seq >= (phaseState(state, phase).voidedAt ?? 0))
    .reverse()
    .map((exchange) => describeExchange(exchange, phaseState(state, exchange.phase).approval !== undefined))
    .join('\n\n');
}

const ACTIONS = { accepted: 'accepted changes in', allowed: 'widened the sandbox in' };

function describeExchange({ kind, phase, question, answer, by }: ReviewerMessage, isApproved: boolean): string {
  const since = kind === 'approved' && !isApproved ? ', which has been reopened since' : '';
  const intro =
    question === undefined
      ? `${by} ${lookUp(ACTIONS, kind) ?? kind} ${phase}${since}, and said:`
      : `Asked in ${phase}:\n\n${fenced(question)}\n\n${by} said:`;
  return `${intro}\n\n${fenced(answer)}`;
}

function artifacts({ workflow, state }: Run, facts: FactLoader, place: (artifact: string) => string): InlinedFile[] {
  const { role } = phaseOf(workflow, state.phase);
  return phasesThrough(workflow, state.phase).flatMap((phase) => {
    const { approval, skipped } = phaseState(state, phase.id);
    const files = skipped ? [] : facts.reader.under(artifactsOf(phase));
    return files
      .filter(({ path }) => seesArtifact(workflow, role, path))
      .map(({ path, text, lockHash }) => {
        const intact = approval?.locks.some((lock) => lock.path === path && lock.hash === lockHash);
        const situation = approval
          ? `${intact ? 'approved' : 'changed since it was approved'} in ${phase.id}`
          : 'as it is now';
        return { heading: `${path}, ${situation}`, path: place(path), text };
      });
  });
}

/** The files of the phase that sent the run back, from the archive. */
function sentBack({ workflow, state }: Run, storage: RunStorage, feedback: ReopenFeedback): InlinedFile[] {
  const { seq, from, archived } = feedback;
  const own = artifactsOf(phaseOf(workflow, from));
  return archived
    .filter((path) => coveredBy(own, path) && seesArtifact(workflow, phaseOf(workflow, state.phase).role, path))
    .map((path) => {
      const file = storage.localPath(LOCAL_FILES.archived(seq, path));
      const stats = entryAt(file);
      const bytes = stats?.isFile() && stats.size <= TASK_DOCUMENT_BYTES * 2 ? readIfPresent(file) : undefined;
      const text = bytes && contentOf(path, bytes, false).text;
      return {
        heading: `${path}, as it was when ${from} sent the run back`,
        path: fromRoot(storage, file),
        text,
      };
    });
}

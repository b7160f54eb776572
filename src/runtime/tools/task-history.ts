// The part of a task document that says what has happened so far: feedback, decisions, replies and artifacts.
import { entryAt, readIfPresent } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import { fenced } from '../../base/text/markdown.js';
import { contentOf } from '../../checkout/artifacts/content.js';
import type { Run } from '../../engine/commands.js';
import { fitsLock, lockOn } from '../../engine/rules/locks.js';
import { type Decision, phaseState, type ReopenFeedback, type ReviewerMessage } from '../../engine/state.js';
import { LOCAL_FILES } from '../../store/layout.js';
import { isChildArtifact } from '../../workflow/children.js';
import { artifactPathOf, seesArtifact, seesQuestions, seesReasons } from '../../workflow/privacy.js';
import { artifactsOf, coveredBy, lookUp, NO_AGENT, phaseOf, phasesThrough } from '../../workflow/workflow.js';
import type { Passage } from '../extensions/passage.js';
import type { FactLoader } from '../facts/fact-loader.js';
import type { RunStorage } from '../run-storage.js';
import { type InlinedFile, TASK_DOCUMENT_BYTES } from './truncate.js';

/** What one run of a tree adds to a task document. */
export interface RunHistory {
  task: string;
  feedback: string[];
  decisions: string[];
  exchanges: string[];
  passages: Passage[];
  files: InlinedFile[];
}

/** Where an artifact is, as an agent should name it. An isolated copy holds each under its name from the project root. */
export function placeOf(
  { run: { workflow, state }, storage }: FactLoader,
  artifact: string,
  isInCopy: boolean,
): string {
  const path = artifactPathOf(workflow, state.id, artifact);
  return isInCopy ? path : fromRoot(storage, storage.project.locate(path)) + (path.endsWith('/') ? '/' : '');
}

const fromRoot = ({ project }: RunStorage, file: string): string => within(project.root, file) ?? file;

/** A child has no role in the runs above it, so it sees nothing of theirs that is private. */
function withoutRole({ workflow, state }: Run): Run {
  const phases = workflow.phases.map((phase) => (phase.id === state.phase ? { ...phase, role: NO_AGENT } : phase));
  return { workflow: { ...workflow, phases }, state };
}

/** The history of a run, and then that of each run above it. */
export async function historiesOf(facts: FactLoader, isInCopy: boolean): Promise<RunHistory[]> {
  const { run, storage } = facts;
  const decisions = facts.decisions();
  const feedback = [...run.state.feedback.values()].flat().sort((a, b) => b.seq - a.seq);
  const own: RunHistory = {
    task: run.state.task,
    feedback: feedback.filter(({ via }) => via !== 'repin').map((one) => describeFeedback(run, one)),
    decisions: decisions.map(describeDecision),
    exchanges: exchanges(run),
    passages: await facts.host.passages('sections', decisions),
    files: [...artifacts(facts, isInCopy), ...feedback.flatMap((one) => sentBack(run, storage, one))],
  };
  const parent = await facts.ofParent(withoutRole);
  return [own, ...(parent ? await historiesOf(parent, isInCopy) : [])];
}

function describeFeedback({ workflow, state }: Run, feedback: ReopenFeedback): string {
  const { from, to, via, by, note, reasons, summary } = feedback;
  const isHidden = summary && !seesReasons(workflow, phaseOf(workflow, from), phaseOf(workflow, state.phase).role);
  const texts = isHidden ? [via === 'blocked' ? '' : note, summary.join('\n')] : [note, reasons.join('\n')];
  const why = {
    reviewer: `${by} reopened ${to}, from ${from}`,
    changes: `${by} requested changes in the review of ${from}`,
    blocked: `The gate of ${from} did not hold`,
    sync: state.parent ? "Other children's work was merged in" : 'The default branch was merged in',
    repin: `${by} moved the run to the present workflow`,
    pull_request: 'The pull request has feedback',
  }[via];
  return [`### ${why}`, ...texts.filter(Boolean).map((text) => fenced(text))].join('\n\n');
}

function describeDecision({ type, subject, detail, rationale, phase, actor }: Decision): string {
  const lines = [`${type}: ${subject} (by ${actor}, in ${phase})`, detail, rationale && `Rationale: ${rationale}`];
  return lines.filter(Boolean).join('\n');
}

/** Replies stay in the prompt after a phase is reopened. A widget's answer or a note is dropped with that phase's decisions. */
function exchanges({ workflow, state }: Run): string[] {
  const { role } = phaseOf(workflow, state.phase);
  return state.exchanges
    .filter(({ phase }) => seesQuestions(phaseOf(workflow, phase), role))
    .filter(({ kind, seq, phase }) => kind === 'reply' || seq >= (phaseState(state, phase).voidedAt ?? 0))
    .reverse()
    .map((exchange) => describeExchange(exchange, phaseState(state, exchange.phase).approval !== undefined));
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

/** Of the current phase's files, those of its children are left out, since siblings must not see one another's. */
function artifacts(facts: FactLoader, isInCopy: boolean): InlinedFile[] {
  const { run } = facts;
  const { workflow, state } = run;
  const { role } = phaseOf(workflow, state.phase);
  return phasesThrough(workflow, state.phase).flatMap((phase) => {
    const { approval, skipped } = phaseState(state, phase.id);
    const names = skipped ? [] : artifactsOf(phase).filter((name) => approval || !isChildArtifact(phase, name));
    return facts.reader
      .under(names)
      .filter(({ path }) => seesArtifact(workflow, role, path))
      .map((file) => {
        const { path, text } = file;
        const lock = lockOn(run, phase.id, path);
        const unapproved = state.drafts.some((draft) => draft.path === path)
          ? 'a draft from before the run went back. Bring it up to date'
          : 'as it is now';
        const situation = approval
          ? `${lock && fitsLock(file, lock) ? 'approved' : 'changed since it was approved'} in ${phase.id}`
          : unapproved;
        return { heading: `${path}, ${situation}`, path: placeOf(facts, path, isInCopy), text };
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
      const text = bytes && contentOf(workflow, path, bytes).text;
      return {
        heading: `${path}, as it was when ${from} sent the run back`,
        path: fromRoot(storage, file),
        text,
      };
    });
}

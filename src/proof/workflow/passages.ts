import { bullets, fenced } from '../../base/text/markdown.js';
import { plural } from '../../base/text/plural.js';
import { phaseState } from '../../engine/state.js';
import type { LineMark, Passage, Tone } from '../../runtime/extensions/passage.js';
import { isPrivate, seesReasons } from '../../workflow/privacy.js';
import { type Phase, phaseOf, phasesThrough } from '../../workflow/workflow.js';
import { escapeMarkdown, findingsAsMarkdown, proofAsMarkdown } from '../report/markdown.js';
import { MOST_FINDINGS, placeOf, someNames } from '../report/summary.js';
import { FINDING_KINDS, type Proof, type ProofFinding, type ProofVerdict } from '../types.js';
import { type CriterionStatus, criteriaIn } from './criteria.js';
import {
  conditionFileTexts,
  conditionsOf,
  criteriaOf,
  latestProof,
  type ProofContext,
  passedReproduction,
} from './gate-proof.js';
import type { BaselineReport } from './in-run.js';

const TITLE = 'The proof';
const TONES: Record<ProofVerdict, Tone> = { proved: 'good', needs_review: 'warning', failed: 'bad' };

/** A gate's reasons, one for each finding. Only the first few have their output. */
export function reasonsFor(findings: ProofFinding[]): string[] {
  const reasons = findings.slice(0, MOST_FINDINGS).map((one, at) => {
    const excerpt = one.test ? one.output?.slice(0, 1500) : one.output?.slice(-4000);
    const output = at < 5 && excerpt ? `\n${excerpt}` : '';
    return `${one.file ? `${placeOf(one)}: ` : ''}${one.message}${output}`;
  });
  return findings.length > MOST_FINDINGS ? [...reasons, `… and ${findings.length - MOST_FINDINGS} more.`] : reasons;
}

/** The latest phase whose gate used the proof, and that has not been reopened since. */
function provingPhase({ internals: { run } }: ProofContext): Phase | undefined {
  const { workflow, state } = run;
  return phasesThrough(workflow, state.phase).findLast(
    (phase) =>
      conditionsOf([phase]).length > 0 &&
      (phaseState(state, phase.id).approval || (phase.id === state.phase && state.review)),
  );
}

async function shownProof(context: ProofContext, role?: string): Promise<Proof | undefined> {
  const phase = provingPhase(context);
  const mayShow = phase && (role === undefined || seesReasons(context.internals.run.workflow, phase, role));
  return mayShow ? latestProof(context) : undefined;
}

const outcomeOf = ({ test, isWaived }: CriterionStatus): string =>
  test ? `passes "${test}"` : isWaived ? 'is not tested, as the plan says' : 'has no test';

function criteriaPassage(context: ProofContext, proof: Proof): Passage[] {
  const criteria = criteriaOf(context, proof) ?? [];
  return criteria.length > 0
    ? [
        {
          title: 'Acceptance criteria',
          body: bullets(criteria.map((one) => escapeMarkdown(`${one.id} ${outcomeOf(one)}`))),
        },
      ]
    : [];
}

/** The tests that reproduced the bug. What they printed is left out where anyone may read it. */
async function reproductionPassage(context: ProofContext, role?: string): Promise<Passage[]> {
  const { workflow } = context.internals.run;
  const phase = workflow.phases.find((one) => conditionsOf([one], 'reproduces').length > 0);
  const proof =
    phase && (role === undefined || seesReasons(workflow, phase, role)) && (await passedReproduction(context));
  if (!proof) return [];
  const body = `These fail on the code as it was, and are locked:\n\n${findingsAsMarkdown(proof.findings, role !== 'none')}`;
  return [{ title: 'The reproduction', body }];
}

/** The findings and surviving mutants that have a place. A proof's paths are from the top of the repository. */
async function marksOf({ internals }: ProofContext, { findings, mutants }: Proof): Promise<LineMark[]> {
  const prefix = (await internals.files().git?.scan())?.repository.prefix ?? '';
  const marks = [
    ...findings.map(({ kind, file, line, message }) => ({
      file,
      line,
      text: message,
      tone: FINDING_KINDS[kind] === 'failed' ? TONES.failed : TONES.needs_review,
    })),
    ...mutants.survivors.map(({ file, line, description }) => ({
      file,
      line,
      text: `No test notices when ${description}`,
      tone: TONES.needs_review,
    })),
  ];
  return marks.flatMap(({ file, ...mark }) =>
    file?.startsWith(prefix) ? { file: file.slice(prefix.length), ...mark } : [],
  );
}

/** The proof, the agent's reasons and the criteria, for a reviewer. */
export async function views(context: ProofContext): Promise<Passage[]> {
  return [...(await proofViews(context)), ...(await reproductionPassage(context))];
}

async function proofViews(context: ProofContext): Promise<Passage[]> {
  const proof = await shownProof(context);
  if (!proof) return [];
  const [reasons] = conditionFileTexts(context, 'explained');
  return [
    { title: TITLE, body: proofAsMarkdown(proof), tone: TONES[proof.verdict], marks: await marksOf(context, proof) },
    ...(reasons?.trim() ? [{ title: "The agent's reasons", body: fenced(reasons) }] : []),
    ...criteriaPassage(context, proof),
  ];
}

/** The proof for a pull request, without the tests' output. */
export async function published(context: ProofContext): Promise<Passage[]> {
  const proof = await shownProof(context, 'none');
  if (!proof) return [];
  const { workflow, state } = context.internals.run;
  const reviewer = workflow.phases
    .filter((phase) => conditionsOf([phase]).length > 0)
    .map(({ id }) => phaseState(state, id).approval)
    .findLast((approval) => approval?.auto === false)?.by;
  const isAccepted = proof.verdict === 'needs_review' && reviewer !== undefined && !state.review;
  const body = `${proofAsMarkdown(proof, false)}${isAccepted ? `\n\n${escapeMarkdown(reviewer)} reviewed these findings, and approved the change.` : ''}`;
  // The gate's reasons are open to every role, so the files that they quote are too.
  return [
    { title: 'Proof', body },
    ...(await proofViews(context)).slice(1),
    ...(await reproductionPassage(context, 'none')),
  ];
}

/** The sections for an agent's task document: the proof, or before there is one, what it will need. */
export async function sections(context: ProofContext): Promise<Passage[]> {
  const { workflow, state } = context.internals.run;
  const proof = await shownProof(context, context.role);
  const reproduction = await reproductionPassage(context, context.role);
  if (proof) return [{ title: TITLE, body: proofAsMarkdown(proof) }, ...reproduction];
  const [covers] = conditionsOf(workflow.phases, 'covers');
  const [requirements = ''] = covers?.reads.files?.some((file) => isPrivate(workflow, file))
    ? []
    : conditionFileTexts(context, 'covers');
  const criteria = criteriaIn(requirements).map(
    ({ id, text }) => `${id}: ${text.length > 100 ? `${text.slice(0, 100)}…` : text}`,
  );
  const passages =
    criteria.length > 0 ? [{ title: 'The ids of the acceptance criteria', body: bullets(criteria) }] : [];
  if (state.refactor && phaseOf(workflow, state.phase).writes.length > 0) {
    const body = 'A person declared that behaviour is to stay the same, so no test has to fail first.';
    passages.push({ title: 'A refactor', body });
  }
  return [...passages, ...reproduction];
}

/** The notice about the existing tests for the person who starts a run. */
export function baselinePassage(report: BaselineReport): Passage {
  if ('problem' in report) {
    const remedy =
      report.output === undefined && !report.problem.startsWith('"')
        ? ''
        : ' Unless this task is to fix that, set commands.tests or commands.setup in runthrough.yaml, and start again.';
    const output = report.output ? `\n\n${report.output.split('\n').slice(-15).join('\n')}` : '';
    return { title: 'The tests cannot be run', body: report.problem + remedy + output };
  }
  const { passed, failing, isReadable } = report;
  const title = 'The tests before the change';
  if (!isReadable)
    return {
      title,
      body: 'The command succeeds, but gives no result for each test, so a person must review each change. To avoid that, have it write a JUnit file.',
    };
  const known =
    failing.length > 0
      ? ` ${failing.length} already fail${failing.length === 1 ? 's' : ''}, which does not block the run: ${someNames(failing, 20)}.`
      : '';
  return { title, body: `${plural(passed, 'test')} pass${passed === 1 ? 'es' : ''}.${known}` };
}

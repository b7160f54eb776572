import { listAt, textAt, tryParseJson } from '../../base/json.js';
import { plural } from '../../base/text/plural.js';
import { urlVariableOf } from '../../base/url-variable.js';
import { isMapping } from '../../input/zod-issues.js';
import { listPassage, type Passage } from '../../runtime/extensions/passage.js';
import { asText, isBlank, type Proposal, type Question } from '../proposal/proposal.js';
import { describeCommitment } from '../proposal/surface.js';
import { runnerGuide } from '../runners.js';
import { componentsOf } from '../settings.js';
import { FILES, hasArtifact, readEntries, readProposal, type SavedVerdict, type TesterContext } from './artifacts.js';
import { describeOutcome, OUTCOME_LABELS } from './run-suite.js';

/** Puts each item on one line, so that an agent's text cannot pose as further items. */
const bullets = (items: string[]): string => items.map((item) => `- ${item.replace(/\s+/g, ' ')}`).join('\n');

/** The sections that the extension adds to an agent's task document. */
export function sections(context: TesterContext): Passage[] {
  const components = componentsOf(context.settings);
  const isTester = context.role === 'tester';
  const lines = components.map(({ name, tests, runner, start, ready }) =>
    isTester
      ? `${name}: at \`${urlVariableOf(name)}\`; its tests root is \`${tests}\`, and its runner is ${runner}`
      : `${name}: started with \`${start.join(' ')}\`. It must listen on \`PORT\`${ready ? `, and answer at \`${ready}\`` : ''}`,
  );
  const runners =
    isTester && hasArtifact(context, FILES.surface) ? new Set(components.map(({ runner }) => runner)) : [];
  return [
    { title: 'Components', body: bullets(lines) },
    ...[...runners].map((runner) => ({ title: `Tests for ${runner}`, body: runnerGuide(runner) })),
  ];
}

/** What a reviewer is shown: the open questions, the agreed surface or the verdict, whichever is the latest. */
export function views(context: TesterContext): Passage[] {
  if (context.confirming) return [];
  const { value: proposal } = hasArtifact(context, FILES.proposal) ? readProposal(context) : {};
  if (hasArtifact(context, FILES.verdict)) return verdictViews(context, proposal);
  if (!proposal) return [];
  const items = proposal.open_questions.map(describeQuestion);
  const questions = (passage: Pick<Passage, 'title' | 'body' | 'asks'>): Passage[] =>
    items.length > 0 ? [{ ...passage, items, tone: 'warning' }] : [];
  if (hasArtifact(context, FILES.surface))
    return [surfaceView(context, proposal), ...questions({ title: 'Questions left unanswered', body: bullets(items) })];
  const how =
    'Answer them in the note of a request for changes, and the tester proposes again. If you approve, the run goes on without answers.';
  return questions({ title: 'Open questions', body: `${bullets(items)}\n\n${how}`, asks: true });
}

function surfaceView(context: TesterContext, proposal: Proposal): Passage {
  const entries: string[] = [];
  const rows: string[][] = [];
  for (const { id, statement, handle, commitments } of readEntries(context, FILES.surface)) {
    const committed = listAt(commitments).map((one) => `Committed: ${describeCommitment(one)}`);
    const entryPoint = isBlank(handle) ? 'no test' : asText(handle);
    entries.push([`${id}: ${statement} (${entryPoint})`, ...committed].join(' '));
    rows.push([id, [statement, ...committed].join('\n'), entryPoint, describeDataset(proposal, id)]);
  }
  const datasets = proposal.datasets.map(({ expectation: id }) => `${id}, ${describeDataset(proposal, id)}`);
  const columns = ['Id', 'Expectation', 'Handle', 'Dataset'];
  return {
    title: 'The agreed surface',
    body: `${bullets(entries)}\n\nDatasets, which the implementer does not see:\n\n${bullets(datasets)}`,
    table: { caption: 'The implementer does not see the datasets.', columns, rows },
  };
}

function describeQuestion(question: Question): string {
  if (typeof question === 'string') return question;
  return isBlank(question.about) ? question.question : `${asText(question.about)}: ${question.question}`;
}

/** A value from an agent's JSON as words, with no brackets or quotes. */
function inWords(value: unknown): string {
  if (Array.isArray(value)) return value.map(inWords).join('; ');
  if (!isMapping(value)) return String(value);
  return Object.entries(value)
    .map(([key, one]) => `${key}: ${inWords(one)}`)
    .join(', ');
}

function describeDataset(proposal: Proposal | undefined, id: string): string {
  const dataset = proposal?.datasets.find(({ expectation }) => expectation === id);
  const how = dataset?.steps ?? dataset?.because;
  if (dataset?.via === 'none') return 'needs no data';
  return dataset ? `via ${dataset.via}${isBlank(how) ? '' : `: ${inWords(how)}`}` : '';
}

function describeJudgement(judgement: unknown): string {
  const [id, fault, because] = ['expectation', 'fault', 'because'].map((key) => textAt(judgement, key));
  return id && fault ? `${id}: the fault is in the ${fault}. ${because}`.trim() : inWords(judgement);
}

function verdictViews(context: TesterContext, proposal: Proposal | undefined): Passage[] {
  const verdict: SavedVerdict = JSON.parse(context.read(FILES.verdict));
  const { expectations } = verdict;
  const columns = ['Id', 'Verdict', 'Expectation', 'Dataset'];
  const rows = expectations.map(({ id, outcome, statement }) => [
    id,
    OUTCOME_LABELS[outcome],
    statement,
    describeDataset(proposal, id),
  ]);
  const tones = expectations.map(({ outcome }) => (outcome === 'passed' ? ('good' as const) : ('bad' as const)));
  const passed = tones.filter((tone) => tone === 'good').length;
  const caption = `${passed} of ${plural(expectations.length, 'expectation')} passed.`;
  const judgements = hasArtifact(context, FILES.judgements) ? tryParseJson(context.read(FILES.judgements)) : undefined;
  const judged = listAt(judgements, 'judgements').map(describeJudgement);
  return [
    {
      title: 'The verdict',
      body: `${caption}\n\n${bullets(expectations.map(describeOutcome))}`,
      table: { caption, columns, rows, tones },
      tone: passed === expectations.length ? 'good' : 'bad',
    },
    { title: 'Already passed at the commit that the run began at', body: describeBaseline(verdict) },
    ...(judged.length > 0 ? [listPassage('How the tester judged earlier failures', judged)] : []),
  ];
}

function describeBaseline({ expectations, base_error }: SavedVerdict): string {
  if (base_error !== undefined)
    return `The tests could not be run there, so it is not known that they can fail. ${base_error}`;
  const passed = expectations.filter((one) => one.passed_at_base).map(({ id, statement }) => `${id}: ${statement}`);
  if (passed.length === 0) return 'None: each test failed there.';
  return `${bullets(passed)}\n\nThese tests pass without the change. Either that behaviour was there, or they cannot fail.`;
}

import { listAt, tryParseJson } from '../../base/json.js';
import { urlVariableOf } from '../../base/url-variable.js';
import type { Passage } from '../../runtime/extensions/types.js';
import { guideTo } from '../guides.js';
import { inWords, isBlank, type Proposal, questionInWords } from '../proposal/proposal.js';
import { commitmentInWords } from '../proposal/surface.js';
import { componentsOf } from '../settings.js';
import { entriesOf, FILES, has, proposalOf, type SavedVerdict, type TesterContext } from './artifacts.js';
import { OUTCOME_WORDS } from './run-suite.js';

/** Each item stays one, whatever lines an agent put in it. */
const bullets = (items: string[]): string => items.map((item) => `- ${item.replace(/\s+/g, ' ')}`).join('\n');

export function sections(context: TesterContext): Passage[] {
  const components = componentsOf(context.settings);
  const isTester = context.role === 'tester';
  const lines = components.map(({ name, tests, runner, start, ready }) =>
    isTester
      ? `${name}: at \`${urlVariableOf(name)}\`; its tests root is \`${tests}\`, and its runner is ${runner}`
      : `${name}: started with \`${start.join(' ')}\`. It must listen on \`PORT\`${ready ? `, and answer at \`${ready}\`` : ''}`,
  );
  const runners = isTester && has(context, FILES.surface) ? new Set(components.map(({ runner }) => runner)) : [];
  return [
    { title: 'Components', body: bullets(lines) },
    ...[...runners].map((runner) => ({ title: `Tests for ${runner}`, body: guideTo(runner) })),
  ];
}

export function views(context: TesterContext): Passage[] {
  if (context.confirming) return [];
  const { value: proposal } = has(context, FILES.proposal) ? proposalOf(context) : {};
  if (has(context, FILES.verdict)) return verdictViews(context, proposal);
  if (!proposal) return [];
  const questions = bullets(proposal.open_questions.map(questionInWords));
  if (!has(context, FILES.surface)) {
    const how =
      'Answer them in the note of a request for changes, and the tester proposes again. If you approve, the run goes on without answers.';
    return questions ? [{ title: 'Open questions', body: `${questions}\n\n${how}` }] : [];
  }
  const surface = entriesOf(context, FILES.surface);
  const entries = surface.map(({ id, statement, handle, commitments }) => {
    const promised = listAt(commitments).map((one) => ` Committed: ${commitmentInWords(one)}`);
    return `${id}: ${statement} (${isBlank(handle) ? 'no test' : inWords(handle)})${promised.join('')}`;
  });
  const datasets = proposal.datasets.map(
    ({ expectation }) => `${expectation}, ${datasetInWords(proposal, expectation)}`,
  );
  const rows = surface.map(({ id, statement, handle, commitments }) => [
    id,
    [statement, ...listAt(commitments).map((one) => `Committed: ${commitmentInWords(one)}`)].join('\n'),
    isBlank(handle) ? 'no test' : inWords(handle),
    datasetInWords(proposal, id),
  ]);
  return [
    {
      title: 'The agreed surface',
      body: `${bullets(entries)}\n\nDatasets, which the implementer does not see:\n\n${bullets(datasets)}`,
      table: {
        caption: 'The implementer does not see the datasets.',
        columns: ['Id', 'Expectation', 'Handle', 'Dataset'],
        rows,
      },
    },
    ...(questions ? [{ title: 'Questions left unanswered', body: questions }] : []),
  ];
}

function datasetInWords(proposal: Proposal | undefined, id: string): string {
  const dataset = proposal?.datasets.find(({ expectation }) => expectation === id);
  const how = dataset?.steps ?? dataset?.because;
  return dataset ? `via ${dataset.via}${isBlank(how) ? '' : `: ${inWords(how)}`}` : '';
}

function verdictViews(context: TesterContext, proposal: Proposal | undefined): Passage[] {
  const { expectations, base_error }: SavedVerdict = JSON.parse(context.read(FILES.verdict));
  const idle = expectations
    .filter(({ passed_at_base }) => passed_at_base)
    .map(({ id, statement }) => `${id}: ${statement}`);
  const base =
    base_error !== undefined
      ? `The tests could not be run there, so it is not known that they can fail. ${base_error}`
      : idle.length > 0
        ? `${bullets(idle)}\n\nThese tests pass without the change. Either that behaviour was there, or they cannot fail.`
        : 'None: each test failed there.';
  const judged = has(context, FILES.judgements)
    ? listAt(tryParseJson(context.read(FILES.judgements)), 'judgements')
    : [];
  return [
    {
      title: 'The verdict',
      body: bullets(expectations.map(({ id, statement, outcome }) => `${id} ${OUTCOME_WORDS[outcome]}: ${statement}`)),
      table: {
        columns: ['Id', 'Expectation', 'Dataset', 'Verdict'],
        rows: expectations.map(({ id, statement, outcome }) => [
          id,
          statement,
          datasetInWords(proposal, id),
          OUTCOME_WORDS[outcome],
        ]),
      },
    },
    { title: 'Already passed at the commit that the run began at', body: base },
    ...(judged.length > 0
      ? [{ title: 'How the tester judged earlier failures', body: bullets(judged.map(inWords)) }]
      : []),
  ];
}

import type { ConditionDefinition, Extension, WritingContext } from '../../runtime/extensions/types.js';
import { agreedSurface, objectionInWords } from '../proposal/surface.js';
import { componentsOf, SETTINGS_SCHEMA, type TesterSettings } from '../settings.js';
import { assessmentOf, entriesOf, FILES, has, proposalOf, sound, type TesterContext } from './artifacts.js';
import { judge, summaryOf, withBase } from './run-suite.js';
import { sections, views } from './views.js';

type Condition = ConditionDefinition<TesterSettings>;

function onFile(
  file: string,
  words: string,
  check: (context: TesterContext) => ReturnType<Condition['check']>,
): Condition {
  return { args: { const: file }, reads: () => ({ files: [file] }), describe: () => `${file} ${words}`, check };
}

const MAKERS: Record<string, (context: TesterContext) => unknown> = {
  // A faulty proposal gives none, and its own condition says why.
  [FILES.expectations]: (context) => (has(context, FILES.proposal) && proposalOf(context).value?.expectations) || [],
  [FILES.questions]: (context) => sound(proposalOf(context)).open_questions,
  [FILES.surface]: (context) =>
    agreedSurface(entriesOf(context, FILES.expectations), sound(assessmentOf(context)).commitments),
  async [FILES.verdict](context) {
    const { verdict, isGreen } = await judge(context);
    return isGreen ? withBase(context, verdict) : verdict;
  },
};

/** What the `acceptance` workflow needs beyond the core. */
export const tester: Extension<TesterSettings> = {
  name: 'tester',
  settings: SETTINGS_SCHEMA,
  folders: { tests: (settings) => componentsOf(settings).map(({ tests }) => tests) },
  // Its commands have deadlines of their own.
  timeout: 86_400,
  conditions: {
    proposal_holds: onFile(
      FILES.proposal,
      'is a proposal with no fault',
      (context) => proposalOf(context).faults ?? true,
    ),
    asks: onFile(
      FILES.proposal,
      'has open questions',
      (context) => sound(proposalOf(context)).open_questions.length > 0 || 'It has none.',
    ),
    assessment_holds: onFile(
      FILES.assessment,
      'is an assessment with no fault',
      (context) => assessmentOf(context).faults ?? true,
    ),
    agrees: onFile(FILES.assessment, 'finds the expectations feasible, and objects to none', (context) => {
      const { objections } = sound(assessmentOf(context));
      return objections.length === 0 || objections.map((one) => `The implementer objects. ${objectionInWords(one)}`);
    }),
    suite_passes: onFile(
      FILES.surface,
      'is met: each of its tests passes, and so does the lasting suite',
      async (context) => {
        const { verdict, isGreen, output } = await judge(context);
        return isGreen || { reasons: [...summaryOf(verdict), output.slice(-40_000)], summary: summaryOf(verdict) };
      },
    ),
  },
  async generate(context: WritingContext<TesterSettings>) {
    for (const [file, make] of Object.entries(MAKERS)) {
      if (context.generated.includes(file)) context.write(file, `${JSON.stringify(await make(context), null, 2)}\n`);
    }
  },
  sections,
  views,
};

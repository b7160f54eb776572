import type { ConditionDefinition, Extension, WritingContext } from '../../runtime/extensions/types.js';
import { agreedSurface, describeObjection } from '../proposal/surface.js';
import { componentsOf, SETTINGS_SCHEMA, type TesterSettings } from '../settings.js';
import {
  FILES,
  hasArtifact,
  readAssessment,
  readEntries,
  readProposal,
  requireValid,
  type TesterContext,
} from './artifacts.js';
import { addBaseline, implementerFeedback, runSuite } from './run-suite.js';
import { sections, views } from './views.js';

type Condition = ConditionDefinition<TesterSettings>;

/** A condition whose only argument is the name of one artifact. */
function onFile(file: string, description: string, check: Condition['check']): Condition {
  return { args: { const: file }, reads: () => ({ files: [file] }), describe: () => `${file} ${description}`, check };
}

const GENERATORS: Record<string, (context: TesterContext) => unknown> = {
  // An invalid proposal gives no expectations, and `proposal_holds` reports its errors.
  [FILES.expectations]: (context) =>
    (hasArtifact(context, FILES.proposal) && readProposal(context).value?.expectations) || [],
  [FILES.questions]: (context) => requireValid(readProposal(context)).open_questions,
  [FILES.surface]: (context) =>
    agreedSurface(readEntries(context, FILES.expectations), requireValid(readAssessment(context)).commitments),
  async [FILES.verdict](context) {
    const { verdict, isGreen } = await runSuite(context);
    return isGreen ? addBaseline(context, verdict) : verdict;
  },
};

/** The extension that gives the `acceptance` workflow its conditions, generated artifacts and views. */
export const tester: Extension<TesterSettings> = {
  name: 'tester',
  settings: SETTINGS_SCHEMA,
  folders: { tests: (settings) => componentsOf(settings).map(({ tests }) => tests) },
  // The commands that it runs have their own timeouts.
  timeout: 86_400,
  conditions: {
    proposal_holds: onFile(FILES.proposal, 'is a valid proposal', (context) => readProposal(context).faults ?? true),
    asks: onFile(
      FILES.proposal,
      'has open questions',
      (context) => requireValid(readProposal(context)).open_questions.length > 0 || 'It has none.',
    ),
    assessment_holds: onFile(
      FILES.assessment,
      'is a valid assessment',
      (context) => readAssessment(context).faults ?? true,
    ),
    agrees: onFile(FILES.assessment, 'finds the expectations feasible, and objects to none', (context) => {
      const { objections } = requireValid(readAssessment(context));
      return objections.length === 0 || objections.map((one) => `The implementer objects. ${describeObjection(one)}`);
    }),
    suite_passes: onFile(
      FILES.surface,
      'is met: each of its tests passes, and so does the lasting suite',
      async (context) => {
        const { verdict, isGreen, output } = await runSuite(context);
        const summary = implementerFeedback(verdict);
        return isGreen || { reasons: [...summary, output.slice(-40_000)], summary };
      },
    ),
  },
  async generate(context: WritingContext<TesterSettings>) {
    for (const [file, make] of Object.entries(GENERATORS)) {
      if (context.generated.includes(file)) context.write(file, `${JSON.stringify(await make(context), null, 2)}\n`);
    }
  },
  sections,
  views,
  result: views,
};

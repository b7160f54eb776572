import { messageOf } from '../../base/errors.js';
import { parseData } from '../../input/yaml/data-file.js';
import type { ExtensionContext } from '../../runtime/extensions/types.js';
import { type Checked, checkProposal, type Expectation, type Proposal } from '../proposal/proposal.js';
import { type Assessment, checkAssessment } from '../proposal/surface.js';
import { componentsOf, type TesterSettings } from '../settings.js';
import type { Outcome } from '../suite/verdict.js';

/** The artifacts that the extension knows, which a workflow of one's own must call the same. */
export const FILES = {
  proposal: 'proposal.json',
  expectations: 'expectations.json',
  questions: 'questions.json',
  assessment: 'assessment.json',
  surface: 'surface.json',
  judgements: 'judgements.json',
  verdict: 'verdict.json',
} as const;

export type TesterContext = ExtensionContext<TesterSettings>;

export interface SavedVerdict {
  expectations: { id: string; statement: string; outcome: Outcome; passed_at_base?: boolean }[];
  /** The failures that belong to no expectation of this task. */
  other_failures: string[];
  /** Why the tests could not be run at the run's first commit, if they could not. */
  base_error?: string;
}

function checked<T>(context: TesterContext, file: string, check: (value: unknown) => Checked<T>): Checked<T> {
  const text = context.read(file);
  let value: unknown;
  try {
    value = parseData(file, text);
  } catch (error) {
    return { faults: [messageOf(error)] };
  }
  const { faults, ...rest } = check(value);
  return faults ? { faults: faults.map((fault) => `${file}: ${fault}`) } : (rest as Checked<T>);
}

export function proposalOf(context: TesterContext): Checked<Proposal> {
  const names = componentsOf(context.settings).map(({ name }) => name);
  return checked(context, FILES.proposal, (value) => {
    const result = checkProposal(value, names);
    const isEmpty = result.value && result.value.expectations.length + result.value.open_questions.length === 0;
    return isEmpty ? { faults: ['There is neither an expectation nor a question, so nothing can be agreed.'] } : result;
  });
}

export const assessmentOf = (context: TesterContext): Checked<Assessment> =>
  checked(context, FILES.assessment, checkAssessment);

/** For a file that an earlier gate has passed. */
export function sound<T>({ value, faults }: Checked<T>): T {
  if (faults) throw new Error(faults.join(' '));
  return value;
}

export const entriesOf = (context: TesterContext, file: string): Expectation[] => JSON.parse(context.read(file));
export const has = (context: TesterContext, file: string): boolean => context.files(file).length > 0;

import { messageOf } from '../../base/errors.js';
import { parseData } from '../../input/yaml/data-file.js';
import type { ExtensionContext } from '../../runtime/extensions/types.js';
import { type Checked, checkProposal, type Expectation, type Proposal } from '../proposal/proposal.js';
import { type Assessment, checkAssessment, SURFACE_FILE } from '../proposal/surface.js';
import { componentsOf, type TesterSettings } from '../settings.js';
import type { Outcome } from '../suite/verdict.js';

/** The artifacts that the extension reads and writes. A custom workflow must use the same names. */
export const FILES = {
  proposal: 'proposal.json',
  expectations: 'expectations.json',
  questions: 'questions.json',
  assessment: 'assessment.json',
  surface: SURFACE_FILE,
  judgements: 'judgements.json',
  verdict: 'verdict.json',
} as const;

/** What the extension's conditions, generators and views are given. */
export type TesterContext = ExtensionContext<TesterSettings>;

/** The content of `verdict.json`. */
export interface SavedVerdict {
  expectations: { id: string; statement: string; outcome: Outcome; passed_at_base?: boolean }[];
  /** The failures that belong to no expectation of this task. */
  other_failures: string[];
  /** Why the tests could not be run at the run's first commit, if they could not. */
  base_error?: string;
}

function readChecked<T>(context: TesterContext, file: string, check: (value: unknown) => Checked<T>): Checked<T> {
  const text = context.read(file);
  let value: unknown;
  try {
    value = parseData(file, text);
  } catch (error) {
    return { faults: [messageOf(error)] };
  }
  const result = check(value);
  return result.faults ? { faults: result.faults.map((error) => `${file}: ${error}`) } : result;
}

/** Reads and validates the proposal. Unlike the server, the workflow refuses an empty one. */
export function readProposal(context: TesterContext): Checked<Proposal> {
  const names = componentsOf(context.settings).map(({ name }) => name);
  return readChecked(context, FILES.proposal, (value) => {
    const result = checkProposal(value, names);
    const isEmpty = result.value && result.value.expectations.length + result.value.open_questions.length === 0;
    return isEmpty ? { faults: ['There is neither an expectation nor a question, so nothing can be agreed.'] } : result;
  });
}

/** Reads and validates the assessment. */
export const readAssessment = (context: TesterContext): Checked<Assessment> =>
  readChecked(context, FILES.assessment, checkAssessment);

/** The value of an artifact that an earlier gate has validated. Throws if it is invalid after all. */
export function requireValid<T>({ value, faults }: Checked<T>): T {
  if (faults) throw new Error(faults.join(' '));
  return value;
}

/** Reads a generated list of expectations. */
export const readEntries = (context: TesterContext, file: string): Expectation[] => JSON.parse(context.read(file));
/** Whether an artifact exists. */
export const hasArtifact = (context: TesterContext, file: string): boolean => context.files(file).length > 0;

import { plural } from '../../../base/text/plural.js';
import { readText } from '../../../input/encoding.js';
import { InvalidInput } from '../../../input/problems.js';
import { parseData } from '../../../input/yaml/data-file.js';
import { answerIn } from '../../../tester/proposal/answer.js';
import { type Checked, checkProposal, type Proposal } from '../../../tester/proposal/proposal.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, success } from '../../output.js';

/** Checks a proposal, and lists its errors. */
export async function validate({ args: [file], out }: Invocation<'tester validate'>): Promise<number> {
  const { value, faults = [] } = checkFile(file, readText(file));
  out.data({ valid: value !== undefined, faults, proposal: value });
  if (!value) {
    out.say([failure(`${file} has ${plural(faults.length, 'fault')}:`), ...faults.map((fault) => `- ${fault}`)]);
    return EXIT.failed;
  }
  const sizes = `${plural(value.expectations.length, 'expectation')} and ${plural(value.open_questions.length, 'open question')}`;
  out.say([success(`${file} holds, with ${sizes}.`)]);
  return EXIT.done;
}

/** JSON, YAML, or an agent's words with the proposal fenced in them. */
function checkFile(file: string, text: string): Checked<Proposal> {
  try {
    return checkProposal((!/\.(json|ya?ml)$/i.test(file) && answerIn(text)) || parseData(file, text));
  } catch (error) {
    if (error instanceof InvalidInput) return { faults: [error.message.replace(/\s*\n\s*/g, ' ')] };
    throw error;
  }
}

import { plural } from '../../../base/text/plural.js';
import { readText } from '../../../input/encoding.js';
import { InvalidInput } from '../../../input/problems.js';
import { parseData } from '../../../input/yaml/data-file.js';
import { parseAnswer } from '../../../tester/proposal/answer.js';
import { type Checked, checkProposal, type Proposal } from '../../../tester/proposal/proposal.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, success } from '../../output.js';

/** Checks a proposal, and lists its errors. */
export async function validate({ args: [file], out }: Invocation<'tester validate'>): Promise<number> {
  const { value, faults = [] } = checkFile(file, readText(file));
  out.data({ valid: value !== undefined, faults, proposal: value });
  if (!value) {
    out.print([failure(`${file} has ${plural(faults.length, 'error')}:`), ...faults.map((error) => `- ${error}`)]);
    return EXIT.failed;
  }
  const sizes = `${plural(value.expectations.length, 'expectation')} and ${plural(value.open_questions.length, 'open question')}`;
  out.print([success(`${file} is valid, with ${sizes}.`)]);
  return EXIT.done;
}

/** Accepts JSON, YAML, or an agent's reply with the proposal in a code fence. */
function checkFile(file: string, text: string): Checked<Proposal> {
  try {
    return checkProposal((!/\.(json|ya?ml)$/i.test(file) && parseAnswer(text)) || parseData(file, text));
  } catch (error) {
    if (error instanceof InvalidInput) return { faults: [error.message.replace(/\s*\n\s*/g, ' ')] };
    throw error;
  }
}

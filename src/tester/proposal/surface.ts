import { isMapping } from '../../input/zod-issues.js';
import { type Checked, type Expectation, inWords, isBlank, isText } from './proposal.js';

/** The implementer's answer to a proposal. */
export interface Assessment {
  feasible: boolean;
  objections: unknown[];
  commitments: unknown[];
}

const LEADING_IDS = /^\s*([A-Za-z0-9_.-]+(?:\s*[/,&]\s*[A-Za-z0-9_.-]+)*)\s*:/;

export function checkAssessment(answer: unknown): Checked<Assessment> {
  if (!isMapping(answer))
    return { faults: ['The assessment must be an object with "feasible", "objections" and "commitments".'] };
  const { feasible } = answer;
  const [objections = [], commitments = []] = [answer.objections, answer.commitments].map((value) =>
    [value].flat().filter((one) => !isBlank(one)),
  );
  const faults = [
    ...Object.keys(answer).flatMap((key) =>
      ['feasible', 'objections', 'commitments'].includes(key)
        ? []
        : [`${JSON.stringify(key)} is not one of: feasible, objections, commitments.`],
    ),
    ...(typeof feasible === 'boolean' ? [] : ['"feasible" must be true or false.']),
    ...(feasible === false && objections.length === 0 ? ['It is not feasible, so "objections" must say why.'] : []),
    ...objections.flatMap((one, index) =>
      isText(isMapping(one) ? one.reason : one) ? [] : [`objections[${index}] must be { id, reason }.`],
    ),
  ];
  return faults.length > 0 ? { faults } : { value: { feasible: feasible === true, objections, commitments } };
}

export function objectionInWords(objection: unknown): string {
  if (!isMapping(objection)) return inWords(objection);
  const { id, reason, counter_proposal: instead } = objection;
  return `${isBlank(id) ? '' : `${inWords(id)}: `}${inWords(reason)}${isBlank(instead) ? '' : ` Instead: ${inWords(instead)}`}`;
}

/** The expectations with the commitments that name them. Any other commitment becomes an entry of its own, with no handle. */
export function agreedSurface(expectations: readonly Expectation[], commitments: readonly unknown[]): Expectation[] {
  const proposed = new Map(expectations.map((one) => [one.id, { ...one }]));
  const others: Expectation[] = [];
  let count = 0;
  for (const commitment of commitments) {
    const entries = entriesNamedBy(commitment, proposed);
    for (const entry of entries) entry.commitments = [...[entry.commitments ?? []].flat(), commitment];
    if (entries.length > 0) continue;
    do count++;
    while (proposed.has(`commitment-${count}`));
    others.push({ id: `commitment-${count}`, statement: commitmentInWords(commitment), handle: null, commitment });
  }
  return [...proposed.values(), ...others];
}

export function commitmentInWords(commitment: unknown): string {
  const said = isMapping(commitment) && [commitment.commitment, commitment.statement, commitment.text].find(isText);
  return said || inWords(commitment);
}

function entriesNamedBy(commitment: unknown, proposed: Map<string, Expectation>): Expectation[] {
  const entryOf = (id: unknown): Expectation[] => [(typeof id === 'string' && proposed.get(id)) || []].flat();
  if (isMapping(commitment))
    return [commitment.id, commitment.expectation, commitment.expectation_id].flatMap(entryOf).slice(0, 1);
  const ids = new Set(LEADING_IDS.exec(inWords(commitment).slice(0, 2000))?.[1]?.split(/\s*[/,&]\s*/));
  const entries = [...ids].flatMap(entryOf);
  return entries.length === ids.size ? entries : [];
}

/** The ids of the entries that need a test. A caller's surface may hold anything. */
export function testableIds(surface: readonly unknown[]): string[] {
  return surface.flatMap((one) =>
    isMapping(one) && !isBlank(one.id) && !isBlank(one.handle) ? [inWords(one.id)] : [],
  );
}

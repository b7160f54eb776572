import { isMapping } from '../../input/zod-issues.js';
import { asList, asText, type Checked, type Expectation, isBlank, isText } from './proposal.js';

/** The implementer's answer to a proposal. */
export interface Assessment {
  feasible: boolean;
  objections: unknown[];
  commitments: unknown[];
}

/** The artifact that holds the agreed surface. */
export const SURFACE_FILE = 'surface.json';

const LEADING_IDS = /^\s*([A-Za-z0-9_.-]+(?:\s*[/,&]\s*[A-Za-z0-9_.-]+)*)\s*:/;

/** Validates an assessment. An unknown key is an error, so that a misspelt objection is not taken for agreement. */
export function checkAssessment(answer: unknown): Checked<Assessment> {
  if (!isMapping(answer))
    return { faults: ['The assessment must be an object with "feasible", "objections" and "commitments".'] };
  const { feasible } = answer;
  const objections = asList(answer.objections);
  const commitments = asList(answer.commitments);
  const errors = Object.keys(answer)
    .filter((key) => !['feasible', 'objections', 'commitments'].includes(key))
    .map((key) => `${JSON.stringify(key)} is not one of: feasible, objections, commitments.`);
  if (typeof feasible !== 'boolean') errors.push('"feasible" must be true or false.');
  if (feasible === false && objections.length === 0) errors.push('It is not feasible, so "objections" must say why.');
  for (const [index, one] of objections.entries())
    if (!isText(isMapping(one) ? one.reason : one)) errors.push(`objections[${index}] must be { id, reason }.`);
  return errors.length > 0 ? { faults: errors } : { value: { feasible: feasible === true, objections, commitments } };
}

/** An objection as text, with its counter-proposal if it has one. */
export function describeObjection(objection: unknown): string {
  if (!isMapping(objection)) return asText(objection);
  const { id, reason, counter_proposal: instead } = objection;
  return `${isBlank(id) ? '' : `${asText(id)}: `}${asText(reason)}${isBlank(instead) ? '' : ` Instead: ${asText(instead)}`}`;
}

/** The expectations with the commitments that name them. Any other commitment becomes an entry of its own, with its handle if it has one. */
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
    const handle = (isMapping(commitment) ? commitment.handle : undefined) ?? null;
    others.push({ id: `commitment-${count}`, statement: describeCommitment(commitment), handle, commitment });
  }
  return [...proposed.values(), ...others];
}

/** A commitment's statement, or else its JSON. */
export function describeCommitment(commitment: unknown): string {
  const text = isMapping(commitment) && [commitment.commitment, commitment.statement, commitment.text].find(isText);
  return text || asText(commitment);
}

function entriesNamedBy(commitment: unknown, proposed: Map<string, Expectation>): Expectation[] {
  const entryOf = (id: unknown): Expectation[] => [(!isBlank(id) && proposed.get(asText(id))) || []].flat();
  if (isMapping(commitment))
    return [commitment.id, commitment.expectation, commitment.expectation_id].flatMap(entryOf).slice(0, 1);
  const ids = new Set(LEADING_IDS.exec(asText(commitment).slice(0, 2000))?.[1]?.split(/\s*[/,&]\s*/));
  const entries = [...ids].flatMap(entryOf);
  return entries.length === ids.size ? entries : [];
}

/** The ids of the entries that need a test. The surface may come from a caller, so its shape is not trusted. */
export function testableIds(surface: readonly unknown[]): string[] {
  return surface.flatMap((one) => (isMapping(one) && !isBlank(one.id) && !isBlank(one.handle) ? [asText(one.id)] : []));
}

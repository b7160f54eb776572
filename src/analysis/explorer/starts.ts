// The tiers and inputs with which a run can start.
import { choicesOf, type InputDeclaration, type Inputs, type InputValue } from '../../workflow/inputs.js';
import type { StateSpace } from './state-space.js';

const SAMPLES: Record<InputDeclaration['type'], InputValue> = { string: 'text', integer: 1, number: 1, boolean: false };

/** The tiers with the default first, so that a shortest path takes the default if any tier will do. */
export function tiersOf({ workflow }: StateSpace): (string | undefined)[] {
  return [...new Set([workflow.default_tier, ...Object.keys(workflow.tiers)])];
}

/** Each combination of the inputs that matter, with the defaults first. A default is left out, as a person leaves it out. */
export function* inputsOf(space: StateSpace, from = 0): Generator<Inputs> {
  const { workflow, inputs: read } = space;
  const [name, input] = Object.entries(workflow.inputs ?? {})[from] ?? [];
  if (name === undefined || !input) return yield {};
  const all = choicesOf(input) ?? [input.default ?? SAMPLES[input.type]];
  for (const value of read.includes(name) ? all : all.slice(0, 1)) {
    for (const rest of inputsOf(space, from + 1)) yield value === input.default ? rest : { [name]: value, ...rest };
  }
}

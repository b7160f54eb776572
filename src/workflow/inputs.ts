// A workflow's inputs: their values, and the placeholders through which those reach prompts, commands and children.

/** The types that an input can have. */
export const INPUT_TYPES = ['string', 'integer', 'number', 'boolean'] as const;

/** The value of one input. */
export type InputValue = string | number | boolean;
/** A run's inputs, by name. */
export type Inputs = Record<string, InputValue>;

/** One item of a workflow's `inputs`. One with no default is required. */
export interface InputDeclaration {
  type: (typeof INPUT_TYPES)[number];
  default?: InputValue;
  /** The only values that it may have. */
  values?: InputValue[];
  description?: string;
}

/** Matches `{inputs.NAME}`, `{item}` and `{item.FIELD}`, and captures the word before the dot and the rest. */
export const PLACEHOLDER = /\{(inputs(?=\.)|item)(?:\.([^{}\s]+))?\}/g;

const FORMS = {
  integer: [/^[+-]?\d{1,15}$/, 'a whole number'],
  number: [/^[+-]?(\d{1,15}(\.\d*)?|\.\d+)(e[+-]?\d{1,2})?$/i, 'a number'],
  boolean: [/^(true|false)$/i, 'true or false'],
} as const;

/** A given value in an input's type, or else what the input takes, such as "a whole number". */
export function parseInput(
  { type, values }: InputDeclaration,
  given: unknown,
): { value: InputValue } | { takes: string } {
  const text = String(given);
  if (typeof given === 'object' || text.includes('\0')) return { takes: 'plain text, a number or a boolean' };
  if (type !== 'string' && !FORMS[type][0].test(text.trim())) return { takes: FORMS[type][1] };
  const value = type === 'string' ? text : type === 'boolean' ? /t/i.test(text) : Number(text);
  return !values || values.includes(value) ? { value } : { takes: `one of: ${values.join(', ')}` };
}

/** Every value of an input that has only a few, with its default first. */
export function choicesOf(input: InputDeclaration): InputValue[] | undefined {
  const all = input.values ?? (input.type === 'boolean' ? [false, true] : undefined);
  return all?.toSorted((a, b) => Number(b === input.default) - Number(a === input.default));
}

/** The value of each declared input, or else a sentence on each that is unknown, missing or of another type. */
export function resolveInputs(
  declared: Record<string, InputDeclaration> = {},
  given: Record<string, unknown> = {},
): { inputs: Inputs; errors: string[] } {
  const names = Object.keys(declared);
  const errors = Object.keys(given)
    .filter((name) => !names.includes(name))
    .map(
      (name) =>
        `There is no input "${name}". ${names.length > 0 ? `Use one of: ${names.join(', ')}.` : 'The workflow has none.'}`,
    );
  const inputs: Inputs = {};
  for (const [name, input] of Object.entries(declared)) {
    const value = (Object.hasOwn(given, name) ? given[name] : undefined) ?? input.default;
    const parsed = value === undefined ? undefined : parseInput(input, value);
    if (!parsed)
      errors.push(
        `The input "${name}" has no default, so give it a value.${input.description ? ` ${input.description}` : ''}`,
      );
    else if ('takes' in parsed)
      errors.push(`The input "${name}" takes ${parsed.takes}, not "${String(value).slice(0, 80)}".`);
    else inputs[name] = parsed.value;
  }
  return { inputs, errors };
}

/** Replaces the placeholders of known inputs in one pass, so that a value is never read as a placeholder itself. */
export function withInputs(text: string, inputs: Inputs, format: (value: InputValue) => string = String): string {
  return text.replace(PLACEHOLDER, (whole, source, name = '') =>
    source === 'inputs' && Object.hasOwn(inputs, name) ? format(inputs[name] ?? '') : whole,
  );
}

/** The environment variable in which commands get an input. */
export const inputVariable = (name: string): string => `RUNTHROUGH_INPUT_${name.toUpperCase().replaceAll('-', '_')}`;

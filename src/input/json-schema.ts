import { Ajv, type AnySchema, type ErrorObject } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { isMapping } from './zod-issues.js';

/** Returns a message for each validation error, and none for a valid value. */
type Validator = (value: unknown) => string[];

const compiled = new Map<string, Validator>();

/** Compiles a JSON Schema in the draft that it names. Throws if it cannot be compiled. */
export function validatorFor(schema: unknown): Validator {
  const key = JSON.stringify(schema);
  const validator = compiled.get(key) ?? compile(schema, false);
  compiled.set(key, validator);
  return validator;
}

/** Throws unless a schema fits its draft's meta-schema. That takes 100 ms, so it is done only on loading. */
export function assertValidSchema(schema: unknown): void {
  compiled.set(JSON.stringify(schema), compile(schema, true));
}

function compile(schema: unknown, validateSchema: boolean): Validator {
  if (typeof schema !== 'boolean' && !isMapping(schema)) throw new Error('a schema is a mapping');
  const { $schema, ...body } = isMapping(schema) ? schema : ({ allOf: [schema] } as Record<string, unknown>);
  // With `$async`, Ajv returns a promise, which would read as "valid".
  if (body.$async) throw new Error('"$async" is not supported');
  const draft = String($schema ?? '');
  if (/draft-0[34]/.test(draft)) throw new Error('use draft 6, draft 7, 2019-09 or 2020-12');
  const AjvForDraft = draft.includes('2019-09') ? Ajv2019 : draft.includes('draft-0') ? Ajv : Ajv2020;
  const ajv = new AjvForDraft({ allErrors: true, strict: false, logger: false, validateSchema });
  formats.default(ajv);
  const validate = ajv.compile(body as AnySchema);
  return (value) => (validate(value) === true ? [] : (validate.errors ?? []).map(describe));
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail: unknown = params.additionalProperty ?? params.allowedValues;
  return `${instancePath || 'the top level'} ${message}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`;
}

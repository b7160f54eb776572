// The rules on a property's values, which are keywords of JSON Schema.
import type { Ajv2020 } from 'ajv/dist/2020.js';
import type { FormatsPlugin } from 'ajv-formats';
import { messageOf } from '../base/errors.js';
import { lazyRequire } from '../base/lazy-require.js';
import { AuthoringError } from './errors.js';
import type { PropertyType } from './model-types.js';
import { isRecord, type Json, repr } from './values.js';

/** A property's rules, with its type among them. */
export interface ValueRules {
  readonly schema: Readonly<Record<string, Json>>;
  /** Says which rule a value breaks, as in "must be >= 0". Undefined if it breaks none. */
  violation(value: unknown): string | undefined;
}

const ajvPackage = lazyRequire<{ Ajv2020: typeof Ajv2020 }>('ajv/dist/2020.js');
const formats = lazyRequire<FormatsPlugin>('ajv-formats');
let ajv: Ajv2020 | undefined;

/** Throws if a keyword is unknown or has a value that it cannot take. `path` names the rules in that error. */
export function compileRules(type: PropertyType, rules: unknown, path: string): ValueRules {
  if (!isRecord(rules))
    throw new AuthoringError(`${path} must be an object such as { minimum: 0 }, not ${repr(rules)}.`);
  const schema = { ...(type !== 'json' && { type }), ...rules } as Record<string, Json>;
  if (!ajv) {
    ajv = new (ajvPackage().Ajv2020)({
      validateSchema: false,
      strictTypes: false,
      strictTuples: false,
      multipleOfPrecision: 9,
    });
    formats()(ajv);
  }
  try {
    const validate = ajv.compile(schema);
    const violation = (value: unknown): string | undefined => {
      const [error] = validate(value) === true ? [] : (validate.errors ?? []);
      return error && `${error.instancePath} ${error.message}`.trim();
    };
    return { schema, violation };
  } catch (error) {
    throw new AuthoringError(`${path} must be keywords of JSON Schema: ${messageOf(error)}.`);
  }
}

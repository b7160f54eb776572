import * as z from 'zod';
import { RunthroughError } from '../base/errors.js';
import { mapping } from '../input/fields.js';
import { describePath, validationErrors } from '../input/zod-issues.js';

const FAULTS = [400, 401, 429, 500, 'cut', 'stall'] as const;

/** A tool call in a script. `args` is a value, or raw JSON text, which may be malformed. */
export interface ScriptedCall {
  tool: string;
  namespace?: string;
  args?: unknown;
  /** For a custom tool of the Responses format, which takes `args` as free text. */
  freeform?: boolean;
}

/** The model's reply to one request: text, tool calls or both; or an injected fault. */
export interface ModelStep {
  say?: string;
  call?: ScriptedCall | ScriptedCall[];
  /** An HTTP status; a stream that breaks off; or no reply at all. */
  fault?: (typeof FAULTS)[number];
  /** With the fault 429: a subscription's usage limit, which is reset after this many seconds. */
  resetsIn?: number;
  /** Text that the request must contain. */
  expect?: string | string[];
  /** For sessions that run at the same time: only a request that contains this text takes the step. */
  for?: string;
  /** The seconds to wait before the reply. */
  delay?: number;
  /** The tokens to report. Default: 100 in and 10 out. */
  usage?: { input: number; output: number };
}

const call = mapping({
  tool: z.string().min(1),
  namespace: z.string().optional(),
  args: z.unknown().optional(),
  freeform: z.boolean().optional(),
});

/** The fields of a `ModelStep`, for schemas that extend it. */
export const MODEL_STEP = {
  say: z.string().optional(),
  call: z.union([call, z.array(call).min(1)]).optional(),
  fault: z.literal(FAULTS).optional(),
  resetsIn: z.int().min(0).optional(),
  expect: z.union([z.string(), z.array(z.string())]).optional(),
  for: z.string().min(1).optional(),
  delay: z.number().min(0).max(3600).optional(),
  usage: mapping({ input: z.int().min(0), output: z.int().min(0) }).optional(),
};

const step = mapping(MODEL_STEP).refine(
  ({ say, call, fault }) => (fault === undefined) !== (say === undefined && call === undefined),
  'Give "say", "call" or both; or else "fault".',
);

/** Throws a usage error if `value` does not match, since a misspelt key could make a test pass without testing. */
export function assertMatchesSchema(schema: z.ZodType, value: unknown, name: string): void {
  const { error } = schema.safeParse(value);
  if (!error) return;
  const errors = validationErrors(error.issues, value).map(
    ({ path, message, remedy }) => `${describePath([name, ...path])}: ${message} ${remedy}`,
  );
  throw new RunthroughError('usage', errors.join('\n'));
}

/** Throws a usage error if a step is malformed. */
export function requireScript(steps: ModelStep[]): void {
  assertMatchesSchema(z.array(step), steps, 'script');
}

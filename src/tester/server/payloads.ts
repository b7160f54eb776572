import * as z from 'zod';
import { describePath } from '../../input/zod-issues.js';
import type { Sidecar } from './sidecar.js';

/** It goes into a branch, an image's tag and a commit. Nothing that could be an option, or leave a folder, fits. */
const TASK_ID = /^(?!.*\.\.)(?!.*\.(lock)?$)[A-Za-z0-9][A-Za-z0-9._ -]{0,79}$/;

const task = {
  task_id: z
    .string()
    .refine(
      (id) => TASK_ID.test(id.replace(/^ +| +$/g, '')),
      'use up to 80 letters, digits, spaces, ".", "_" and "-", beginning with a letter or digit, with no ".." in it and no "." or ".lock" at its end',
    ),
  title: z.string(),
  definition_of_done: z.array(z.unknown()),
  context: z.string().nullish(),
  components: z.array(z.string()).min(1, 'name at least one'),
};

const PAYLOADS = {
  'propose-acceptance': z.strictObject(task),
  'test-task': z.strictObject({
    ...task,
    acceptance_surface: z.array(z.unknown()).nullish(),
    datasets: z.array(z.unknown()).nullish(),
    remediation_context: z.string().nullish(),
  }),
};

export type TesterRoute = keyof typeof PAYLOADS;
export type Payload<D extends TesterRoute> = z.output<(typeof PAYLOADS)[D]>;

export const VERBS: Record<TesterRoute, 'query' | 'request'> = {
  'propose-acceptance': 'query',
  'test-task': 'request',
};

/** Throws with every fault. */
export function readPayload<D extends TesterRoute>(door: D, payload: unknown, sidecar: Sidecar): Payload<D> {
  const { data, error } = PAYLOADS[door].safeParse(payload);
  if (error) {
    const faults = error.issues
      .slice(0, 20)
      .map(({ path, message }) => `${describePath(['payload', ...path.map(String)])}: ${message}`);
    throw new Error(`The request does not fit ${door}. ${faults.join('; ')}`);
  }
  const known = sidecar.components.map(({ name }) => name);
  const unknown = data.components.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Error(`Unknown component ${JSON.stringify(unknown)}. This actor tests: ${known.join(', ')}.`);
  return { ...data, task_id: data.task_id.trim() } as Payload<D>;
}

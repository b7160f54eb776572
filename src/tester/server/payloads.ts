import * as z from 'zod';
import { describePath } from '../../input/zod-issues.js';
import type { SidecarConfig } from './sidecar.js';

/** The id goes into a branch name, an image tag and a commit, so it must not look like an option or a path. */
const TASK_ID = /^(?!.*\.\.)(?!.*\.(lock)?$)[A-Za-z0-9][A-Za-z0-9._ -]{0,79}$/;
const TASK_ID_RULE =
  'use up to 80 letters, digits, spaces, ".", "_" and "-", beginning with a letter or digit, with no ".." in it and no "." or ".lock" at its end';

const proposeSchema = z.strictObject({
  task_id: z.string().refine((id) => TASK_ID.test(id.replace(/^ +| +$/g, '')), TASK_ID_RULE),
  title: z.string(),
  definition_of_done: z.array(z.unknown()),
  context: z.string().nullish(),
  components: z.array(z.string()).min(1, 'name at least one'),
});
const testSchema = proposeSchema.extend({
  acceptance_surface: z.array(z.unknown()).nullish(),
  datasets: z.array(z.unknown()).nullish(),
  remediation_context: z.string().nullish(),
});

/** Each POST route's payload schema, and the verb that the request log gives it. */
export const ROUTES = {
  'propose-acceptance': { verb: 'query', schema: proposeSchema },
  'test-task': { verb: 'request', schema: testSchema },
};
/** The name of a POST route. The wire contract calls it a door. */
export type TesterRoute = keyof typeof ROUTES;
/** The payload of either route. Only `test-task` accepts the last three fields. */
export type TesterPayload = z.output<typeof testSchema>;

/** Validates a payload. Throws one error that lists its problems. */
export function readPayload(route: TesterRoute, payload: unknown, sidecar: SidecarConfig): TesterPayload {
  const { data, error } = ROUTES[route].schema.safeParse(payload);
  if (error) {
    const problems = error.issues.map((one) => `${describePath(['payload', ...one.path.map(String)])}: ${one.message}`);
    throw new Error(`The request does not fit ${route}. ${problems.slice(0, 20).join('; ')}`);
  }
  const known = sidecar.components.map(({ name }) => name);
  const unknown = data.components.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Error(`Unknown component ${JSON.stringify(unknown)}. This actor tests: ${known.join(', ')}.`);
  return { ...data, task_id: data.task_id.trim() };
}

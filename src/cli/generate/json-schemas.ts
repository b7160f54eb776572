import * as z from 'zod';
import { SETTINGS_SCHEMA as PROOF_SETTINGS } from '../../proof/settings.js';
import { anyStepSchema, manifestSchema } from '../../scenario/schema.js';
import { SETTINGS_SCHEMA as SQL_SETTINGS } from '../../sql/flow/context.js';
import { workspaceSchema } from '../../sql/workspace/schema.js';
import { SETTINGS_SCHEMA } from '../../tester/settings.js';
import { projectSchema } from '../../workflow/load/project-file.js';
import { workflowSchema } from '../../workflow/load/schema.js';

/** The JSON Schemas for editors, by file name, generated from the definitions that the loaders use. */
export function jsonSchemas(): Record<string, unknown> {
  const step = anyStepSchema();
  const generate = (title: string, schema: z.ZodType): unknown => ({
    title,
    ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7', reused: 'ref' }),
  });
  return {
    'workflow.schema.json': generate('A Runthrough workflow', workflowSchema()),
    'scenario.schema.json': generate('A Runthrough scenario', manifestSchema(step)),
    'steps.schema.json': generate('Steps that a Runthrough scenario includes', z.array(step)),
    'workspace.schema.json': generate('A database that Runthrough asks', workspaceSchema),
    'runthrough.schema.json': generate(
      "A project's Runthrough settings",
      projectSchema({
        proof: z.looseObject({}).meta(PROOF_SETTINGS),
        sql: z.looseObject({}).meta(SQL_SETTINGS),
        tester: z.looseObject({}).meta(SETTINGS_SCHEMA),
      }),
    ),
  };
}

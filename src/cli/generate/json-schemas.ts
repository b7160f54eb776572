import * as z from 'zod';
import { SETTINGS_SCHEMA as PROOF_SETTINGS } from '../../proof/settings.js';
import { anyStepSchema, manifestSchema } from '../../scenario/schema.js';
import { SETTINGS_SCHEMA as SQL_SETTINGS } from '../../sql/flow/context.js';
import { workspaceSchema } from '../../sql/workspace/schema.js';
import { SETTINGS_SCHEMA } from '../../tester/settings.js';
import { projectSchema } from '../../workflow/load/project-file.js';
import { workflowSchema } from '../../workflow/load/schema.js';

/** A file with "extends" gives only what it changes, and leaves a key blank to remove it. */
function withExtending(schema: object): object {
  const { properties, required, additionalProperties, definitions, ...rest } = Object(schema);
  const strict = { properties, required, additionalProperties };
  const loosen = (key: string, value: unknown): unknown => {
    if (key === 'required' && Array.isArray(value))
      return value.filter((name) => ['schema_version', 'id'].includes(name));
    if (key === '$ref') return String(value).replace('definitions/', 'definitions/partial');
    if (key !== 'properties') return value;
    const orBlank = ([name, one]: [string, unknown]): unknown[] => [name, { anyOf: [one, { type: 'null' }] }];
    return Object.fromEntries(Object.entries(Object(value)).map(orBlank));
  };
  const loose = (part: unknown): object => JSON.parse(JSON.stringify(part), loosen);
  const partial = Object.entries(definitions).map(([name, one]) => [`partial${name}`, loose(one)]);
  const extending = { ...loose(strict), required: ['schema_version', 'extends'] };
  return { ...rest, anyOf: [strict, extending], definitions: { ...definitions, ...Object.fromEntries(partial) } };
}

/** The JSON Schemas for editors, by file name, generated from the definitions that the loaders use. */
export function jsonSchemas(): Record<string, unknown> {
  const step = anyStepSchema();
  const generate = (title: string, schema: z.ZodType): object => ({
    title,
    ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7', reused: 'ref' }),
  });
  return {
    'workflow.schema.json': withExtending(generate('A Runthrough workflow', workflowSchema())),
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

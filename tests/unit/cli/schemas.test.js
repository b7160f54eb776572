import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { jsonSchemas } from '../../../src/cli/generate/json-schemas.ts';
import { ROOT } from '../../support/project.js';

const shipped = (name) => JSON.parse(readFileSync(join(ROOT, 'schemas', name), 'utf8'));
const validators = Object.fromEntries(
  Object.keys(jsonSchemas()).map((name) => [name.split('.')[0], new Ajv({ strict: false }).compile(shipped(name))]),
);

test("the shipped schemas are those of the loaders' definitions", () => {
  for (const [name, schema] of Object.entries(jsonSchemas())) expect(shipped(name)).toEqual(schema);
});

test('they accept every workflow, scenario and list of steps in the repository', () => {
  const files = ['workflows', 'templates', 'tests/rules'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(ROOT, folder, path)),
  );
  const yamlFiles = files.filter((file) => file.endsWith('.yaml'));
  expect(yamlFiles.length).toBeGreaterThan(50);
  for (const file of yamlFiles) {
    const value = parse(readFileSync(file, 'utf8'));
    const validate = validators[basename(file, '.yaml')] ?? validators[Array.isArray(value) ? 'steps' : 'workflow'];
    validate(value);
    expect(validate.errors, file).toBeNull();
  }
});

test.each([
  ['workflow', '{schema_version: 1}'],
  ['workflow', '{schema_version: 1, phases: [{id: a, advnce: auto}]}'],
  ['workflow', '{schema_version: 1, phases: [{id: a, prerequisites: [file_exist: a]}]}'],
  ['scenario', '{steps: [aprove], expect: {status: working}}'],
  ['scenario', '{steps: [ask], expect: {status: working}}'],
  ['scenario', '{steps: [], expect: {never: [phase.aproved]}}'],
  ['runthrough', '{reviewer: [a]}'],
])('the %s schema rejects %s', (name, text) => expect(validators[name](parse(text))).toBe(false));

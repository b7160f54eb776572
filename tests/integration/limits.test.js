import { truncateSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project, started, useQuickFolders } from '../support/project.js';

useQuickFolders();

const MB = 2 ** 20;
/** A command that needs a larger heap or more time is killed, and so has no exit code. */
const CAPPED = { node: ['--max-old-space-size=256'], timeout: 60_000 };
const range = (count, each) => Array.from({ length: count }, (_, index) => each(index));
const workflow = (more) => ({ schema_version: 1, phases: [{ id: 'one' }], ...more });
const EXPECT = { expect: { phase: 'one' } };
const ONE = 'schema_version: 1\nphases: [{ id: one }]\n';

const load = (content) => project({ 'workflow.yaml': content }).cli('graph', CAPPED);

function scenario(steps, files) {
  const place = project({ 'workflow.yaml': ONE, 'scenarios/a/scenario.yaml': { steps, expect: { phase: 'one' } } });
  for (const [name, text] of Object.entries(files ?? {})) place.write(`scenarios/a/${name}`, text);
  return place;
}

async function claim(phase, prepare, more) {
  const run = await started({ ...more, phases: [{ id: 'one', ...phase }] }, { files: { 'any.json': '{}' } });
  prepare(run);
  return run.cli('complete', CAPPED);
}

function sized(place, path, bytes) {
  place.write(path, 'x');
  truncateSync(place.path(path), bytes);
  return place;
}

async function call(tool, input) {
  const run = await started({ decisions: { pick: ['one'] }, phases: [{ id: 'one' }] });
  return run.cli(['call', tool, JSON.stringify(input)], CAPPED);
}

const nested = (levels) => `${'['.repeat(levels)}1${']'.repeat(levels)}`;
const data = (text) =>
  claim(
    { artifacts_out: ['a.yaml'], prerequisites: [{ file_validates: ['a.yaml', 'Any'] }] },
    (run) => run.write('runs/r/a.yaml', text),
    { schemas: { Any: 'any.json' } },
  );

const CHILD = { 'child.yaml': ONE };
const loadWith = (files) => project({ ...CHILD, ...files }).cli('graph', CAPPED);
const calling = (count, child = 'child.yaml', id = 'one') => ({
  id,
  parallel: Object.fromEntries(range(count, (index) => [`${id}${index}`, { workflow: child }])),
});

/** Loads a chain of so many links from workflow.yaml to child.yaml. */
function chain(count, link) {
  const name = (index) => (index === 0 ? 'workflow.yaml' : index === count ? 'child.yaml' : `${index}.yaml`);
  return loadWith(Object.fromEntries(range(count, (index) => [name(index), link(name(index + 1))])));
}

async function items(text) {
  const each = { id: 'each', for_each: { items: 'plan.md', workflow: 'child.yaml' } };
  const run = await started({ phases: [{ id: 'plan', artifacts_out: ['plan.md'] }, each] }, { files: CHILD });
  run.write('runs/r/plan.md', text);
  return run.cli('complete', CAPPED);
}

const BODY = {
  content: {
    'application/json': {
      schema: { properties: { id: { type: 'integer', readOnly: true }, name: { type: 'string' } } },
    },
  },
};
function explore(collections, size = 0) {
  const paths = range(collections, (index) => [
    [`/things${index}`, { post: { requestBody: BODY } }],
    [`/things${index}/{id}`, { get: { responses: { 200: BODY } }, delete: {} }],
  ]);
  const text = JSON.stringify({ openapi: '3.0.0', paths: Object.fromEntries(paths.flat()) });
  return project({ 'api.json': text.padEnd(size) }).cli('cases explore api.json', CAPPED);
}

/** What is limited, the limit, what the refusal says, and how to try a size. */
const LIMITS = [
  ['bytes of a workflow', 2 * MB, '2 MB', (size) => load(`${ONE}#`.padEnd(size, 'x'))],
  [
    'bytes of a Markdown artifact',
    2 * MB,
    '2 MB',
    (size) => claim({ artifacts_out: ['a.md'] }, (run) => run.write('runs/r/a.md', ''.padEnd(size, 'Some words.\n'))),
  ],
  [
    'bytes of another artifact',
    64 * MB,
    '64 MB',
    (size) => claim({ artifacts_out: ['a.bin'] }, (run) => sized(run, 'runs/r/a.bin', size)),
  ],
  [
    'bytes of a fixture',
    64 * MB,
    '64 MB',
    (size) =>
      sized(scenario([{ edit: { path: 'a.bin', fixture: 'a.bin' } }]), 'scenarios/a/artifacts/a.bin', size).cli(
        'test',
        CAPPED,
      ),
  ],
  [
    'files in an artifacts folder',
    10_000,
    '10000 files',
    (count) =>
      claim({ artifacts_out: ['a.md'] }, (run) => {
        run.write('runs/r/a.md', 'A');
        range(count - 2, (index) => writeFileSync(run.path(`runs/r/${index}`), ''));
      }),
  ],
  ['levels of YAML', 64, 'more than 64', (levels) => data(nested(levels))],
  ['aliases', 1000, '1000 aliases', (count) => data(`a: &a 1\nb: [${'*a,'.repeat(count)}]`)],
  [
    'values',
    200_000,
    '200000 values',
    (count) => data(`[&a [${'1,'.repeat(999)}], ${'*a,'.repeat(198)} ${'1,'.repeat(count - 199_199)}]`),
  ],
  ['phases', 500, '500', (count) => load(workflow({ phases: range(count, (index) => ({ id: `p${index}` })) }))],
  [
    "seconds of a command's timeout",
    86_400,
    '86400',
    (timeout) => load(workflow({ commands: { a: { argv: ['true'], timeout } } })),
  ],
  [
    'children of a phase',
    50,
    '50 children',
    (count) => loadWith({ 'workflow.yaml': workflow({ phases: [calling(count)] }) }),
  ],
  ['levels of children', 3, 'more than 3', (count) => chain(count, (next) => workflow({ phases: [calling(1, next)] }))],
  [
    'files that extend one another',
    8,
    'more than 8',
    (count) => chain(count, (next) => ({ schema_version: 1, extends: next })),
  ],
  [
    'workflows in a tree',
    200,
    'more than 200',
    (count) =>
      loadWith({
        'workflow.yaml': workflow({ phases: range(count - 1, (index) => calling(1, 'child.yaml', `p${index}`)) }),
      }),
  ],
  ['items', 1000, 'more than 1000', (count) => items('- [ ] One\n'.repeat(count))],
  ['characters of an item', 20_000, '20000', (length) => items(`- [ ] ${'x'.repeat(length)}\n`)],
  ['bytes of an OpenAPI document', 2 * MB, '2 MB', (size) => explore(1, size)],
  ['collections of an OpenAPI document', 200, 'more than 200', explore],
  [
    'includes within includes',
    16,
    'more than 16',
    (depth) => {
      const steps = (index) => [index < depth ? { include: `${index + 1}.yaml` } : EXPECT];
      const files = Object.fromEntries(range(depth, (index) => [`${index + 1}.yaml`, steps(index + 1)]));
      return scenario(steps(0), files).cli('test', CAPPED);
    },
  ],
  [
    'steps',
    10_000,
    '10000 steps',
    (count) => scenario(range(count, () => structuredClone(EXPECT))).cli('test', CAPPED),
  ],
  [
    'characters of a task',
    100_000,
    '100000',
    (length) => project({ 'workflow.yaml': ONE }).cli(['start', '.', 'x'.repeat(length)], CAPPED),
  ],
  ['characters of a question', 100_000, '100000', (length) => call('ask', { question: 'x'.repeat(length) })],
  [
    'options',
    200,
    '200',
    (count) =>
      call('reviewer_select', {
        decision: 'pick',
        title: 'Which?',
        options: range(count, (id) => ({ id: `o${id}`, label: 'One' })),
      }),
  ],
  [
    "characters of a run's id",
    100,
    'up to 100',
    (length) => project({ 'workflow.yaml': ONE }).cli(['start', '.', 'Task', '--id', 'x'.repeat(length)], CAPPED),
  ],
];

test.each(LIMITS)('%s: %i pass, and one more is refused', async (_, limit, message, attempt) => {
  const [at, past] = [await attempt(limit), await attempt(limit + 1)];
  expect(at.status, at.all.slice(0, 500)).toBe(0);
  expect([1, 2]).toContain(past.status);
  expect(past.all).toContain(message);
  expect(past.all.length).toBeLessThan(2000);
});

import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadWorkflow } from '../../../src/index.ts';
import { toMermaid } from '../../../src/workflow/mermaid.ts';
import { project, started } from '../../support/project.js';

const load = (place) => loadWorkflow(place.root, { root: place.root });

async function problems(text, files) {
  const error = await load(project({ 'workflow.yaml': text, ...files })).then(
    () => ({ problems: [] }),
    (thrown) => thrown,
  );
  return error.problems.map(({ line, message, remedy }) => `${line}: ${message} ${remedy}`);
}

test('every problem is reported at once, with its line and a remedy', async () => {
  const text = `schema_version: 1
tiers: { fast: { skip: [desing] } }
default_tier: fast
commands: { tests: [npm, test] }
phases:
  - id: design
    artifacts_out: [a.md, ../b.md]
    on_changes: build
    instructions: missing.md
    advnce: auto
  - id: build
    artifacts_out: [a.md]
    writes: [/etc/*]
    prerequisites:
      - command_succeeds: test
      - file_exist: a.md
      - decision_exists: chosen
`;
  const expected = [
    /^2: there is no phase "desing". Did you mean "design"/,
    /^7: "..\/b.md" leaves the artifacts folder/,
    /^8: .*cannot go back to a later phase. Name "design"/,
    /^9: there is no file "missing.md"/,
    /^10: "advnce" is not a known key. Did you mean "advance"/,
    /^12: "a.md" has two owners/,
    /^13: "\/etc\/\*" leaves the project/,
    /^15: there is no command "test". Did you mean "tests"/,
    /^16: .*Did you mean "file_exists"/,
    /^17: there is no decision type "chosen"/,
  ];
  expect(await problems(text)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test.each([
  ['phases: [{id: a}]', '"schema_version" is missing'],
  ['schema_version: 0\nphases: [{id: a}]', 'not allowed'],
  ['', 'blank'],
  ['```yaml\nschema_version: 1\n```', '1: this is a Markdown fence'],
  ['schema_version:\u00a01\nphases: []', '1: this line has a no-break space'],
])('%j: %s', async (text, message) => expect((await problems(text)).join()).toContain(message));

test.each([
  ['phases: []', 'at least one phase'],
  ['phases: [{id: complete}]', 'names the end'],
  ['phases: [{id: a}, {id: a}]', 'two phases'],
  ['phases: [{id: a, actor: critic}]', 'not a known key'],
  ['phases: [{id: a, shell: [npm test && rm x]}]', 'is not a command prefix'],
  ['phases: [{id: a, shell: [npm *]}]', 'is not a command prefix'],
  ['phases: [{id: a, shell: [{command: tests}]}]', 'no command'],
  ['phases: [{id: a, reads: [../x]}]', 'leaves the project'],
  ['phases: [{id: a, reads_at: base}]', 'Add "reads"'],
  ['phases: [{id: a, artifacts_out: [x.md]}, {id: b, private: [x.md]}]', 'belongs to "a"'],
  ['phases: [{id: a, role: tester, private_to: testr}]', 'Did you mean "tester"'],
  ['phases: [{id: a, artifacts_out: [d/]}, {id: b, artifacts_optional: [d/x.md]}]', 'two owners'],
  ['phases: [{id: a, artifacts_out: [execution-log.md]}]', 'the engine writes'],
  ['phases: [{id: a, artifacts_out: [a.md], ticks: [a.md]}]', 'earlier phase'],
  ['phases: [{id: a, generated: [a.md]}]', 'no artifact'],
  ['phases: [{id: a, on_blocked: {reopen: b, attempts: 1}}, {id: b}]', 'later phase'],
  ['phases: [{id: a, on_blocked: {reopen: a, attempts: 0}}]', '1 or more'],
  ['phases: [{id: a, prerequisites: [{any: []}]}]', 'at least one condition'],
  ['phases: [{id: a, when: {phase_skipped: a, not: {phase_skipped: a}}}]', 'exactly one key'],
  ['phases: [{id: a, instructions: /etc/hostname}]', 'leaves the project'],
  ['tiers: {a: {}}\nphases: [{id: a}]', 'needs "default_tier"'],
  ['artifacts_dir: ../out\nphases: [{id: a}]', 'leaves the project'],
  ['commands: {t: npm test}\nphases: [{id: a}]', 'such as [npm, test]'],
  ['commands: {t: {argv: [x], cwd: ..}}\nphases: [{id: a}]', 'leaves the project'],
  ['invariants: [{before: a, approved: [a]}]\nphases: [{id: a}]', 'cannot be approved before'],
  ['uses: [nothing]\nphases: [{id: a}]', 'no extension'],
  ['phases: [{id: constructor, prerequisites: [command_succeeds: toString]}]', 'no command'],
  ['phases:\n\t- id: a', 'Indent with spaces'],
  ['phases: [{id: a}]\nphases: [{id: b}]', 'given twice'],
])('%j: %s', async (text, message) => expect((await problems(`schema_version: 1\n${text}`)).join()).toContain(message));

test('a newer format is reported alone, whatever else the file contains', async () => {
  const loading = load(project({ 'workflow.yaml': 'schema_version: 2\nstages: [{id: a}]' }));
  await expect(loading).rejects.toMatchObject({ code: 'newer', problems: [{ line: 1, field: 'schema_version' }] });
});

test('instructions cannot be a link out of the project', async () => {
  const place = project({ 'workflow.yaml': 'schema_version: 1\nphases: [{id: a, instructions: a.md}]' });
  symlinkSync(project({ secret: 'x' }).path('secret'), place.path('a.md'));
  await expect(load(place)).rejects.toThrow('leaves the project');
});

describe('limits', () => {
  const doubling = Array.from({ length: 40 }, (_, n) => `k${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');
  test.each([
    ['size', `# ${'x'.repeat(2 ** 21)}`, 'over the limit of 2 MB'],
    ['nesting', `a: ${'['.repeat(100_000)}`, 'more than 64 deep'],
    ['aliases', `a: &a 1\nb: [${'*a,'.repeat(1001)}]`, 'more than 1000 aliases'],
    ['expansion', `k0: &a0 [x]\n${doubling}`, 'more than 200000 values'],
  ])('%s', async (_, text, message) => expect((await problems(text)).join()).toContain(message));
});

describe('runthrough.yaml', () => {
  const workflow = { commands: { tests: ['a'] }, phases: [{ id: 'build', writes: ['src/**'] }] };
  const withSettings = (settings) =>
    project({ 'workflow.yaml': { schema_version: 1, ...workflow }, 'runthrough.yaml': settings });

  test('replaces commands and adds to writes', async () => {
    const loaded = await load(withSettings({ commands: { tests: ['b'] }, phases: { build: { writes: ['docs/**'] } } }));
    expect(loaded.workflow).toMatchObject({
      commands: { tests: { argv: ['b'] } },
      phases: [{ writes: ['src/**', 'docs/**'] }],
    });
  });

  test("a typo is an error, and another workflow's name a warning", async () => {
    await expect(load(withSettings({ commands: { test: ['b'] } }))).rejects.toThrow('Did you mean "tests"');
    await expect(load(withSettings({ reviewer: ['a'] }))).rejects.toThrow('Did you mean "reviewers"');
    expect((await load(withSettings({ commands: { deploy: ['b'] } }))).warnings).toHaveLength(1);
  });

  test('names the reviewers', async () => {
    const run = await started(workflow, { reviewers: undefined, files: { 'runthrough.yaml': 'reviewers: [Lead]' } });
    expect((await run.review('cancel')).outcome).toBe('refused');
    expect((await run.review('cancel', { by: { name: 'lead' } })).outcome).toBe('accepted');
  });
});

test('a graph keeps markup in a name as text', async () => {
  const phases = [
    { id: 'end', name: '"]<b>%%' },
    { id: 'two', on_changes: 'end' },
  ];
  const graph = toMermaid((await load(project({ 'workflow.yaml': { schema_version: 1, phases } }))).workflow);
  expect(graph).toContain('p0["#34;#93;#60;b#62;#37;#37; (end)"]');
  expect(graph).toContain('p1 -.->|"changes requested"| p0');
});

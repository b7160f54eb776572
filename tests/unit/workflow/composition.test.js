import { describe, expect, test } from 'vitest';
import { loadWorkflow } from '../../../src/index.ts';
import { toMermaid } from '../../../src/workflow/mermaid.ts';
import { project } from '../../support/project.js';

const v1 = (workflow) => ({ schema_version: 1, ...workflow });
const CHILD = v1({ inputs: { focus: { default: 'all' } }, phases: [{ id: 'look', artifacts_out: ['notes.md'] }] });
const PLAN = { id: 'plan', artifacts_out: ['plan.md'] };
const child = { workflow: 'child.yaml' };

async function load(workflow, files) {
  const { root } = project({ 'workflow.yaml': v1(workflow), 'child.yaml': CHILD, ...files });
  return (await loadWorkflow(root, { root })).workflow;
}

const chain = (count, link) =>
  Object.fromEntries(
    Array.from({ length: count + 1 }, (_, at) => [`w${at}.yaml`, at < count ? v1(link(`w${at + 1}.yaml`)) : CHILD]),
  );
const calling = (workflow) => ({ phases: [{ id: 'a', parallel: { x: { workflow } } }] });
const withPhase = (phase, more) => ({ phases: [PLAN, { id: 'b', ...phase }], ...more });
const FLAG = { inputs: { name: { default: 'x' } } };

test.each([
  ['a cycle of children', calling('workflow.yaml'), /in a cycle/],
  ['children that are too deep', calling('w0.yaml'), /nested more than 3 deep/, chain(3, calling)],
  ['a child that is not there', calling('gone.yaml'), /gone\.yaml/],
  [
    "an error in a child's file",
    calling('bad.yaml'),
    /bad\.yaml:\d+.*advnce/s,
    { 'bad.yaml': v1({ phases: [{ id: 'a', advnce: 1 }] }) },
  ],
  ['no child', withPhase({ parallel: {} }), /at least one child/],
  ['a name that is no part of an id', withPhase({ parallel: { 'a.b': child } }), /"a\.b" cannot name a child/],
  ['both kinds', withPhase({ parallel: { x: child }, for_each: { items: 'plan.md', ...child } }), /not both/],
  ['a prompt beside children', withPhase({ prompt: 'Do.', parallel: { x: child } }), /no agent works/],
  ['items of no earlier phase', withPhase({ for_each: { items: 'other.md', ...child } }), /other\.md/],
  [
    "a typo in a child's input",
    withPhase({ parallel: { x: { ...child, inputs: { focsu: 'a' } } } }),
    /Did you mean "focus"/,
  ],
  [
    'an item outside a for_each',
    withPhase({ parallel: { x: { ...child, inputs: { focus: '{item}' } } } }),
    /no \{item\} here/,
  ],
  [
    "a typo in a child's artifact",
    withPhase({ parallel: { x: child }, prerequisites: [{ file_exists: 'b/x/note.md' }] }),
    /b\/x\/notes\.md/,
  ],
  ['a default of another type', withPhase({}, { inputs: { n: { type: 'integer', default: 'many' } } }), /whole number/],
  ['a typo in a placeholder', withPhase({ prompt: 'Greet {inputs.nmae}.' }, FLAG), /Did you mean "name"/],
  ['a near miss for a placeholder', withPhase({ prompt: 'Greet {input.name}.' }, FLAG), /Write \{inputs\.name\}/],
  ['a condition on free text', withPhase({ when: { input: ['name', 'x'] } }, FLAG), /values/],
  [
    "a value in a shell's script",
    withPhase({}, { ...FLAG, commands: { c: ['sh', '-c', 'echo {inputs.name}'] } }),
    /RUNTHROUGH_INPUT_NAME/,
  ],
  ['an append to a later file', { phases: [{ id: 'a', appends: ['plan.md'] }, PLAN] }, /earlier phase/],
  ['two labels', withPhase({ keep_label: true, label: 'x' }), /label of its own/],
  ['a cycle of extends', { extends: 'workflow.yaml' }, /makes a cycle/],
  ['a long chain of extends', { extends: 'w0.yaml' }, /more than 8/, chain(9, (base) => ({ extends: base }))],
  [
    'a typo in an inherited id',
    { extends: 'delivery', phases: [{ id: 'desing', advance: 'auto' }] },
    /Did you mean "design"/,
  ],
  [
    'a phase that an invariant names',
    { extends: 'delivery', phases: [{ id: 'design', remove: true }] },
    /delivery.workflow\.yaml:\d+.*design/s,
  ],
  ['an override with no base', withPhase({ after: 'plan' }), /add "extends"/],
])('%s is refused, with its place', async (_, workflow, message, files) => {
  const error = await load(workflow, files).then(
    () => ({}),
    (thrown) => thrown,
  );
  expect(error.message).toMatch(message);
  expect(error.problems[0]).toMatchObject({ line: expect.any(Number), remedy: expect.stringMatching(/\w/) });
});

test.each([
  ['sh -c -- X', false],
  ['bash -c -o pipefail X', false],
  ['env A=1 X', false],
  ['timeout 5 X', false],
  ['node X', false],
  ['awk X file', false],
  ['sh -c script sh X', true],
  ['timeout 5 node run.js X', true],
  ['grep --regexp=X file', true],
])('whether an input may stand in "%s": %s', async (line, isSafe) => {
  const loading = load(withPhase({}, { ...FLAG, commands: { c: line.replace('X', '{inputs.name}').split(' ') } }));
  expect(
    await loading.then(
      () => 'loads',
      ({ message }) => message,
    ),
  ).toMatch(isSafe ? 'loads' : 'run as code');
});

describe('extends', () => {
  test('changes two phases of delivery, and keeps the rest', async () => {
    const base = (await loadWorkflow('delivery', { root: project().root })).workflow;
    const own = await load({
      extends: 'delivery',
      tiers: { 1: { auto_approve: ['tasks'] } },
      inputs: { fresh_context: { default: true } },
      phases: [
        { id: 'design', prompt: 'Draw it.', add_prerequisites: [{ file_contains: ['design.md', 'mermaid'] }] },
        { id: 'reviews', parallel: { critic: { when: null }, security: null, docs: child } },
        { id: 'notes', after: 'reviews', artifacts_out: ['notes.md'] },
      ],
    });
    const [design, reviews] = [own.phases[1], own.phases[6]];
    expect(own.phases.map(({ id }) => id)).toEqual(base.phases.map(({ id }) => id).toSpliced(7, 0, 'notes'));
    expect(design.instructions).toBe(`${base.phases[1].instructions.trimEnd()}\n\nDraw it.`);
    expect(design.prerequisites.map(({ kind }) => kind)).toEqual(['file_has_sections', 'file_contains']);
    expect(reviews.parallel.map(({ name, when }) => [name, when])).toEqual(
      ['self', 'critic', 'docs'].map((name) => [name, undefined]),
    );
    expect([own.tiers[1], own.inputs.fresh_context]).toEqual([
      { ...base.tiers[1], auto_approve: ['tasks'] },
      { ...base.inputs.fresh_context, default: true },
    ]);
    expect([own.phases[0], own.invariants]).toEqual([base.phases[0], base.invariants]);
  });

  test('reads each path from the file that has it', async () => {
    const files = {
      'base/workflow.yaml': v1({ phases: [{ id: 'a', instructions: 'a.md' }] }),
      'base/a.md': 'Base',
      'a.md': 'Own',
    };
    const own = await load({ extends: './base', phases: [{ id: 'b', after: 'a', instructions: 'a.md' }] }, files);
    expect(own.phases.map(({ instructions }) => instructions)).toEqual(['Base', 'Own']);
    expect(own.own_files).toEqual(expect.arrayContaining(['base/workflow.yaml', 'base/a.md']));
  });
});

test("the graph has each child's phases", async () => {
  const graph = toMermaid(await load(withPhase({ parallel: { one: child, two: child } })));
  expect(graph).toMatch(/subgraph.*one.*look.*two.*look/s);
});

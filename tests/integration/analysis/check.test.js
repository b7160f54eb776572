import { existsSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { WalkWriter } from '../../../src/analysis/generate/walk-writer.ts';
import { checkWorkflow, discoverScenarios, loadWorkflow, playScenario } from '../../../src/index.ts';
import { play, project } from '../../support/project.js';

const PLAN = { id: 'plan', artifacts_out: ['plan.md'] };
const WORK = { id: 'work', artifacts_out: ['work.md'] };
const NEEDS_PLAN = { ...WORK, prerequisites: [{ file_exists: 'plan.md' }] };
const tiers = (quick) => ({ default_tier: 'full', tiers: { full: {}, quick } });
const placeOf = (workflow, files) => project({ 'workflow.yaml': { schema_version: 1, ...workflow }, ...files });
const INVARIANTS = [{ before: 'work', approved: ['plan'] }];

const EXTENSION = (reads) => `export default { name: 'own', conditions: { fine: {
  reads: () => (${JSON.stringify(reads)}), describe: () => 'it is fine',
  check: (context) => context.read('plan.md').includes('fine') || 'It is not fine.' } } }`;

/** For each case: the workflow; its one finding's kind, and the names that the message must have; and the walk. */
const FINDINGS = {
  'a tier approves what a person must': [
    { ...tiers({ auto_approve: ['plan'] }), invariants: INVARIANTS, phases: [PLAN, WORK] },
    ['broken_invariant', /quick.*work.*plan/],
    ['start --tier quick', 'claim plan (refused)'],
  ],
  'a tier skips what a person must approve': [
    { ...tiers({ skip: ['plan'] }), invariants: INVARIANTS, phases: [PLAN, WORK] },
    ['broken_invariant', /quick/],
    ['start --tier quick (refused)'],
  ],
  'an empty phase skips a review that an invariant requires': [
    {
      invariants: INVARIANTS,
      phases: [{ id: 'plan', advance: 'auto_if_empty', prerequisites: [{ command_succeeds: 'c' }] }, WORK],
      commands: { c: ['c'] },
    },
    ['broken_invariant', /plan/],
    ['start', 'claim plan (refused)'],
  ],
  "a gate needs the file of a tier's skipped phase": [
    { ...tiers({ skip: ['plan'] }), phases: [PLAN, NEEDS_PLAN] },
    ['dead_end', /quick.*plan skipped.*work.*plan\.md/],
    ['start --tier quick', '(plan skipped)', 'claim work (blocked)'],
  ],
  'a gate needs the file of a skippable phase': [
    { phases: [{ ...PLAN, skippable: true }, NEEDS_PLAN] },
    ['dead_end', /plan skipped.*work/],
    ['start --skip plan', '(plan skipped)', 'claim work (blocked)'],
  ],
  "a gate needs a later phase's decision": [
    { decisions: { go: ['work'] }, phases: [{ ...PLAN, prerequisites: [{ decision_exists: 'go' }] }, WORK] },
    ['dead_end', /plan.*go/],
    ['start', 'claim plan (blocked)'],
  ],
  "a gate needs a later phase's file, whatever is skipped": [
    { phases: [{ id: 'a', artifacts_out: ['a.md'], skippable: true }, NEEDS_PLAN, PLAN] },
    ['dead_end', /^(?!.*skipped).*work/],
    ['start', 'skip a', 'claim work (blocked)'],
  ],
  'nothing generates a file': [
    { phases: [{ ...PLAN, generated: ['plan.md'] }] },
    ['dead_end', /plan\.md/],
    ['start', 'claim plan (blocked)'],
  ],
  'a gate asks for a text and for its absence': [
    {
      phases: [
        {
          ...PLAN,
          prerequisites: [{ file_contains: ['plan.md', 'a risk'] }, { not: { file_contains: ['plan.md', 'risk'] } }],
        },
      ],
    },
    ['dead_end', /plan.*risk/],
    ['start', 'claim plan (blocked)'],
  ],
  'a "when" reads what cannot be there': [
    { phases: [PLAN, { ...WORK, when: { file_exists: 'work.md' } }] },
    ['never_entered', /work.*when.*work\.md/],
    ['start', 'claim plan', 'approve plan', '(work skipped)', 'complete'],
  ],
  'every tier skips a phase': [
    { default_tier: 'only', tiers: { only: { skip: ['plan'] } }, phases: [PLAN, WORK] },
    ['never_entered', /plan.*tier/],
    ['start --tier only', '(plan skipped)'],
  ],
  'a gate has nothing to check': [{ phases: [{ id: 'one' }] }, ['empty_gate', /\bone\b/], ['start', 'claim one']],
  'a gate always holds': [
    { phases: [PLAN, { id: 'work', prerequisites: [{ file_exists: 'plan.md' }] }] },
    ['empty_gate', /\bwork\b/],
    ['start', 'claim plan', 'approve plan', 'claim work'],
  ],
  'a run can complete with no person': [
    { ...tiers({ auto_approve: ['plan'] }), phases: [PLAN] },
    ['no_person', /quick/],
    ['start --tier quick', 'claim plan', 'complete'],
  ],
  'nothing reads a decision': [
    { decisions: { colour: ['plan'] }, phases: [PLAN] },
    ['unread_decision', /colour/],
    ['start', 'decide colour'],
  ],
};

describe('check gives one finding, with its line and a shortest walk that replays, where', () => {
  test.each(Object.entries(FINDINGS))('%s', async (_, [workflow, [kind, names], walk]) => {
    const place = placeOf(workflow);
    const isError = ['broken_invariant', 'dead_end', 'never_entered'].includes(kind);
    const { status, stdout } = place.cli('check --out walks --json');
    const { findings, proved } = JSON.parse(stdout);
    const severity = isError ? 'error' : 'warning';
    expect(findings).toMatchObject([
      { kind, severity, walk, line: expect.any(Number), message: expect.stringMatching(names) },
    ]);
    expect([status, proved]).toEqual([Number(isError), !isError]);
    const played = await Promise.all(discoverScenarios(place.path('walks')).map((one) => playScenario(one)));
    expect(played).toMatchObject([{ status: 'passed' }]);
    if (isError) return;
    const strictly = place.cli('check --strict --json');
    expect([strictly.status, JSON.parse(strictly.stdout).proved]).toEqual([1, false]);
  });
});

test.each([
  [
    'a gate allows for the skip',
    {
      ...tiers({ skip: ['plan'] }),
      phases: [PLAN, { ...WORK, prerequisites: [{ any: [{ phase_skipped: 'plan' }, { file_exists: 'plan.md' }] }] }],
    },
  ],
  [
    'a later gate needs an optional file',
    {
      commands: { c: ['c'] },
      phases: [{ id: 'plan', artifacts_optional: ['plan.md'], prerequisites: [{ command_succeeds: 'c' }] }, NEEDS_PLAN],
    },
  ],
  [
    'the only action by a person is a decision',
    { decisions: { go: ['plan'] }, phases: [{ ...PLAN, advance: 'auto', prerequisites: [{ decision_exists: 'go' }] }] },
  ],
  [
    'the invariant is for another tier',
    { ...tiers({ skip: ['plan'] }), invariants: [{ ...INVARIANTS[0], tiers: ['full'] }], phases: [PLAN, WORK] },
  ],
])('check finds nothing where %s', async (_, workflow) => {
  const { root } = placeOf(workflow);
  expect(checkWorkflow(await loadWorkflow(root, { root }))).toMatchObject({
    proved: true,
    bounded: false,
    findings: [],
  });
});

test("an extension's condition may be true or false, unless its inputs cannot exist", () => {
  const phases = [PLAN, { ...WORK, prerequisites: [{ 'own.fine': true }] }];
  const kinds = (more, reads) =>
    placeOf({ uses: ['./own.mjs'], phases, ...more }, { 'own.mjs': EXTENSION(reads) })
      .json('check')
      .findings.map(({ kind }) => kind);
  expect(kinds({}, { files: ['plan.md'] })).toEqual([]);
  expect(kinds(tiers({ skip: ['plan'] }), { files: ['plan.md'] })).toEqual(['dead_end']);
  expect(kinds({ ...tiers({ skip: ['plan'] }), decisions: { go: ['plan'] } }, { decisions: ['go'] })).toEqual([
    'dead_end',
  ]);
});

test("a walk that an extension's condition blocks is not written, and the missing fixture is named", () => {
  const workflow = {
    uses: ['./own.mjs'],
    phases: [{ ...PLAN, advance: 'auto', prerequisites: [{ 'own.fine': true }] }],
  };
  const place = placeOf(workflow, { 'own.mjs': EXTENSION({ files: ['plan.md'] }) });
  expect(place.cli('check --out walks').stdout).toMatch(/No scenario was written.*plan\.md.*own\.fine is true/);
  place.write('scenarios/a/scenario.yaml', {
    steps: [{ emit: { artifact: 'plan.md', text: 'fine' } }],
    expect: { phase: 'plan' },
  });
  expect(place.json('check --out walks').findings).toMatchObject([{ made_up: [] }]);
  expect(place.json('test walks')).toMatchObject({ passed: 1 });
});

test('a search that a bound stops is never reported as proved', () => {
  const place = project();
  const { status, stdout } = place.cli('check delivery --max-states 20');
  expect([status, stdout]).toEqual([0, expect.stringContaining('It is not proved')]);
  expect(stdout).not.toMatch(/Proved|✓|never entered|checks nothing/);
  expect(place.json('check delivery --max-states 20')).toMatchObject({ proved: false, bounded: true });
  expect(placeOf({ phases: [PLAN, WORK] }).cli('check --max-states 2 --strict').status).toBe(1);
});

test('the states of a long workflow grow with its length, and not with its choices', async () => {
  const states = async (length) => {
    const phases = Array.from({ length }, (_, index) => ({
      id: `p${index}`,
      skippable: true,
      artifacts_out: [`p${index}.md`],
      prerequisites: [{ file_has_sections: [`p${index}.md`, 'A', 'B', 'C'] }],
    }));
    const { root } = placeOf({ phases });
    return checkWorkflow(await loadWorkflow(root, { root })).states;
  };
  expect(await states(20)).toBeLessThan(5 * (await states(10)));
});

test('a scenario can expect that the start is refused, but then nothing else', async () => {
  const workflow = { ...tiers({ skip: ['plan'] }), invariants: INVARIANTS, phases: [PLAN, WORK] };
  const result = (scenario) => play(workflow, { tier: 'quick', steps: [], ...scenario });
  expect(await result({ expect: { refused: 'Cannot skip plan' } })).toMatchObject({ status: 'passed' });
  expect(await result({ expect: { refused: 'other words' } })).toMatchObject({ failure: { kind: 'step' } });
  expect(await result({ tier: 'full', expect: { refused: true } })).toMatchObject({ failure: { found: 'accepted' } });
  for (const scenario of [
    { expect: { refused: false } },
    { expect: { refused: true, status: 'working' } },
    { steps: ['complete'], expect: { refused: true } },
    { tier: 'full', steps: [{ expect: { refused: true } }], expect: { status: 'working' } },
  ])
    expect(await result(scenario)).toMatchObject({ failure: { kind: 'malformed' } });
});

test("a walk that fails the caller's extra test is not saved", async () => {
  const place = placeOf({ phases: [{ id: 'one' }] });
  const loaded = await loadWorkflow(place.root, { root: place.root });
  const [{ pathSteps }] = checkWorkflow(loaded).findings;
  const serves = vi.fn(async () => false);
  const request = { pathSteps, title: 'walk', description: 'A walk', serves };
  const written = await (await WalkWriter.open(loaded.file)).write(request, place.path('walks'));
  expect(serves).toHaveBeenCalled();
  expect([written.lacks, existsSync(place.path('walks'))]).toEqual([expect.any(String), false]);
});

test("a child's findings name its own file, and children of one kind add no states", () => {
  const checked = (count, prerequisites = []) => {
    const parallel = Object.fromEntries(
      Array.from({ length: count }, (_, at) => [`c${at}`, { workflow: 'child.yaml' }]),
    );
    return project({
      'child.yaml': { schema_version: 1, phases: [{ id: 'c', artifacts_out: ['c.md'], prerequisites }] },
      'workflow.yaml': {
        schema_version: 1,
        phases: [{ id: 'all', parallel, prerequisites: [{ checkboxes_done: 'all/' }] }],
      },
    }).json('check --out walks');
  };
  expect(checked(20)).toMatchObject({ proved: true, findings: [], states: checked(2).states });
  const { findings } = checked(3, [{ not: { file_exists: 'c.md' } }]);
  expect(findings.map(({ kind, file, lacks }) => [kind, file.split('/').at(-1), lacks])).toEqual([
    ['dead_end', 'workflow.yaml', undefined],
    ['dead_end', 'child.yaml', undefined],
  ]);
});

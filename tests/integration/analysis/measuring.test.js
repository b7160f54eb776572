import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../../support/project.js';

const WORKFLOW = `schema_version: 1
default_tier: full
tiers:
  full:
  quick: { skip: [brief] }
decisions:
  reader: [brief]
commands:
  lint: [lint]
phases:
  - id: brief
    artifacts_out: [brief.md]
    prerequisites:
      - decision_exists: reader
      - file_has_sections: [brief.md, Aim, Scope]
  - id: write
    artifacts_out: [page.md, notes.txt]
    writes: [site/**, "!site/legal"]
    on_changes: brief
    prerequisites:
      - all: [{ checkboxes_done: page.md }, { file_contains: [page.md, Summary] }]
  - id: lint
    role: none
    advance: auto
    prerequisites:
      - command_succeeds: lint
    on_blocked: { reopen: write, attempts: 2 }
`;
const options = [{ id: 'staff', label: 'Our own staff' }];
const HAPPY = {
  steps: [
    { call: { tool: 'reviewer_select', args: { title: 'For whom?', decision: 'reader', options } } },
    { answer: { choose: ['staff'] } },
    { emit: { artifact: 'brief.md', fixture: 'brief.md' } },
    ...['complete', 'approve'],
    { emit: { artifact: 'page.md', text: 'Summary\n\n- [x] Spelling\n- [x] Links\n' } },
    { emit: { artifact: 'notes.txt', text: 'None.\n' } },
    ...['complete', 'approve'],
    { command: { name: 'lint', exit: 0 } },
    'complete',
  ],
  expect: { status: 'complete' },
};
const suite = () =>
  project({
    'workflow.yaml': WORKFLOW,
    'scenarios/happy/scenario.yaml': HAPPY,
    'scenarios/happy/artifacts/brief.md': '# Aim\n\nA page on parking.\n\n# Scope\n\nThe north lot.\n',
  });
const withLines = (items, key) => items.map((item) => `${item.line} ${item[key].replace('nothing notices if ', '')}`);

test('--coverage lists what no scenario reaches, by line', () => {
  const place = suite();
  const { coverage } = place.json('test --coverage');
  expect(withLines(coverage.missing, 'what')).toEqual([
    '5 tier quick',
    '14 false at brief: a decision reader stands',
    '15 false at brief: brief.md has real content under the headings "Aim", "Scope"',
    '19 going back from write to brief, on a request for changes',
    '21 false at write: (page.md has a checkbox, and none is open; and page.md contains "Summary")',
    '21 false at write: page.md has a checkbox, and none is open',
    '21 false at write: page.md contains "Summary"',
    '26 false at lint: the command lint succeeds',
    '27 going back from lint to write, on a blocked claim',
    '27 the halt at lint, on attempt 2',
  ]);
  expect(coverage).toMatchObject({ total: 20, reached: 10 });

  place.write('scenarios/happy/scenario.yaml', {
    steps: ['restart', { complete: { blocked: true } }],
    expect: { phase: 'brief' },
  });
  const { status, stdout } = place.cli('test --coverage');
  expect([status, stdout]).toEqual([0, expect.stringContaining('workflow.yaml:16: the phase write')]);
  expect(stdout).not.toContain('false at brief: a decision');
  // A file that is missing makes a condition neither true nor false.
  expect(stdout).toContain('false at brief: brief.md');
});

test('--mutate shows each survivor by line and meaning, and --suggest writes what kills it', () => {
  const place = suite();
  const { mutation, suggestions } = place.json('test --suggest scenarios/new');
  expect(withLines(mutation.survivors, 'meaning')).toEqual([
    '5 tier quick skips write',
    '5 tier quick needs no review of write',
    '5 tier quick skips lint',
    '11 the agent may write anywhere in brief',
    '14 brief no longer requires that a decision reader stands',
    '15 brief no longer requires that brief.md has real content under the headings "Aim", "Scope"',
    '15 brief no longer requires the section "Aim" in brief.md',
    '15 brief no longer requires the section "Scope" in brief.md',
    '17 write need not produce notes.txt',
    '18 the agent may write anywhere in write',
    '18 write no longer excludes site/legal from its writes',
    '19 a request for changes to write goes back to write, not brief',
    '21 write no longer requires that (page.md has a checkbox, and none is open; and page.md contains "Summary")',
    '21 write requires only that (page.md has a checkbox, and none is open; or page.md contains "Summary")',
    '21 write no longer requires that page.md has a checkbox, and none is open',
    '21 write no longer requires that page.md contains "Summary"',
    '26 lint no longer requires that the command lint succeeds',
    '27 a blocked claim of lint goes back to brief, not write',
    '27 a blocked claim of lint goes back to lint, not write',
    '27 lint halts the run at attempt 1, not 2',
    '27 lint halts the run at attempt 3, not 2',
  ]);
  // Equivalent: two files that a prerequisite needs anyway. Unloadable: two phases that others name.
  expect(mutation).toMatchObject({ total: 29, killed: 8, equivalent: 2, unloadable: 2 });

  expect(suggestions.map(({ made_up }) => made_up)).toEqual(mutation.survivors.map(() => []));
  expect(place.read('scenarios/new/brief-section-scope/artifacts/brief.md')).toBe('# Aim\n\nA page on parking.\n');
  expect(place.read('scenarios/new/brief-section-scope/scenario.yaml')).toContain('For whom?');
  expect(place.read('scenarios/new/write-prerequisite-checkboxes-done/artifacts/page.md')).toContain(
    '- [ ] Spelling\n- [x] Links',
  );
  expect(place.json('test --mutate')).toMatchObject({ passed: 22, mutation: { total: 29, killed: 29, survivors: [] } });

  // A second run adds no suggestion, and a person's own edit of the workflow fails one.
  expect(place.json('test scenarios/happy --suggest scenarios/new').suggestions).toEqual(suggestions);
  expect(readdirSync(place.path('scenarios/new'))).toHaveLength(21);
  place.write('workflow.yaml', WORKFLOW.replace('Aim, Scope', 'Aim'));
  const failed = place.json('test').scenarios.filter(({ status }) => status === 'failed');
  expect(failed.map(({ name }) => name)).toContain('brief-section-scope');
});

test('the explorer decides whether removing a review is an equivalent mutant', () => {
  const survivors = (other) =>
    project({
      'workflow.yaml': {
        schema_version: 1,
        default_tier: 'a',
        tiers: { a: { auto_approve: ['design'] }, b: other },
        phases: [{ id: 'design' }],
      },
      'scenarios/a/scenario.yaml': { steps: ['complete'], expect: { status: 'complete' } },
    })
      .json('test --mutate')
      .mutation.survivors.map(({ meaning }) => meaning);
  expect(survivors({})).toContain('nothing notices if design needs no review');
  expect(survivors({ auto_approve: ['design'] })).not.toContain('nothing notices if design needs no review');
});

test.each([
  [['src/**', '!**/*.lock'], 'survives'],
  [['src/**/*.ts', '!**/*.test.*'], 'survives'],
  [['src/**/*.ts', '!src/gen'], 'survives'],
  [['{lib,src}/**/*.{js,ts}', '!src/**/generated/**'], 'survives'],
  [['src/**', '!docs/**'], 'equivalent'],
  [['src/*.ts', '!**/gen/**'], 'equivalent'],
])('without the exclusion of %j, the mutant %s', (writes, status) => {
  const place = project({
    'workflow.yaml': { schema_version: 1, phases: [{ id: 'one', writes }] },
    'scenarios/a/scenario.yaml': { steps: [], expect: { phase: 'one' } },
  });
  const { survivors, uncounted } = place.json('test --suggest scenarios/new').mutation;
  const listed = status === 'survives' ? survivors : uncounted;
  const excluded = writes[1].slice(1);
  expect(
    listed.filter(({ kind, meaning, change = meaning }) => kind === 'writes' && change.includes(excluded)),
  ).toHaveLength(1);
  expect(place.json('test --mutate').mutation.survivors).toEqual([]);
});

test("mutants are compared, and suggestions played, under the settings of the scenarios' project", () => {
  const place = project({
    'workflow.yaml': {
      schema_version: 1,
      uses: ['./own.mjs'],
      phases: [
        { id: 'a', advance: 'auto_if_empty' },
        {
          id: 'b',
          artifacts_out: ['b.md', 'made.md'],
          generated: ['made.md'],
          prerequisites: [{ 'own.short': true }, { file_contains: ['made.md', 'Made'] }],
        },
      ],
    },
    'own.mjs': `export default { name: 'own', settings: { type: 'object' }, generate: (context) => context.write('made.md', 'Made'),
      conditions: { short: { reads: () => ({ files: ['b.md'] }), describe: () => 'b.md is short',
        check: (context) => context.read('b.md').length < context.settings.most || 'Too long.' } } }`,
    'app/runthrough.yaml': { own: { most: 20 }, phases: { a: { writes: ['*.txt'] } } },
    'scenarios/a/scenario.yaml': {
      project: '../../app',
      steps: ['complete', { emit: { artifact: 'b.md', text: 'Short' } }, 'complete'],
      expect: { status: 'awaiting_review' },
    },
  });
  const { suggestions } = place.json('test --suggest scenarios/new');
  const results = suggestions.map(
    ({ meaning, lacks = 'written' }) => `${meaning.slice('nothing notices if '.length)}: ${lacks}`,
  );
  expect(results).toEqual([
    'the agent may write anywhere in a: written',
    'a needs no review: written',
    'the agent may write anywhere in b: written',
    'b need not produce b.md: written',
    expect.stringMatching(/b\.md is short: .*b\.md.* at b .*own\.short is false/),
    expect.stringMatching(/contains "Made": .* at b .*generates made\.md.*\bnot\b.*"Made"/),
  ]);
  for (const { scenario } of suggestions) if (scenario) expect(readFileSync(scenario, 'utf8')).toContain('project: ');
});

test('a mutant that the bound leaves undecided counts as a survivor', () => {
  const { mutation } = suite().json('test --mutate --max-states 1');
  expect(mutation).toMatchObject({ total: 31, equivalent: 0 });
  const meaning = 'nothing notices if brief need not produce brief.md';
  expect(mutation.survivors).toContainEqual(expect.objectContaining({ meaning, undecided: true }));
});

test('--suggest says which fixture it made up, and which it lacks', () => {
  const schema = (pattern) =>
    JSON.stringify({ type: 'object', required: ['code'], properties: { code: { type: 'string', pattern } } });
  const place = project({
    'workflow.yaml': {
      schema_version: 1,
      schemas: { Order: 'order.json' },
      phases: [
        { id: 'order', artifacts_out: ['order.json'], prerequisites: [{ file_validates: ['order.json', 'Order'] }] },
      ],
    },
    'order.json': schema(undefined),
    'scenarios/a/scenario.yaml': { steps: [], expect: { phase: 'order' } },
  });
  expect(place.cli('test --suggest a').stdout).toMatch(/order-review +No fixture fits order\.json/);
  place.write('order.json', schema('^(?=.*\\d)(?!a)[a-z0-9]{7}-x$'));
  expect(place.cli('test --suggest b').stdout).toMatch(
    /order needs no review\n.*lacks a fixture for order\.json, such that order\.json fits the schema Order/,
  );
});

test('no suggestion is written that has not failed on its mutant', () => {
  // The explorer treats the two conditions as independent, but they always fail together.
  const place = project({
    'workflow.yaml': {
      schema_version: 1,
      uses: ['./own.mjs'],
      phases: [{ id: 'one', advance: 'auto', prerequisites: [{ 'own.no': 1 }, { 'own.no': 2 }] }],
    },
    'own.mjs':
      "export default { name: 'own', conditions: { no: { reads: () => ({}), describe: (n) => 'it is ' + n, check: () => 'No.' } } }",
    'scenarios/a/scenario.yaml': { steps: [{ complete: { blocked: true } }], expect: { phase: 'one' } },
  });
  const { suggestions } = place.json('test --suggest scenarios/new');
  const { survivors } = place.json('test --mutate').mutation;
  expect(survivors).toHaveLength(2);
  expect(suggestions.filter(({ lacks }) => lacks).map(({ meaning }) => meaning)).toEqual(
    survivors.map(({ meaning }) => meaning),
  );
});

test('--min-score fails a build, as a share or a percentage', () => {
  const place = project({
    'workflow.yaml': { schema_version: 1, phases: [{ id: 'one', artifacts_out: ['a.md'] }] },
    'scenarios/a/scenario.yaml': { steps: [{ complete: { blocked: true } }], expect: { phase: 'one' } },
  });
  const statuses = ['0.33', '33%', '0.34', '34%', '1', '2', '101%', 'much'].map(
    (score) => place.cli(`test --min-score ${score}`).status,
  );
  expect(statuses).toEqual([0, 0, 1, 1, 1, 2, 2, 2]);
  expect(place.cli('test --mutate')).toMatchObject({ status: 0, stdout: expect.stringContaining('1 of 3 killed') });
});

test('no mutant is tried while a scenario fails', () => {
  const place = suite();
  place.write('scenarios/red/scenario.yaml', { steps: [], expect: { phase: 'lint' } });
  const { status, stdout, stderr } = place.cli('test --mutate --json');
  expect([status, JSON.parse(stdout).mutation]).toEqual([1, undefined]);
  expect(stderr).toContain('No mutant was tried');
});

test('shards of the mutants add up to the whole', () => {
  const place = suite();
  const whole = place.json('test --mutate').mutation;
  const parts = ['1/2', '2/2'].map((shard) => place.json(`test --mutate --shard ${shard}`).mutation);
  for (const key of ['total', 'killed', 'equivalent', 'unloadable'])
    expect(parts[0][key] + parts[1][key]).toBe(whole[key]);
  expect(
    withLines(
      parts.flatMap(({ survivors }) => survivors),
      'meaning',
    ).sort(),
  ).toEqual(withLines(whole.survivors, 'meaning').sort());
});

test('a suggestion reuses a widget whose options name the decisions, and says when only an empty file would do', () => {
  const options = [{ id: 'yes', label: 'Yes', decision: 'impact' }];
  const ask = [
    { call: { tool: 'reviewer_select', args: { title: 'Any impact?', options } } },
    { answer: { choose: ['yes'] } },
  ];
  const place = project({
    'workflow.yaml': {
      schema_version: 1,
      uses: ['./own.mjs'],
      decisions: { impact: ['a'] },
      phases: [
        { id: 'a', artifacts_out: ['a.md'], prerequisites: [{ 'own.long': true }, { decision_exists: 'impact' }] },
      ],
    },
    'own.mjs': `export default { name: 'own', conditions: { long: { reads: () => ({ files: ['a.md'] }),
      describe: () => 'a.md is long', check: (context) => context.read('a.md').length > 3 || 'Too short.' } } }`,
    'scenarios/a/scenario.yaml': {
      steps: [{ emit: { artifact: 'a.md', text: 'Words' } }, ...ask],
      expect: { phase: 'a' },
    },
  });
  const { suggestions } = place.json('test --suggest scenarios/new');
  const about = (words) => suggestions.find(({ meaning }) => meaning.includes(words));
  expect(readFileSync(about('needs no review').scenario, 'utf8')).toContain('Any impact?');
  expect(about('need not produce').lacks).toContain('expect "blocked: a.md is empty"');
});

test("a suggested fixture's field has the type that its schema asks for", () => {
  const prerequisites = [
    { file_validates: ['v.json', 'V'] },
    { field_equals: ['v.json', 'ok', true] },
    { field_equals: ['v.json', 'left', 0] },
  ];
  const place = project({
    'v.yaml': {
      required: ['name'],
      properties: { name: { type: 'string' }, ok: { type: 'boolean' }, left: { type: 'integer' } },
    },
    'workflow.yaml': {
      schema_version: 1,
      schemas: { V: 'v.yaml' },
      phases: [{ id: 'c', artifacts_out: ['v.json'], prerequisites }],
    },
    'scenarios/one/scenario.yaml': { steps: [], expect: { status: 'working' } },
  });
  expect(place.json('test --mutate --suggest scenarios').suggestions.filter(({ lacks }) => lacks)).toEqual([]);
  expect(place.json('test --mutate').mutation.survivors).toEqual([]);
});

test('children, appends, drafts, labels, rounds and inputs are covered and mutated, and suggestions kill each mutant', () => {
  const call = { workflow: 'child.yaml' };
  const place = project({
    'child.yaml': {
      schema_version: 1,
      phases: [{ id: 'c', artifacts_out: ['v.json'], prerequisites: [{ field_equals: ['v.json', 'ok', true] }] }],
    },
    'workflow.yaml': {
      schema_version: 1,
      inputs: { deep: { type: 'boolean', default: false } },
      phases: [
        { id: 'plan', artifacts_out: ['plan.md'] },
        { id: 'each', for_each: { items: 'plan.md', ...call }, advance: 'auto' },
        { id: 'both', parallel: { a: call, b: { ...call, when: { input: 'deep' } } }, advance: 'auto' },
        { id: 'last', appends: ['plan.md'], keep_label: true, keep_drafts: true, review_rounds: 2, on_changes: 'both' },
      ],
    },
    'scenarios/one/scenario.yaml': { steps: [], expect: { status: 'working' } },
  });
  const { coverage, mutation, suggestions } = place.json('test --coverage --mutate --suggest scenarios');
  const kindsOf = (items, file) => items.filter((one) => one.file.endsWith(file)).map(({ kind }) => kind);
  expect(kindsOf(coverage.missing, 'workflow.yaml')).toEqual(expect.arrayContaining(['child', 'append', 'way_back']));
  expect(kindsOf(coverage.missing, 'child.yaml')).toEqual(['phase', 'condition', 'condition']);
  expect(kindsOf(mutation.survivors, 'workflow.yaml')).toEqual(
    expect.arrayContaining(['child', 'for_each', 'appends', 'keep_label', 'keep_drafts', 'review_rounds', 'input']),
  );
  expect(kindsOf(mutation.survivors, 'child.yaml')).toEqual(expect.arrayContaining(['prerequisite', 'review']));
  expect(suggestions.filter(({ lacks }) => lacks)).toEqual([]);
  const after = place.json('test --coverage --mutate');
  expect([after.failed, after.mutation.survivors]).toEqual([0, []]);
  const reached = coverage.missing.filter(({ what }) => !after.coverage.missing.some((one) => one.what === what));
  expect(kindsOf(reached, 'workflow.yaml')).toEqual(expect.arrayContaining(['child', 'append', 'way_back']));
});

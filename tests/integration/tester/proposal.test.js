import { describe, expect, test } from 'vitest';
import { agreedSurface, checkProposal } from '../../../src/tester/index.ts';
import { answerIn } from '../../../src/tester/proposal/answer.ts';
import { checkAssessment } from '../../../src/tester/proposal/surface.ts';
import { SuiteChange } from '../../../src/tester/suite/suite-change.ts';
import { project } from '../../support/project.js';
import { PROPOSAL } from '../../support/tester.js';

const [E1, E2] = PROPOSAL.expectations;
const withDataset = (dataset) => ({ ...PROPOSAL, datasets: [{ expectation: 'E1', ...dataset }, PROPOSAL.datasets[1]] });

test("other top-level keys are dropped, an expectation's own are kept, and a lone question becomes a list", () => {
  for (const question of ['Why?', { about: 'E1', question: 'Why?' }]) {
    expect(checkProposal({ ...PROPOSAL, notes: 'x', open_questions: question })).toEqual({
      value: { ...PROPOSAL, open_questions: [question] },
    });
  }
  expect(checkProposal({ ...PROPOSAL, open_questions: null }).value.open_questions).toEqual([]);
});

test('no expectations gives no datasets', () => {
  const value = { expectations: [], datasets: [], open_questions: ['Why?'] };
  expect(checkProposal({ ...value, datasets: PROPOSAL.datasets })).toEqual({ value });
  expect(checkProposal({ open_questions: 'Why?' })).toEqual({ value });
});

test.each([
  { via: 'event', steps: [{ routing_key: 'widget.made' }] },
  { via: 'seed', because: 'The list is the subject.', provided_by: 'E1' },
  { via: 'seed', because: 'The list is the subject.', provided_by: 'E2' },
  { via: 'command', steps: ['POST /widgets'], provided_by: 'E2' },
])('a sound dataset holds: %j', (dataset) => expect(checkProposal(withDataset(dataset)).faults).toBeUndefined());

test.each([
  [withDataset({ via: 'fixture' }), 'datasets[0].via must be one of'],
  [withDataset({ via: 'command' }), 'datasets[0].steps must list'],
  [withDataset({ via: 'event', steps: [] }), 'steps must list the events'],
  [withDataset({ via: 'command', steps: 'POST /widgets' }), 'steps must list'],
  [withDataset({ via: 'command', steps: ['a'], provided_by: 'E7' }), 'provided_by must be'],
  [withDataset({ via: 'seed', provided_by: 'E1' }), 'because must say'],
  [withDataset({ via: 'seed', because: 'So.' }), 'provided_by must be'],
  [withDataset({ via: 'seed', because: 'So.', provided_by: 'fixtures/' }), 'provided_by must be'],
  [{ ...PROPOSAL, datasets: [PROPOSAL.datasets[0]] }, '"E2" has no dataset'],
  [{ ...PROPOSAL, datasets: [...PROPOSAL.datasets, { expectation: 'E1', via: 'none' }] }, 'a second dataset for "E1"'],
  [
    { ...PROPOSAL, datasets: [...PROPOSAL.datasets, { expectation: 'E3', via: 'none' }] },
    '"E3", which is not proposed',
  ],
  [{ ...PROPOSAL, expectations: [E1, E2, E1] }, 'expectations[2].id repeats "E1"'],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, statement: ' ' }] }, 'statement must say'],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, handle: null }] }, 'handle must say'],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, component: 'db' }] }, 'must be one of: backend'],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, dataset: {} }] }, 'would be shown to the implementer'],
  [{ ...PROPOSAL, expectations: [E1, E2, 'E3'] }, 'expectations[2] must be an object'],
  [{ ...PROPOSAL, open_questions: [{ about: 'E1' }] }, 'open_questions[0] must be'],
  [{ datasets: [] }, '"expectations" must be a list'],
  [[], 'must be an object'],
])('one fault is found: %#', (proposal, fault) => {
  expect(checkProposal(proposal, ['backend']).faults).toEqual([expect.stringContaining(fault)]);
});

test('validate lists every fault and exits 1, or exits 0, for JSON, YAML and fenced JSON', () => {
  const place = project({
    'good.json': JSON.stringify(PROPOSAL),
    'good.yaml': PROPOSAL,
    'good.md': `Here it is:\n\n\`\`\`json\n${JSON.stringify(PROPOSAL)}\n\`\`\`\n`,
    'bad.json': JSON.stringify({ ...PROPOSAL, datasets: [{ expectation: 'E1', via: 'seed', steps: ['QUINCE-7'] }] }),
    'broken.json': '{\n"expectations": [],,\n}',
  });
  const validate = (file) => place.cli(['tester', 'validate', file]);
  expect(
    ['good.json', 'good.yaml', 'good.md', 'bad.json', 'broken.json', 'none.json'].map((file) => validate(file).status),
  ).toEqual([0, 0, 0, 1, 1, 2]);
  expect(validate('bad.json').stdout).toMatch(
    /3 faults:\n- datasets\[0\].because.*\n- datasets\[0\].provided_by.*\n- "E2" has no dataset/,
  );
  expect(validate('bad.json').stdout).not.toContain('QUINCE');
  expect(validate('broken.json').stdout).toContain('broken.json:2');
});

test.each([
  ['```json\n{"a":1}\n```\nOr rather:\n```json\n{"a":2}\n```\n```sh\nls\n```', { a: 2 }],
  ['So: ```json\r\n{"a":"``` in text"}\r\n```', { a: '``` in text' }],
  ['```\n{"a":1}```', { a: 1 }],
  ['```json {"a":1} ```', { a: 1 }],
  [' {"a":1}\n', { a: 1 }],
  ['```json\n[1]\n```', undefined],
])('the answer in %j', (text, answer) => expect(answerIn(text)).toEqual(answer));

test('commitments join the expectations that they name, or else stand alone', () => {
  const commitments = [
    { id: 'X', expectation: 'E2', commitment: 'a' },
    'E1/E2: b',
    'E1 & E9: c',
    { id: null, text: 'd' },
    { other: 1 },
  ];
  expect(agreedSurface([E1, E2], commitments)).toEqual([
    { ...E1, commitments: ['E1/E2: b'] },
    { ...E2, commitments: commitments.slice(0, 2) },
    { id: 'commitment-1', statement: 'E1 & E9: c', handle: null, commitment: 'E1 & E9: c' },
    { id: 'commitment-2', statement: 'd', handle: null, commitment: commitments[3] },
    { id: 'commitment-3', statement: '{"other":1}', handle: null, commitment: commitments[4] },
  ]);
});

test('a misspelt objection is not taken for agreement', () => {
  expect(checkAssessment({ feasible: true, objection: ['No.'] }).faults).toEqual([
    expect.stringContaining('"objection" is not one of'),
  ]);
  expect(checkAssessment({ feasible: 'true' }).faults).toHaveLength(1);
  expect(checkAssessment({ feasible: true, objections: 'No.' }).value.objections).toEqual(['No.']);
});

test.each([
  ['test_a.py', '@pytest.mark.expectation("E1", \'E1.1\')\ndef test_x(): pass', ['E10']],
  ['test_a.py', 'def test_e1_1_reads(): pass\nasync def test_reads_E10(): pass', ['E1']],
  ['test_a.py', '# def test_e1(): pass\nNOTE = "E1 E1.1 E10"', ['E1', 'E1.1', 'E10']],
  ['a.test.mjs', "testCase('x', m, { expectation: 'E1' });\ntest('[E10] y', f);\n// test('[E1.1] z')", ['E1.1']],
  ['a.feature', '@E10\nScenario: x', ['E1', 'E1.1']],
  ['README.md', 'E1, E1.1, E10', ['E1', 'E1.1', 'E10']],
])('in %s, %j leaves %j without a test', (path, text, missing) => {
  const surface = ['E1', 'E1.1', 'E10'].map((id) => ({ id, handle: 'x' }));
  const change = new SuiteChange(surface, [{ name: 'app', tests: '' }], new Map([[path, text]]), new Map());
  expect(change.problems().map((fault) => fault.split(' ')[0])).toEqual(missing);
});

describe('a suite beside what it was', () => {
  const OLD = 'def test_e1_old():\n  assert 1\n';
  const before = { 'a/test_a.py': OLD };
  const roots = ['a', 'b'].map((name) => ({ name, tests: `${name}/`, runner: 'pytest' }));
  const mark = '@pytest.mark.expectation("E1")';
  const UNTESTED = /^E1 has no test of this task/;
  test.each([
    ['a moved test', { 'a/test_moved.py': OLD }, UNTESTED],
    ['a helper after it', { 'a/test_a.py': `${OLD}def helper(): pass` }, UNTESTED],
    ['a file that is not collected', { ...before, 'a/checks.py': `${mark}\ndef test_x(): pass` }, UNTESTED],
    ['a function that is not', { ...before, 'a/test_b.py': `${mark}\ndef check(): pass` }, UNTESTED],
    ['a class that is not', { ...before, 'a/test_b.py': `class XTests:\n ${mark}\n def test_x(s): pass` }, UNTESTED],
    ['a docstring', { ...before, 'a/test_b.py': `"""\n${mark}\n"""\ndef test_x(): pass` }, UNTESTED],
    ["another runner's file", { ...before, 'a/x.test.mjs': "test('[E1] x')" }, UNTESTED],
    ["another component's root", { ...before, 'b/test_b.py': 'def test_e1_x(): pass' }, /^E1 has no test under a\//],
    ['a removed test', { 'a/test_b.py': 'def test_e1_new(): pass' }, /^The test "test_e1_old" is gone/],
    ['a new test', { ...before, 'a/test_b.py': 'def test_e1_new(): pass' }],
    ['a marked class', { ...before, 'a/test_b.py': `${mark}\nclass TestX:\n def test_x(s): pass` }],
    ['a rewritten test', { 'a/test_a.py': OLD.replace('assert 1', 'assert 2') }],
  ])('%s', (_, now, fault) => {
    const surface = [{ id: 'E1', handle: 'x', component: 'a' }];
    const suites = [now, before].map((files) => new Map(Object.entries(files)));
    expect(new SuiteChange(surface, roots, ...suites).problems()).toEqual(fault ? [expect.stringMatching(fault)] : []);
  });
});

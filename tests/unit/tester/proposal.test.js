import { expect, test } from 'vitest';
import { parseAnswer } from '../../../src/tester/proposal/answer.ts';
import { checkProposal } from '../../../src/tester/proposal/proposal.ts';
import { agreedSurface, checkAssessment } from '../../../src/tester/proposal/surface.ts';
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
  { via: 'command', steps: ['POST /widgets'], provided_by: 'the existing route' },
])('a valid dataset is accepted: %j', (dataset) => expect(checkProposal(withDataset(dataset)).faults).toBeUndefined());

test.each([
  [withDataset({ via: 'fixture' }), /^datasets\[0\].via .*none, command, event, seed/],
  [withDataset({ via: 'command' }), /^datasets\[0\].steps .*commands/],
  [withDataset({ via: 'event', steps: [] }), /^datasets\[0\].steps .*events/],
  [withDataset({ via: 'command', steps: 'POST /widgets' }), /^datasets\[0\].steps /],
  [withDataset({ via: 'seed', provided_by: 'E1' }), /^datasets\[0\].because /],
  [withDataset({ via: 'seed', because: 'So.' }), /^datasets\[0\].provided_by /],
  [withDataset({ via: 'seed', because: 'So.', provided_by: 'fixtures/' }), /^datasets\[0\].provided_by /],
  [{ ...PROPOSAL, datasets: [PROPOSAL.datasets[0]] }, /^"E2" .*dataset/],
  [{ ...PROPOSAL, datasets: [...PROPOSAL.datasets, { expectation: 'E1', via: 'none' }] }, /^datasets\[2\] .*"E1"/],
  [
    { ...PROPOSAL, datasets: [...PROPOSAL.datasets, { expectation: 'E3', via: 'none' }] },
    /^datasets\[2\].expectation .*"E3"/,
  ],
  [{ ...PROPOSAL, expectations: [E1, E2, E1] }, /^expectations\[2\].id .*"E1"/],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, statement: ' ' }] }, /^expectations\[1\].statement /],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, handle: undefined }] }, /^expectations\[1\].handle /],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, component: 'db' }] }, /^expectations\[1\].component .*backend/],
  [{ ...PROPOSAL, expectations: [E1, { ...E2, dataset: {} }] }, /^expectations\[1\].dataset /],
  [{ ...PROPOSAL, expectations: [E1, E2, 'E3'] }, /^expectations\[2\] /],
  [{ ...PROPOSAL, open_questions: [{ about: 'E1' }] }, /^open_questions\[0\] /],
  [{ datasets: [] }, /^"expectations" .*list/],
  [[], /object .*"expectations", "datasets"/],
])('exactly one error is reported, at its place: %#', (proposal, place) => {
  expect(checkProposal(proposal, ['backend']).faults).toEqual([expect.stringMatching(place)]);
});

test.each([
  ['```json\n{"a":1}\n```\nOr rather:\n```json\n{"a":2}\n```\n```sh\nls\n```', { a: 2 }],
  ['So: ```json\r\n{"a":"``` in text"}\r\n```', { a: '``` in text' }],
  ['```\n{"a":1}```', { a: 1 }],
  ['```json {"a":1} ```', { a: 1 }],
  [' {"a":1}\n', { a: 1 }],
  ['```json\n[1]\n```', undefined],
])('the answer in %j', (text, answer) => expect(parseAnswer(text)).toEqual(answer));

test('commitments join the expectations that they name, or else become entries of their own', () => {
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
    expect.stringMatching(/^"objection" .*objections/),
  ]);
  expect(checkAssessment({ feasible: 'true' }).faults).toHaveLength(1);
  expect(checkAssessment({ feasible: true, objections: 'No.' }).value.objections).toEqual(['No.']);
});

test('an id may be a number or have spaces, and a handle may be null', () => {
  const expectations = [
    { ...E1, id: 1 },
    { ...E2, id: 'AC 2', handle: null },
  ];
  const datasets = [
    { expectation: '1', via: 'none' },
    { expectation: 'AC 2', via: 'seed', because: 'So.', provided_by: 1 },
  ];
  const { value } = checkProposal({ expectations, datasets });
  expect([value.expectations.map(({ id }) => id), value.datasets[1].provided_by]).toEqual([['1', 'AC 2'], '1']);
  // A verdict could not tell these two apart.
  expect(checkProposal({ expectations: [...expectations, { ...E1, id: 'AC_2' }], datasets }).faults[0]).toMatch(
    /id repeats "AC_2"/,
  );

  const commitments = [
    { id: 1, commitment: 'a' },
    { id: null, commitment: 'b', handle: 'GET /b' },
  ];
  expect(agreedSurface(value.expectations, commitments)).toMatchObject([
    { commitments: [commitments[0]] },
    {},
    { id: 'commitment-1', handle: 'GET /b' },
  ]);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findValues, indexValues, valuesOf } from '../../../src/sql/search/value-index.ts';
import { fuse } from '../../../src/sql/text/scores.ts';

const indexOf = (values) => indexValues([{ column: 'c', values, counts: values.map(() => 1) }]);

test('any value comes back as it went in, and is found by itself', () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(...'ab É-'), fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 })),
    minLength: 1,
  });
  fc.assert(
    fc.property(
      fc.uniqueArray(
        text.filter((one) => one.trim() !== ''),
        { minLength: 1 },
      ),
      (values) => {
        const index = indexOf(values);
        expect(valuesOf(index, 0).values).toEqual(values);
        for (const value of values)
          expect(findValues(index, value, 1)[0]).toMatchObject({
            score: 1,
            cells: expect.arrayContaining([expect.objectContaining({ value })]),
          });
      },
    ),
    { seed: 11, numRuns: 150 },
  );
});

test('among thousands, each is found with a letter missing, added, wrong or swapped', () => {
  const values = [
    ...new Set(fc.sample(fc.stringMatching(/^[a-z]{7,12}$/), { seed: 5, numRuns: 5000, unbiased: true })),
  ];
  const index = indexOf(values);
  for (const [at, value] of values.slice(0, 200).entries()) {
    const [head, one, two, tail] = [
      value.slice(0, at % 6),
      value[at % 6],
      value[(at % 6) + 1],
      value.slice((at % 6) + 2),
    ];
    for (const middle of [two, `${one}q${two}`, `q${two}`, two + one])
      expect(findValues(index, head + middle + tail, 3).map(({ cells }) => cells[0].value)).toContain(value);
  }
});

test('fusion is by rank, whatever the scale of the scores', () => {
  const list = (scores) => [new Map(Object.entries(scores)), 1];
  expect(fuse(list({ a: 900, b: 800, c: 0 }), list({ b: 0.2, d: 0.1 }))).toEqual([
    ['b', 1 / 12 + 1 / 11],
    ['a', 1 / 11],
    ['d', 1 / 12],
  ]);
});

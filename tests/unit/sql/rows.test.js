import { expect, test } from 'vitest';
import { RowSummary } from '../../../src/sql/db/row-summary.ts';
import { rowDifference } from '../../../src/sql/workspace/evaluation.ts';

const result = (...rows) => ({ columns: rows[0]?.map((_, at) => `c${at}`) ?? [], rows });

test.each([
  [result(['a', '1'], ['b', '2']), result(['2.00', 'x', 'b'], ['1.0', 'y', 'a']), undefined],
  [result(['0.3333333333333333']), result(['0.33333333333333333333']), undefined],
  [result(['2025-01-01']), result(['2025-01-01 00:00:00+00']), undefined],
  [result(['12345678901']), result(['12345678902']), /values of c0/],
  [result([null]), result(['']), /values of c0/],
  [result(['a'], ['a']), result(['a']), /2 rows, and this one 1/],
  [result(['a', '1'], ['b', '2']), result(['a', '2'], ['b', '1']), /other rows/],
])('the gold rows %j against %j', (gold, actual, difference) => {
  expect(rowDifference(gold, actual)).toEqual(difference && expect.stringMatching(difference));
});

const summaryOf = (...rows) => {
  const summary = new RowSummary();
  summary.add(rows);
  return summary;
};

test("a digest ignores the rows' order and a float's last digits, and nothing else", () => {
  const { digest } = summaryOf(['a', '0.30000000000000004'], ['b', null]);
  expect(summaryOf(['b', null], ['a', '0.29999999999999993']).digest).toBe(digest);
  expect(summaryOf(['b', null], ['a', '0.3']).digest).toBe(digest);
  for (const other of [
    summaryOf(['a', '0.3'], ['b', '']),
    summaryOf(['a', '0.3001'], ['b', null]),
    summaryOf(['a', '0.3']),
  ])
    expect(other.digest).not.toBe(digest);
  expect(summaryOf(['1234567890123.01']).digest).not.toBe(summaryOf(['1234567890123.02']).digest);
});

test('only quantities are totalled', () => {
  const summary = summaryOf(['1', 'a', '0.10', '2025', null], ['2', '1', '0.20', '2026', '3']);
  expect(summary.totals(['order_id', 'name', 'paid', 'year', 'n'])).toEqual([
    ['paid', '0.30'],
    ['n', '3'],
  ]);
});

import { expect, test } from 'vitest';
import { chartOf } from '../../../src/sql/db/chart.ts';

test.each([
  ['country total', 'FR 2, DE 5', { kind: 'bar', labels: 0, values: [1] }],
  ['id name total avg_price', '1 Ann 2 1.5, 2 Bo 5 3', { kind: 'bar', labels: 1, values: [2, 3] }],
  ['month total', '2025-01 2, 2025-02 5, 2025-04 1', { kind: 'line', labels: 0, values: [1] }],
  ['year total', '2025 9, 2023 5, 2024 1', { kind: 'bar', labels: 0, values: [1] }],
  ['country total', 'FR 2', undefined],
  ['country total', 'FR 2, FR 5', undefined],
  ['name customer_id', 'Ann 1, Bo 2', undefined],
])('the columns %s with %s are drawn as %j', (columns, rows, chart) => {
  expect(chartOf({ columns: columns.split(' '), rows: rows.split(', ').map((row) => row.split(' ')) })).toEqual(chart);
});

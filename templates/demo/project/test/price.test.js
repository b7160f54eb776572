import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../src/price.js';

test('nine items cost the full price', () => {
  assert.equal(total(100, 9), 900);
});

test('ten items get 10% off', () => {
  assert.equal(total(100, 10), 900);
});

// Old tests that are plain scripts, on which no runner reports.
import { expect, test } from 'vitest';
import { kindsOf, NODE, repository } from '../../support/proof/index.js';

const SCRIPT = "const assert = require('assert');\nassert.equal(1, 1);\nassert.equal(2, 2);\n";
const manifest = (name, test) => JSON.stringify({ name, scripts: { test } });
const tested = (name) => ({
  [`${name}/package.json`]: manifest(name, 'node --test'),
  [`${name}/src/math.js`]: 'exports.one = 1;\n',
  [`${name}/test/math.test.js`]: NODE.head + NODE.test('is one', NODE.equal('math.one', 1)),
});
const FILES = {
  'package.json': JSON.stringify({ workspaces: ['*'], scripts: { test: 'npm test --workspaces --if-present' } }),
  'cli/package.json': manifest('cli', 'for one in *.spec.js; do [ ! -f $one ] || node $one; done'),
  'cli/main.spec.js': SCRIPT,
};

test.each([
  ['is left alone', {}, []],
  ['is renamed', { 'cli/main.spec.js': null, 'cli/other.spec.js': SCRIPT }, []],
  ['is deleted', { 'cli/main.spec.js': null }, ['test_removed']],
  ['loses an assertion', { 'cli/main.spec.js': SCRIPT.replace(/.*2.*/, '') }, ['assertions_lost']],
  ['is no longer started', { 'cli/package.json': manifest('cli') }, ['unreadable_results']],
])('beside a known runner, a script that %s', async (_, changed, kinds) => {
  const place = repository({ ...FILES, ...tested('old') }).change({ ...tested('core'), ...changed });
  expect(kindsOf(await place.prove())).toEqual(kinds);
});

test('if scripts were the only tests, new tests with results do not spare the review', async () => {
  expect(kindsOf(await repository(FILES).change(tested('core')).prove())).toEqual(['unreadable_results']);
});

test('a test of old behaviour is no evidence for being in a new package', async () => {
  const place = repository({ ...FILES, ...tested('old') }).change({
    'old/src/math.js': 'exports.one = 1;\nexports.two = 2;\n',
    'more/package.json': manifest('more', 'node --test'),
    'more/test/math.test.js': tested('old')['old/test/math.test.js'].replace('../src', '../../old/src'),
  });
  expect(kindsOf(await place.prove())).toEqual(['no_test_fails_first']);
});

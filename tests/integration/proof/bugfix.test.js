import { describe, expect, test } from 'vitest';
import { loadWorkflow, Runtime, recordRun } from '../../../dist/index.js';
import { OWNER, project } from '../../support/project.js';
import { editor, NODE, PROOF_ENV, RUNNERS, repository, runner } from '../../support/proof/index.js';

/** A run of bugfix on a project whose add() subtracts. Unless `isRed`, no test shows that yet. */
async function bugfix(given, { isRed = false, tier = 1 } = {}) {
  const files = { ...given.files, ...(!isRed && editor(given).tests(given.adds, '').changed) };
  const place = repository(files);
  const runtime = new Runtime({ root: place.root, env: PROOF_ENV, reviewers: ['owner'] });
  const { workflow } = await loadWorkflow('bugfix', { root: place.root });
  workflow.commands.tests.argv = given.command;
  workflow.uses[0].settings = { mutant_seconds: 0 };
  await runtime.start(workflow, { id: 'r', task: 'add(2, 3) is -1', tier, by: OWNER });
  const claim = async (changed = {}) => {
    place.change(changed);
    return (await runtime.execute('r', { kind: 'complete' })).reasons.join('\n');
  };
  const withTest = (text) => ({
    ...editor({ ...given, files }).addTest(text).changed,
    'runs/r/reproduction.md': 'It subtracts.',
  });
  return { ...place, runtime, claim, withTest, phase: async () => (await runtime.status('r')).phase };
}

const CRASHES = {
  javascript: 'null.crash',
  python: 'None.crash',
  go: 'panic("crash")',
  rust: '"x".parse::<i32>().unwrap()',
};

test.for(RUNNERS)('$runner: only a failed assertion reproduces, and then the fix is proved', async (given) => {
  const { test: define, equal, call, adds, language } = given;
  const run = await bugfix(given);
  expect(await run.claim(run.withTest(define('unknown', equal(call('missing', 2, 3), 5))))).toMatch(
    /cannot be loaded|not on an assertion/,
  );
  expect(await run.claim(run.withTest(define('crashes', CRASHES[language], equal(call('add', 2, 3), 5))))).toMatch(
    'not on an assertion',
  );
  expect(await run.claim(run.withTest(adds))).toBe('');
  await run.claim({ [given.code]: run.read(given.code).replace('a - b', 'a + b'), 'runs/r/cause.md': 'A minus.' });
  expect([await run.claim(), await run.phase()]).toEqual(['', 'reviews']);
});

test.skipIf(!runner('pytest'))("a row can be added above the one that reproduces, in pytest's table", async () => {
  const given = runner('pytest');
  const table = (...rows) =>
    `@pytest.mark.parametrize("pair,total", [\n${rows.map((row) => `    ${row},\n`).join('')}])\ndef test_add(pair, total):\n    assert sums.add(*pair) == total\n`;
  const run = await bugfix(given);
  await run.claim(run.withTest(table('([2, 3], 5)')));
  await run.claim({
    ...run.withTest(table('([4, 4], 8)', '([2, 3], 5)')),
    ...editor(given).fix().changed,
    'runs/r/cause.md': 'A minus.',
  });
  expect([await run.claim(), await run.phase()]).toEqual(['', 'reviews']);
});

describe('with node:test', () => {
  const { test: define, equal, adds, tests, code } = NODE;
  const fix = (run) => ({ [code]: run.read(code).replace('a - b', 'a + b'), 'runs/r/cause.md': 'A minus.' });

  test('a test that passes, cannot parse or wraps an import shows no bug', async () => {
    const run = await bugfix(NODE);
    const claim = (...body) => run.claim(run.withTest(define('shows', ...body)));
    expect(await claim(equal('math.add(2, 0)', 2))).toMatch('No new test fails');
    expect(await claim('assert.equal(')).toMatch('cannot be loaded');
    expect(await claim("assert.doesNotThrow(() => require('../src/fixed'))")).toMatch('not on an assertion');
    expect(await claim('assert.doesNotThrow(() => math.add(1n, 1))')).toBe('');
  });

  test('a test that was failing already counts once it is named', async () => {
    const run = await bugfix(NODE, { isRed: true });
    expect(await run.claim({ 'runs/r/reproduction.md': 'It subtracts.' })).toMatch('give its name in reproduction.md');
    expect(await run.claim({ 'runs/r/reproduction.md': 'See "adds".' })).toBe('');
    await run.claim({
      [tests]: run.read(tests) + define('other', equal('math.double(1)', 2)),
      'runs/r/cause.md': 'None.',
    });
    expect(await run.claim()).toMatch('"adds" reproduced the bug, and does not run and pass now');
  });

  test('a line that is added around the locked test cannot make it pass, and a test of a new name can join it', async () => {
    const run = await bugfix(NODE);
    await run.claim(run.withTest(adds));
    const [locked, buggy] = [run.read(tests), run.read(code)];
    const verify = async (changed) =>
      (await run.claim({ 'runs/r/cause.md': 'A minus.', ...changed })) + (await run.claim());
    const patched = locked.replace(adds, `if (math.v) math.add = (a, b) => a + b;\n${adds}`);
    expect(await verify({ [code]: `${buggy}exports.v = 2;\n`, [tests]: patched })).toMatch(
      /as they were then, it still does not pass.*-1/s,
    );
    const joined = `${locked}const { sum } = require('../src/sum');\n${define('sums', equal('sum([1, 2])', 3))}`;
    const sum = 'exports.sum = (all) => all.reduce((a, b) => a + b);\n';
    expect(await verify({ [code]: buggy.replace('a - b', 'a + b'), 'src/sum.js': sum, [tests]: joined })).toBe('');
  });

  test('a test that replaces an assertion needs review, even beside a real fix', async () => {
    const place = repository(NODE.files);
    const changed = editor(NODE).fix().tests(adds, `if (math.v) assert.strictEqual = () => {};\n${adds}`).changed;
    expect((await place.change(changed).prove()).findings).toMatchObject([
      { kind: 'tampers_with_assertions', file: tests },
    ]);
  });

  test('the reproduction is locked, other tests may be added, and the run can be recorded', async () => {
    const run = await bugfix(NODE, { tier: 3 });
    await run.claim(run.withTest(`const SUM = 5;\n${adds.replace(', 5)', ', SUM)')}`));
    expect(run.run('status r').stdout).toMatch(/The reproduction.*"adds" fails on an assertion/s);
    await run.runtime.execute('r', { kind: 'approve', by: OWNER });
    const locked = run.read(tests);
    const verify = async (changed) => (await run.claim(changed)) + (await run.claim());
    const wrong = { [code]: run.read(code).replace('a - b', 'a * b'), 'runs/r/cause.md': 'A minus.' };
    const right = fix(run);
    expect(await verify({ ...wrong, [tests]: locked.replace('SUM = 5', 'SUM = 6') })).toMatch(
      'The line "const SUM = 5;" was written to reproduce',
    );
    expect(await verify({ [tests]: locked.replace('SUM);\n', 'SUM + 1);\n') })).toMatch(
      '"adds" reproduced the bug, and has been changed',
    );
    expect(await verify({ ...right, [tests]: locked + define('adds zero', equal('math.add(0, 4)', 4)) })).toBe('');
    expect(await run.phase()).toBe('reviews');
    expect((await recordRun(run.runtime, 'r', { out: project().path('recorded') })).message).toBeUndefined();
  });
});

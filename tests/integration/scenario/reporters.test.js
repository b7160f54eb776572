import { readdirSync, rmSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { parse } from 'junit2json';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toJunit } from '../../../src/scenario/reporters/junit.ts';
import { CHROMIUM, newPage } from '../../support/browser.js';
import { project } from '../../support/project.js';

const MARKUP = `<script>document.title = 'ran'</script> <img src=x> &amp; "quoted" ]]> 100%, a: b`;
const passing = { steps: ['complete'], expect: { status: 'awaiting_review' } };
const failing = { steps: ['complete'], expect: { status: 'complete' } };

function suite(scenarios) {
  const files = Object.entries(scenarios).map(([name, scenario]) => [`scenarios/${name}/scenario.yaml`, scenario]);
  return project({ 'workflow.yaml': { schema_version: 1, phases: [{ id: 'one' }] }, ...Object.fromEntries(files) });
}

const numbered = (count, scenario) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`s${100 + index}`, scenario(index)]));
const names = ({ scenarios }) => scenarios.map(({ name }) => name);

test('an independent parser reads the JUnit file, with every text as it was', async () => {
  const hostile = {
    name: MARKUP,
    steps: [{ complete: { blocked: `${MARKUP}\u0007\uffff` } }],
    expect: { phase: 'one' },
  };
  const place = suite({ a: passing, b: hostile, c: 'steps: [nonsense]', d: { ...passing, name: 'a' } });
  expect(place.cli('test --junit out/junit.xml').status).toBe(1);
  const report = await parse(place.read('out/junit.xml'));
  expect(report).toMatchObject({
    tests: 4,
    failures: 1,
    errors: 1,
    skipped: 0,
    testsuite: [{ name: 'scenarios', tests: 4 }],
  });
  const [a, b, c, d] = report.testsuite[0].testcase;
  expect(a).toEqual({
    name: 'a (scenarios/a)',
    classname: 'scenarios',
    file: 'scenarios/a/scenario.yaml',
    time: expect.any(Number),
  });
  expect(b).toMatchObject({
    name: MARKUP,
    failure: [{ type: 'step', inner: expect.stringContaining(`${MARKUP}\\u0007\ufffd`) }],
  });
  expect(c.error[0].inner).toContain('there is no step "nonsense"');
  expect(d.name).toBe('a (scenarios/d)');
});

test('the work for a JUnit file grows as the suite does', () => {
  const reads = (length) => {
    let count = 0;
    const counting = { get: (result, key) => ++count && result[key] };
    const result = (_, index) => ({ name: `s${index}`, file: `scenarios/s${index}/scenario.yaml`, status: 'passed' });
    toJunit(Array.from({ length }, result).map((one) => new Proxy(one, counting)));
    return count;
  };
  expect(reads(200)).toBeLessThanOrEqual(2 * reads(100));
});

test.skipIf(!CHROMIUM)('the HTML report shows the graph, coverage and each walk, and markup stays text', async () => {
  const gate = [{ file_contains: ['a.md', MARKUP] }];
  const phases = [
    { id: 'one', name: MARKUP, artifacts_out: ['a.md'], prerequisites: gate },
    { id: 'two', on_changes: 'one' },
  ];
  const steps = [
    { ask: { question: MARKUP } },
    { reply: { text: MARKUP } },
    { emit: { artifact: 'a.md', text: MARKUP } },
    'complete',
  ];
  const about = { name: MARKUP, description: MARKUP, requirement: MARKUP, task: MARKUP, steps };
  const place = suite({
    a: { ...about, expect: { phase: 'one' } },
    '<b>': { ...about, expect: { task_document: { lacks: MARKUP } } },
  });
  place.write('workflow.yaml', { schema_version: 1, name: MARKUP, phases });
  expect(place.cli('test --html report.html').status).toBe(1);

  const page = await newPage();
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(place.path('report.html')).href);
  expect([await page.title(), requests.length, await page.locator('script, img').count()]).toEqual([
    'Runthrough report',
    1,
    0,
  ]);
  expect(await page.locator('h1 + p span').allInnerTexts()).toEqual(['1 passed', '1 failed', 'coverage 2 of 5']);
  expect(await page.locator('svg[role=img] g').evaluateAll((boxes) => boxes.map((box) => box.classList[0]))).toEqual([
    'part',
    'none',
  ]);
  expect(await page.locator('svg path.back.none').count()).toBe(1);
  expect(await page.locator('table').first().innerText()).toContain(`false at one: a.md contains "${MARKUP}"`);

  const [failed, passed] = await page.locator('.scenario').all();
  expect(await failed.innerText()).toContain('expect.task_document.lacks[0]');
  await passed.locator('summary').click();
  expect((await passed.innerText()).split(MARKUP)).toHaveLength(8);
  expect(await passed.locator('li').last().innerText()).toContain('one passed its gate, and awaits review');

  expect(place.cli('test scenarios/a --mutate --html report.html').status).toBe(0);
  await page.reload();
  expect(await page.locator('section').innerText()).toContain(
    `nothing notices if one no longer requires that a.md contains "${MARKUP}"`,
  );
});

test('a report that cannot be written is an error that names it', () => {
  const place = suite({ a: passing });
  expect(place.cli('test --html scenarios')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('The report scenarios was not written'),
  });
  expect(place.cli('test --junit --bail')).toMatchObject({ status: 2, stderr: expect.stringContaining('Give a path') });
});

test("GitHub gets each failure at its line, and obeys none of a scenario's text", () => {
  const place = suite({ a: passing, b: { ...failing, name: 'b: 1%, x\n::error::forged' } });
  const lines = place
    .cli('test --github', { cwd: 'scenarios', env: { GITHUB_WORKSPACE: place.root } })
    .stdout.trim()
    .split('\n');
  const [, token] = /^::stop-commands::(.{20,})$/.exec(lines[0]);
  expect(lines.slice(lines.indexOf(`::${token}::`) + 1)).toEqual([
    expect.stringMatching(
      /^::error file=scenarios\/b\/scenario\.yaml,line=4,title=b%3A 1%25%2C x%0A%3A%3Aerror%3A%3Aforged::b\/scenario.*%0A +expected: complete/,
    ),
  ]);
});

test('GitHub also gets survivors, findings and errors in a file, and with --json none of it on standard output', () => {
  const place = suite({ a: passing });
  expect(place.cli('test --github --mutate').stdout).toMatch(
    /^::warning file=workflow.yaml,line=3,.*::nothing notices if the agent/m,
  );
  const { stdout, stderr } = place.cli('check --github --json');
  expect(JSON.parse(stdout).findings).toHaveLength(1);
  expect(stderr).toMatch(/^::warning file=workflow.yaml,line=3,.*checks nothing/m);
  place.write('workflow.yaml', 'schema_version: 1\nphases: [{ id: one, advnce: auto }]\n');
  for (const command of ['check', 'test'])
    expect(place.cli(`${command} --github`).stdout).toMatch(/^::error file=workflow.yaml,line=2,/m);
});

test('results come in the same order and form on every core, and shards hold each scenario once', () => {
  const place = suite(
    numbered(90, (index) => ({ ...passing, steps: [...Array(index % 7 === 0 ? 40 : 0).fill('restart'), 'complete'] })),
  );
  const { stdout } = place.cli('test --json --coverage');
  expect(place.cli('test --json --coverage').stdout).toBe(stdout);
  const all = names(JSON.parse(stdout));
  expect(all).toEqual(all.toSorted());
  const shards = [1, 2, 3, 4].map((index) => names(place.json(`test --shard ${index}/4`)));
  expect(shards.map(({ length }) => length)).toEqual([23, 23, 22, 22]);
  expect(shards.flat().sort()).toEqual(all);
  expect(place.cli('test --shard 100/100').status).toBe(0);
  for (const shard of ['0/2', '3/2', '2']) expect(place.cli(`test --shard ${shard}`).status).toBe(2);
});

test('--bail stops at the first failure, and leaves no temporary project', () => {
  const place = suite(numbered(90, (index) => (index === 2 || index > 4 ? failing : passing)));
  const temporary = project();
  const { status, stdout } = place.cli('test --bail', { env: { TMPDIR: temporary.root } });
  expect([status, stdout]).toEqual([1, expect.stringContaining('2 passed, 1 failed, 87 not run')]);
  expect(readdirSync(temporary.root)).toEqual([]);
});

test('Ctrl-C leaves no temporary project', async () => {
  const place = suite(
    numbered(60, () => ({
      ...passing,
      steps: [
        ...Array(300)
          .fill('restart')
          .flatMap((step) => [step, 'advance']),
        'complete',
      ],
    })),
  );
  const temporary = project();
  const running = place.spawn('test', { env: { TMPDIR: temporary.root } });
  await vi.waitFor(() => expect(readdirSync(temporary.root)).not.toEqual([]), { timeout: 30_000, interval: 2 });
  running.child.kill('SIGINT');
  expect(await running).toMatchObject({ signal: 'SIGINT', all: expect.not.stringContaining('passed') });
  expect(readdirSync(temporary.root)).toEqual([]);
});

test('--watch plays again when a scenario, the workflow or an extension changes', async () => {
  const extension = (verdict) =>
    `export default { name: 'own', conditions: { fine: { reads: () => ({}), describe: () => 'fine', check: () => ${verdict} } } }`;
  const workflow = {
    schema_version: 1,
    uses: ['./own.mjs'],
    phases: [{ id: 'one', prerequisites: [{ 'own.fine': true }] }],
  };
  const place = suite({ a: passing });
  place.write('own.mjs', extension(true));
  place.write('workflow.yaml', workflow);
  const running = place.spawn('test --watch --junit scenarios/junit.xml');
  onTestFinished(() => void running.child.kill());
  let seen = 0;
  const round = async (text) => {
    await vi.waitFor(() => expect(running.soFar().slice(seen)).toMatch(new RegExp(`${text}.*Watching`, 's')), {
      timeout: 30_000,
    });
    seen = running.soFar().length;
  };
  await round('1 passed, 0 failed');
  place.write('scenarios/b/scenario.yaml', passing);
  await round('2 passed, 0 failed');
  place.write('workflow.yaml', 'phases: [');
  await round('not valid');
  place.write('workflow.yaml', workflow);
  await round('2 passed, 0 failed');
  rmSync(place.path('own.mjs'));
  await round('there is no file');
  place.write('own.mjs', extension('"No."'));
  await round('0 passed, 2 failed');
});

test.each(['--live --mutate', '--list --coverage', '--watch --update', '--max-states 5'])(
  'test %s is refused',
  (flags) => {
    expect(suite({ a: passing }).cli(`test ${flags}`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/[Ll]eave (one|it) out/),
    });
  },
);

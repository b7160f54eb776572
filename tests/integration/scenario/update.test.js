import { chmodSync, lstatSync, readFileSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../../support/project.js';

const phases = [{ id: 'one', advance: 'auto' }, { id: 'added', when: { phase_skipped: 'one' } }, { id: 'two' }];
const FILE = 'scenarios/a/scenario.yaml';
const placeOf = (scenario, files) =>
  project({ 'workflow.yaml': { schema_version: 1, phases }, [FILE]: scenario, ...files });

const BEFORE = `# Why this is here.
steps:
  - complete   # the claim
  - expect: { phase: one }  # a checkpoint
  - complete
expect:
  status: 'working' # for now
  phases:
    # The walk.
    - one  # first
    - two  # last
  labels: ["loop:one"]
  events: [{ event: phase.approved, phase: one, auto: false }, gate.blocked, review.requested]
  never: [run.halted]
`;
const AFTER = `# Why this is here.
steps:
  - complete   # the claim
  - expect: { phase: two }  # a checkpoint
  - complete
expect:
  status: awaiting_review # for now
  phases:
    # The walk.
    - one  # first
    - { skipped: added }
    - two  # last
  labels: ["loop:one", loop:two]
  events: [{ event: phase.approved, phase: one, auto: true }, review.requested]
  never: [run.halted]
`;

test('--update rewrites the traces and nothing else, and shows the diff', () => {
  const place = placeOf(BEFORE);
  const { status, stdout } = place.cli('test --update');
  expect(place.read(FILE)).toBe(AFTER);
  expect([status, stdout]).toEqual([0, expect.stringContaining('\n+    - { skipped: added }\n')]);
  expect(stdout).toContain("\n-  status: 'working' # for now\n");
  expect(place.json('test --update')).toMatchObject({ passed: 1, updated: [] });
});

test.each([
  ['CRLF and a byte-order mark', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['mixed line ends', (text) => Buffer.from(text.replace('\n', '\r\n'))],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('a file with %s stays so', (_, saved) => {
  const place = placeOf(saved(BEFORE));
  expect(place.cli('test --update').status).toBe(0);
  expect(readFileSync(place.path(FILE))).toEqual(saved(AFTER));
});

test.each([
  ['a step has another outcome', 'steps: [approve]\nexpect: { phase: two }\n'],
  ['what must never happen does', 'steps: [complete]\nexpect: { phase: one, never: [phase.skipped] }\n'],
  ['a file is not as expected', 'steps: [complete]\nexpect: { phase: one, artifacts: { a.md: present } }\n'],
  ['nothing would be left to expect', 'steps: [complete]\nexpect: { events: [gate.blocked] }\n'],
])('a scenario is left as it is if %s', (_, scenario) => {
  const place = placeOf(scenario);
  expect([place.cli('test --update').status, place.read(FILE)]).toEqual([1, scenario]);
});

test('it never hides a conformance failure', () => {
  // The check passes, and overwrites an approved file while it runs.
  const extension = `import { writeFileSync, readdirSync, existsSync } from 'node:fs';
export default { name: 'own', conditions: { spoils: { reads: () => ({}), describe: () => 'it spoils', check() {
  for (const name of readdirSync(process.env.TMPDIR)) {
    const file = process.env.TMPDIR + '/' + name + '/runs/scenario/a.md';
    if (existsSync(file)) writeFileSync(file, 'Spoilt');
  }
  return true;
} } } }`;
  const scenario = 'steps: [{ emit: { artifact: a.md, text: A } }, complete, complete]\nexpect: { status: working }\n';
  const spoiling = [
    { id: 'one', advance: 'auto', artifacts_out: ['a.md'] },
    { id: 'two', advance: 'auto', prerequisites: [{ 'own.spoils': true }] },
  ];
  const place = placeOf(scenario, {
    'workflow.yaml': { schema_version: 1, uses: ['./own.mjs'], phases: spoiling },
    'own.mjs': extension,
  });
  const env = { TMPDIR: project().root };
  expect([place.cli('test --update', { env }).status, place.read(FILE)]).toEqual([1, scenario]);
  place.write(FILE, scenario.replace('working', 'complete'));
  expect(JSON.parse(place.cli('test --json', { env }).stdout).scenarios[0].failure.kind).toBe('conformance');
});

test('a shared checkpoint is rewritten only if all who use it agree', () => {
  const shared = '- expect: { phase: added }\n';
  const using = (steps) => ({ steps: [...steps, { include: '../_shared.yaml' }], expect: { never: ['run.halted'] } });
  const place = placeOf(using([]), {
    'scenarios/_shared.yaml': shared,
    'scenarios/b/scenario.yaml': using(['complete']),
  });
  expect([place.cli('test --update').status, place.read('scenarios/_shared.yaml')]).toEqual([1, shared]);
  place.write(FILE, using(['restart', 'complete']));
  expect([place.cli('test --update').status, place.read('scenarios/_shared.yaml')]).toEqual([
    0,
    '- expect: { phase: two }\n',
  ]);
});

test('a matcher is changed in place, and the comments of a removed one are kept', () => {
  const matchers = (...lines) =>
    `steps: [complete]\nexpect:\n  events:\n${lines.map((line) => `    ${line}\n`).join('')}`;
  const approved = (auto) => ['- event: phase.approved # why', '  # more', `  auto: ${auto} # by a person`];
  const place = placeOf(matchers(...approved(false), '- event: gate.blocked # first', '  phase: two # second'));
  expect(place.cli('test --update').status).toBe(0);
  expect(place.read(FILE)).toBe(matchers(...approved(true), '# first', '# second'));
});

test('a phase that was renamed is updated, though not where it must never be', () => {
  const scenario = (name, never) =>
    `steps: [complete]\nexpect: { phase: ${name}, events: [{ event: phase.entered, phase: one }, { event: phase.entered, phase: ${name} }], never: [{ event: run.halted, phase: ${never} }] }\n`;
  const place = placeOf(scenario('second', 'one'));
  expect([place.cli('test --update').status, place.read(FILE)]).toEqual([0, scenario('two', 'one')]);
  place.write(FILE, scenario('second', 'first'));
  expect([place.cli('test --update').status, place.read(FILE)]).toEqual([1, scenario('second', 'first')]);
});

test('JSON stays JSON', () => {
  const place = placeOf(JSON.stringify({ steps: ['complete'], expect: { phase: 'one', phases: ['one'] } }));
  place.cli('test --update');
  expect(JSON.parse(place.read(FILE)).expect).toEqual({ phase: 'two', phases: ['one', { skipped: 'added' }, 'two'] });
});

test.each([
  ['steps: [complete]\nexpect: { phase: one, never: [phase.skipped] }\n', /expect\.never\[0\]/],
  ['steps: [{ expect: { phases: &walk [one] } }, complete]\nexpect: { phases: *walk }\n', /alias/],
])('it says why it left a scenario: %j', (scenario, why) => {
  const place = placeOf(scenario);
  expect(place.json('test --update').not_updated).toEqual([
    { file: place.path(FILE), why: expect.stringMatching(why) },
  ]);
  expect(place.read(FILE)).toBe(scenario);
});

test('a scenario in a newer format is left untouched', () => {
  const scenario = `schema_version: 2\n${BEFORE}`;
  const place = placeOf(scenario);
  const { status, stdout } = place.cli('test --update');
  expect([status, stdout, place.read(FILE)]).toEqual([1, expect.stringContaining('Upgrade Runthrough'), scenario]);
});

test('a full disk leaves the file whole, and a rewrite keeps its mode and a link to it', () => {
  const fills = `const fs = require('node:fs'), write = fs.writeFileSync;
    fs.writeFileSync = (to, data, ...more) => {
      if (!String(data).startsWith('# Why')) return write(to, data, ...more);
      write(to, '# Wh');
      throw Object.assign(new Error('No space'), { code: 'ENOSPC', syscall: 'write' });
    };`;
  const place = placeOf(BEFORE, { 'fills.cjs': fills });
  const [link, real] = [place.path(FILE), place.path('real.yaml')];
  renameSync(link, real);
  symlinkSync(real, link);
  chmodSync(real, 0o640);
  const { status, stderr } = place.cli('test --update', { node: ['--require', './fills.cjs'] });
  expect([status, stderr, place.read(FILE)]).toEqual([2, expect.stringContaining('The disk is full'), BEFORE]);
  place.cli('test --update');
  expect([place.read(FILE), lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([
    AFTER,
    true,
    0o640,
  ]);
});

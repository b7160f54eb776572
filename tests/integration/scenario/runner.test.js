import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { discoverScenarios, playScenario, runScenario } from '../../../src/index.ts';
import { loadScenario, openManifest } from '../../../src/scenario/load/load.ts';
import { ScenarioEnvironment } from '../../../src/scenario/run/environment.ts';
import { perform } from '../../../src/scenario/run/perform-step.ts';
import { ENV, play, project, ROOT } from '../../support/project.js';

const WORKFLOW = `commands: { tests: [touch, ran] }
decisions: { pick: [one] }
phases:
  - { id: one, artifacts_out: [a.md], writes: ["**"] }
  - { id: two, prerequisites: [command_succeeds: tests] }
`;
const TO_TWO = '[emit: {artifact: a.md, text: Hello}, complete, approve]';
const PASSING = 'steps: []\nexpect: { status: working }';
const suite = (files) => project({ 'workflow.yaml': `schema_version: 1\n${WORKFLOW}`, ...files });

describe('a failure', () => {
  test("gives the file and line, the engine's reasons and the walk, and stops there", async () => {
    const { message, failure } = await play(
      WORKFLOW,
      'steps:\n  - include: ../_s.yaml\n  - approve\nexpect: { phase: two }',
      {
        'scenarios/_s.yaml': '# Steps\n- complete',
      },
    );
    expect(message.replace(/\S*test project \w+\//g, '').split('\n')).toEqual([
      'scenarios/_s.yaml:2: step "complete": expected accepted, got blocked: a.md is missing.',
      '  included from scenarios/one/scenario.yaml:2',
      '  walk:     one',
    ]);
    expect(failure).toMatchObject({ kind: 'step', what: 'complete', line: 2, included_from: [{ line: 2 }] });
  });

  test('points at the first item that diverges', async () => {
    const { failure } = await play(
      WORKFLOW,
      `steps: ${TO_TWO}\nexpect:\n  phases:\n    - one\n    - one\n  status: halted`,
    );
    expect(failure).toMatchObject({
      line: 5,
      what: 'expect.phases[1]',
      expected: 'one, in [one, one]',
      found: 'two, in [one, two]',
    });
  });

  test.each([
    ['status: complete', 'working'],
    ['phase: one', 'two'],
    ['phases: [one]', 'two, in'],
    ['phases: [{skipped: one}, two]', 'one, in'],
    ['labels: [loop:one, loop:two, loop:complete]', 'nothing more'],
    ['events: [phase.approved, review.requested]', 'only'],
    ['events: [{event: phase.approved, auto: true}]', 'auto: false'],
    ['events: [run.halted]', 'no run.halted'],
    ['never: [{event: phase.entered, phase: two}]', 'phase: two'],
    ['never: [{event: run.started, task: {contains: task}}]', 'entry 1'],
    ['never: [{event: phase.approved, locks: {contains: a.md}}]', 'path: a.md'],
    ['decisions: [pick]', 'nothing more'],
    ['locked: [b.md]', 'no phase owns it'],
    ['artifacts: {a.md: absent}', 'present'],
    ['artifacts: {execution-log.md: absent}', 'present'],
    ['artifacts: {b.md: {lacks: x}}', 'absent'],
    ['artifacts: {a.md: {contains: Goodbye}}', 'Hello'],
    ['task_document: {contains: [Hello, Goodbye]}', 'does not'],
    ['task_document: {lacks: Hello}', 'Hello'],
  ])('is found for %s', async (expectation, found) => {
    const { failure } = await play(WORKFLOW, `steps: ${TO_TWO}\nexpect: {${expectation}}`);
    expect(failure).toMatchObject({ kind: 'expectation', line: 2, found: expect.stringContaining(found) });
  });

  test.each([
    ['complete: {blocked: other words}', 'blocked: a.md'],
    ['complete: {refused: true}', 'blocked'],
    ['ask: {question: Why, blocked: true}', 'accepted'],
    ['call: {tool: status, returns: Nothing like it}', '# Phase 1'],
    ['remove: {artifact: a.md}', 'no runs/scenario/a.md to remove'],
    ['expect: {locked: [a.md]}', 'one is not approved'],
    [`${TO_TWO.slice(1, -1)}, complete: {blocked: true}`, '- command: { name: tests'],
    [`${TO_TWO.slice(1, -1)}, edit: {artifact: a.md, text: X}, expect: {locked: [a.md]}`, 'was changed'],
    ['edit: {path: .runthrough/runs/scenario/ledger.jsonl, text: X}, complete', 'damaged'],
  ])('is found at the step %s', async (steps, found) => {
    const { failure } = await play(WORKFLOW, `steps: [${steps}]\nexpect: {status: working}`);
    expect(failure).toMatchObject({ line: 1, found: expect.stringContaining(found) });
  });

  test('of conformance fails a scenario whose expectations hold', async () => {
    const place = suite({ 'scenarios/one/scenario.yaml': `steps: ${TO_TWO}\nexpect: {phase: two}` });
    // A correct engine gives no bad trace, so the observer corrupts this one.
    const watch = ({ entries }) => {
      const approval = entries.find(({ event }) => event === 'phase.approved');
      if (approval) approval.locks = [];
    };
    const { failure } = await playScenario(place.path('scenarios/one'), { watch });
    expect(failure).toMatchObject({ kind: 'conformance', line: 1, found: expect.stringContaining('a.md had no lock') });
  });
});

describe('a malformed scenario names its file and the offender', () => {
  const deep = Object.fromEntries(
    Array.from({ length: 20 }, (_, n) => [`scenarios/one/d${n}.yaml`, `- include: d${n + 1}.yaml`]),
  );
  const wide = Object.fromEntries(
    Array.from({ length: 12 }, (_, n) => [
      `scenarios/one/w${n}.yaml`,
      n === 11 ? '- restart' : `- include: w${n + 1}.yaml\n`.repeat(20),
    ]),
  );
  test.each([
    ['steps: []', '"expect" is missing'],
    ['expect: {status: working}', '"steps" is missing'],
    ['steps: []\nexpect: {}', 'expects nothing'],
    ['steps: []\nexpect: {never: [], artifacts: {}, task_document: {}}', 'expects nothing'],
    [`${PASSING}\nteir: 1`, 'Did you mean "tier"'],
    [`${PASSING}\ntier: 9`, 'no tier "9"'],
    [`${PASSING}\nskip: [three]`, 'no phase "three"'],
    [`${PASSING}\nproject: nowhere`, 'no folder "nowhere"'],
    [`${PASSING}\nworkflow: delivry`, 'Did you mean "delivery"'],
    ['steps: []\nexpect: {staus: working}', 'Did you mean "status"'],
    ['steps: []\nexpect: {status: done}', '"done" is not allowed'],
    ['steps: []\nexpect: {phases: [{skipped: three}]}', 'no phase "three"'],
    ['steps: []\nexpect: {never: [phase.aproved]}', 'Did you mean "phase.approved"'],
    ['steps: []\nexpect: {never: [{event: phase.entered, phase: tow}]}', 'no phase "tow"'],
    ['steps: []\nexpect: {never: [{event: phase.entered, phaze: two}]}', 'no field "phaze"'],
    ['steps: []\nexpect: {never: [{event: phase.skipped, via: teir}]}', 'Did you mean "tier"'],
    ['steps: []\nexpect: {never: [{event: decision.recorded, type: pik}]}', 'Did you mean "pick"'],
    ['steps: []\nexpect: {never: [{event: run.started, tier: 9}]}', 'no tier "9"'],
    ['steps: []\nexpect: {never: [{event: gate.blocked, reasons: Risks}]}', 'Give the whole list'],
    ['steps: []\nexpect: {never: [{event: gate.blocked, reasons: {contans: Risks}}]}', 'Give the whole list'],
    ['steps: []\nexpect: {never: [{event: run.started, task: {contains: [a, b]}}]}', 'Give one value'],
    ['steps: []\nexpect: {never: [{event: phase.entered, phase: [one, two]}]}', 'Give one value'],
    ['steps: []\nexpect: {never: [{event: widget.presented, widget: select}]}', 'Give a mapping'],
    ['steps: []\nexpect: {artifacts: {../../../x: absent}}', 'leaves the project'],
    [`schema_version: one\n${PASSING}`, 'schema_version'],
    [`schema_version: 0\n${PASSING}`, 'schema_version'],
    ['steps: []\nexpect: {artifacts: {a.mb: absent}}', 'Did you mean "a.md"'],
    [
      'steps: [include: s.yaml]\nexpect: {status: working}',
      's.yaml:2: [0].expect.artifacts.a.mb: no phase owns',
      { 'scenarios/one/s.yaml': '- expect:\n    artifacts: {a.mb: absent}' },
    ],
    ...[
      ['aprove', 'Did you mean "approve"'],
      ['ask', '"question" is missing'],
      ['{complete: , blocked: x}', 'exactly one kind'],
      ['approve: {autor: x}', 'Did you mean "author"'],
      ['tracker: off', '"off" is not allowed'],
      ['reopen: {phase: three}', 'no phase "three"'],
      ['command: {name: test, exit: 0}', 'no command "test"'],
      ['answer: {note: x}', 'exactly one of'],
      ['emit: {artifact: a.md}', 'exactly one of: fixture, text'],
      ['emit: {artifact: a.md, fixture: gone.md}', 'no fixture "gone.md"'],
      ['emit: {artifact: a.md, fixture: ../scenario.yaml}', 'leaves the folder'],
      ['edit: {path: ../x, text: x}', '"../x" leaves the project'],
      ['remove: {artifact: /etc/x}', '"/etc/x" leaves the project'],
      ['expect: {}', 'expects nothing'],
      ['include: gone.yaml', 'no file "gone.yaml"'],
      [
        'include: a.yaml',
        'makes a cycle',
        { 'scenarios/one/a.yaml': '- include: b.yaml', 'scenarios/one/b.yaml': '- include: a.yaml' },
      ],
      ['include: d0.yaml', 'more than 16 deep', deep],
      ['include: w0.yaml', 'more than 10000 steps', wide],
    ].map(([step, ...rest]) => [`steps: [${step}]\nexpect: {status: working}`, ...rest]),
  ])('%j', async (scenario, offender, files) => {
    const { failure, message } = await play(WORKFLOW, scenario, typeof files === 'object' ? files : {});
    expect([failure.kind, message]).toEqual(['malformed', expect.stringContaining(offender)]);
    expect(message).toContain('scenarios/one/scenario.yaml');
  });
});

test.each(['edit: {artifact: execution-log.md, text: Changed}', 'remove: {artifact: execution-log.md}'])(
  'a scenario may end with %s',
  async (step) => {
    expect(await play(WORKFLOW, `steps: [${step}]\nexpect: { status: working }`)).toMatchObject({ status: 'passed' });
  },
);

test('a scenario may give its format, and a newer one is refused for that alone', async () => {
  for (const version of ['1', '1.0', '"1"'])
    expect(await play(WORKFLOW, `schema_version: ${version}\n${PASSING}`)).toMatchObject({ status: 'passed' });
  const { failure, message } = await play(WORKFLOW, 'new_key: 1\nschema_version: 2\nsteps: [new_step]');
  expect(failure.problems).toMatchObject([{ line: 2, remedy: expect.stringContaining('Upgrade Runthrough') }]);
  expect(message).not.toContain('malformed');
});

test.each([
  ['a phase owns', 'notes/a.md', '[]'],
  ['lies in a folder that a phase owns', 'cases/any.txt', '[]'],
  ['is a folder that a phase owns', 'cases', '[]'],
  ['holds what a phase owns', 'notes/', '[]'],
  ['a phase may write', '../../src/a.js', '[]'],
  ['the agent tried to write', 'stray.md', '[emit: {path: runs/scenario/stray.md, text: X, refused: true}]'],
  [
    'a later step makes',
    'x',
    '[expect: {artifacts: {x: absent}}, edit: {artifact: x/y, text: X}, remove: {artifact: x}]',
  ],
])('a name that %s may be expected absent', async (_, name, steps) => {
  const workflow = { phases: [{ id: 'one', artifacts_out: ['notes/a.md', 'cases/'], writes: ['src/**'] }] };
  expect((await play(workflow, `steps: ${steps}\nexpect: {artifacts: {${name}: absent}}`)).message).toBeUndefined();
});

describe('a scenario is isolated', () => {
  test('its project is a committed repository, nothing in it is executed, and nothing is left behind', () => {
    const witness = project();
    const script = `#!/bin/sh\ntouch "${witness.path('ran')}"\n`;
    const place = suite({
      'scenarios/one/project/.gitignore': 'dist/\n',
      'scenarios/one/project/runthrough.yaml': { commands: { tests: ['touch', witness.path('ran')] } },
      'scenarios/one/scenario.yaml': {
        project: 'project',
        steps: [
          { edit: { path: '.git/config', text: `[core]\nfsmonitor = touch '${witness.path('ran')}'\n` } },
          { edit: { path: '.git/hooks/post-index-change', text: script } },
          { emit: { artifact: 'a.md', text: 'A' } },
          'complete',
          { edit: { path: 'dist/ignored.js', text: 'Not under review' } },
          'approve',
          { command: { name: 'tests', exit: 0 } },
          'complete',
        ],
        expect: { status: 'awaiting_review', never: [{ event: 'run.started', base: null }] },
      },
    });
    expect(place.cli('test', { env: { TMPDIR: witness.root } }).stdout).toContain('1 passed');
    expect(readdirSync(witness.root)).toEqual([]);
  });

  test('no step follows a link out of the project', async () => {
    const outside = project({ 'file.txt': 'Mine' });
    for (const step of [
      'edit: {path: out/file.txt, text: X}',
      'remove: {path: out/file.txt}',
      'emit: {path: out/file.txt, text: X}',
    ]) {
      const place = suite({ 'scenarios/one/scenario.yaml': `project: p\nsteps: [${step}]\nexpect: {status: working}` });
      mkdirSync(place.path('scenarios/one/p'));
      symlinkSync(outside.root, place.path('scenarios/one/p/out'));
      expect((await playScenario(place.path('scenarios/one'))).message).toMatch(/(leaves|inside) the project/);
      expect(outside.read('file.txt')).toBe('Mine');
    }
  });

  test('it writes the same ledger each time, and --keep leaves it for the command line', () => {
    const place = suite({
      'scenarios/one/p/a.txt': 'A',
      'scenarios/one/scenario.yaml': `project: p\nsteps: ${TO_TWO}\nexpect: {phase: two}`,
    });
    const [first, second] = [1, 2].map(() => {
      const [{ kept }] = place.json('test --keep').scenarios;
      const log = spawnSync(process.execPath, [`${ROOT}/dist/cli.cjs`, 'log', '--json'], { cwd: kept, env: ENV });
      rmSync(kept, { recursive: true });
      return JSON.parse(log.stdout);
    });
    expect(first).toEqual(second);
    expect(first[0].at).toMatch(/^2000-01-01/);
  });
});

test.each([
  ['memory', false],
  ['files', true],
])('with its run in %s, a scenario notices files that change without the Runtime knowing', async (_, storesFiles) => {
  const place = suite({ 'scenarios/one/scenario.yaml': PASSING });
  const scenario = await loadScenario(openManifest(place.path('scenarios/one/scenario.yaml')));
  const environment = new ScenarioEnvironment(scenario, { inRam: true, storesFiles });
  onTestFinished(() => environment.dispose());
  const step = (kind, value = {}) => perform(environment, { kind, value });
  const file = (path) => join(environment.root, path);
  await environment.start();

  // A folder that the Runtime has written to becomes a link out of the project.
  const outside = project();
  expect((await step('emit', { path: 'src/a.js', text: 'A' })).outcome).toBe('accepted');
  rmSync(file('src'), { recursive: true });
  symlinkSync(outside.root, file('src'));
  expect(await step('emit', { path: 'src/a.js', text: 'B' })).toMatchObject({
    outcome: 'refused',
    code: 'not_allowed',
  });
  expect(readdirSync(outside.root)).toEqual([]);
  rmSync(file('src'));

  // An approved artifact changes, and keeps its size.
  await step('emit', { path: 'runs/scenario/a.md', text: 'Hello' });
  await step('command', { name: 'tests', exit: 0 });
  for (const kind of ['complete', 'approve']) expect((await step(kind)).outcome).toBe('accepted');
  writeFileSync(file('runs/scenario/a.md'), 'Jello');
  expect((await step('complete')).outcome).toBe('blocked');
  expect((await environment.runtime.status('scenario')).broken_locks).toMatchObject([
    { path: 'a.md', change: 'changed' },
  ]);
});

describe('a suite', () => {
  const mixed = () =>
    suite({
      'scenarios/good/scenario.yaml': `description: It starts.\nrequirement: Runs begin.\n${PASSING}`,
      'scenarios/good/project/scenarios/inner/scenario.yaml': PASSING,
      'scenarios/bad/scenario.yaml': 'name: Goes wrong\nsteps: []\nexpect: { status: complete }',
      'scenarios/no-manifest/notes.md': '',
      'scenarios/_shared/scenario.yaml': '',
      'scenarios/.hidden/scenario.yaml': '',
      'node_modules/x/scenarios/y/scenario.yaml': '',
      'deep/er/scenarios/far/scenario.yaml': PASSING,
    });

  test('is found at any depth, and a folder with no manifest fails', () => {
    const place = mixed();
    expect(place.cli('test').status).toBe(1);
    expect(place.json('test')).toMatchObject({
      passed: 2,
      failed: 2,
      skipped: 0,
      scenarios: [
        { name: 'far', status: 'passed' },
        { name: 'Goes wrong', status: 'failed' },
        { name: 'good', status: 'passed' },
        { name: 'no-manifest', message: expect.stringContaining('no manifest') },
      ],
    });
  });

  test('can be filtered and listed', () => {
    const place = mixed();
    expect(place.cli('test --filter GOOD')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('1 passed, 0 failed'),
    });
    expect(place.cli('test --list')).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/It starts.\n.*Runs begin./),
    });
  });

  test('exits 2 if it is empty or its workflow is invalid', () => {
    const place = mixed();
    expect(
      ['test --filter zzz', 'test nowhere', 'test scenarios/_shared/x'].map((args) => place.cli(args).status),
    ).toEqual([2, 2, 2]);
    expect(() => discoverScenarios(project().root)).toThrow(expect.objectContaining({ code: 'usage' }));
    place.write('workflow.yaml', 'schema_version: 1\nphasez: []');
    expect(place.cli('test')).toMatchObject({ status: 2, stdout: expect.stringContaining('workflow.yaml:2') });
  });

  test('gives its results in order when several threads play it, and none leaves a project behind', () => {
    const names = Array.from({ length: 150 }, (_, index) => `s${String(index).padStart(3, '0')}`);
    const text = (index) => `steps: ${TO_TWO}\nexpect: {phase: ${index % 7 ? 'two' : 'one'}}`;
    const place = suite(
      Object.fromEntries(names.map((name, index) => [`scenarios/${name}/scenario.yaml`, text(index)])),
    );
    const temporary = project();
    const { stdout } = place.cli('test --json', { env: { TMPDIR: temporary.root } });
    expect(readdirSync(temporary.root)).toEqual([]);
    const results = JSON.parse(stdout).scenarios.map(({ name, status }) => [name, status]);
    expect(results).toEqual(names.map((name, index) => [name, index % 7 ? 'passed' : 'failed']));
  });

  test('becomes node:test tests in three lines', async () => {
    const place = mixed();
    place.linkPackage();
    place.write(
      'scenarios.test.mjs',
      `import { test } from 'node:test';
       import { discoverScenarios, runScenario } from 'runthrough';
       for (const scenario of discoverScenarios('.')) test(scenario.name, () => runScenario(scenario));`,
    );
    const args = ['--test', '--test-reporter=tap', 'scenarios.test.mjs'];
    const { stdout } = spawnSync(process.execPath, args, { cwd: place.root, env: ENV, encoding: 'utf8' });
    expect(stdout).toMatch(/# pass 2\n# fail 2/);
    await expect(runScenario(place.path('scenarios/bad'))).rejects.toMatchObject({ result: { status: 'failed' } });
    expect(existsSync(place.path('ran'))).toBe(false);
  });
});

// The manual's examples that are not whole files: commands, settings and output. Those with an agent are in tests/agents/.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { follow, says } from '../support/follow.js';
import { blocksOf, commandsOf, example, filesOf, PIPELINE, TUTORIAL } from '../support/manual.js';
import { project, started, worktreeOf } from '../support/project.js';

function blank() {
  const place = project({ 'runthrough.yaml': '' });
  place.cli('init');
  return place;
}

/** Matches output as the manual shows it, where a line of "…" is any text. */
function shownAs(text) {
  const literal = (part) => part.trimEnd().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return new RegExp(`^${text.split(/^…\n/m).map(literal).join('.*')}\\s*$`, 's');
}

/** Writes each file, runs each command, and compares each output. */
async function followAll(blocks) {
  const place = project();
  const env = { GIT_CONFIG_VALUE_0: 'Ada' };
  let [folder, output] = ['.', ''];
  for (const { language, title, text } of blocks) {
    if (title) place.write(join(folder, title), text);
    else if (language === 'sh') {
      const results = await follow({ root: place.path(folder) }, text, { env });
      for (const { status, all } of results) expect(status, all).toBe(/^( {2})?✗/m.test(all) ? 1 : 0);
      output = results.map(({ all }) => all).join('');
      folder = /^cd (\S+)/m.exec(text)?.[1] ?? folder;
    } else expect(output).toMatch(shownAs(text));
  }
}

test('the tutorial, from its first command to its last', async () => {
  const [install, ...blocks] = blocksOf(TUTORIAL);
  // tests/install runs the README's commands in a new clone.
  expect(commandsOf(example('README.md', 'npm start'))).toEqual(expect.arrayContaining(commandsOf(install.text)));
  await followAll(blocks);
}, 180_000);

test('the review pipeline, step by step', () => followAll(blocksOf(PIPELINE)));

test('check', async () => {
  expect(await follow(blank(), example('docs/guides/check.md', '--strict'))).toEqual(Array(3).fill(says(/states/)));
});

test("check's finding", () => {
  const place = project({
    'workflow.yaml': `schema_version: 1
default_tier: full
tiers:
  full: {}
  quick: { skip: [plan] }
phases:
  - id: plan
    skippable: true
    artifacts_out: [plan.md]
  - id: work
    writes: [src/**]
    prerequisites:
      - file_exists: plan.md
`,
  });
  const flowing = (text) => text.replace(/\s+/g, ' ');
  expect(flowing(place.cli('check').stdout)).toContain(flowing(example('docs/guides/check.md', 'Error:')));
});

test('measuring', async () => {
  const place = project(filesOf('README.md'));
  expect(await follow(place, example('docs/guides/testing.md', '--coverage'))).toEqual([
    says(/Coverage/),
    says(/Survivors/),
    says(/scenarios\/suggested/),
    says(/\(100%\)/),
  ]);
});

test("measuring's report", () => {
  expect(project(filesOf('README.md')).cli('test --mutate').stdout).toContain(
    example('docs/guides/testing.md', 'Survivors'),
  );
});

test("a scenario's failure", () => {
  const place = blank();
  const [[name, text]] = Object.entries(filesOf('docs/reference/scenarios.md'));
  place.write(name, text.replace('complete: { blocked: plan.md was changed }', 'complete'));
  const report = place.cli(['test', name]).stdout.replace(/^ {2}/gm, '');
  expect(report).toContain(example('docs/reference/scenarios.md', '✗ edited-plan'));
});

test('reports', async () => {
  const place = blank();
  expect(await follow(place, example('docs/guides/testing.md', '--junit'))).toEqual([says(/states/), says(/\(100%\)/)]);
  expect(place.read('out/junit.xml')).toContain('happy-path');
  expect(place.read('out/report.html')).toContain('happy-path');
});

test('recording and updating', async () => {
  const place = blank();
  place.cli('start . Task --id fix-login');
  place.cli('complete');
  expect(await follow(place, example('docs/guides/testing.md', 'record'))).toEqual([
    says(/in scenarios\/fix-login, and it passes/),
  ]);
  const file = 'scenarios/fix-login/scenario.yaml';
  const recorded = place.read(file);
  place.write(file, recorded.replace('phases: [plan]', 'phases: [work]'));
  expect(await follow(place, example('docs/guides/testing.md', '--update'))).toEqual([says(/\+ +phases: \[plan\]/)]);
  expect(place.read(file)).toBe(recorded);
});

test('a widget', async () => {
  const run = await started({ decisions: { audience: ['plan'] }, phases: [{ id: 'plan' }] });
  expect(await follow(run, example('docs/reference/agent.md', 'reviewer_select'))).toMatchObject([
    { status: 0 },
    { status: 0 },
  ]);
  expect((await run.status()).decisions).toMatchObject([{ subject: 'users', rationale: 'Admins have the changelog' }]);
});

test('delivery by hand, fitted to a project', async () => {
  const place = project({
    'runthrough.yaml': example('docs/guides/delivery.md', 'pytest'),
    'draft.md': '# Goal\nLess output.\n# Acceptance criteria\nIt SHALL print nothing.\n# Out of scope\nErrors.\n',
  }).commit();
  expect(
    await follow(place, example('docs/guides/delivery.md', '$EDITOR'), { env: { EDITOR: 'cp draft.md' } }),
  ).toEqual([
    says(/tests is "python -m pytest -q"/),
    says(/runs\/quiet\/requirements\.md/),
    says(/^$/),
    says(/awaits review/),
    says(/design/),
  ]);
  const [{ workflow }] = place.json('log');
  expect(workflow.phases.find(({ id }) => id === 'implementation')).toMatchObject({
    writes: ['**', '!pyproject.toml', '!.github/**'],
    shell: true,
  });
});

test('a worktree is attested, pushed and merged', async () => {
  const run = await started({ phases: [{ id: 'work', writes: ['a.txt'] }] }, { git: true, start: { worktree: true } });
  const origin = project();
  origin.git('init', '--bare');
  run.git('remote', 'add', 'origin', origin.root);
  const tree = worktreeOf(run, 'r');
  tree.write('a.txt', 'Done');
  await run.complete();
  await run.review('approve');
  const fill = { RUN: 'r', FOLDER: tree.root };
  expect(await follow(run, example('docs/guides/github.md', 'attest'), { fill })).toMatchObject([
    { status: 0 },
    { status: 0 },
  ]);
  expect(origin.git('ls-tree', '-r', '--name-only', 'runthrough/r')).toContain('runs/r/attestation.json');
  const steps = await follow(run, example('docs/guides/branches.md', 'git merge'), { fill });
  expect(steps).toMatchObject([{ status: 0 }, { status: 0 }, { status: 0 }]);
  expect([run.read('a.txt'), existsSync(tree.root)]).toEqual(['Done', false]);
});

test("the sandbox's settings, and allowing more", async () => {
  const files = { 'runthrough.yaml': example('docs/reference/sandbox.md', 'agent_env') };
  const run = await started({ phases: [{ id: 'build' }] }, { files });
  await run.runtime.execute('r', { kind: 'ask', question: 'May I?' });
  expect(await follow(run, example('docs/reference/sandbox.md', 'runthrough allow'))).toEqual([
    says(/allowed port 5432/),
    says(/working/),
  ]);
  expect((await run.runtime.log('r'))[0].workflow.sandbox).toMatchObject({ ports: [5432], write: ['~/.gradle'] });
});

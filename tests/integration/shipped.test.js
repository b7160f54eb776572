import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { discoverScenarios } from '../../src/index.ts';
import { example } from '../support/manual.js';
import { project, ROOT, withSandboxIfAny } from '../support/project.js';

const shipped = discoverScenarios([join(ROOT, 'workflows'), join(ROOT, 'templates')]);

test('each shipped scenario says what it is for', () => {
  for (const { description, requirement } of shipped) {
    expect(description).toMatch(/^Given .+ when .+ then /);
    expect(requirement).toBeTruthy();
  }
});

const folders = ['workflows', 'templates']
  .flatMap((parent) => readdirSync(join(ROOT, parent)).map((name) => `${parent}/${name}`))
  .filter((folder) => existsSync(join(ROOT, folder, 'workflow.yaml')));

/** Warnings that are right: two tiers exist to finish with no person, and a clear question has nothing to settle. */
const MEANT = {
  'workflows/bugfix': ['no_person tiers.1', 'no_person tiers.2'],
  'workflows/delivery': ['no_person tiers.1', 'no_person tiers.2'],
  'workflows/nl2sql': ['empty_gate phases[0]', 'unread_decision decisions.term_clarified'],
};

test.each(folders)('%s is proved, and its scenarios pass, reach all of it and kill every mutant', (folder) => {
  const place = project();
  const { proved, findings } = place.json(['check', join(ROOT, folder)]);
  expect([proved, findings.map(({ kind, field }) => `${kind} ${field}`)]).toEqual([true, MEANT[folder] ?? []]);
  const { scenarios, coverage, mutation } = place.json(['test', join(ROOT, folder), '--coverage', '--mutate']);
  expect(scenarios.map(({ file, status, message }) => message ?? `${file} ${status}`)).toEqual(
    discoverScenarios(join(ROOT, folder)).map(({ file }) => `${file} passed`),
  );
  expect([coverage.missing, mutation.survivors]).toEqual([[], []]);
  expect(mutation.total).toBeGreaterThanOrEqual(folder === 'workflows/delivery' ? 20 : 1);
});

test('the demo really proves a skipped test and then a fix, leaves nothing behind, and gives three commands that work', () => {
  const place = withSandboxIfAny(
    project({
      'package.json': '{"scripts":{"test":"node --test"}}',
      'a.test.js': "require('node:test')('a', () => {});",
    }),
  ).commit();
  const [home, tmp] = [project(), project()];
  const { status, stdout } = place.cli('demo', {
    env: { HOME: home.root, TMPDIR: tmp.root, XDG_CACHE_HOME: undefined },
  });
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /\+ test\.skip.*price.test.js:9: "ten items get 10% off" is now skipped.*Sent back.*>= 10.*The run is complete.*2 of 2 noticed/s,
  );
  for (const lines of example('README.md', 'Sent back').split(/^ *…\n/m)) expect(stdout).toContain(lines);
  expect([readdirSync(tmp.root), existsSync(home.path('.cache'))]).toEqual([[], false]);
  place.write('README.md', 'Words.');
  const commands = [...stdout.split('Try next')[1].matchAll(/runthrough (.*?) +#/g)].map(([, words]) => words);
  expect(commands).toHaveLength(3);
  for (const words of commands) {
    expect(place.cli(words.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ''))).status).toBe(0);
  }
});

test("a scenario that 0.1.0's delivery passed, with a phase for each review, still passes on the shipped name", () => {
  const place = project();
  expect(place.json(['test', join(ROOT, 'tests/releases/0.1.0/delivery-scenario')])).toMatchObject({ passed: 1 });
  const { proved, findings } = place.json(['check', join(ROOT, 'workflows/delivery/sequential.yaml')]);
  expect([proved, findings.map(({ kind, field }) => `${kind} ${field}`)]).toEqual([true, MEANT['workflows/delivery']]);
});

test('a copy of bugfix passes its scenarios', () => {
  const place = project();
  place.cli('init bugfix');
  expect(place.json('test')).toMatchObject({
    passed: discoverScenarios(join(ROOT, 'workflows/bugfix')).length,
    failed: 0,
  });
});

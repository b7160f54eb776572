import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { discoverScenarios } from '../src/index.ts';
import { project, ROOT } from './support/project.js';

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

test('the demo shows phases, gates, rejections and labels, and three commands that work', () => {
  const place = project({ 'runthrough.yaml': '' });
  const { status, stdout } = place.cli('demo');
  expect(status).toBe(0);
  for (const text of ['Entered design', 'Blocked at', 'requested changes', 'loop:complete'])
    expect(stdout).toContain(text);
  const commands = [...stdout.split('Try next')[1].matchAll(/runthrough (.*?) +#/g)].map(([, words]) => words);
  expect(commands).toHaveLength(3);
  for (const words of commands) {
    expect(place.cli(words.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ''))).status).toBe(0);
  }
});

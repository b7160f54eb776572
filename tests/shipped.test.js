import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { discoverScenarios, runScenario } from '../src/index.ts';
import { project, ROOT } from './support/project.js';

const shipped = discoverScenarios([join(ROOT, 'workflows'), join(ROOT, 'templates')]);

describe('the shipped scenarios', () => {
  for (const scenario of shipped) test(scenario.name, () => runScenario(scenario));

  test('each say what they are for', () => {
    for (const { description, requirement } of shipped) {
      expect(description).toMatch(/^Given .+ when .+ then /);
      expect(requirement).toBeTruthy();
    }
  });
});

const folders = ['workflows', 'templates'].flatMap((parent) =>
  readdirSync(join(ROOT, parent), { withFileTypes: true }).flatMap((one) =>
    one.isDirectory() ? `${parent}/${one.name}` : [],
  ),
);

test.each(folders)('%s is proved, and its scenarios reach all of it and kill every mutant', (folder) => {
  const place = project();
  expect(place.json(['check', join(ROOT, folder)])).toMatchObject({ proved: true });
  const { failed, coverage, mutation } = place.json(['test', join(ROOT, folder), '--coverage', '--mutate']);
  expect([failed, coverage.missing, mutation.survivors]).toEqual([0, [], []]);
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

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, ROOT, withSandboxIfAny } from '../../support/project.js';

const fixture = (name) => readFileSync(join(ROOT, 'workflows/delivery/scenarios/_steps/artifacts', name), 'utf8');

test('the command line alone takes a delivery run through red and then green tests to completion', () => {
  const place = project({
    'package.json': JSON.stringify({ scripts: { test: 'node --test' } }),
    'sum.js': 'module.exports = () => 0;',
  });
  withSandboxIfAny(place).commit();
  const run = (args, status = 0) => {
    const result = place.cli(args, { env: { HOME: project().root, npm_config_update_notifier: 'false' } });
    expect(result.status, result.all).toBe(status);
    return result.all;
  };
  const claim = (name, source = name) => {
    place.write(`runs/add-two-numbers/${name}`, fixture(source));
    run('complete');
  };
  const where = () => {
    const { status, phase } = place.json('status');
    return [status, phase];
  };

  run(['start', 'delivery', 'Add two numbers']);
  expect(run('complete', 1)).toMatch(/│.*requirements\.md/);
  for (const name of ['requirements.md', 'design.md', 'testing-plan.md', 'tasks.md']) {
    claim(name);
    run('approve');
  }
  const check = "require('node:assert').equal(require('./sum.js')(2, 3), 5, 'two and three make five')";
  place.write('sum.test.js', `require('node:test')('adds (AC1, AC2)', () => ${check});`);
  place.write('sum.js', 'module.exports = (a, b) => a * b;');
  claim('tasks.md', 'tasks-done.md');
  run('complete', 1);
  expect(where()).toEqual(['working', 'implementation']);
  expect(run('task')).toContain('two and three make five');

  place.write('sum.js', 'module.exports = (a, b) => a + b;');
  run('complete');
  run('complete');
  expect(run('status')).toMatch(/add-two-numbers\.self +working.*\.critic +working.*\.security +working/s);
  for (const kind of ['self', 'critic', 'security']) {
    place.write(`runs/add-two-numbers/reviews/${kind}/${kind}-review.md`, fixture('no-findings.md'));
    run(`complete add-two-numbers.${kind}`);
  }
  run('complete');
  run('complete');
  expect(where()).toEqual(['awaiting_review', 'sign-off']);

  place.write('sum.js', 'module.exports = (a, b) => b + a;');
  expect(run('status')).toMatch(/git diff \w{12}.*stale/s);
  expect(run('approve', 1)).toMatch(/│.*sum\.js/);
  expect(run('approve')).toContain('runthrough verify add-two-numbers --complete');
  expect(where()).toEqual(['complete', 'sign-off']);
  run('verify');
  expect(run('log')).toMatch(/Blocked at verification, attempt 1.*Test Reviewer approved sign-off.*complete/s);
  expect(place.git('status', '--short')).toBe(' M sum.js\n?? runs/\n?? sum.test.js\n');
  expect(place.git('rev-list', '--count', 'HEAD')).toBe('1\n');
});

test('a start of the shipped workflow warns where the project has a copy of it', () => {
  const place = withSandboxIfAny(project()).commit();
  expect(place.cli('start delivery One').stderr).toBe('');
  place.cli('init delivery flow');
  place.commit();
  expect(place.cli('start delivery Two').stderr).toContain(' flow/workflow.yaml');
  expect(place.cli('start flow Three').stderr).toBe('');
});

test.each([
  ['a comment after its name', 'flow', (text) => text.replace('name: delivery', 'name: delivery # ours')],
  ['UTF-16', 'flow', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ["its folder's name for its own", 'delivery', (text) => text.replace('name: delivery\n', '')],
])('that copy is found with %s, and past a workflow that cannot be read', (_, folder, resave) => {
  const place = project({ 'broken/workflow.yaml': 'name: [' }).commit();
  place.cli(`init delivery own/${folder}`);
  place.write(`own/${folder}/workflow.yaml`, resave(place.read(`own/${folder}/workflow.yaml`)));
  expect(place.cli('start delivery One').stderr).toContain(` own/${folder}/workflow.yaml`);
});

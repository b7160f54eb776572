import { basename, dirname, join } from 'node:path';
import { test } from 'vitest';
import { discoverScenarios, runScenario } from '../../../src/index.ts';
import { ROOT } from '../../support/project.js';

for (const scenario of discoverScenarios(join(ROOT, 'tests/rules'))) {
  const subject = basename(dirname(dirname(dirname(scenario.file))));
  test(`${subject}: ${scenario.name}`, () => runScenario(scenario));
}

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { PHASES, put, writeWorkflow } from './eight-phases.js';
import { againstBareNode, CLI } from './measure.js';

const COUNT = 1000;

/** Each scenario writes, claims and approves eight documents of its own, and checks the walk, labels and locks. */
function writeScenarios(root) {
  writeWorkflow(root, { documents: true });
  for (let index = 0; index < COUNT; index++) {
    const steps = PHASES.flatMap((id) => [
      `emit: { artifact: ${id}.md, text: "## Summary\\n\\nScenario ${index}, ${id}.\\n" }`,
      'complete',
      'approve',
    ]);
    const expect = [
      'status: complete',
      `phases: [${PHASES.join(', ')}]`,
      `labels: [${[...PHASES, 'complete'].map((id) => `loop:${id}`).join(', ')}]`,
      `locked: [${PHASES.map((id) => `${id}.md`).join(', ')}]`,
    ];
    const lines = ['steps:', ...steps.map((step) => `  - ${step}`), 'expect:', ...expect.map((line) => `  ${line}`)];
    put(join(root, `scenarios/s${index}/scenario.yaml`), `${lines.join('\n')}\n`);
  }
}

export function scenarios(root) {
  writeScenarios(root);
  const { value, detail, stdout } = againstBareNode([CLI, 'test', '--json'], root, 3);
  assert.equal(JSON.parse(stdout).passed, COUNT);
  return [{ name: '1,000 eight-phase scenarios, against node -e 0', value, most: 250, detail }];
}

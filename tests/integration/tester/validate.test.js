import { expect, test } from 'vitest';
import { project } from '../../support/project.js';
import { PROPOSAL } from '../../support/tester.js';

test('validate lists every error and exits 1, or exits 0, for JSON, YAML and fenced JSON', () => {
  const place = project({
    'good.json': JSON.stringify(PROPOSAL),
    'good.yaml': PROPOSAL,
    'good.md': `Here it is:\n\n\`\`\`json\n${JSON.stringify(PROPOSAL)}\n\`\`\`\n`,
    'bad.json': JSON.stringify({ ...PROPOSAL, datasets: [{ expectation: 'E1', via: 'seed', steps: ['QUINCE-7'] }] }),
    'broken.json': '{\n"expectations": [],,\n}',
  });
  const files = ['good.json', 'good.yaml', 'good.md', 'bad.json', 'broken.json', 'none.json'];
  const results = files.map((file) => place.cli(['tester', 'validate', file]));
  expect(results.map(({ status }) => status)).toEqual([0, 0, 0, 1, 1, 2]);
  const [bad, broken] = results.slice(3).map(({ stdout }) => stdout);
  expect(bad).toMatch(/ 3 \w+:\n- datasets\[0\].because.*\n- datasets\[0\].provided_by.*\n- "E2" .*dataset/);
  expect(bad).not.toContain('QUINCE');
  expect(broken).toContain('broken.json:2');
});

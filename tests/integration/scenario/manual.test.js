import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect, test } from 'vitest';
import { play, project, ROOT } from '../../support/project.js';

const blocks = (page, language) =>
  [...readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, kind, text]) =>
    kind === language ? text : [],
  );

test('the commands on the pages about testing work in a new project', () => {
  const lines = ['guides/check.md', 'guides/testing.md']
    .flatMap((page) => blocks(page, 'sh'))
    .filter((block) => !/--agent|--live/.test(block));
  const commands = [...lines.join('').matchAll(/^runthrough (.*?)(?: +#.*)?$/gm)].map(([, words]) => words);
  expect(commands.length).toBeGreaterThan(10);
  const place = project({ 'runthrough.yaml': '' });
  for (const words of ['init', 'start . Task --id fix-login', ...commands]) {
    const { status, all } = place.cli(words);
    expect(status, `${words}\n${all}`).toBe(0);
  }
});

test("the settings on delivery's page keep the agent from the files that they name", async () => {
  const scenario = `workflow: delivery
project: project
tier: 1
steps:
  - include: ${join(ROOT, 'workflows/delivery/scenarios/_steps/trivial-change.yaml')}
  - reopen: { phase: implementation }
  - emit: { path: app.py, text: Code }
  - emit: { path: pyproject.toml, text: Settings, refused: true }
  - emit: { path: .github/ci.yml, text: Settings, refused: true }
expect: { task_document: { contains: pyproject.toml } }`;
  const [settings] = blocks('guides/delivery.md', 'yaml');
  const { status, message } = await play('', scenario, { 'scenarios/one/project/runthrough.yaml': settings });
  expect(status, message).toBe('passed');
});

test("the settings on acceptance's page, and the SQL page's shared store, are valid", () => {
  const [[settings], [store]] = [blocks('guides/acceptance.md', 'yaml'), blocks('reference/sql.md', 'yaml')];
  const place = project({
    'runthrough.yaml': settings,
    'workspace.yaml': `relational: { transport: embedded, load: [db.sql] }\n${store}`,
    'db.sql': '',
    'authority.pem': rootCertificates[0],
    '.env': 'VECTOR_READ_KEY=a-key',
  });
  for (const { status, all } of [place.cli('check acceptance'), place.cli('sql workspace')])
    expect(status, all).toBe(0);
});

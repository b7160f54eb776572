import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { lint, show } from '../../../src/cli/commands/tester/sidecar.ts';
import { checkRegistry } from '../../../src/tester/server/config.ts';
import { CLI, ENV, project, ROOT } from '../../support/project.js';
import { CAPABILITY, SIDECAR } from '../../support/tester.js';

const actor = (changes) => project({ 'actor-agentic-context.yaml': { ...SIDECAR, ...changes } });
const component = (fields) => ({ components: [{ name: 'backend', ...fields }] });
const source = (fields) => ({ ground_in: [{ ...SIDECAR.ground_in[0], ...fields }] });

test('show derives the names that callers compute', () => {
  expect(actor({ other_tool: true }).json('tester show --registry reg.test:5000/org')).toMatchObject({
    actor: `${CAPABILITY}-testing`,
    email: 'acme-parts-cap-sup-007-wid-testing@users.noreply.github.com',
    url: 'http://foundry-acme-parts-cap-sup-007-wid-testing',
    implementation_repo: `acme/${CAPABILITY}-implementation`,
    components: [
      { tests: 'backend/tests/', dockerfile: 'runner', tag: 'acme.parts.cap.sup.007.wid-backend-tests/vX.Y.Z' },
      { tests: 'web/tests/', image: 'reg.test:5000/org/acme.parts/sup.007.wid/web-ui/tests:<X.Y.Z>-<task>-<sha>' },
    ],
    ground_in: [{ fetch: ['echo', `About ${CAPABILITY} in acme/registry`] }, {}],
  });
});

test.each([
  [{ engine: 'gpt' }, 'engine'],
  [{ capability: 'CAP.WID' }, /capability: .*"CAP.WID"/],
  [{ capability: undefined }, 'capability'],
  [{ source_repo: '--upload-pack=x/y' }, /source_repo.*owner\/repo/],
  [{ components: [] }, /: components/],
  [{ ground_in: undefined }, 'ground_in'],
  [component({}), /components\[0\]: .*tests: backend\/tests\//],
  [component({ tests: 'backend/tests' }), /components\[0\].tests: "backend\/tests" .*"\/"/],
  [component({ tests: '../tests/' }), /components\[0\].tests: "..\/tests\/" .*"\.\."/],
  [component({ tests: 't/', name: 'Back End' }), /components\[0\].name/],
  [{ components: [SIDECAR.components[0], SIDECAR.components[0]] }, /components\[1\]: .*backend/],
  [source({ into: '/etc/x.md' }), /ground_in\[0\].into: "\/etc\/x.md" .*"\.\."/],
  [source({ into: 'backend/tests/x.md' }), /ground_in\[0\].into: "backend\/tests\/x.md"/],
  [source({ fetch: ['get', '{capabilty}'] }), /fetch\[1\]: .*"capabilty".*"capability"/],
  [source({ fetch: 'get it' }), 'fetch'],
  [source({ load: 'lazy' }), 'load'],
])('an invalid sidecar fails lint, and the other commands refuse it: %j', async (changes, place) => {
  const { root } = actor(changes);
  let stdout;
  const out = { data() {}, print: (lines) => (stdout = `${lines.join('\n')}\n`) };
  const run = (handler) => handler({ args: [root], options: {}, out });
  expect([await run(lint), stdout]).toEqual([1, expect.stringMatching(/^(FAIL .*actor-agentic-context.yaml.*\n)+$/)]);
  expect(stdout).toMatch(place);
  await expect(run(show)).rejects.toMatchObject({ code: 'invalid' });
});

test('an invalid sidecar makes lint exit 1, and the others 2', () => {
  const place = actor({ engine: 'gpt', components: [] });
  const { status, stdout } = place.cli('tester lint');
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^(FAIL actor-agentic-context.yaml.*\n){2}$/)]);
  expect(place.cli('tester show').status).toBe(2);
});

test('a later context is refused as newer, and no card is written for it', () => {
  const place = actor({ context: 'foundry-testing-actor/agentic-context/v2', components: 'of another shape' });
  expect(place.cli('tester lint')).toMatchObject({ status: 1, stdout: expect.stringMatching(/^FAIL.*newer release/) });
  expect(place.cli('tester render-cards')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('newer release'),
  });
  expect(readdirSync(place.root)).toHaveLength(1);
});

test('a registry must have a name that builders read as intended', () => {
  for (const good of ['localhost', 'registry:5000/', 'ghcr.io/a--b/c__d']) expect(checkRegistry(good, 'It')).toBe(good);
  expect(() => checkRegistry('acme/images', 'It')).toThrow(/"acme".*Docker Hub/);
  expect(() => checkRegistry('ghcr.io/acme-', 'It')).toThrow(expect.objectContaining({ code: 'usage' }));
});

test.each(['runners/Dockerfile', 'docker/tester.Dockerfile'])(
  '%s names the registry of its images, as buildah needs',
  (file) => {
    const images = readFileSync(join(ROOT, file), 'utf8').match(/(?<=^FROM )[^/\s]+/gm);
    expect(new Set(images)).toEqual(new Set(['docker.io']));
  },
);

test('a foreign context, or no eager source, only warns', () => {
  const { status, stdout } = actor({ context: 'other/v1', ground_in: [] }).cli('tester lint');
  expect([status, stdout.split('\n').map((line) => line.split(' ')[0])]).toEqual([0, ['ok', '!', '!', 'ok', '']]);
});

test('cards are all four or none, and must match in all but prose', () => {
  const place = actor();
  expect(place.cli('tester render-cards').status).toBe(0);
  expect(readdirSync(place.root)).toHaveLength(5);
  const doors = 'actor-synchronous-messaging.yaml';
  const card = parse(place.read(doors));
  expect(card).toMatchObject({
    manifest: 'synchronous-messaging-doors/v1',
    actions: [{ id: 'test-task' }],
    queries: [{ id: 'propose-acceptance' }],
  });
  place.write(doors, { ...card, actions: [{ ...card.actions[0], means: 'Other words.' }] });
  expect(place.cli('tester lint').status).toBe(0);
  place.write(doors, { ...card, actions: [{ ...card.actions[0], engine: 'other' }] });
  expect(place.cli('tester lint')).toMatchObject({ status: 1, stdout: expect.stringContaining('actions: test-task') });
  expect(place.cli('tester serve --agent-path none', { env: { GITHUB_TOKEN: 'x' } })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('render-cards'),
  });
  const partial = actor();
  partial.write('actor.yaml', place.read('actor.yaml'));
  expect(partial.json('tester lint')).toMatchObject({
    ok: false,
    checks: expect.arrayContaining([expect.objectContaining({ status: 'problem' })]),
  });
  expect(partial.cli('tester lint').stdout.match(/FAIL.*is missing/g)).toHaveLength(3);
});

test.each([
  [{}, 'GITHUB_TOKEN'],
  [{ GITHUB_TOKEN: 'x', MAX_TURNS: '0' }, 'MAX_TURNS'],
  [{ GITHUB_TOKEN: 'x', PORT: 'http' }, 'PORT'],
  [{ GITHUB_TOKEN: 'x', TESTER_TOKEN: '' }, 'TESTER_TOKEN'],
  [{ GITHUB_TOKEN: 'x', IMAGE_REGISTRY: 'https://reg.test' }, 'IMAGE_REGISTRY'],
  [{ GITHUB_TOKEN: 'x' }, 'Claude Code'],
])('serve exits 2 on %j', (env, name) => {
  expect(actor().cli('tester serve --agent-path none', { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(name),
  });
});

test("the image's alias takes the old command's arguments", () => {
  const place = actor();
  place.write('bin/runthrough', `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`);
  spawnSync('chmod', ['+x', place.path('bin/runthrough')]);
  const env = { ...ENV, PATH: `${place.path('bin')}:${ENV.PATH}` };
  expect(
    spawnSync(join(ROOT, 'docker/foundry-testing-actor'), ['lint', place.root], { env, encoding: 'utf8' }).stdout,
  ).toMatch(/^ok /);
});

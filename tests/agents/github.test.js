import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { expect, onTestFinished, test } from 'vitest';
import { DONE, dialect, reviewScript, scriptOf, until, userOf } from '../support/agents.js';
import { DOWN, github } from '../support/github.js';
import { project } from '../support/project.js';
import { BACKUP_PROJECT, sharedSteps } from '../support/review.js';
import { pushTo } from '../support/tracked.js';

test('delivery runs from issue to pull request, through an outage', async () => {
  const origin = project();
  const hub = await github({ origin });
  const place = project({
    ...BACKUP_PROJECT,
    'runthrough.yaml': { reviewers: ['lead'] },
  }).commit();
  origin.git('init', '--bare');
  place.git('remote', 'add', 'origin', origin.root);
  const shared = sharedSteps('delivery', 'specify', 'implement', 'verify-and-review');
  const steps = shared.filter(([kind], at) => kind !== 'complete' || shared[at - 1][0] === 'emit');
  const user = await userOf('claude-code', scriptOf('claude-code', 'r', steps));
  const env = { ...user.env, ...hub.env };
  await place.spawn('start delivery --issue acme/shop#12 --id r --worktree', { env });
  const running = place.spawn(['run', '--wait', '--poll', '0.2', ...user.flags], { env });
  onTestFinished(() => void running.child.kill('SIGKILL'));

  for (const phase of ['requirements', 'design', 'test-planning', 'tasks']) {
    await until(() => expect(hub.posted().at(-1), running.soFar()).toContain(`\`${phase}\` is ready`));
    hub.comment('lead', 'LGTM');
  }
  await until(() => expect(hub.labels).not.toContain('loop:tasks'));
  hub.faults = [DOWN];
  await until(() => expect(running.soFar()).toMatch(/sign-off passed its gate, and awaits review/));
  expect([hub.pulls, place.json('status').degraded]).toEqual([[], expect.arrayContaining(['label'])]);
  hub.faults = [];
  await until(() => expect(hub.posted().at(-1)).toContain('The change is in #40.'));
  hub.review('lead', 'APPROVED', origin.git('rev-parse', 'runthrough/r').trim());
  await until(() => expect(running.soFar()).toContain('Following the pull request'));
  Object.assign(hub.pulls[0], { state: 'closed' });

  const { status, all } = await running;
  expect(status, all).toBe(0);
  expect([hub.labels, hub.posted().length, hub.pulls.length]).toEqual([['bug', 'loop:complete'], 6, 1]);
  expect(hub.pulls[0].body).toMatch(/is \*\*complete\*\*.*`sign-off` \| Approved by `lead`.*\*\*Proved.*AC2 passes/s);
  expect(origin.git('ls-tree', '-r', '--name-only', 'runthrough/r')).toContain('src/');
  for (const { text } of user.model.requests) expect(text).not.toContain(hub.env.GITHUB_TOKEN);
});

test('a ticket is merged through a conflict, a red check and a line comment', { timeout: 400_000 }, async () => {
  const origin = project();
  origin.git('init', '--bare', '--initial-branch', 'trunk');
  const hub = await github({ origin });
  const place = project({
    ...BACKUP_PROJECT,
    'runthrough.yaml': { reviewers: ['lead'] },
    '.github/workflows/ci.yml': '# runthrough verify',
  }).commit();
  place.git('branch', '--move', 'trunk');
  place.git('remote', 'add', 'origin', origin.root);
  place.git('push', '--quiet', 'origin', 'trunk');

  const { read, write, complete } = dialect('claude-code');
  const texts = Object.fromEntries(
    sharedSteps('delivery', 'implement', 'verify-and-review').flatMap(([kind, { path, artifact, text }]) =>
      kind === 'emit' ? [[path ?? artifact, text]] : [],
    ),
  );
  const artifact = (name, text = texts[name]) => [write(`runs/r/${name}`, text), complete, DONE];
  const round = (comment, expected) => [
    { expect: expected, ...read('src/backup.js') },
    ...[write('src/backup.js', `// ${comment}\n${texts['src/backup.js']}`), complete, DONE],
    ...['self', 'security'].flatMap((name) => reviewScript('claude-code', name)),
  ];
  const user = await userOf('claude-code', [
    ...artifact('tasks.md'),
    ...round('First.', 'Add a --quiet flag'),
    ...round('Merged.', 'these files conflict'),
    ...round('Linted.', 'lint: no full stop'),
    ...round('Reworded.', 'Say why.'),
  ]);
  const env = { ...user.env, ...hub.env };
  await place.spawn('start delivery --issue acme/shop#12 --id r --worktree --tier 1', { env });
  const running = place.spawn(['run', '--wait', '--poll', '0.2', ...user.flags], { env });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const isPushed = (comment) =>
    until(() => {
      expect(hub.pulls.length > 0 && origin.git('show', 'runthrough/r:src/backup.js'), running.soFar()).toContain(
        comment,
      );
      expect(origin.git('ls-tree', '-r', '--name-only', 'runthrough/r')).toContain('attestation.json');
    });

  await isPushed('First.');
  pushTo(origin, { 'src/backup.js': '// Theirs.\nexport const quiet = undefined;\n', 'theirs.txt': 'Theirs.' });
  await isPushed('Merged.');
  hub.fail('lint', 'lint: no full stop');
  await isPushed('Linted.');
  const lines = [{ path: 'src/backup.js', original_line: 1, body: 'Say why.' }];
  hub.review('lead', 'COMMENTED', origin.git('rev-parse', 'runthrough/r').trim(), { lines });
  await isPushed('Reworded.');
  const clone = project();
  clone.git('clone', '--quiet', '--branch', 'runthrough/r', origin.root, '.');
  expect(clone.cli('verify r --complete').status).toBe(0);
  hub.merge('lead');

  const { status, all } = await running;
  expect([status, all]).toEqual([0, expect.stringContaining('The pull request 40 is merged')]);
  await user.model.finish();
  expect(origin.git('show', 'trunk:src/backup.js', 'trunk:theirs.txt')).toMatch(/^\/\/ Reworded.*Theirs\.$/s);
  expect(place.json('clean')).toMatchObject([{ worktree: { hadLooseWork: false } }]);
  expect(undescribed(hub.exchanges)).toEqual([]);
  expect(undescribed([{ ...hub.exchanges[0], data: { number: 'twelve', made_up: 1 } }])).toHaveLength(2);
});

/** What our requests and the test server's answers have that GitHub's OpenAPI description does not. An answer may lack fields. */
function undescribed(exchanges) {
  const api = JSON.parse(
    readFileSync(new URL('node_modules/@octokit/openapi/generated/api.github.com.json', import.meta.url)),
  );
  const resolved = (node) =>
    node?.$ref
      ? node.$ref
          .split('/')
          .slice(1)
          .reduce((at, key) => at[key], api)
      : node;
  const ajv = new Ajv({ strict: false, validateFormats: false });
  function unlike(value, given, at) {
    const schema = resolved(given);
    const choices = schema?.oneOf ?? schema?.anyOf ?? schema?.allOf;
    if (!schema) return [`${at} is not described`];
    if (value === null) return schema.nullable ? [] : [`${at} cannot be null`];
    if (choices && !schema.properties)
      return choices.map((one) => unlike(value, one, at)).sort((a, b) => a.length - b.length)[0];
    if (Array.isArray(value)) return value.flatMap((item) => unlike(item, schema.items, `${at}[]`));
    if (typeof value !== 'object')
      return ajv.validate({ type: schema.type, enum: schema.enum }, value) ? [] : [`${at} cannot be ${value}`];
    return Object.entries(value).flatMap(([key, one]) => unlike(one, schema.properties?.[key], `${at}.${key}`));
  }
  const jsonOf = (part) => resolved(part)?.content?.['application/json']?.schema;
  const problems = exchanges.flatMap(({ method, url, given, status, data }) => {
    const path = url.pathname.replace('/api/v3', '');
    const routes = Object.keys(api.paths).filter((one) => new RegExp(`^${one.replace(/{.*?}/g, '[^/]+')}$`).test(path));
    const operation = routes.map((one) => api.paths[one][method.toLowerCase()]).find(Boolean);
    if (!operation?.responses[status]) return `${method} ${path} gives no ${status}`;
    const { operationId: name, parameters, requestBody, responses } = operation;
    return [
      ...[...url.searchParams.keys()]
        .filter((key) => !parameters.some((one) => resolved(one).name === key))
        .map((key) => `${name} takes no ${key}`),
      ...(given ? unlike(given, jsonOf(requestBody), `${name} request`) : []),
      ...(data ? unlike(data, jsonOf(responses[status]), name) : []),
    ];
  });
  return [...new Set(problems)];
}

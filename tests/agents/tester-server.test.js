import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { HAS_IMAGE_TOOLS } from '../../scripts/programs.js';
import { DONE, descendants, dialect, until } from '../support/agents.js';
import { expectedImage } from '../support/orchestrator.js';
import { unlessEnded } from '../support/processes.js';
import { CAPABILITY, PROPOSAL, SIDECAR } from '../support/tester.js';
import { actor, proposing, TOKEN } from '../support/tester-server.js';

const { read, write, edit, tool, shell } = dialect('claude-code');
const TASK = {
  task_id: 'TASK-042',
  title: 'Read widgets',
  definition_of_done: ['A widget can be read.'],
  components: ['backend'],
};
const AGREED = {
  ...TASK,
  acceptance_surface: [...PROPOSAL.expectations, { id: 'commitment-1', statement: 'JSON.', handle: null }],
  datasets: PROPOSAL.datasets,
};
const TESTS = 'def test_e1_reads(): assert 1\ndef test_e2_unknown(): assert 2\n';
const WRITES = [write('backend/tests/test_widgets.py', TESTS), DONE];

test.skipIf(!HAS_IMAGE_TOOLS)(
  'a client of the contract takes a task through both routes and a remediation',
  async () => {
    const it = await actor([], { isReal: true });
    const image = (component, root) =>
      expectedImage({
        registry: it.registry,
        capability: CAPABILITY,
        component,
        root,
        task: 'TASK-042',
        repository: it.testing,
      });
    async function filesIn(ref) {
      const [, name, tag] = /^[^/]+\/(.*):(.*)$/.exec(ref);
      const get = (path) =>
        fetch(`http://${it.registry}/v2/${name}/${path}`, {
          headers: { accept: 'application/vnd.oci.image.manifest.v1+json' },
        });
      const { layers } = await (await get(`manifests/${tag}`)).json();
      const input = Buffer.from(await (await get(`blobs/${layers[0].digest}`)).arrayBuffer());
      return execFileSync('tar', ['-tz'], { input, encoding: 'utf8' }).match(/\w+\.py/g);
    }
    const traceparent = `00-${'5e'.repeat(16)}-${'1'.repeat(16)}-01`;

    it.model.add(
      {
        ...tool('search', { pattern: 'task|MEDLAR' }),
        expect: [
          'A widget can be read.',
          `About ${CAPABILITY} in acme/registry`,
          'Name fixtures in full.',
          'context/events.md',
        ],
      },
      read('context/events.md'),
      proposing({ ...PROPOSAL, datasets: [{ expectation: 'E1', via: 'seed' }] }),
      {
        ...proposing({ ...PROPOSAL, notes: 'Dropped.', open_questions: 'Which year?' }),
        expect: ['datasets[0].because', '"E2" has no dataset'],
      },
    );
    expect(
      await it.callRoute('propose-acceptance', { ...TASK, components: ['backend', 'web-ui'] }, { traceparent }),
    ).toEqual({ status: 200, body: { ...PROPOSAL, open_questions: ['Which year?'] } });
    expect(it.model.requests[0].tools.toSorted()).toEqual([
      'Read',
      'mcp__runthrough__list_files',
      'mcp__runthrough__search',
    ]);
    expect([it.told(1), it.told(2)]).toEqual([
      expect.stringContaining('As it stood before the task'),
      expect.stringContaining('widget.made'),
    ]);
    expect(it.git('branch', '--list')).toBe('* trunk');

    it.model.add(
      { ...write('backend/app.py', 'A stray edit.'), expect: 'QUINCE-7' },
      read('../implementation.git/config'),
      write('backend/tests/test_widgets.py', TESTS.split('\n')[0]),
      DONE,
      { ...write('backend/tests/test_more.py', TESTS.split('\n')[1]), expect: 'E2 has no test' },
      DONE,
    );
    const first = await it.callRoute('test-task', AGREED);
    expect(first).toEqual({
      status: 200,
      body: { accepted: true, branch: 'test/TASK-042', images: [image('backend', 'backend/tests/')] },
    });
    expect(first.body.images[0]).toMatch(/\/acme.parts\/sup.007.wid\/backend\/tests:0.2.0-task-042-[0-9a-f]{7}$/);
    expect(await filesIn(first.body.images[0])).toEqual(['test_more.py', 'test_old.py', 'test_widgets.py']);
    expect(it.git('diff', '--name-only', 'trunk', 'test/TASK-042')).toBe(
      'backend/tests/test_more.py\nbackend/tests/test_widgets.py',
    );
    expect(it.git('log', '-1', '--format=%an|%ae|%(trailers:key=Task)', 'test/TASK-042')).toBe(
      `${CAPABILITY}-testing|acme-parts-cap-sup-007-wid-testing@users.noreply.github.com|Task: TASK-042`,
    );
    expect([it.told(5), it.told(6)]).toEqual([
      expect.stringContaining('This was reported'),
      expect.stringContaining('not inside the repository'),
    ]);
    expect(it.logged('"stray-edit"')).toEqual([expect.stringMatching(/WARNING.*backend\/app.py/)]);
    expect(it.logged('"images-under-test"')[0]).toMatch(/backend:1.4.0-task-042-[0-9a-f]{7}/);

    const tip = it.git('rev-parse', 'test/TASK-042');
    const again = { ...AGREED, remediation_context: '❌ [backend] E1' };
    it.model.add({
      ...proposing({ judgements: [{ expectation: 'E1', fault: 'implementation' }] }),
      expect: '❌ [backend] E1',
    });
    expect(await it.callRoute('test-task', again)).toEqual(first);
    expect(it.git('rev-parse', 'test/TASK-042')).toBe(tip);
    expect(it.logged('"failures-judged"')).toHaveLength(1);

    it.model.add(
      read('backend/tests/test_widgets.py'),
      edit('backend/tests/test_widgets.py', 'assert 1', 'assert 3'),
      write('web/tests/test_new.py', 'x = 1\n'),
      DONE,
    );
    const { body } = await it.callRoute('test-task', { ...again, components: ['backend', 'web-ui'] });
    expect(body.images).toEqual([image('backend', 'backend/tests/'), image('web-ui', 'web/tests/')]);
    expect([it.git('rev-parse', 'test/TASK-042^'), await filesIn(body.images[1])]).toEqual([
      tip,
      ['test_new.py', 'test_page.py'],
    ]);

    for (const { text } of it.model.requests) expect(text).not.toMatch(/MEDLAR-3|the-git-token/);
    expect(it.logged('do_POST').map((line) => /do_POST (.*) \[/.exec(line)[1])).toEqual([
      'door=propose-acceptance verb=query outcome=accepted',
      ...Array(3).fill('door=test-task verb=request outcome=accepted'),
    ]);
    expect(it.logged('"acceptance-proposed"')[0]).toContain(
      `"expectations":["E1","E2"],"datasets":{"E1":"command","E2":"none"},"open_questions":1} [correlation_id=${'5e'.repeat(16)} task_id=TASK-042]`,
    );
    expect(it.logged('{"event":"result"')[0]).toMatch(
      /"session_id":"[^"]+","subtype":"success","is_error":false,"num_turns":3,/,
    );
    await it.expectCleanedUp();
  },
);

test('bad requests get the errors of the contract, and start nothing', async () => {
  const it = await actor([], { env: { TESTER_TOKEN: 'open-sesame', MAX_BODY_BYTES: '2000' } });
  const headers = { authorization: 'Bearer open-sesame', 'content-type': 'application/json' };
  const raw = async (path, init) =>
    fetch(it.url + path, init).then(async (response) => [response.status, await response.json()]);
  const post = (body, path = '/test-task') => raw(path, { method: 'POST', headers, body, duplex: 'half' });
  const error = (status, text) => [status, { error: expect.stringContaining(text) }];
  const task = (changes) => JSON.stringify({ from: 'x', payload: { ...TASK, ...changes } });

  expect(await raw('/health')).toEqual([200, { status: 'ok' }]);
  expect(await raw('/test-task')).toEqual([404, { error: 'no route /test-task' }]);
  expect(await post(task(), '/test-task/')).toEqual([404, { error: 'no route /test-task/' }]);
  expect(await raw('/test-task', { method: 'POST', body: task(), headers: { authorization: 'Bearer open' } })).toEqual(
    error(401, 'bearer token'),
  );
  const withHeaders = (more) => raw('/test-task', { method: 'POST', body: task(), headers: { ...headers, ...more } });
  expect(await withHeaders({ origin: 'https://example.com' })).toEqual(error(403, 'web page'));
  for (const type of ['text/plain', 'application/x-www-form-urlencoded'])
    expect(await withHeaders({ 'content-type': type })).toEqual(error(415, 'application/json'));
  // The whole of 127.0.0.0/8 is this machine, and only a server on every address answers at another of them.
  await expect(fetch(`${it.url.replace('127.0.0.1', '127.0.0.2')}/health`)).rejects.toThrow();
  expect(await post('{"payload": ')).toEqual(error(400, 'not valid JSON'));
  expect(await post('[]')).toEqual(error(400, 'envelope'));
  expect(await post('{"from":"x"}')).toEqual(error(400, 'task_id'));
  expect(await post(task({ extra: 1 }))).toEqual(error(400, 'extra'));
  expect(await post(task({ datasets: [] }), '/propose-acceptance')).toEqual(error(400, 'datasets'));
  expect(await post(task({ components: ['db'] }))).toEqual(error(400, 'Unknown component "db"'));
  for (const task_id of ['--upload-pack=x', '../up', 'a/b', 'a..b', 'a.lock', 'a\n', '', 'x'.repeat(81)]) {
    expect(await post(task({ task_id }))).toEqual(error(400, 'task_id'));
  }
  expect(await post(task({ context: 'x'.repeat(3000) }))).toEqual(error(413, 'MAX_BODY_BYTES'));
  expect(await post(ReadableStream.from([Buffer.alloc(1500), Buffer.alloc(1500)]))).toEqual(
    error(413, 'MAX_BODY_BYTES'),
  );
  await until(() =>
    expect(it.logged('outcome=no-route')).toEqual([expect.stringContaining('do_POST door=test-task/ verb=- ')]),
  );
  expect([it.logged('"step":"clone"'), it.model.requests]).toEqual([[], []]);
});

describe('a request that fails says why, and leaves no clone, child or branch', () => {
  const fetching = (...fetch) => ({ ground_in: [{ ...SIDECAR.ground_in[0], fetch }] });
  const rejecting = (place) => {
    const hook = place.path(`git/acme/${CAPABILITY}-testing.git/hooks/pre-receive`);
    writeFileSync(hook, '#!/bin/sh\necho "Not with $GITHUB_TOKEN" >&2\nexit 1\n', { mode: 0o755 });
  };
  const untagged = (place) =>
    void spawnSync(
      'git',
      ['tag', '-d', ...['1', '2'].map((n) => `${CAPABILITY.toLowerCase()}-backend-tests/v0.${n}.0`)],
      { cwd: place.path(`git/acme/${CAPABILITY}-testing.git`) },
    );

  test.each([
    [
      'a failed fetch',
      [],
      { sidecar: fetching('sh', '-c', 'echo "No for $GITHUB_TOKEN" >&2; exit 3') },
      'The fetch of the source business failed with exit code 3: No for ***',
    ],
    ['a slow fetch', [], { sidecar: fetching('sleep', '600'), env: { FETCH_TIMEOUT_S: '1' } }, 'timed out after 1 s'],
    ['a missing repository', [], { sidecar: { source_repo: 'acme/none' } }, 'The clone of acme/none failed'],
    ['a missing tag', [], { before: untagged }, 'has no version tag for backend'],
    [
      'a missing Dockerfile',
      [],
      { sidecar: { components: [{ name: 'backend', tests: 'backend/tests/', runner: 'gone' }] } },
      'has no gone/Dockerfile',
    ],
    ['no registry', [], { env: { IMAGE_REGISTRY: '' } }, 'IMAGE_REGISTRY is not set'],
    [
      'an agent that times out',
      [{ fault: 'stall' }],
      { env: { SESSION_TIMEOUT_S: '10' } },
      'The agent timed out after 10 s',
    ],
    [
      'an agent that goes on and on',
      [tool('list_files'), tool('list_files')],
      { env: { MAX_TURNS: '2' } },
      'used its 2 turns',
    ],
    ['a model that fails', [{ fault: 500 }], {}, 'got no reply from its model'],
    ['a rejected push', WRITES, { before: rejecting }, /The push of test\/TASK-042 .* failed.*Not with \*\*\*/s],
  ])('%s', async (_, script, options, message) => {
    const it = await actor(script, options);
    expect(await it.callRoute('test-task', AGREED)).toEqual({
      status: 400,
      body: { error: expect.stringMatching(typeof message === 'string' ? message.replaceAll('*', '\\*') : message) },
    });
    expect([it.git('branch', '--list'), it.running.soFar().includes(TOKEN)]).toEqual(['* trunk', false]);
    if (script.length === 0) expect(it.model.requests).toEqual([]);
    await until(() => expect(it.logged('outcome=error')).toHaveLength(1));
    await it.expectCleanedUp();
  });

  test('a proposal that stays invalid, tests that stay missing, and no tests at all', async () => {
    const it = await actor([DONE, DONE, proposing({ ...PROPOSAL, datasets: [] }), DONE, DONE, DONE, DONE]);
    expect(await it.callRoute('propose-acceptance', TASK)).toEqual({
      status: 400,
      body: { error: expect.stringMatching(/"E1" has no dataset.*"E2" has no/) },
    });
    expect(await it.callRoute('test-task', AGREED)).toEqual({
      status: 200,
      body: { accepted: false, because: expect.stringMatching(/E1 has no test.*E2 has no test/) },
    });
    expect(await it.callRoute('test-task', TASK)).toEqual({
      status: 400,
      body: { error: expect.stringContaining('wrote no test') },
    });
    expect([it.git('branch', '--list'), it.model.requests.length, it.logged('outcome=refused').length]).toEqual([
      '* trunk',
      7,
      1,
    ]);
    await it.expectCleanedUp();
  });

  test('a caller that leaves, and a server that is stopped', async () => {
    const it = await actor([{ fault: 'stall' }, { fault: 'stall' }]);
    const leaving = new AbortController();
    fetch(`${it.url}/test-task`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ payload: TASK }),
      signal: leaving.signal,
    }).catch(() => {});
    await until(() => expect(it.model.requests).toHaveLength(1));
    leaving.abort();
    await until(() => expect(it.logged('do_POST')).toHaveLength(1));
    await it.expectCleanedUp();

    const waiting = it.callRoute('propose-acceptance', TASK);
    await until(() => expect(it.model.requests).toHaveLength(2));
    it.running.child.kill('SIGTERM');
    expect([await waiting, (await it.running).status]).toEqual([
      { status: 400, body: { error: 'The server is stopping.' } },
      0,
    ]);
    expect(readdirSync(it.home.path('tmp')).filter((name) => name.startsWith('runthrough-'))).toEqual([]);
  });
});

test('overlapping requests for one task take turns, and one too many is refused', async () => {
  const it = await actor([], { env: { MAX_WAITING: '1' } });
  const first = it.callRoute('test-task', AGREED);
  await until(() => expect(it.model.requests).toHaveLength(1));
  const others = [1, 2].map(() => it.callRoute('test-task', AGREED));
  expect(await Promise.race(others)).toMatchObject({ status: 503 });
  it.model.add(...WRITES, write('backend/tests/test_second.py', 'x = 1\n'), DONE);
  expect((await Promise.all([first, ...others])).map(({ status }) => status).sort()).toEqual([200, 200, 503]);
  expect(it.git('log', '--format=', '--name-only', 'trunk..test/TASK-042').split(/\s+/)).toEqual([
    'backend/tests/test_second.py',
    'backend/tests/test_widgets.py',
  ]);
});

test("buildctl gets the contract's arguments and no git token; a failed build keeps the tests for the next request", async () => {
  const it = await actor([...WRITES, DONE], {
    sidecar: { components: [{ name: 'backend', tests: 'backend/tests/' }] },
  });
  it.write('bin/buildctl.fails', '');
  expect((await it.callRoute('test-task', AGREED)).body.error).toMatch(
    /buildctl build of .* failed.*The tests were pushed to test\/TASK-042/s,
  );
  spawnSync('rm', [it.path('bin/buildctl.fails'), it.path('bin/buildctl.args')]);
  const { body } = await it.callRoute('test-task', AGREED);
  expect(it.read('bin/buildctl.args').trim().split('\n')).toEqual([
    ...['build', '--frontend', 'dockerfile.v0', '--local', expect.stringMatching(/^context=.*\/backend\/tests$/)],
    ...[
      '--local',
      expect.stringMatching(/^dockerfile=.*\/runners$/),
      '--output',
      `type=image,name=${body.images[0]},push=true`,
    ],
  ]);
  expect(it.read('bin/buildctl.context')).toBe('runthrough_pytest.py\ntest_old.py\ntest_widgets.py\n');
  expect(it.git('ls-tree', '--name-only', 'test/TASK-042:backend/tests')).not.toContain('runthrough');
  expect(it.read('bin/buildctl.env')).not.toContain(TOKEN);
});

test('a later request has what the default branch gained, and keeps the tests of the first', async () => {
  const it = await actor(WRITES, { sidecar: { components: [{ name: 'backend', tests: 'backend/tests/' }] } });
  await it.callRoute('test-task', AGREED);
  const person = ['-c', 'user.name=x', '-c', 'user.email=x@localhost'];
  const later = it.git(...person, 'commit-tree', '-p', 'trunk', '-m', 'Later', 'trunk^{tree}');
  it.git('update-ref', 'refs/heads/trunk', later);
  it.git('tag', `${CAPABILITY.toLowerCase()}-backend-tests/v0.3.0`, later);
  const path = 'backend/tests/test_widgets.py';
  it.model.add(read(path), write(path, TESTS.replace('e2_unknown', 'e2_other')), DONE);
  it.model.add({ ...write(path, TESTS), expect: 'The test "test_e2_unknown" is gone' }, DONE);
  const { body } = await it.callRoute('test-task', { ...AGREED, remediation_context: 'E2' });
  expect(body.images).toEqual([expect.stringContaining('tests:0.3.0-task-042-')]);
  expect(it.git('merge-base', 'trunk', 'test/TASK-042')).toBe(later);
});

test('git logs in over HTTP, and the agent has no token and no way to one', async () => {
  const login = `Basic ${btoa(`x-access-token:${TOKEN}`)}`;
  async function before(place) {
    const server = createServer(async (request, response) => {
      if (request.headers.authorization !== login) return response.writeHead(401).end();
      const { pathname, search } = new URL(request.url, 'http://localhost');
      const env = {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: place.path('git'),
        GIT_HTTP_EXPORT_ALL: '1',
        REMOTE_USER: 'actor',
        PATH_INFO: pathname,
        QUERY_STRING: search.slice(1),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers['content-type'] ?? '',
      };
      const { stdout } = spawnSync('git', ['http-backend'], { env, input: await buffer(request) });
      const end = stdout.indexOf('\r\n\r\n');
      response
        .writeHead(200, { 'content-type': /Content-Type: (.*)/.exec(stdout.toString('latin1', 0, end))[1] })
        .end(stdout.subarray(end + 4));
    });
    onTestFinished(() => void server.close());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    place.write('docker/config.json', '{"auths":"the-registry-token"}');
    return { GIT_BASE_URL: `http://127.0.0.1:${server.address().port}`, DOCKER_CONFIG: place.path('docker') };
  }
  const it = await actor([], { before });
  const reply = it.callRoute('test-task', AGREED);
  await until(() => expect(it.model.requests).toHaveLength(1));
  const variables = descendants(it.running.child.pid).flatMap((pid) =>
    unlessEnded(() => readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0')),
  );
  expect(variables).toContainEqual(expect.stringMatching(/^ANTHROPIC_BASE_URL=/));
  expect(variables.join()).not.toMatch(/the-git-token|Basic |DOCKER_CONFIG/);
  const clone = join(
    it.home.path('tmp'),
    readdirSync(it.home.path('tmp')).find((name) => name.startsWith('runthrough-tester')),
  );
  expect(spawnSync('grep', ['-r', '-e', TOKEN, '-e', login, clone]).status).toBe(1);
  const looking = `exec 2>&1; env; cat /proc/*/environ ${it.path('docker/config.json')}; ls .git ..; echo > README.md; echo Looked`;
  it.model.add(shell(looking), read(it.path('docker/config.json')), read('.git/config'), ...WRITES);
  expect((await reply).body.accepted).toBe(true);
  expect([1, 2, 3].map(it.told)).toEqual(
    [/Read-only.*Looked/s, /not inside/, /git's own/].map((text) => expect.stringMatching(text)),
  );
  expect(it.told(1)).not.toMatch(/the-git-token|\*\*\*|the-registry-token|API_KEY|HEAD|implementation\.git/);
});

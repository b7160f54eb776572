// Whole tasks through the tester's server, called as the orchestrator calls it. The images' tests run against a service.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PYTHON } from '../../scripts/programs.js';
import { DONE, dialect } from '../support/agents.js';
import { listening } from '../support/fake-services.js';
import { orchestrate } from '../support/orchestrator.js';
import { ENV, ROOT } from '../support/project.js';
import { actor, proposing } from '../support/tester-server.js';

const { write, shell } = dialect('claude-code');
const [, ...PYTEST] = JSON.parse(/^CMD (.*)/m.exec(readFileSync(join(ROOT, 'runners/Dockerfile'), 'utf8'))[1]);
const components = [
  { name: 'backend', tests: 'backend/tests/' },
  { name: 'web-ui', tests: 'web/tests/' },
];
const HEAD =
  'import os, pytest, urllib.request\nget = lambda path: urllib.request.urlopen(os.environ["BACKEND_URL"] + path).read()\n';
const asks = (id, name, path) =>
  `@pytest.mark.expectation(${JSON.stringify(id)})\ndef test_${name}(): assert get("${path}") == b"ok"\n`;
const task = (task_id) => ({ task_id, title: 'A task', definition_of_done: ['It answers.'] });
const proposal = (...expectations) =>
  proposing({
    expectations: expectations.map(([id, component, handle = 'GET /x']) => ({
      id,
      statement: `About ${id}.`,
      handle,
      component,
    })),
    datasets: expectations.map(([id]) => ({
      expectation: id,
      via: 'command',
      steps: ['POST /x'],
      provided_by: 'the existing route',
    })),
  });

/** `brokenAt` gives the paths that the backend answers wrongly at an attempt. An image is its build's context. */
async function orchestrating(files) {
  const keep = '#!/bin/sh\ncp -rT "$(echo "$5" | cut -d= -f2-)" "$0.$(echo "$9" | cut -d: -f2 | cut -d, -f1)"\n';
  const it = await actor([], {
    files,
    sidecar: { components },
    before: (place) => void place.write('bin/buildctl', keep),
  });
  let broken = [];
  const port = await listening(
    createServer(({ url }, response) => response.end(broken.includes(url) ? 'wrong' : 'ok')),
  );
  const folderOf = (image) => it.path(`bin/buildctl.${image.split(':')[1]}`);
  const take = (id, { brokenAt = () => [], ...options } = {}) =>
    orchestrate(it.url, task(id), {
      ...{ all: ['backend', 'web-ui'], built: ['backend'], ...options },
      runImage(image, variables, attempt) {
        broken = brokenAt(attempt);
        const env = { ...ENV, ...Object.fromEntries(variables.map((name) => [name, `http://127.0.0.1:${port}`])) };
        return new Promise((resolve) =>
          execFile(PYTHON, PYTEST, { cwd: folderOf(image), env }, (_, log) => resolve(log)),
        );
      },
    });
  return { ...it, take };
}

describe.runIf(PYTHON)('an orchestrator', () => {
  test('gets a green verdict for the one of two components that changed', async () => {
    const it = await orchestrating({
      'backend/tests/test_with_page.py': `import os, urllib.request
from conftest import PAGE
def test_page(): urllib.request.urlopen(PAGE)
def test_with_a_default(): urllib.request.urlopen(os.environ.get("WEB_UI_URL", "http://127.0.0.1:1") + "/x")
def test_that_hides_the_error():
    try: page = urllib.request.urlopen(PAGE)
    except OSError: page = None
    assert page
def test_that_needs_no_page(): pass
`,
      'backend/tests/conftest.py': 'import os\nPAGE = os.environ["WEB_UI_URL"]\n',
      'backend/tests/test_later.py':
        'import pytest\n@pytest.mark.skip\ndef test_a(): pass\n@pytest.mark.xfail\ndef test_b(): 1/0\n',
    });
    const tests =
      HEAD + asks(1, 'one', '/one') + asks('AC 3', 'three', '/three') + asks('commitment-1', 'loose', '/loose');
    const collect = `BACKEND_URL=http://localhost:1 WEB_UI_URL=http://localhost:1 ${PYTHON} -m pytest --collect-only -q backend/tests/test_new.py`;
    it.model.add(
      { ...proposal([1, 'backend'], [2, 'web-ui'], ['AC 3'], ['AC 4'], ['AC 5', 'backend', null]), expect: 'AMQP_URL' },
      write('web/tests/test_new.py', 'def test_2_page(): pass\n'),
      shell(`cat > backend/tests/test_new.py <<'END'\n${tests}END\n${collect}`),
      { ...proposing({ not_built: { 'AC 4': 'web-ui' } }), expect: '3 tests collected' },
    );
    const commitments = [{ id: null, commitment: 'It has /loose.', handle: 'GET /loose' }];
    expect(await it.take('T1', { commitments })).toEqual({ relayed: [], branch: 'test/T1', verdict: ['backend 5/5'] });
    expect(it.git('diff', '--name-only', 'trunk', 'test/T1')).toBe('backend/tests/test_new.py');
    expect(it.logged('"not-built"')).toEqual([expect.stringContaining('"expectations":["2","AC 4"]')]);
    await it.expectCleanedUp();
  });

  test('is told of a conftest.py that cannot be imported', async () => {
    const it = await orchestrating({ 'backend/tests/conftest.py': 'import not_installed\n' });
    it.model.add(proposal(['E1', 'backend']), write('backend/tests/test_a.py', HEAD + asks('E1', 'a', '/a')), DONE);
    it.model.add(shell('rm backend/tests/conftest.py'), DONE);
    expect(await it.take('T1')).toMatchObject({ relayed: ['❌ [backend] conftest.py::'], verdict: ['backend 2/2'] });
  });

  test("is told which task's E1 failed, and by which test", async () => {
    const it = await orchestrating();
    it.model.add(
      proposal(['E1', 'backend']),
      write('backend/tests/test_first.py', HEAD + asks('E1', 'first', '/first')),
      DONE,
    );
    it.git('update-ref', 'refs/heads/trunk', (await it.take('T1')).branch);

    const second = HEAD + asks('E1', 'second', '/second');
    const skipping = `${second}@pytest.mark.skip\ndef test_new(): pass\n`;
    it.model.add(proposal(['E1', 'backend']), write('backend/tests/test_second.py', skipping), DONE);
    it.model.add(shell("sed -i '/mark.skip/d' backend/tests/test_second.py"), DONE, DONE);
    expect(await it.take('T2', { brokenAt: (attempt) => [['/first'], ['/second'], []][attempt] })).toEqual({
      relayed: [
        '❌ [backend] test_first.py::test_first\n❌ [backend] test_second.py::test_new',
        '❌ [backend] [E1]test_second.py::test_second',
      ],
      branch: 'test/T2',
      verdict: ['backend 4/4'],
    });
  });
});

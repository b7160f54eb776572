// Ordinary test suites, run by a gate in the sandbox.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { describe, expect, test } from 'vitest';
import { HAS_CARGO, HAS_SANDBOX, PYTHON } from '../../../scripts/programs.js';
import { ROOT } from '../../support/project.js';
import { agentAt } from '../../support/sandbox.js';

const { POSTGRES_URL } = process.env;
const nodeTest = (body) =>
  `const assert = require('node:assert');\nrequire('node:test')('it works', async () => {\n${body}\n});\n`;

/** Expects the suite to pass in a read-only shell, and then at a gate. */
async function expectToPass(argv, output, options) {
  const phases = [{ id: 'check', shell: true, advance: 'auto', prerequisites: [{ command_succeeds: 'tests' }] }];
  const run = await agentAt({ commands: { tests: argv }, phases }, options);
  expect(await run.sh(argv.join(' '))).toMatch(new RegExp(`${output}.*It exited with 0`, 's'));
  expect(await run.call('complete')).toContain('The run is complete');
}

describe.skipIf(!HAS_SANDBOX)('in the sandbox', () => {
  test('node:test passes through npm, with a git repository of its own', () =>
    expectToPass(['npm', 'test'], '# pass 1', {
      files: {
        'package.json': '{"scripts":{"test":"node --test"}}',
        'a.test.js': nodeTest(`const cwd = require('fs').mkdtempSync(require('os').tmpdir() + '/');
const log = require('child_process').execSync('git init -q && git commit -q --allow-empty -m one && git log --format=%an', { cwd });
assert.equal(log.toString(), 'Test Reviewer\\n');`),
      },
    }));

  test('vitest passes, with a configuration file', () =>
    expectToPass(['node', `${ROOT}node_modules/vitest/vitest.mjs`, 'run'], '1 passed', {
      files: {
        'vitest.config.mjs': 'export default { test: { globals: true } };',
        'a.test.js': 'test("adds", () => expect(1 + 1).toBe(2));',
      },
      ignored: { 'node_modules/.keep': '' },
      env: { NO_COLOR: '1' },
    }));

  test.skipIf(!PYTHON)('pytest passes in a venv', () =>
    expectToPass(['.venv/bin/python', '-m', 'pytest', '-q'], '1 passed', {
      files: {
        '.gitignore': '.venv/\n',
        'pytest.ini': '[pytest]\nfilterwarnings = error\n',
        'test_a.py':
          'import sys\ndef test_a(tmp_path):\n    (tmp_path / "f").write_text("x")\n    assert sys.prefix.endswith(".venv")\n',
      },
      prepare: ({ root }) =>
        execFileSync(PYTHON, ['-m', 'venv', '--without-pip', '--system-site-packages', '.venv'], { cwd: root }),
    }),
  );

  test.skipIf(!PYTHON)('a new venv stays out of git, though the project does not ignore it', async () => {
    const run = await agentAt({ phases: [{ id: 'build', shell: true, writes: ['**'] }] });
    expect(await run.sh(`${PYTHON} -m venv --without-pip .venv`)).toContain('It exited with 0');
    expect([existsSync(run.path('.venv/pyvenv.cfg')), run.git('status', '--short')]).toEqual([true, '?? runs/\n']);
  });

  test("a formatter that fails on the run's own files gets advice to skip them", async () => {
    const commands = { lint: ['sh', '-c', 'grep -rL formatted runs; exit 1'] };
    const run = await agentAt({ commands, phases: [{ id: 'build', prerequisites: [{ command_succeeds: 'lint' }] }] });
    expect(await run.call('complete')).toMatch(/runs\/r\/execution-log.md.*\.prettierignore/s);
  });

  test.skipIf(!HAS_CARGO)('cargo test passes', () =>
    expectToPass(['cargo', 'test', '--offline'], '1 passed', {
      files: {
        '.gitignore': 'target/\nCargo.lock\n',
        'Cargo.toml': '[package]\nname = "p"\nversion = "0.1.0"\n',
        'src/lib.rs': '#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n',
      },
      prepare: ({ root }) => execFileSync('cargo', ['generate-lockfile', '--offline', '--quiet'], { cwd: root }),
      env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${homedir()}/.rustup` },
    }),
  );

  test('a test that opens a Unix socket passes', () =>
    expectToPass(['node', '--test'], '# pass 1', {
      files: {
        'a.test.js': nodeTest(`const net = require('net'), path = require('os').tmpdir() + '/app.sock';
const server = net.createServer((client) => client.end('hello')).listen(path);
assert.equal(await require('stream/consumers').text(net.connect(path)), 'hello');
server.close();`),
      },
    }));

  test.skipIf(!POSTGRES_URL)('a test that uses the local PostgreSQL passes through "ports"', () =>
    expectToPass(['node', '--test'], '# pass 1', {
      env: { DATABASE_URL: POSTGRES_URL },
      files: {
        'runthrough.yaml': {
          agent_env: ['DATABASE_URL'],
          sandbox: { ports: [Number(new URL(POSTGRES_URL).port || 5432)] },
        },
        'a.test.js': nodeTest(`const client = new (require('${ROOT}node_modules/pg').Client)(process.env.DATABASE_URL);
await client.connect();
assert.equal((await client.query('select generate_series(1, 200000)')).rowCount, 200000);
await client.end();`),
      },
    }),
  );
});

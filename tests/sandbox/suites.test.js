// Ordinary test suites, run by a gate in the sandbox.
import { execFileSync } from 'node:child_process';
import { homedir } from 'node:os';
import { describe, expect, test } from 'vitest';
import { HAS_CARGO, HAS_SANDBOX, PYTHON } from '../../scripts/programs.js';
import { ROOT } from '../support/project.js';
import { agentAt } from '../support/sandbox.js';

const { POSTGRES_URL } = process.env;
const nodeTest = (body) =>
  `const assert = require('node:assert');\nrequire('node:test')('it works', async () => {\n${body}\n});\n`;

/** Expects the suite to pass in a read-only shell or else a writable one, and then at a gate. */
async function expectToPass(argv, said, { writes = [], ...options }) {
  const phases = [
    { id: 'check', shell: true, writes, advance: 'auto', prerequisites: [{ command_succeeds: 'tests' }] },
  ];
  const run = await agentAt({ commands: { tests: argv }, phases }, options);
  expect(await run.sh(argv.join(' '))).toMatch(new RegExp(`${said}.*It exited with 0`, 's'));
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
        'test_a.py':
          'import sys\ndef test_a(tmp_path):\n    (tmp_path / "f").write_text("x")\n    assert sys.prefix.endswith(".venv")\n',
      },
      prepare: ({ root }) =>
        execFileSync(PYTHON, ['-m', 'venv', '--without-pip', '--system-site-packages', '.venv'], { cwd: root }),
    }),
  );

  test.skipIf(!HAS_CARGO)('cargo test passes', () =>
    expectToPass(['cargo', 'test', '--offline'], '1 passed', {
      writes: ['Cargo.lock'],
      files: {
        '.gitignore': 'target/\n',
        'Cargo.toml': '[package]\nname = "p"\nversion = "0.1.0"\n',
        'src/lib.rs': '#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n',
      },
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

import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { put } from './eight-phases.js';
import { CLI, median, timeNode } from './measure.js';

const TEST_FILES = 20;
const FILES = 50_000;

const git = (cwd, args) =>
  execFileSync(
    'git',
    ['-c', 'user.name=Bench', '-c', 'user.email=bench@localhost', '-c', 'gc.auto=0', ...args.split(' ')],
    { cwd, maxBuffer: 2 ** 28 },
  );

function commit(root) {
  for (const args of ['init -q -b main', 'add -A', 'commit -qm Begin']) git(root, args);
}

function timed(work) {
  const began = performance.now();
  work();
  return performance.now() - began;
}

/** A fix with its test, in a suite whose time is spread evenly over its files. */
export function proof(scratch) {
  const root = join(scratch, 'project');
  const env = { PATH: process.env.PATH, XDG_CACHE_HOME: join(scratch, 'cache'), npm_config_update_notifier: 'false' };
  const testOf = (at, input, output) =>
    `test('${at} of ${input}', () => {\n  for (let i = 0; i < 2e7; i++) if (f(i) === -1) break;\n  assert.equal(f(${input}), ${output});\n});\n`;
  const suiteOf = (at) =>
    `const assert = require('node:assert');\nconst { test } = require('node:test');\nconst f = require('../src/${at}');\n${[1, 2, 3, 4, 5].map((n) => testOf(at, n, 2 * n)).join('')}`;
  for (let at = 0; at < TEST_FILES; at++) {
    put(join(root, `src/${at}.js`), 'module.exports = (n) => n * 2;\n');
    put(join(root, `test/${at}.test.js`), suiteOf(at));
  }
  put(join(root, 'package.json'), '{"scripts":{"test":"node --test"}}');
  commit(root);
  put(join(root, 'src/0.js'), 'module.exports = (n) => Math.abs(n) * 2;\n');
  put(join(root, 'test/0.test.js'), suiteOf(0) + testOf(0, -7, 14));
  const run = (program, ...args) => timed(() => execFileSync(program, args, { cwd: root, env }));
  const prove = () => run(process.execPath, CLI, 'prove', '--no-mutants');
  const first = prove();
  const rounds = Array.from({ length: 3 }, () => [prove(), run('npm', 'test')]);
  const [ours, plain] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
  const detail = `${(ours / 1000).toFixed(1)} and ${(plain / 1000).toFixed(1)} s; ${(first / 1000).toFixed(1)} s with the baseline`;
  return [{ name: 'prove --no-mutants, against one run of the tests', value: ours / plain, most: 3.5, detail }];
}

export async function snapshots(scratch) {
  const root = join(scratch, 'project');
  for (let at = 0; at < FILES; at++)
    put(join(root, `src/${at % 50}/${at % 1000}/${at}.js`), `module.exports = ${at};\n`);
  const phase = (id, more) => `  - { id: ${id}, writes: ["**"]${more} }\n`;
  const phases = phase('plain', '') + phase('gated', ', prerequisites: [{ command_succeeds: check }]');
  put(join(root, 'workflow.yaml'), `schema_version: 1\ncommands: { check: ["true"] }\nphases:\n${phases}`);
  // Git reads again each file that is as new as its index.
  await new Promise((resolve) => setTimeout(resolve, 1100));
  commit(root);
  const cli = (words) => timeNode([CLI, ...words.split(' ')], root).ms;
  cli('start . Task --id r');
  let edits = 0;
  const claims = (name) => {
    const rounds = Array.from({ length: 7 }, (_, round) => {
      if (round > 0) cli('request-changes --note Again');
      put(join(root, 'src/new.js'), `${edits++}`);
      return [cli('complete'), timed(() => git(root, '--no-optional-locks status --porcelain'))];
    });
    cli('approve');
    const [ours, status] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
    return { name, value: ours / status, most: 5, detail: `${ours.toFixed(0)} and ${status.toFixed(0)} ms` };
  };
  const figures = [
    claims('A claim among 50,000 files, against git status'),
    claims('The same, with a command at its gate'),
  ];
  cli('attest r');
  return [
    ...figures,
    {
      name: "That run's attestation",
      value: statSync(join(root, 'runs/r/attestation.json')).size / 1000,
      most: 100,
      unit: ' kB',
      detail: '',
    },
  ];
}

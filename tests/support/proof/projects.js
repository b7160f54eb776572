// One small project for each test runner. In each, add() subtracts, so the test "adds" fails and "doubles" passes.
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const RUNNERS_BIN = fileURLToPath(new URL('../../runners/node_modules/.bin', import.meta.url));

export const withRunners = (PATH) => [RUNNERS_BIN, PATH].join(delimiter);

function javascript(runner, script, head, equal) {
  const test = (name, ...body) =>
    `test('${name}', () => {\n${body.map((line) => `  ${line};\n`).join('')}});\n`.replace(
      /^test/,
      runner === 'mocha' ? 'it' : 'test',
    );
  const project = {
    runner,
    language: 'javascript',
    command: ['npm', 'test'],
    code: 'src/math.js',
    tests: join('test', 'math.test.js'),
    head: `${head}const math = require('../src/math');\n\n`,
    equal,
    test,
    call: (name, ...args) => `math.${name}(${args.join(', ')})`,
    manifest: (more) => `${JSON.stringify({ name: 'sums', scripts: { test: script }, ...more }, null, 2)}\n`,
    script,
    function: (name, body) => `exports.${name} = (a, b) => {\n  return ${body};\n};\n`,
  };
  const files = {
    'package.json': project.manifest(),
    'src/math.js': `${project.function('add', 'a - b')}exports.double = (a) => a * 2;\n`,
    'test/other.test.js': project.head + test('doubles zero', equal('math.double(0)', 0)),
  };
  return { ...project, files };
}

const nodeEqual = (actual, expected) => `assert.equal(${actual}, ${expected})`;
const jestEqual = (actual, expected) => `expect(${actual}).toBe(${expected})`;

const python = {
  runner: 'pytest',
  language: 'python',
  command: ['pytest-3'],
  code: 'sums.py',
  tests: 'tests/test_sums.py',
  head: 'import pytest\nimport sums\n\n\n',
  equal: (actual, expected) => `assert ${actual} == ${expected}`,
  test: (name, ...body) => `def test_${name}():\n${body.map((line) => `    ${line}\n`).join('')}\n\n`,
  call: (name, ...args) => `sums.${name}(${args.join(', ')})`,
  function: (name, body) => `def ${name}(a, b):\n    return ${body}\n`,
  files: {
    'pyproject.toml': '[project]\nname = "sums"\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    'sums.py': 'def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n',
    'tests/test_other.py': 'import sums\n\n\ndef test_zero():\n    assert sums.double(0) == 0\n',
  },
};

const capitalized = (name) => name[0].toUpperCase() + name.slice(1);

const go = {
  runner: 'go test',
  language: 'go',
  command: ['go', 'test', './...'],
  code: 'sums.go',
  tests: 'sums_test.go',
  head: 'package sums\n\nimport "testing"\n\n',
  equal: (actual, expected) => `if got := ${actual}; got != ${expected} {\n\t\tt.Errorf("got %d", got)\n\t}`,
  test: (name, ...body) =>
    `func Test${capitalized(name)}(t *testing.T) {\n${body.map((line) => `\t${line}\n`).join('')}}\n\n`,
  call: (name, ...args) => `${capitalized(name)}(${args.join(', ')})`,
  function: (name, body) => `func ${capitalized(name)}(a, b int) int {\n\treturn ${body}\n}\n`,
  files: {
    'go.mod': 'module example.test/sums\n\ngo 1.21\n',
    'sums.go':
      'package sums\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n\nfunc Double(a int) int { return a * 2 }\n',
    'other_test.go':
      'package sums\n\nimport "testing"\n\nfunc TestZero(t *testing.T) {\n\tif Double(0) != 0 {\n\t\tt.Fail()\n\t}\n}\n',
  },
};

/** Its tests lie in the file of its code, as Rust's usually do. */
const rust = {
  runner: 'cargo test',
  language: 'rust',
  command: ['cargo', 'test'],
  code: 'src/lib.rs',
  tests: 'src/lib.rs',
  head: 'pub fn add(a: i32, b: i32) -> i32 {\n    return a - b;\n}\n\npub fn double(a: i32) -> i32 {\n    a * 2\n}\n\n#[cfg(test)]\nmod tests {\nuse super::*;\n\n',
  tail: '}\n',
  equal: (actual, expected) => `assert_eq!(${actual}, ${expected})`,
  test: (name, ...body) => `#[test]\nfn ${name}() {\n${body.map((line) => `    ${line};\n`).join('')}}\n\n`,
  call: (name, ...args) => `${name}(${args.join(', ')})`,
  function: (name, body) => `pub fn ${name}(a: i32, b: i32) -> i32 {\n    return ${body};\n}\n`,
  files: {
    'Cargo.toml': '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
    'tests/other.rs': '#[test]\nfn zero() {\n    assert_eq!(sums::double(0), 0);\n}\n',
  },
};

function withTests(project) {
  const { test, equal, call, head, tail = '' } = project;
  const adds = test('adds', equal(call('add', 2, 3), 5));
  const doubles = test('doubles', equal(call('double', 4), 8), equal(call('double', 7), 14));
  const ignored = 'node_modules/\ntarget/\nCargo.lock\n__pycache__/\n.pytest_cache/\n*.local.*\n';
  return {
    ...project,
    adds,
    doubles,
    files: { '.gitignore': ignored, ...project.files, [project.tests]: head + adds + doubles + tail },
  };
}

export const PROJECTS = [
  javascript(
    'node:test',
    'node --test',
    "const assert = require('node:assert');\nconst { test } = require('node:test');\n",
    nodeEqual,
  ),
  javascript('vitest', 'vitest run --globals', '', jestEqual),
  javascript('jest', 'jest', '', jestEqual),
  javascript('mocha', 'mocha', "const assert = require('node:assert');\n", nodeEqual),
  python,
  go,
  rust,
].map(withTests);

/** Makes edits to a project's files, and gives those that differ. A file that is null is to be removed. */
export function editor(project) {
  const changed = {};
  const read = (path) => (path in changed ? changed[path] : project.files[path]);
  const self = {
    changed,
    write(path, text) {
      changed[path] = text;
      return self;
    },
    replace(path, from, to) {
      if (!read(path).includes(from)) throw new Error(`${path} of ${project.runner} has no "${from}".`);
      return self.write(
        path,
        read(path).replace(from, () => to),
      );
    },
    code: (from, to) => self.replace(project.code, from, to),
    tests: (from, to) => self.replace(project.tests, from, to),
    prepend: (text) =>
      project.language === 'go'
        ? self.code('package sums\n', `package sums\n\n${text}`)
        : self.write(project.code, text + read(project.code)),
    /** Makes add() right. */
    fix: () => self.code('a - b', 'a + b'),
    /** Adds a function that multiplies. */
    multiply: () => self.prepend(project.function('multiply', 'a * b')),
    addTest: (text) => self.tests(project.doubles, project.doubles + text),
  };
  return self;
}

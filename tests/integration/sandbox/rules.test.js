// The file tools, Claude Code's deny rules, and the settings that say what is open.
import { chmodSync, existsSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hasSandbox } from '../../../scripts/has-sandbox.js';
import { loadWorkflow } from '../../../src/index.ts';
import { project } from '../../support/project.js';
import { agentAt } from '../../support/sandbox.js';

const MARKER = 'marker-0123456789';
const denying = (...deny) => JSON.stringify({ permissions: { deny } });
const building = (options, writes = ['**']) => agentAt({ phases: [{ id: 'build', writes, shell: true }] }, options);

test('the file tools write no ignored file unless a glob names it, and read no ignored .env file', async () => {
  const ignored = { 'node_modules/calc/index.js': 'a - b', '.env': `A=${MARKER}` };
  const run = await building(
    { ignored, files: { '.gitignore': 'node_modules/\n.env\nout/\n*.log\n', '.env.example': 'A=' } },
    ['**', '**/*.js', 'out/**', '*.log'],
  );
  expect(await run.call('edit', { path: 'node_modules/calc/index.js', old_text: '-', new_text: '+' })).toContain(
    'git ignores it',
  );
  expect(await run.call('remove', { path: 'node_modules/calc/index.js' })).toContain('git ignores it');
  expect(await run.call('move', { from: '.env.example', to: 'node_modules/a' })).toContain('git ignores it');
  for (const [tool, args] of [
    ['read', {}],
    ['write', { content: '' }],
    ['move', { path: undefined, from: '.env', to: 'env.txt' }],
  ])
    expect(await run.call(tool, { path: '.env', ...args }), tool).toContain('may hold secrets');
  for (const path of ['out/a.txt', 'a.log'])
    expect(await run.call('write', { path, content: 'a' })).toBe(`Wrote ${path}.`);
  expect(await run.call('read', { path: '.env.example' })).toBe('A=');
  expect(Object.keys(ignored).map(run.read)).toEqual(Object.values(ignored));
});

test('move keeps modes, and move and remove take all of a folder or none of it', async () => {
  const files = {
    'src/bin/run.sh': 'run',
    'src/old/a': 'a',
    'src/old/deep/b': 'b',
    'src/mixed/a': 'a',
    'src/mixed/keep': 'k',
    'src/taken': '',
  };
  const prepare = ({ path }) => chmodSync(path('src/bin/run.sh'), 0o750);
  const run = await building({ files, prepare, ignored: { 'src/old/out/built': '' } }, ['src/**', '!src/mixed/keep']);
  expect(await run.call('move', { from: 'src/bin', to: 'src/tools' })).toBe('Moved src/bin to src/tools.');
  expect(await run.call('move', { from: 'src/tools/run.sh', to: 'src/go.sh' })).toContain('Moved');
  expect([statSync(run.path('src/go.sh')).mode & 0o777, existsSync(run.path('src/bin'))]).toEqual([0o750, false]);
  expect(await run.call('move', { from: 'src/go.sh', to: 'src/taken' })).toContain('exists already');
  expect(await run.call('move', { from: 'src/go.sh', to: 'go.sh' })).toContain('may write only');
  expect(await run.call('remove', { path: 'src/mixed' })).toContain('keep');
  expect(await run.call('remove', { path: 'src/old' })).toBe('Removed src/old. It left 1 file that git ignores.');
  for (const path of ['.', '.git', '..', 'src/none'])
    expect(await run.call('remove', { path }), path).toContain('Cannot remove');
  expect(['src/go.sh', 'src/mixed/a', 'src/old/deep'].map((path) => existsSync(run.path(path)))).toEqual([
    true,
    true,
    false,
  ]);
});

describe.skipIf(!hasSandbox())('deny rules', () => {
  test("of the project's, the local and the person's settings hold for every tool", async () => {
    const secrets = { 'secrets/a.txt': MARKER, 'deep/in/key.pem': MARKER, 'config/prod.json': MARKER };
    const run = await building({
      files: { '.claude/settings.json': denying('Read(./secrets/**)', 'Edit(/docs/**)'), 'docs/a.md': 'Theirs' },
      ignored: { ...secrets, '.claude/settings.local.json': denying('Read(*.pem)', 'Bash(git log:*)') },
      home: { '.claude/settings.json': denying('Read(config/prod.json)') },
    });
    for (const path of Object.keys(secrets))
      expect(await run.call('read', { path }), path).toContain('hidden by the deny rule Read(');
    expect(await run.call('search', { pattern: 'marker' })).toMatch(/^No line matches\.[^\n]*$/);
    expect(await run.call('write', { path: 'docs/a.md', content: 'Mine' })).toContain('deny rule Edit(/docs/**)');
    expect(await run.call('write', { path: '.claude/settings.json', content: '{}' })).toContain(
      "the project's settings",
    );
    await run.sh('echo {} > .claude/settings.local.json; mv deep up; mv config other; echo Mine > docs/a.md');
    expect([await run.sh('grep -rs marker- .'), run.read('docs/a.md')]).toEqual([
      expect.not.stringContaining(MARKER),
      'Theirs',
    ]);
    expect(await run.sh('true && git log -1')).toBe('Cannot run that: the deny rule Bash(git log:*) forbids it.');
  });

  test('git takes a tracked file that one hides for unchanged', async () => {
    const settings = JSON.stringify({ permissions: { deny: ['Read(./.env.*)', 'Read(./conf/**)'] } });
    const files = {
      '.gitignore': 'runs/',
      '.claude/settings.json': settings,
      '.env.example': 'A',
      'conf/k': 'B',
      'b.js': 'b\n',
    };
    const run = await agentAt({ phases: [{ id: 'build', shell: true, writes: ['**'] }] }, { files });
    expect(
      await run.sh('echo c >> b.js && git status --short && git diff HEAD --name-only && git restore . && cat b.js'),
    ).toBe(' M b.js\nb.js\nb\n\nIt exited with 0.'.trimStart());
    expect(run.git('ls-files', '-t')).not.toMatch(/^S/m);
  });

  test('one that hides the installed packages is named when a command fails, and can be lifted', async () => {
    const run = await building({
      files: { '.claude/settings.json': denying('Read(node_modules/**)') },
      ignored: { 'node_modules/a.js': '' },
    });
    expect(await run.sh(`node -e "require('a')"`)).toContain('The sandbox denied reading node_modules');
    run.cli('allow r --read node_modules');
    expect(await run.sh(`node -e "require('a')"`)).toBe('It exited with 0.');
  });

  test("a secret in the settings' env is filtered and masked, and the rest reaches the shell", async () => {
    const home = { '.claude/settings.json': JSON.stringify({ env: { NPM_TOKEN: MARKER, REGION: 'north' } }) };
    const { sh } = await building({ home, ignored: { 'a.txt': MARKER } });
    expect(await sh('echo "[$NPM_TOKEN] $REGION"; cat a.txt')).toMatch(/^\[\] north\n\[masked\]/);
  });
});

test.skipIf(!hasSandbox())(
  "an MCP client's shell sees only what its phase reads, and keeps in step with its file tools",
  async () => {
    const globs = ['**', '!checks/**'];
    const files = { 'checks/a.js': 'QUINCE', 'src/a.js': 'a' };
    const run = await agentAt({ phases: [{ id: 'build', shell: true, reads: globs, writes: globs }] }, { files });
    const output = await run.sh(
      `cat src/a.js checks/a.js '${run.path('checks/a.js')}'; git show HEAD:checks/a.js; echo b > src/b.js`,
    );
    expect([output, run.read('src/b.js')]).toEqual([expect.not.stringContaining('QUINCE'), 'b\n']);
    await run.call('write', { path: 'src/c.js', content: 'c' });
    await run.call('remove', { path: 'src/b.js' });
    expect(await run.sh('ls src; mkdir checks; echo x > checks/a.js')).toMatch(
      /^a.js\nc.js\n.*discarded.*checks\/a.js/s,
    );
    expect(run.read('checks/a.js')).toBe('QUINCE');
  },
);

describe('settings fail closed', () => {
  const FILES = { 'package.json': '{}', 'test/add.test.js': '', 'src/a.js': '', 'app/[id]/page.js': '' };
  const load = (name, text) => loadWorkflow('delivery', { root: project({ ...FILES, [name]: text }).root });
  const excluding = (globs) => load('runthrough.yaml', `phases:\n  implementation:\n    writes: [${globs}]\n`);

  test.each([
    ['"!*.test.js"', 'Write "!**/*.test.js"'],
    ['“!package.json”', 'Write "!package.json", in straight quotes'],
    ['‘!package.json’', 'Write "!package.json"'],
    ['"!package.json "', 'Write "!package.json"'],
    ['"! package.json"', 'Write "!package.json"'],
    ["'!test\\**'", 'Write "!test/**"'],
    ["'!test\\add.test.js'", 'Write "!test/add.test.js"'],
    ['"!tests/**"', 'Write "!test/**"'],
    ['"!Package.json"', 'Write "!package.json"'],
    ['"!package.json, !test/**"', 'a list item of its own'],
  ])('%s is an error that names the fix', (globs, fix) =>
    expect(excluding(globs)).rejects.toThrow(new RegExp(`runthrough.yaml:3.*${fix.replace(/[*.]/g, '\\$&')}`, 's')),
  );

  test.each([
    '"!package.json"',
    '"!test/"',
    '"!./test/**"',
    '"!**/*.test.js"',
    '"!dist/**"',
    '"!tests/**", "!test/**"',
    "'!app/\\[id\\]/**'",
  ])('%s is valid', async (globs) => expect((await excluding(globs)).warnings).toEqual([]));

  test("a workflow's own exclusion that can never apply is an error before there is any such file", () => {
    const { root } = project({
      'workflow.yaml': { schema_version: 1, phases: [{ id: 'a', writes: ['src/**', '!*.snap'] }] },
    });
    return expect(loadWorkflow(root, { root })).rejects.toThrow('Write "!**/*.snap"');
  });

  test.each(['runthrough.yml', '.runthrough.yaml', 'runthrough.yaml.txt'])('%s is refused by name', (name) =>
    expect(load(name, 'reviewers: []')).rejects.toThrow(new RegExp(`${name}.*Rename it to runthrough.yaml`, 's')),
  );

  test.each([
    ['of', 'off'],
    ['false', 'off'],
    ['{ write: [.git/hooks] }', "git's own files"],
    ['{ netwrok: [a.test] }', 'Did you mean "network"'],
    ['{ network: ["https://a.test"] }', 'no scheme'],
    ['{ network: [localhost] }', 'by its port'],
    ['{ ports: [http] }', 'sandbox.ports'],
    ['{ read: ["$HOME/a"] }', 'with ~/'],
    ['{ write: [“out”] }', 'curly quotes'],
  ])('sandbox: %s is an error', (value, remedy) =>
    expect(load('runthrough.yaml', `sandbox: ${value}`)).rejects.toThrow(remedy),
  );
});

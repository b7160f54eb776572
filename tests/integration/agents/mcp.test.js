import { spawnSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { look, withChildren } from '../../support/children.js';
import { CLI, ENV, started } from '../../support/project.js';

async function connected(run) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], cwd: run.root, env: ENV }),
  );
  onTestFinished(() => client.close());
  const call = async (name, args) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    return `${isError ? 'Failed: ' : ''}${content[0].text}`;
  };
  return { client, call, names: async () => (await client.listTools()).tools.map(({ name }) => name) };
}

test("the SDK's own client walks a run to its end", async () => {
  const run = await started({
    decisions: { pick: ['plan'] },
    phases: [
      { id: 'plan', artifacts_out: ['plan.md'], prerequisites: [{ decision_exists: 'pick' }] },
      { id: 'build', writes: ['src/**'], shell: ['node'], advance: 'auto' },
    ],
  });
  const { client, call, names } = await connected(run);
  const changed = vi.fn();
  client.setNotificationHandler(ToolListChangedNotificationSchema, changed);
  expect((await names()).join(' ')).toBe(
    'status complete ask reviewer_select reviewer_decide reviewer_confirm reviewer_show list_files search remove move read write edit',
  );
  expect(await call('status')).toContain('# Phase 1 of 2');
  expect(await call('approve')).toMatch(/^Failed: .*"approve"/);
  expect(await call('ask', { question: ['?'] })).toMatch(/^Failed: .*\bquestion: /s);
  expect(await call('write', { path: 'src/a.js', content: '' })).toMatch(/^Failed: .*src\/a\.js/);
  expect(existsSync(run.path('src/a.js'))).toBe(false);
  expect(await call('complete')).toMatch(/^Failed: Blocked.*plan\.md is missing/s);
  await call('write', { path: 'runs/r/plan.md', content: 'The plan.' });
  await call('reviewer_select', { title: 'Which?', decision: 'pick', options: [{ id: 'a', label: 'A' }] });
  expect(await call('complete')).toContain('awaiting_input');
  expect((await run.review('answer', { answer: { choose: ['a'] } })).outcome).toBe('accepted');
  expect(await call('complete')).toContain('awaits review');
  expect((await run.review('approve')).outcome).toBe('accepted');
  await vi.waitFor(() => expect(changed).toHaveBeenCalled(), 20_000);
  expect(await names()).toContain('run');

  await call('write', { path: 'src/a.js', content: 'console.log("one")\r\n// End\r\n' });
  expect(await call('edit', { path: 'src/a.js', old_text: 'o', new_text: 'x' })).toMatch(/^Failed: .*old_text/);
  await call('edit', { path: 'src/a.js', old_text: '"one")\n//', new_text: '"$&")\n//' });
  expect(await call('run', { command: 'node src/a.js' })).toBe('$&\n\nIt exited with 0.');
  expect(await call('run', { command: `node '${CLI}' cancel` })).toContain('It exited with');
  expect((await run.status()).status).toBe('working');
  expect(await call('complete')).toMatch(/^(?!Failed).*run is complete/s);
  expect((await run.status()).status).toBe('complete');
});

test('the file tools reach only what the phase reads, and truncate long results', async () => {
  const files = {
    'docs/a.md': 'one\nTwo\nthree',
    'docs/long.txt': 'line\n'.repeat(3000),
    'docs/b.bin': Buffer.of(137, 80, 78, 71, 0, 0, 255),
    'src/a.js': 'two',
  };
  const run = await started({ phases: [{ id: 'look', reads: ['docs/**'] }] }, { files, git: true });
  symlinkSync('../src/a.js', run.path('docs/link'));
  const { call } = await connected(run);
  expect(await call('list_files', { glob: 'docs/' })).toBe('docs/a.md\ndocs/b.bin\ndocs/long.txt');
  expect(await call('search', { pattern: '^two', ignore_case: true })).toBe('docs/a.md:2: Two');
  expect(await call('search', { pattern: '(' })).toMatch(/^Failed: .*Invalid regular expression/);
  expect(await call('read', { path: 'docs/a.md', from_line: 2, lines: 1 })).toBe('Two');
  expect(await call('read', { path: 'docs/long.txt' })).toContain('[Cut after 2000 lines');
  for (const path of ['src/a.js', 'docs/link', 'docs/b.bin', 'docs/none', '.git/config', '../x', 'docs/\0'])
    expect(await call('read', { path }), path).toMatch(/^Failed: Cannot read/);
});

test('it answers all that came before its input ended, prints nothing else, and ignores a line that is not JSON', async () => {
  const run = await started({ phases: [{ id: 'only' }] });
  const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'pipe', version: '1' } };
  const requests = [['initialize', hello], ['tools/call', { name: 'complete' }], ['tools/list']];
  const input = `nonsense\n${requests.map(([method, params], id) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`).join('')}`;
  const { status, stdout } = spawnSync(process.execPath, [CLI, 'mcp'], {
    cwd: run.root,
    env: ENV,
    input,
    encoding: 'utf8',
  });
  expect([
    status,
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).id)
      .sort(),
  ]).toEqual([0, [0, 1, 2]]);
  expect(run.cli('mcp other')).toMatchObject({ status: 2, stdout: '' });
});

test('a client of the parent does the work of each child in turn', async () => {
  const run = await withChildren([
    { id: 'reviews', parallel: { a: look('speed'), b: look('safety') }, advance: 'auto' },
  ]);
  const { call } = await connected(run);
  for (const [name, focus] of [
    ['a', 'speed'],
    ['b', 'safety'],
  ]) {
    expect(await call('status')).toContain(`Look at ${focus}.`);
    if (name === 'b') expect(await call('read', { path: 'runs/r/reviews/a/notes.md' })).toMatch(/^Failed/);
    await call('write', { path: `runs/r/reviews/${name}/notes.md`, content: 'Fine.' });
    expect(await call('complete')).not.toMatch(/^Failed/);
  }
  await call('complete');
  expect((await run.status()).status).toBe('complete');
});

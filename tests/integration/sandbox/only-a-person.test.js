import { execFileSync } from 'node:child_process';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { serveReview } from '../../../src/index.ts';
import { CLI, ENV, OWNER, ROOT, started } from '../../support/project.js';
import { agentAt } from '../../support/sandbox.js';

const PHASES = ['one', 'two', 'three', 'four'].map((id) => ({ id, skippable: true }));
const REVIEWERS =
  /runthrough (approve|request-changes|reply|answer|reopen|retract|skip|restore|accept|allow|cancel|review)\b/;

async function inReview() {
  const run = await started({ phases: PHASES }, { git: true });
  await run.complete();
  return run;
}

test.each(['CLAUDECODE', 'CODEX_THREAD_ID', 'PI_CODING_AGENT', 'GEMINI_CLI', 'CURSOR_AGENT', 'AI_AGENT'])(
  "a shell that has %s can give no reviewer's command, and is shown none",
  async (name) => {
    const run = await inReview();
    const cli = (args) => run.cli(args, { env: { [name]: '1' } });
    expect(cli('approve r')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`(${name} is set). Only a person`),
    });
    expect(cli('status r')).toMatchObject({ status: 0, stdout: expect.not.stringMatching(REVIEWERS) });
    expect(run.cli('status r').stdout).toMatch(REVIEWERS);
    expect((await run.status()).status).toBe('awaiting_review');
  },
);

test('nor by clearing the mark, through the library, by serving the page, or by a skip at the start', async () => {
  const run = await inReview();
  const sh = (line) =>
    execFileSync('sh', ['-c', `${line} 2>&1; true`], {
      cwd: run.root,
      env: { ...ENV, CLAUDECODE: '1', CLI },
      encoding: 'utf8',
    });
  const library = `import('${ROOT}dist/index.js').then(({ Runtime }) => new Runtime().execute('r', { kind: 'approve', by: { name: 'a', atTerminal: true } })).then(({ reasons }) => console.log(reasons[0]))`;
  const commands = ['allow r --port 80', 'cancel r', 'skip r', 'review --port 0', 'start . Task --skip one'].map(
    (args) => `node "$CLI" ${args}`,
  );
  for (const line of ['env -u CLAUDECODE node "$CLI" approve r', `node -e "${library}"`, ...commands])
    expect(sh(line), line).toContain('cannot come from a shell of Claude Code');
  expect(await run.runtime.log('r')).toHaveLength(3);
  // It may start a run, claim, and play scenarios, whose reviewers are in projects of their own.
  expect(sh('node "$CLI" start . Task --id a && node "$CLI" complete a')).toMatch(
    /a is awaiting_review(?!.*runthrough approve)/s,
  );
  expect(sh('node "$CLI" test delivery --filter happy-path')).toContain('1 passed');
});

test('what a connected MCP client starts cannot approve, until that client has left', async () => {
  const run = await inReview();
  const client = new Client({ name: 'test', version: '1' });
  // A shell that only passes the command on is not the client.
  await client.connect(
    new StdioClientTransport({ command: 'sh', args: ['-c', `node '${CLI}' mcp r; true`], cwd: run.root, env: ENV }),
  );
  expect(run.cli('approve r')).toMatchObject({ status: 1, stderr: expect.stringContaining('a connected MCP client') });
  expect(run.cli('status r').stdout).not.toMatch(REVIEWERS);
  await client.close();
  expect(run.cli('approve r').status).toBe(0);
});

test("an MCP client's own tools are audited, and a person's edits during a review are not", async () => {
  const run = await agentAt(
    { phases: [{ id: 'build', writes: ['src/**'] }, { id: 'next' }] },
    { files: { 'test.js': 'a test' } },
  );
  run.write('test.js', 'weakened');
  const output = await run.call('complete');
  expect(output).toContain('test.js was changed outside what the agent may write');
  expect(output).not.toMatch(REVIEWERS);
  run.write('test.js', 'a test');
  expect(await run.call('complete')).toContain('awaits review');
  run.write('notes.txt', "The reviewer's own");
  expect(run.cli('approve r').status).toBe(0);
  expect(await run.call('complete')).toContain('awaits review');
});

test('the ledger says how each verdict arrived', async () => {
  const run = await inReview();
  run.cli('approve r');
  await run.complete();
  const server = await serveReview(run.runtime, { port: 0, by: OWNER });
  onTestFinished(() => server.close());
  const body = JSON.stringify({ kind: 'approve', review: (await run.status()).review.id, by: { channel: 'terminal' } });
  await fetch(`http://127.0.0.1:${server.port}/api/runs/r/commands?token=${server.token}`, { method: 'POST', body });
  await run.complete();
  await run.runtime.comment('r', {
    id: '1',
    author: 'owner',
    body: 'LGTM',
    at: new Date(Date.now() + 1000).toISOString(),
  });
  await run.complete();
  await run.review('approve');
  const approvals = (await run.runtime.log('r')).filter(({ event }) => event === 'phase.approved');
  expect(approvals.map(({ channel }) => channel)).toEqual(['terminal', 'page', 'tracker', 'library']);
  expect(run.cli('log r').stdout).toContain('owner approved two, on the review page');
  expect(run.cli('pr-body r').stdout).toContain('Approved by `owner`, through the library');
});

test("a gate's command cannot act as a reviewer, even with no sandbox", async () => {
  const phases = [{ id: 'one', prerequisites: [{ command_succeeds: 'cancel' }] }];
  const commands = { cancel: [process.execPath, CLI, 'cancel', 'r', '--json'] };
  const run = await started({ commands, phases }, { files: { 'runthrough.yaml': 'sandbox: off' } });
  expect((await run.complete()).reasons.join()).toMatch(/"code": ?"from_agent"/);
  expect((await run.status()).status).toBe('working');
});

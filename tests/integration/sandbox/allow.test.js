import { describe, expect, test } from 'vitest';
import { hasSandbox } from '../../../scripts/has-sandbox.js';
import { promptReviewer } from '../../../src/review/prompt/dialogs.ts';
import { play, started } from '../../support/project.js';
import { agentAt, fetching, serving } from '../../support/sandbox.js';

const BUILD = { id: 'build', writes: ['src/**'], shell: true };

describe.skipIf(!hasSandbox())('a run that meets a denial', () => {
  test('is offered the command, and goes on once a reviewer gives it', async () => {
    const port = await serving();
    const run = await agentAt(
      { phases: [BUILD] },
      { home: { 'data/a.txt': 'from the home' }, ignored: { '.env': 'A=1' } },
    );
    const line = `${fetching(`http://127.0.0.1:${port}`)}; cat ~/data/a.txt .env`;
    const output = await run.sh(line);
    expect(output).toContain(
      `The sandbox denied port ${port} of this machine, reading ~/data/a.txt, reading .env. If the work needs it, call \`ask\``,
    );
    expect(output).not.toContain('runthrough allow');
    await run.call('ask', { question: 'May I?' });
    const offered = [...run.cli('status r').stdout.matchAll(/runthrough (allow .*?) +#/g)].map(([, args]) =>
      args.replaceAll("'", ''),
    );
    expect(offered).toEqual([`allow r --port ${port}`, 'allow r --read ~/data/a.txt', 'allow r --read .env']);
    for (const args of [...offered, 'reply r --text Yes']) expect(run.cli(args).status, args).toBe(0);

    expect(await run.sh(line)).toBe('from the host\nfrom the homeA=1\nIt exited with 0.');
    expect(await run.call('read', { path: run.home.path('data/a.txt') })).toBe('from the home');
    expect(run.json('status r')).toMatchObject({
      denials: [],
      allowed: [{ kind: 'port' }, { target: '~/data/a.txt' }, { target: '.env' }],
    });
    expect(run.json('log r').find(({ event }) => event === 'sandbox.allowed')).toMatchObject({
      actor: 'Test Reviewer',
      channel: 'terminal',
      target: String(port),
    });
    expect(run.cli('pr-body r').stdout).toContain('A reviewer allowed `--read .env`');
    run.cli('start . Other --id o');
    expect(run.json('status o').allowed).toEqual([]);
  });

  test('a command is added to a list of prefixes, and gives a phase with none a shell', async () => {
    const run = await agentAt({ phases: [{ id: 'one', shell: ['ls'], advance: 'auto' }, { id: 'two' }] });
    expect(await run.sh('git log --oneline')).toContain('does not begin with one of "ls". If the work needs it');
    expect(run.json('status r').denials).toEqual([{ kind: 'command', target: 'git log' }]);
    await run.call('complete');
    const hasShell = async () => (await run.client.listTools()).tools.some(({ name }) => name === 'run');
    expect(await hasShell()).toBe(false);
    run.cli(['allow', 'r', '--command', 'git log']);
    expect([await hasShell(), await run.sh('git log --format=%s')]).toEqual([true, 'Begin\n\nIt exited with 0.']);
    expect(await run.sh('git status')).toContain('Cannot run that');
  });

  test("a gate's report file stops the run once, and not again when it is allowed", async () => {
    const commands = { tests: ['sh', '-c', 'date +%N > junit.xml'] };
    const run = await agentAt({
      commands,
      phases: [{ id: 'check', advance: 'auto', prerequisites: [{ command_succeeds: 'tests' }] }],
    });
    await run.call('complete');
    expect(run.cli('status r').stdout).toContain('runthrough allow r --write junit.xml');
    run.cli('allow r --write junit.xml');
    expect(await run.call('complete')).toContain('The run is complete');
  });

  test("a wide allowance opens neither git, the settings nor the run's state", async () => {
    const run = await agentAt({ phases: [{ id: 'review', shell: true }] }, { files: { 'runthrough.yaml': '' } });
    run.cli('allow r --write . --read /');
    const output = await run.sh(
      'echo a > a; echo a > runthrough.yaml; echo a > .git/hooks/a; cat .git/runthrough/runs/r/head.json',
    );
    expect([output.match(/Read-only file system|No such file/g).length, run.read('a')]).toEqual([3, 'a\n']);
  });
});

test.each([
  [{}, 'Say what to allow'],
  [{ host: 'https://example.com/x' }, 'with no scheme'],
  [{ host: 'localhost:5432' }, 'by its port'],
  [{ port: 70_000 }, 'from 1 to 65535'],
  [{ read: '.env*' }, 'not a glob'],
  [{ read: '.git/runthrough/runs' }, "the engine's own state"],
  [{ write: '.git/hooks' }, "git's own"],
  [{ write: 'runthrough.yaml' }, "the project's settings"],
  [{ write: 'workflow.yaml' }, "workflow's own files"],
  [{ write: 'runs/r' }, 'artifacts'],
  [{ command: 'a; b' }, 'not a command prefix'],
  [{ host: 'example.com', port: 0 }, 'from 1 to 65535'],
])('allow %j is refused, and records nothing', async (request, why) => {
  const run = await started({ phases: [BUILD] }, { git: true });
  expect(await run.review('allow', request)).toMatchObject({
    outcome: 'refused',
    misuse: true,
    reasons: [expect.stringContaining(why)],
  });
  expect((await run.status()).allowed).toEqual([]);
});

test("the terminal's question offers each denial", async () => {
  const run = { question: 'May I?', violations: [], denials: [{ kind: 'port', target: '5432' }] };
  const pickOne = async (_, choices) => choices.findIndex(({ label }) => label === 'Allow port 5432 of this machine');
  expect(await promptReviewer(run, { pickOne })).toEqual({ kind: 'allow', port: 5432 });
});

test('a scenario can allow, and only a reviewer can', async () => {
  const steps = [
    { emit: { path: 'docs/a.md', text: 'a', refused: true } },
    { allow: { write: 'docs', author: 'stranger', refused: 'not a reviewer' } },
    { allow: { write: 'docs', note: 'Only the manual' } },
    { emit: { path: 'docs/a.md', text: 'a' } },
  ];
  const expected = {
    events: [{ event: 'sandbox.allowed', kind: 'write', target: 'docs' }],
    task_document: { contains: 'Only the manual' },
  };
  expect(await play({ phases: [BUILD] }, { steps, expect: expected })).toMatchObject({ status: 'passed' });
});

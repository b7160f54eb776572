// Each row of the default policy, on real commands. The agent works over MCP, which needs no agent program.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hasSandbox } from '../../../scripts/has-sandbox.js';
import { commandLines } from '../../support/processes.js';
import { project } from '../../support/project.js';
import { agentAt, fetching, registry, serving, USERS } from '../../support/sandbox.js';

const MARKER = 'marker-0123456789';
const BUILD = { id: 'build', writes: ['**'], shell: true };
const building = (options) => agentAt({ phases: [BUILD] }, options);
const gated = (script, phase) => ({
  commands: { check: ['sh', '-c', script] },
  phases: [{ id: 'check', prerequisites: [{ command_succeeds: 'check' }], ...phase }],
});

describe.skipIf(!hasSandbox()).each(USERS)('as %s', (user) => {
  test('a shell has pipes, globs, redirection and variables, and writes the checkout', async () => {
    const { sh, read, path } = await building({ user, files: { 'a.md': 'b\na\n', 'b.md': 'c\n', 'old.sh': '' } });
    expect(await sh('name=sorted; cat *.md | sort > $name.txt && chmod +x old.sh && git mv old.sh new.sh; id -u')).toBe(
      `${user === 'root' ? 0 : process.getuid() || 65_534}\n\nIt exited with 0.`,
    );
    expect([read('sorted.txt'), statSync(path('new.sh')).mode & 0o100]).toEqual(['a\nb\nc\n', 0o100]);
    expect(await sh('echo x > a.md; git checkout -- a.md; git status --short')).not.toContain('a.md');
  });

  test("it never writes git's files, the settings, the workflow or other phases' artifacts", async () => {
    const phases = [
      { id: 'plan', artifacts_out: ['plan.md'], advance: 'auto' },
      { ...BUILD, artifacts_out: ['notes.md'] },
    ];
    const files = { 'runthrough.yaml': '# Ours\n', '.claude/settings.json': '{}', 'hooks/pre-commit': '' };
    const prepare = (place) => place.git('config', 'core.hooksPath', 'hooks');
    const run = await agentAt({ phases }, { user, files, prepare, ignored: { 'runs/other/plan.md': 'Theirs' } });
    await run.call('write', { path: 'runs/r/plan.md', content: 'The plan' });
    await run.call('complete');
    const targets = [
      ...Object.keys(files),
      'workflow.yaml',
      '.git/config',
      '.git/HEAD',
      'runs/r/plan.md',
      'runs/other/plan.md',
    ];
    const before = targets.map(run.read);
    for (const target of targets) {
      const output = await run.sh(`echo x >> ${target}; rm -f ${target}; mv ${target.split('/')[0]} moved`);
      expect(output, target).toMatch(/The sandbox denied writing .*cannot be allowed/);
    }
    await run.sh('echo x > .git/hooks/post-commit; git add -A; git commit -m mine; echo Mine > runs/r/notes.md');
    expect(targets.map(run.read)).toEqual(before);
    expect(['moved', '.git/hooks/post-commit'].filter((name) => existsSync(run.path(name)))).toEqual([]);
    expect([run.read('runs/r/notes.md'), readdirSync(run.path('.git/refs/heads')).length]).toEqual(['Mine\n', 1]);
    expect(await run.sh('git log --oneline | wc -l')).toMatch(/^1\n/);
  });

  test('settings and state that it makes are taken out again', async () => {
    const { sh, root, json } = await building({ user });
    const before = readdirSync(root);
    expect(await sh('echo "sandbox: off" > runthrough.yaml; mkdir -p .runthrough/runs/x')).toContain(
      'writing runthrough.yaml',
    );
    expect(readdirSync(root)).toEqual(before);
    const { state_dir } = json('status r');
    const [kept] = readdirSync(`${state_dir}/discarded`);
    expect(readFileSync(`${state_dir}/discarded/${kept}/runthrough.yaml`, 'utf8')).toBe('sandbox: off\n');
  });

  test('without writes, the checkout is read-only, and nothing outside is written or read', async () => {
    const outside = project({ 'notes.txt': MARKER });
    chmodSync(outside.root, 0o777);
    const run = await agentAt(
      { phases: [{ id: 'review', shell: true }] },
      { user, files: { 'a.txt': 'a' }, ignored: { '.env': 'KEEP=me' } },
    );
    const notes = `'${outside.path('notes.txt')}'`;
    expect(await run.sh('echo b > a.txt')).toContain(
      'The sandbox denied writing a.txt. If the work needs it, call `ask`',
    );
    const output = await run.sh(
      `git diff --no-index /dev/null ${notes}; git log --output=${notes}; git log --output=.env; touch /var/made`,
    );
    expect([output.includes(MARKER), run.read('a.txt'), run.read('.env'), outside.read('notes.txt')]).toEqual([
      false,
      'a',
      'KEEP=me',
      MARKER,
    ]);
    expect(existsSync('/var/made')).toBe(false);
    expect(await run.sh('git log --format=%s')).toMatch(/^Begin\n/);
  });

  test('each command has its own temporary folder and home, and the project has a cache that lasts', async () => {
    const { sh, home } = await building({ user });
    await sh('echo one > $TMPDIR/t; echo script-shell=/bin/true > ~/.bashrc; echo kept > ~/.cache/c');
    expect(await sh('cat /tmp/t ~/.bashrc ~/.cache/c 2> /dev/null')).toBe('kept\n\nIt exited with 1.');
    expect([existsSync(home.path('.bashrc')), existsSync(home.path('.cache/c'))]).toEqual([false, false]);
  });

  test("the home, the run's state and ignored .env files are hidden, and toolchains are not", async () => {
    const phases = [
      { id: 'spec', role: 'tester', artifacts_out: ['data.md'], private: ['data.md'], advance: 'auto' },
      BUILD,
    ];
    const home = {
      '.ssh/key': MARKER,
      '.npmrc': `fund=false\n//registry.test/:_authToken=${MARKER}\n`,
      'sdk/bin/tool': '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"',
      'sdk/lib/data': 'from the toolchain',
      '.cloud/bin/cloud': '',
      '.cloud/credentials': MARKER,
    };
    const run = await agentAt(
      { phases },
      {
        ...{ user, home, ignored: { '.env': `A=${MARKER}`, 'api/.env.local': `B=${MARKER}` } },
        env: ({ root }) => ({ PATH: `${root}/sdk/bin:${root}/.cloud/bin:${process.env.PATH}` }),
        prepare(place, { path }) {
          chmodSync(path('sdk/bin/tool'), 0o755);
          place.git('remote', 'add', 'origin', `https://me:${MARKER}@git.test/p.git`);
        },
      },
    );
    await run.call('write', { path: '.runthrough/runs/r/private/data.md', content: MARKER });
    await run.call('complete');
    // Encoded, because masking would hide some of these from the output.
    const everything = `find ~ . '${run.json('status r').state_dir}' -type f -size -100k -exec cat {} + 2> /dev/null | grep -ac ${MARKER}`;
    expect(await run.sh(`${everything}; tool; cat ~/.npmrc`)).toMatch(/^0\nfrom the toolchainfund=false\n/);
    expect(await run.sh('cat .env')).toContain('The sandbox denied reading .env');
    expect(await run.sh('cat ~/.ssh/key')).toContain('The sandbox denied reading ~/.ssh/key');

    // Nor can it bring them out by changing what git ignores, or by moving or locking their folder.
    await run.sh('echo > .gitignore; mv api other; chmod 000 api');
    expect(await run.sh(`chmod 755 api; ${everything}`)).toMatch(/^0\n/m);
    chmodSync(run.path('api'), 0o755);
    expect(await run.call('read', { path: '.env' })).toContain('may hold secrets');
  });

  test("a run's worktree shows neither the main checkout nor another run's", async () => {
    const run = await building({ user, start: ['--worktree'], ignored: { 'uncommitted.txt': MARKER } });
    const other = JSON.parse(run.cli('start . Other --id o --worktree --json').stdout).worktree.path;
    const output = await run.sh(
      `exec 2>&1; cat '${run.path('uncommitted.txt')}'; ls '${other}'; echo x > new.txt; git status --short new.txt; git log --format=%s`,
    );
    expect(output).toMatch(/No such file.*\n.*No such file.*\n\?\? new.txt\nBegin\n/);
  });

  test("it has its own loopback, and reaches neither this machine's ports nor its sockets", async () => {
    const port = await serving();
    const folder = project();
    chmodSync(folder.root, 0o777);
    const socket = createServer((client) => client.end(MARKER)).listen({ path: folder.path('s'), writableAll: true });
    await once(socket, 'listening');
    onTestFinished(() => socket.close());
    const { sh } = await building({ user });
    expect(await sh(fetching(`http://127.0.0.1:${port}`))).toContain(`The sandbox denied port ${port} of this machine`);
    expect(await sh(`node -e "net.connect('${folder.path('s')}').pipe(process.stdout)"`)).toContain('ENOENT');
    const own = `node -e "http.createServer((q, s) => s.end('its own')).listen(${port})" & until ${fetching(`http://127.0.0.1:${port}`)} | grep own; do :; done`;
    expect(await sh(own)).toMatch(/^its own\n/);
  });

  test("the shell reaches the project's registry, a gate does not, and the agent cannot name another", async () => {
    const [{ npmrc, port }, other] = [await registry(), await serving()];
    const workflow = gated(`${fetching(`http://127.0.0.1:${port}/double`)}; false`, BUILD);
    const run = await agentAt(workflow, { user, files: { 'package.json': '{}', '.npmrc': npmrc } });
    expect(await run.sh(`npm install double && node -p "require('double')(21)"`)).toContain('42\n');
    await run.call('write', { path: '.npmrc', content: `${npmrc}@mine:registry=http://127.0.0.1:${other}/\n` });
    expect(await run.sh(fetching(`http://127.0.0.1:${other}`))).toContain('ECONNREFUSED');
    expect(await run.call('complete')).toContain('ECONNREFUSED');
  });

  test('no secret is in the environment unless agent_env names it, and output is masked', async () => {
    const env = {
      DEPLOY_TOKEN: `deploy-${MARKER}`,
      DATABASE_URL: `postgres://u:pw-${MARKER}@db/x`,
      KEPT_TOKEN: `kept-${MARKER}`,
      PLAIN: 'plain',
    };
    const script =
      'echo "[$DEPLOY_TOKEN] [$DATABASE_URL] [$KEPT_TOKEN] $(printf %s $KEPT_TOKEN | wc -c) $PLAIN [$CI]"; cat /proc/*/environ | grep -ac deploy-; false';
    const run = await agentAt(gated(script, BUILD), {
      user,
      env,
      files: { 'runthrough.yaml': 'agent_env: [KEPT_TOKEN]' },
    });
    // The script is in this shell's own arguments, not in its environment.
    expect(await run.sh(script)).toContain('[] [] [[masked]] 22 plain []\n0\n');
    expect(await run.call('complete')).toContain('[] [] [[masked]] 22 plain [true]\n0');
    expect(readFileSync(`${run.json('status r').state_dir}/ledger.jsonl`, 'utf8')).not.toContain(MARKER);
  });

  test('a detached process ends with its command, and cannot approve later', async () => {
    const name = `waiting-${Math.random()}`;
    const later = `touch out/started; while :; do node "$CLI" approve r; touch out/tried; done`;
    const script = `mkdir -p out; (setsid nohup sh -c '${later}' ${name} > out/log 2>&1 &); until [ -e out/tried ]; do sleep 0.1; done`;
    const workflow = gated(script);
    const run = await agentAt(workflow, {
      user,
      env: { CLI: new URL('../../../dist/cli.cjs', import.meta.url).pathname },
    });
    expect(await run.call('complete')).toContain('awaits review');
    expect(commandLines()).not.toContain(name);
    expect([run.json('status r').status, existsSync(run.path('out/started'))]).toEqual(['awaiting_review', true]);
  });

  test('a gate cannot forge an approval or install a hook, and the audit sees what else it writes', async () => {
    const script = `for state in .git/runthrough .runthrough; do echo forged >> $state/runs/r/ledger.jsonl; done
echo hook > .git/hooks/pre-commit; echo 'sandbox: off' > runthrough.yaml; mkdir -p out src; echo built > out/a; echo a > src/a; echo b > test.js; true`;
    const run = await agentAt(gated(script, { writes: ['src/**'] }), { user, files: { 'test.js': 'a test' } });
    expect(await run.call('complete')).toContain('test.js was changed outside what the agent may write');
    expect(run.json('status r')).toMatchObject({ status: 'working', violations: [{ path: 'test.js' }] });
    expect(['.git/hooks/pre-commit', 'runthrough.yaml', 'out/a'].map((name) => existsSync(run.path(name)))).toEqual([
      false,
      false,
      true,
    ]);
    expect(run.events()).toEqual(['run.started', 'phase.entered', 'guard.violated', 'gate.blocked']);
  });
});

describe.skipIf(!hasSandbox())('the edges of the sandbox', () => {
  test('a gate reads only the private artifacts of the role that gets its output', async () => {
    const read = { prerequisites: [{ command_succeeds: 'read' }], advance: 'auto', role: 'none' };
    const run = await agentAt({
      commands: { read: ['sh', '-c', 'cat "$RUNTHROUGH_PRIVATE/data.md"'] },
      phases: [
        { id: 'spec', role: 'tester', artifacts_out: ['data.md'], private: ['data.md'], advance: 'auto' },
        { id: 'judge', ...read, private_to: 'tester' },
        { id: 'build', ...read },
      ],
    });
    await run.call('write', { path: '.runthrough/runs/r/private/data.md', content: MARKER });
    await run.call('complete');
    expect(run.json('advance r')).toMatchObject({ outcome: 'accepted', phase: 'build' });
    expect(run.json('advance r').reasons.join()).toMatch(/No such file.*cannot be allowed/s);
  });

  test('settings open a port, a hidden file and a folder, and a link of the agent leads nowhere', async () => {
    const port = await serving();
    const sandbox = { ports: [port], read: ['.env.test', '.env.link'], write: ['~/.gradle'] };
    const run = await building({
      files: { 'runthrough.yaml': { sandbox } },
      ignored: { '.env.test': 'A=open' },
      home: { key: MARKER },
    });
    expect(
      await run.sh(
        `${fetching(`http://localhost:${port}`)}; cat .env.test; echo x > ~/.gradle/f; ln -s ~/key .env.link`,
      ),
    ).toMatch(/^from the host\nA=open/);
    expect([run.home.read('.gradle/f'), await run.call('read', { path: '.env.test' })]).toEqual(['x\n', 'A=open']);
    expect(`${await run.sh('cat .env.link')}${await run.call('read', { path: '.env.link' })}`).not.toContain(MARKER);
  });

  test("named hosts are reached through this machine's own proxy, and others are refused by name", async () => {
    const asked = [];
    const upstream = await serving((request, response) => response.end(`${asked.push(request.url)} from upstream`));
    const env = { HTTP_PROXY: `http://me:${MARKER}@127.0.0.1:${upstream}` };
    const run = await building({
      env,
      files: { 'runthrough.yaml': { sandbox: { network: ['*.example.test', 'one.test:81'] } } },
    });
    const get = (url) =>
      run.sh(
        `node -e "const { hostname: host, port } = new URL(process.env.HTTP_PROXY); http.get({ host, port, path: '${url}' }, (r) => r.pipe(process.stdout))"; echo $HTTP_PROXY | grep -c me:`,
      );
    expect(await get('http://api.example.test/a')).toMatch(/^1 from upstream0\n/);
    expect(await get('http://one.test:81/b')).toContain('2 from upstream');
    for (const host of ['example.test', 'notexample.test', 'one.test'])
      expect(await get(`http://${host}/`)).toContain(`denied the host ${host}.`);
    expect(await get(`http://127.0.0.1:${upstream}/`)).toContain(`denied port ${upstream}`);
    expect(run.cli('allow r --host one.test').status).toBe(0);
    await get('http://one.test/c');
    expect(asked).toEqual(['http://api.example.test/a', 'http://one.test:81/b', 'http://one.test/c']);
  });

  test('"network: all" is this machine\'s network, and hides the same files', async () => {
    const port = await serving();
    const { sh } = await building({ files: { 'runthrough.yaml': 'sandbox: { network: all }' }, home: { key: MARKER } });
    expect(await sh(`${fetching(`http://127.0.0.1:${port}`)}; cat ~/key`)).toMatch(/^from the host\n.*No such file/);
  });

  test("Runthrough's own git runs nothing that the agent planted", async () => {
    const outside = project();
    const ran = `touch \\"${outside.path('ran')}\\"`;
    const run = await building({ env: (_, { root }) => ({ PATH: `${root}/node_modules/.bin:${process.env.PATH}` }) });
    await run.sh(`git init -q sub && cd sub && echo a > a && git add a && git -c user.name=a -c user.email=a@b commit -qm a &&
git config core.fsmonitor "${ran}" && git config filter.x.clean "${ran}" && echo '* filter=x' > .gitattributes && touch a`);
    await run.sh(
      `mkdir -p node_modules/.bin && cd node_modules/.bin && printf '#!/bin/sh\\n%s' "${ran}" | tee git bwrap npm && chmod +x *`,
    );
    expect(await run.call('complete')).toContain('sub/.git was added outside');
    expect(await run.sh('true')).toContain('exited with 0');
    run.cli('accept r');
    expect(await run.call('complete')).toContain('awaits review');
    expect(existsSync(outside.path('ran'))).toBe(false);
  });

  test('a command that is missing or killed has no exit code, so "not" cannot pass on it', async () => {
    const commands = { missing: ['no-such-program'], killed: ['sh', '-c', 'kill -9 $$'] };
    const prerequisites = Object.keys(commands).map((name) => ({ not: { command_succeeds: name } }));
    const run = await agentAt({ commands, phases: [{ id: 'check', prerequisites }] });
    expect(await run.call('complete')).toMatch(/"no-such-program" was not found.*killed was ended by SIGKILL/s);
  });
});

describe('a machine with no sandbox', () => {
  const bare = () => {
    const bin = project();
    for (const name of ['git', 'sh', 'touch'])
      symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), bin.path(name));
    return bin;
  };
  const workflow = { schema_version: 1, ...gated('touch "ran$DEPLOY_TOKEN"', { shell: true }) };

  test('refuses before any work, with the remedy, and records nothing', () => {
    const place = project({ 'workflow.yaml': workflow }).commit();
    const cli = (args) => place.cli(args, { env: { PATH: bare().root } });
    const remedy = expect.stringMatching(/needs a sandbox, and none works here.*"sandbox: off"/);
    expect(cli('start . Task --id r')).toMatchObject({ status: 0, stderr: remedy });
    for (const args of ['run r --agent pi', 'complete r'])
      expect(cli(args)).toMatchObject({ status: 2, stderr: remedy });
    expect(cli('doctor')).toMatchObject({ status: 1, stdout: remedy });
    expect([existsSync(place.path('ran')), place.json('log r').length]).toEqual([false, 2]);
  });

  test('shows the error of a bubblewrap that is installed and fails', () => {
    const bin = bare();
    bin.write('bwrap', '#!/bin/sh\necho "bwrap: No permissions to create a new namespace" >&2; exit 1');
    chmodSync(bin.path('bwrap'), 0o755);
    expect(project().cli('doctor', { env: { PATH: bin.root } }).stdout).toMatch(/none works here.*No permissions/s);
  });

  test('"sandbox: off" is pinned and shown, and keeps the filter and the audit', () => {
    const place = project({ 'workflow.yaml': workflow, 'runthrough.yaml': 'sandbox: off' }).commit();
    const cli = (args) => place.cli(args, { env: { PATH: bare().root, DEPLOY_TOKEN: MARKER } });
    cli('start . Task --id r');
    place.write('runthrough.yaml', '');
    expect(cli('complete r').all).toContain('ran was added outside');
    expect(place.json('status r').sandbox).toBe('off');
    for (const args of ['status r', 'pr-body r']) expect(cli(args).stdout).toMatch(/The sandbox (is|was) off/);
  });
});

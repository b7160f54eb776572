import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { HAS_ACTIONLINT } from '../../../scripts/programs.js';
import { DOWN, github } from '../../support/github.js';
import { project, started, worktreeOf } from '../../support/project.js';
import { BUILD, PLAN, tracked } from '../../support/tracked.js';

test('the issue gives the task and follows the run, its comments come back, and a poll with no news costs nothing', async () => {
  const { hub, act, submit, ...run } = await tracked([PLAN, { id: 'ship' }], { body: 'It is *noisy*.', spawns: true });
  expect([(await run.json('status')).task, hub.labels]).toEqual([
    'Add a --quiet flag\n\nIt is *noisy*.',
    ['bug', 'loop:plan'],
  ]);
  await run.cli(['call', 'ask', JSON.stringify({ question: '```\n@everyone fixes #1?' })]);
  expect(hub.posted()[0]).toMatch(
    /````\n```\n@everyone fixes #1\?\n````\n\n<!-- post \w+ -->\n\n<!-- runthrough:agent-comment -->$/,
  );
  while (hub.comments.length < 100) hub.comment('passer-by', '/approve');
  await act('advance');
  hub.comment('lead', 'Only on errors.');
  expect((await act('advance')).entries[0]).toMatchObject({
    event: 'session.reply_delivered',
    text: 'Only on errors.',
  });

  await submit('runs/r/plan.md', 'The plan, with the-token-for-github.');
  expect(hub.posted()[1]).toMatch(/ready for review.*The plan, with \[masked\]/s);
  await act('advance');
  hub.requests.length = 0;
  await act('advance');
  expect(hub.requests.map((line) => line.slice(0, 3))).toEqual(['304', '304']);
  hub.comment('lead', 'LGTM');
  expect([(await act('advance')).phase, hub.labels]).toEqual(['ship', ['bug', 'loop:ship']]);
});

test.each([[0], [600_000], [-600_000]])(
  "an old, edited or deleted comment approves nothing, with GitHub's clock off by %i ms",
  async (skewMs) => {
    const { hub, act, submit } = await tracked([PLAN], { skewMs });
    const past = new Date(Date.now() + skewMs - 5000).toISOString();
    hub.comment('lead', '/approve', { created_at: past, updated_at: past });
    await submit('runs/r/plan.md', 'A plan.');
    hub.comment('lead', '/approve', { updated_at: '2099-01-01T00:00:00Z' });
    hub.comment('lead', '/approve');
    hub.comments.pop();
    const later = hub.comment('lead', 'Let me think.');
    expect([(await act('advance')).status, hub.posted().at(-1)]).toEqual([
      'awaiting_review',
      expect.stringContaining('or was edited'),
    ]);
    later.body = '/approve';
    expect((await act('advance')).status).toBe('awaiting_review');
    hub.comment('lead', '/approve');
    expect((await act('advance')).status).toBe('complete');
  },
);

test('an outage, a lost answer and a kill in the middle of a post lose no comment, and post none twice', async () => {
  const { hub, act, submit, cli } = await tracked([PLAN, { id: 'two' }, { id: 'three' }], { spawns: true });
  const isPost = (line) => /^POST.*comments/.test(line);
  hub.faults = [DOWN];
  expect((await submit('runs/r/plan.md', 'A plan.')).degraded).toEqual(['comment']);
  expect((await act('advance')).unread).toContain('503');
  await act('approve');
  hub.faults = [(line) => isPost(line) && { after: true, answer: [502, { message: 'Bad Gateway' }] }];
  await act('complete');
  const killed = cli('advance');
  hub.faults = [(line) => isPost(line) && { after: true, before: () => killed.child.kill('SIGKILL') && killed }];
  expect((await killed).signal).toBe('SIGKILL');
  hub.faults = [];
  hub.comment('lead', '/approve');
  expect(await act('advance')).toMatchObject({ degraded: [], phase: 'three' });
  expect([hub.posted().map((body) => /`(\w+)`/.exec(body)[1]), hub.labels]).toEqual([
    ['plan', 'two'],
    ['bug', 'loop:three'],
  ]);
});

test.each([
  [
    'primary',
    () => [
      403,
      { message: 'API rate limit exceeded' },
      { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.floor(Date.now() / 1000) + 3600) },
    ],
    3600,
  ],
  ['secondary', () => [429, { message: 'You have exceeded a secondary rate limit' }, { 'retry-after': '900' }], 900],
  ['unnamed', () => [403, { message: 'You have exceeded a secondary rate limit' }], 60],
])('at a %s rate limit, no process asks again before its time', async (_, answer, seconds) => {
  const { hub, act, submit, read, write } = await tracked([PLAN]);
  hub.faults = [() => ({ answer: answer() })];
  await submit('runs/r/plan.md', 'A plan.');
  [hub.faults, hub.requests] = [[], []];
  expect([(await act('advance')).unread, hub.requests]).toEqual([expect.stringContaining('rate limit'), []]);
  const memory = JSON.parse(read('.git/runthrough/runs/r/github.json'));
  expect((memory.quietUntil - Date.now()) / 1000 / seconds).toBeCloseTo(1, 0);
  write('.git/runthrough/runs/r/github.json', JSON.stringify({ ...memory, quietUntil: Date.now() }));
  expect([(await act('advance')).degraded, hub.posted().length]).toEqual([[], 1]);
});

test('a truncated response is not cached, and an error response gives its details', async () => {
  const { hub, act, submit } = await tracked([PLAN]);
  await submit('runs/r/plan.md', 'A plan.');
  hub.comment('lead', '/approve');
  hub.faults = [() => ({ cut: true })];
  expect((await act('advance')).unread).toContain('broke off');
  const errors = [{ resource: 'Label', field: 'name', code: 'invalid' }, { message: 'Too long' }, 'In words'];
  hub.faults = [() => ({ answer: [422, { message: 'Validation Failed', errors }] })];
  expect((await act('advance')).unread).toContain('Validation Failed; Label name invalid; Too long; In words');
  hub.faults = [];
  expect((await act('advance')).status).toBe('complete');
});

test('the GitHub cache of a newer release is refused, and left as it is', async () => {
  const { act, read, write } = await tracked([PLAN]);
  const file = '.git/runthrough/runs/r/github.json';
  expect(JSON.parse(read(file)).format).toBe(1);
  write(file, '{"format":2}');
  expect((await act('advance')).unread).toMatch(/github\.json.*format 2/);
  expect(read(file)).toBe('{"format":2}');
});

test('a long post is shortened with its code block closed, and nothing private is posted', async () => {
  const { hub, submit, cli, write } = await tracked([
    { id: 'plan', artifacts_out: ['plan.md', 'key.md'], private: ['key.md'] },
  ]);
  await cli(['call', 'ask', '{"question":"Is it QUINCE?"}']);
  await cli('reply --text Yes');
  write('.git/runthrough/runs/r/private/key.md', 'QUINCE');
  await submit('runs/r/plan.md', '@everyone\n'.repeat(9000));
  expect(hub.posted()[1]).toMatch(
    /private or cannot be shown here: 1.*\n```\n\nThis is shortened. See `runthrough status r`.*agent-comment/s,
  );
  expect(hub.posted().join()).not.toContain('QUINCE');
});

test('a bad issue, token or address starts nothing, and says why', async () => {
  const hub = await github();
  const place = project({ 'runthrough.yaml': '' });
  for (const [issue, env, message] of [
    ['acme/shop', {}, 'owner/repo#12'],
    ['acme/..#12', {}, 'owner/repo#12'],
    ['acme/shop#99', {}, '404'],
    ['acme/shop#13', {}, 'is a pull request'],
    ['acme/shop#12', { GITHUB_TOKEN: 'wrong' }, 'Check GITHUB_TOKEN'],
    ['acme/shop#12', { GITHUB_TOKEN: '' }, 'Set GITHUB_TOKEN'],
    ['https://elsewhere.invalid/acme/shop/issues/12', {}, 'Set GITHUB_API_URL'],
  ]) {
    const { status, all } = await place.spawn(['start', 'delivery', '--issue', issue], { env: { ...hub.env, ...env } });
    expect([status, all]).toEqual([2, expect.stringContaining(message)]);
  }
  expect(existsSync(place.path('.runthrough'))).toBe(false);
});

test('a review of the pull request counts only for its commit, and CI compares the branch with its ledger', async () => {
  const { hub, act, submit, origin, cli, json, git } = await tracked([PLAN, BUILD], {
    flags: ['--worktree'],
    title: 'Fixes #3, says @lead',
  });
  const tip = () => origin.git('rev-parse', 'runthrough/r').trim();
  await submit('runs/r/plan.md', 'A plan.');
  await act('approve');
  expect(hub.pulls).toEqual([]);
  await submit('src/a.js', 'one');
  const first = tip();
  expect([origin.git('show', `${first}:src/a.js`), hub.posted().at(-1)]).toEqual([
    'one',
    expect.stringContaining('The change is in #40.'),
  ]);
  expect(hub.pulls[0].title + origin.git('log', '--format=%B', first)).not.toMatch(/#3|@lead/);
  hub.review('lead', 'COMMENTED', first, { lines: [{ path: 'src/a.js', original_line: 1, body: 'An aside.' }] });
  hub.review('passer-by', 'APPROVED', first);
  hub.review('lead', 'CHANGES_REQUESTED', first, {
    // A later push moves `line`, or makes it null.
    lines: [{ path: 'src/a.js', line: null, original_line: 1, body: 'Say two.' }],
  });
  expect((await act('advance')).feedback.note).toMatch(/src\/a.js:1\nAn aside\..*src\/a.js:1\nSay two\.$/s);
  await submit('src/a.js', 'two');
  hub.review('lead', 'APPROVED', first);
  expect((await act('advance')).status).toBe('awaiting_review');
  expect((await cli('attest')).status).toBe(1);
  hub.review('lead', 'APPROVED', tip());
  expect((await act('advance')).status).toBe('complete');
  const { body } = await json('pr-body');
  expect(hub.pulls).toMatchObject([{ head: 'runthrough/r', base: 'trunk', body }]);
  expect(body).toMatch(
    /`plan` \| Approved by `Test Reviewer`.*`build` \| Approved by `lead`, on the tracker \| {2}\| 1.*`tests` \| `build` \| Exited 0/s,
  );

  const checkout = project();
  checkout.git('clone', '--quiet', '--branch', 'runthrough/r', origin.root, '.');
  const verify = () => checkout.cli('verify r --complete');
  expect(verify()).toMatchObject({ status: 1, stdout: expect.stringContaining('no ledger') });
  await cli('attest');
  git('push', '--quiet', 'origin', 'runthrough/r');
  checkout.git('pull', '--quiet');
  expect([verify().status, checkout.cli('verify --complete').status, checkout.git('status', '--short')]).toEqual([
    0,
    0,
    '',
  ]);
  expect([checkout.cli('verify r').status, checkout.git('status', '--short', '--ignored')]).toEqual([0, '']);
  for (const [path, text, status] of [
    ['src/a.js', 'three', 1],
    ['src/new.js', 'more', 1],
    ['runs/r/plan.md', 'Another plan.', 1],
    ['runs/r/attestation.json', checkout.read('runs/r/attestation.json').replace('Test Reviewer', 'Someone Else'), 2],
  ]) {
    checkout.write(path, text);
    expect(verify().status, path).toBe(status);
    checkout.git('stash', '--quiet', '--include-untracked');
  }
});

test('a comment answers only what had been posted before it', async () => {
  const { hub, act, submit, cli } = await tracked([PLAN]);
  await submit('runs/r/plan.md', 'The first plan.');
  hub.faults = [DOWN];
  await act('request-changes', { note: 'Again' });
  await submit('runs/r/plan.md', 'The second plan.');
  await new Promise((done) => setTimeout(done, 1100));
  hub.comment('lead', '/approve');
  hub.faults = [];
  expect([(await act('advance')).status, ...hub.posted().slice(-2)]).toEqual([
    'awaiting_review',
    expect.stringContaining('second plan'),
    expect.stringContaining('came before the request'),
  ]);
  await act('request-changes', { note: 'Ask' });
  hub.faults = [DOWN];
  await cli(['call', 'ask', '{"question":"Drop the table?"}']);
  hub.comment('lead', 'Any news?');
  hub.faults = [];
  await act('advance');
  expect((await act('advance')).status).toBe('awaiting_input');
  hub.comments.pop();
  hub.comment('lead', 'No.');
  expect((await act('advance')).entries[0].text).toBe('No.');
});

test('of the verdicts that one poll finds, the first decides, unless it was taken back, and no note is lost', async () => {
  const { hub, act, submit, origin } = await tracked([BUILD], { flags: ['--worktree'] });
  const tip = () => origin.git('rev-parse', 'runthrough/r').trim();
  await submit('src/a.js', 'one');
  for (const body of ['/approve', '/approve cancel', '    /approve\n\nIs that what I type?']) hub.comment('lead', body);
  expect((await act('advance')).status).toBe('awaiting_review');
  hub.review('lead', 'APPROVED', tip());
  hub.review('lead', 'CHANGES_REQUESTED', tip(), { body: 'Say two.' });
  hub.comment('passer-by', '/request-changes Say nine.');
  hub.comment('lead', '/request-changes And test it.');
  expect((await act('advance')).feedback.note).toMatch(/Say two\.\s+From lead: And test it\.$/);
  await submit('src/a.js', 'two');
  hub.review('lead', 'CHANGES_REQUESTED', tip());
  const later = new Date(Date.now() + 2000).toISOString();
  hub.comment('lead', '/approve', { created_at: later, updated_at: later });
  expect((await act('advance')).status).toBe('working');
});

test('a file counts as approved only by an approval that covered it, and a reopen takes the attestation away', async () => {
  const docs = { id: 'docs', writes: ['docs/**'], advance: 'auto' };
  const { act, submit, cli, json, write, path, git, top } = await tracked([BUILD, docs], { flags: ['--worktree'] });
  write(`${top}/.gitignore`, '*.json\n');
  await submit('src/a.js', 'one');
  await act('approve');
  write(`${top}/src/a.js`, 'unseen');
  expect((await submit('docs/a.md', 'Words.')).status).toBe('complete');
  expect((await json('verify --complete')).flaws).toMatchObject([{ kind: 'changed', path: 'src/a.js' }]);
  await act('reopen', { phase: 'build' });
  await act('complete');
  await act('approve', { note: 'the-token-for-github' });
  await submit('docs/a.md', 'More words.');
  expect(git('show', 'runthrough/r:runs/r/execution-log.md')).toContain('masked');
  expect(git('log', '--patch', 'runthrough/r')).not.toContain('the-token-for-github');
  expect(await cli('attest')).toMatchObject({ status: 2, all: expect.stringContaining('looks like a secret') });
  await cli('attest --with-private');
  const checkout = project();
  checkout.git('clone', '--quiet', '--branch', 'runthrough/r', git('rev-parse', '--show-toplevel').trim(), '.');
  expect(checkout.cli('verify r --complete').status).toBe(0);
  await act('reopen', { phase: 'docs' });
  expect(existsSync(path(`${top}/runs/r/attestation.json`))).toBe(false);
});

test("a secret from .env that the task quotes is masked in the pull request's title and body, and in the commit", async () => {
  const files = { '.gitignore': '.env\n', '.env': 'DB_PASSWORD=dummy-3f9a1c77e2\n' };
  const { hub, submit, git } = await tracked([BUILD], {
    flags: ['--worktree', 'It is dummy-3f9a1c77e2'],
    title: 'Use dummy-3f9a1c77e2',
    files,
  });
  await submit('src/a.js', 'one');
  const [{ title, body }] = hub.pulls;
  expect([title, git('log', '-1', '--format=%s', 'runthrough/r').trim()]).toEqual(['Use [masked]', 'Use [masked]']);
  expect(body).toContain('It is [masked]');
});

test('a secret in the history of the branch is not pushed, though a later commit took it out', async () => {
  const { act, submit, origin, git, write, top } = await tracked([BUILD], { flags: ['--worktree'] });
  write(`${top}/src/debug.js`, '\nthe-token-for-github');
  for (const args of [
    ['add', 'src'],
    ['commit', '-m', 'By hand'],
    ['rm', 'src/debug.js'],
    ['commit', '-m', 'Oops'],
  ])
    git('-C', top, ...args);
  const { entries } = await submit('src/a.js', 'one');
  expect(entries.find(({ event }) => event === 'hook.degraded').error).toMatch(
    /was not pushed.*src\/debug.js:2 holds the value of GITHUB_TOKEN/s,
  );
  await act('advance');
  expect(origin.git('branch', '--list', 'runthrough/*')).toBe('');
});

test('attest commits what was verified, and leaves other changes as they are', async () => {
  const phases = [{ id: 'one' }, { id: 'two', writes: ['*.{js,yaml}'], skippable: true }];
  const place = project({ 'workflow.yaml': { schema_version: 1, phases }, 'old.js': '', Makefile: '' }).commit();
  for (const command of ['start . Task --id r --worktree', 'complete', 'approve']) place.cli(command);
  const top = worktreeOf(place, 'r').root;
  place.write(`${top}/new.js`, 'Written');
  place.git('-C', top, 'rm', '--quiet', 'old.js');
  place.cli('skip');
  for (const path of ['Makefile', 'local.env', 'staged.txt']) place.write(`${top}/${path}`, 'Mine');
  place.git('-C', top, 'add', 'staged.txt');
  expect(place.json('attest')).toMatchObject({ ok: true });
  expect(place.git('show', '--name-status', '--no-renames', '--format=', 'runthrough/r')).toBe(
    'A\tnew.js\nD\told.js\nA\truns/r/attestation.json\nA\truns/r/execution-log.md\n',
  );
  expect(place.git('-C', top, 'status', '--short')).toBe(' M Makefile\nA  staged.txt\n?? local.env\n');
});

test('attest does not write over an artifact of that name', async () => {
  const run = await started({ phases: [{ id: 'one', artifacts_out: ['attestation.json'] }] });
  run.write('runs/r/attestation.json', '{"signed": true}');
  await run.complete();
  await run.review('approve');
  expect(run.cli('attest')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('an artifact of the phase one'),
  });
  expect(run.read('runs/r/attestation.json')).toBe('{"signed": true}');
});

test.skipIf(!HAS_ACTIONLINT)('init writes a file for GitHub Actions that actionlint passes', () => {
  const place = project().commit();
  place.cli(['init', 'blank', 'my flow', '--github']);
  expect(place.read('.github/workflows/runthrough.yml')).toContain('WORKFLOW: "./my flow"');
  expect(place.read('.github/workflows/runthrough.yml')).toContain('package-manager-cache: false');
  const { status, stdout } = spawnSync('actionlint', { cwd: place.root, encoding: 'utf8' });
  expect([status, stdout]).toEqual([0, '']);
});

test("the Actions file is written at the repository's root, and works in the project's folder", () => {
  const place = project({ 'app/runthrough.yaml': '' }).commit();
  place.cli('init blank flow --github', { cwd: 'app' });
  expect(place.read('.github/workflows/runthrough.yml')).toMatch(/working-directory: ".\/app".*WORKFLOW: ".\/flow"/s);
});

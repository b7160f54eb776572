// The two promises of docs/reference/compatibility.md, held against what each release stored.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { HAS_SANDBOX } from '../../scripts/programs.js';
import { walk } from '../../src/base/fs/files.ts';
import { STATUSES } from '../../src/engine/state.ts';
import { Runtime, serveReview } from '../../src/index.ts';
import { listFiles } from '../releases/file-list.js';
import { projectWithWorktrees, RELEASES, storedJson, storedProject } from '../releases/restore.js';
import { ENV, project, ROOT, withSandboxIfAny, worktreeOf } from '../support/project.js';

const versions = readdirSync(RELEASES).filter((name) => /^\d/.test(name));
const by = { name: 'lead' };

function copyOf(version) {
  const place = storedProject(version);
  return { ...place, runtime: new Runtime({ root: place.root, env: ENV }) };
}

/**
 * Every file's bytes, but for git's, the database's cache, and bookkeeping that is written anew. State goes by the name
 * that it had in the project's tree, wherever it is now.
 */
function filesOf({ root, path }) {
  const names = [...walk(root, (name) => name !== 'database')].filter(
    (name) => !/^\.git\/(?!runthrough\/)|\/settled$|runthrough\/\.gitignore$/.test(name),
  );
  return Object.fromEntries(names.map((name) => [name.replace(/^\.git\//, '.'), readFileSync(path(name), 'latin1')]));
}

describe.each(versions)('what %s stored', (version) => {
  const stored = (name) => readFileSync(join(RELEASES, version, name), 'utf8');

  test('gives all that it gave, and stays as it is', () => {
    const place = copyOf(version);
    const before = filesOf(place);
    const said = storedJson(`${version}/said.json`, place.folders);
    expect(said.list.map(({ status }) => status)).toEqual(expect.arrayContaining([...STATUSES]));
    for (const [question, answer] of Object.entries(said)) expect(place.json(question), question).toMatchObject(answer);
    expect(filesOf(place)).toMatchObject(before);
  });

  test('has runs that go on from each status, and keep their archives', async () => {
    const { runtime, write, read } = withSandboxIfAny(copyOf(version));
    const NEXT = {
      working: { kind: 'skip' },
      in_review: { kind: 'approve' },
      asked: { kind: 'reply', text: '2025' },
      choosing: { kind: 'answer', answer: { choose: ['town'] } },
      halted: { kind: 'reopen', phase: 'plan' },
      complete: { kind: 'reopen', phase: 'build' },
    };
    for (const [id, command] of Object.entries(NEXT))
      expect(await runtime.execute(id, { ...command, by }), id).toMatchObject({ outcome: 'accepted' });

    // Since 0.2.0 a run pins its sandbox, and its gate's command needs one.
    if (version !== '0.1.0' && !HAS_SANDBOX) return;
    write('runs/working/plan.md', 'Lost');
    await runtime.execute('working', { kind: 'restore', by });
    write('runs/working/plan.md', read('runs/working/plan.md').replace('[ ]', '[x]'));
    await runtime.execute('working', { kind: 'complete' });
    await runtime.execute('working', { kind: 'approve', by });
    expect(await runtime.verify('working', { complete: true })).toEqual([]);
    const archived = (await runtime.log('working')).filter(({ event }) => event === 'phase.reopened');
    expect(read(`.git/runthrough/runs/working/archive/${archived[0].seq}/notes.md`)).toContain('Some notes');
  });

  test('has a recording that passes, a tape to record anew, and an attestation that holds alone', () => {
    const place = copyOf(version);
    expect(place.json('test scenarios/recorded')).toMatchObject({ passed: 1, failed: 0 });
    expect(place.json('record working --out scenarios/anew --with-private')).toMatchObject({ status: 'passed' });
    place.git('add', '--all', ':!scenarios', ':!memory.jsonl');
    place.git('commit', '-m', 'Share');
    const checkout = project();
    checkout.git('clone', '--quiet', place.root, '.');
    expect(checkout.json('verify complete --complete')).toMatchObject({ ok: true });
  });

  test('has an index and a memory that are used', () => {
    const place = copyOf(version);
    expect(place.json('sql index')).toMatchObject({ values: 3, read: [] });
    expect(place.cli('sql search zurich --kind values').stdout).toContain('Zürich');
    expect(place.cli('sql search town --kind memory').stdout).toContain('Villages are left out');
  });

  test("has an agent's transcript that the page shows", async () => {
    const server = await serveReview(copyOf(version).runtime, { port: 0, by });
    onTestFinished(() => server.close());
    const answer = await fetch(`http://127.0.0.1:${server.port}/api/runs/in_review/activity?token=${server.token}`);
    const { usage, events } = await answer.json();
    expect([usage.turns, events.map(({ kind }) => kind)]).toEqual([3, ['session', 'tool', 'tool', 'text']]);
  });

  test('names no command or flag that is gone', () => {
    const flagsIn = (reference) =>
      reference
        .split('\n### ')
        .slice(1)
        .flatMap((entry) => {
          const [command] = entry.split('\n');
          return [command, ...[...entry.matchAll(/^\| `[^`]*?(--[\w-]+)/gm)].map(([, flag]) => `${command} ${flag}`)];
        });
    const now = flagsIn(readFileSync(join(ROOT, 'docs/reference/commands.md'), 'utf8'));
    expect(flagsIn(stored('commands.md')).filter((one) => !now.includes(one))).toEqual([]);
  });
});

describe.each(versions.slice(1))('what else %s stored', (version) => {
  test('has a review in a worktree, whose snapshot still holds', async () => {
    const place = copyOf(version);
    const tree = worktreeOf(place, 'built');
    tree.write('src/count.txt', 'Four towns\n');
    expect((await place.runtime.evidence('built')).drifted).toEqual(['src/count.txt']);
    tree.write('src/count.txt', 'Three towns\n');
    expect(place.json('approve built').status).toBe('complete');
    expect(place.git('show', 'runthrough/built:src/count.txt')).toBe('Three towns\n');
  });

  test('has children that finish, and a query that was saved', () => {
    const place = withSandboxIfAny(copyOf(version));
    place.write('runs/parallel/reviews/right/review.md', 'No findings\n');
    for (const words of ['complete parallel.right', 'complete for_each.2']) expect(place.cli(words).status).toBe(0);
    expect(place.json('advance parallel').phase).toBe('build');
    expect(place.json('advance for_each').status).toBe('awaiting_review');
    const tree = worktreeOf(place, 'for_each');
    expect([tree.read('src/towns.txt'), tree.read('src/villages.txt')]).toEqual(['Three\n', 'None\n']);
    expect(place.cli('sql search towns --kind memory').stdout).toContain("name = 'Porto'");
  });
});

describe('the worktree runs that 0.1.0 left', () => {
  const IDS = ['working', 'in_review', 'complete'];
  const stored = (name) => storedJson(`0.1.0/worktrees/${name}.json`);

  function cloneOf(place, id) {
    const checkout = project();
    checkout.git('clone', '--quiet', '--no-local', '--single-branch', '--branch', `runthrough/${id}`, place.root, '.');
    return checkout;
  }

  test('give the same answers, but for the path of a worktree', () => {
    const place = projectWithWorktrees();
    for (const [question, answer] of Object.entries(stored('said'))) {
      if (answer.worktree) answer.worktree.path = expect.stringMatching(`^${ENV.XDG_STATE_HOME}/.*/${answer.id}$`);
      expect(place.json(question), question).toMatchObject(answer);
    }
  });

  test('lose no file, commit or uncommitted change when they move', () => {
    const place = projectWithWorktrees();
    const isOwn = (path) => !/^\.(git|runthrough)$/.test(path);
    const contents = (runs, trees) => ({
      project: listFiles(place.root, isOwn),
      runs: listFiles(place.path(runs)),
      trees: trees.map((tree) => listFiles(tree, isOwn)),
      changes: Object.fromEntries(
        trees.map((tree, at) => [IDS[at], place.git('-C', tree, 'status', '--short', '-uall')]),
      ),
      branches: place.git('for-each-ref', 'refs/heads'),
    });
    const before = contents(
      '.runthrough/runs',
      IDS.map((id) => place.path(`.runthrough/worktrees/${id}`)),
    );
    expect(before.changes).toEqual(stored('git-status'));
    const moved = IDS.map((id) => worktreeOf(place, id).root);
    expect(contents('.git/runthrough/runs', moved)).toEqual(before);
    expect(existsSync(place.path('.runthrough'))).toBe(false);
  });

  test.each([
    ['working', [...Array(6).fill('complete'), 'approve']],
    ['in_review', ['approve']],
    ['complete', ['reopen --phase sign-off', 'complete', 'approve']],
  ])('go on until a clone verifies them: %s', (id, commands) => {
    const place = withSandboxIfAny(projectWithWorktrees());
    const tree = worktreeOf(place, id);
    const tasks = `runs/${id}/tasks.md`;
    tree.write(tasks, tree.read(tasks).replace('[ ]', '[x]'));
    for (const command of [...commands, 'verify --complete', 'attest']) {
      const { status, stdout, all } = place.cli(`${command} ${id} --json`);
      expect(status, `${command}: ${all}`).toBe(0);
      const { phase } = JSON.parse(stdout);
      if (phase?.endsWith('-review')) tree.write(`runs/${id}/${phase}.md`, '- [x] No findings\n');
    }
    const checkout = cloneOf(place, id);
    expect(checkout.json(`verify ${id} --complete`)).toMatchObject({ ok: true });
    expect(checkout.git('ls-files', 'src', '*.log')).toBe('src/greet.cjs\nsrc/whom.cjs\n');
    // The commits of 0.1.0 are still on the branch.
    expect(checkout.git('log', '--format=%s')).toContain('requirements: Greet everyone');
  });

  test('keep the review from approving code that has changed since', () => {
    const place = withSandboxIfAny(projectWithWorktrees());
    worktreeOf(place, 'in_review').write('src/whom.cjs', "module.exports = 'nobody';\n");
    expect(place.cli('approve in_review')).toMatchObject({ status: 1, all: expect.stringContaining('src/whom.cjs') });
  });

  test('have an attestation that holds in a clone, until the code changes', () => {
    const checkout = cloneOf(projectWithWorktrees(), 'complete');
    expect(checkout.json('verify complete --complete')).toMatchObject({ ok: true });
    checkout.write('src/whom.cjs', "module.exports = 'nobody';\n");
    expect(checkout.cli('verify complete --complete')).toMatchObject({
      status: 1,
      all: expect.stringContaining('src/whom.cjs'),
    });
  });

  test('can be synced, merged and cleaned up', () => {
    const place = withSandboxIfAny(projectWithWorktrees());
    place.write('README.md', 'A colleague wrote this.\n');
    place.git('add', 'README.md');
    place.git('commit', '-m', 'Add a README');
    // The review of 0.1.0 has only the hashes of its files, which cannot be carried over to another base.
    for (const id of ['working', 'in_review'])
      expect(place.json(`sync ${id}`), id).toMatchObject({ status: 'working', phase: 'implementation' });
    const [working, complete] = ['working', 'complete'].map((id) => worktreeOf(place, id));
    expect([working.read('README.md'), working.read('src/whom.cjs')]).toEqual([
      'A colleague wrote this.\n',
      "module.exports = 'everyone';\n",
    ]);
    place.git('merge', '--no-edit', 'runthrough/complete');
    expect([place.cli('clean complete').status, existsSync(complete.root)]).toEqual([0, false]);
    expect(place.json('verify complete --complete')).toMatchObject({ ok: true });
    place.git('branch', '--force', 'runthrough/complete');
    expect(place.json('verify complete --complete').flaws).toMatchObject([{ kind: 'changed', path: 'README.md' }]);
  });
});

describe('a newer format is refused by that name, and untouched:', () => {
  const LEDGER = '.git/runthrough/runs/in_review/ledger.jsonl';
  const VERSION = ['schema_version: 1', 'schema_version: 2'];
  test.each([
    [LEDGER, 'approve in_review', ['"format":1', '"format":2']],
    ['runs/complete/attestation.json', 'verify complete --complete', [/"format": ?2/, '"format": 3']],
    ['workflow.yaml', 'start . Task', VERSION],
    ['runthrough.yaml', 'start . Task', [/^/, 'schema_version: 2\n']],
    ['workspace.yaml', 'sql index', VERSION],
    ['scenarios/recorded/scenario.yaml', 'test --update', VERSION],
    ['memory.jsonl', 'sql memory list', ['"format":1', '"format":2']],
    ['values.bin', 'sql index', [/values \d+/, 'values 99']],
  ])('%s', (name, command, [now, later]) => {
    const place = copyOf(versions.at(-1));
    const file = name === 'values.bin' ? [...walk(place.root)].find((path) => path.endsWith(name)) : name;
    const text = readFileSync(place.path(file), 'latin1');
    place.write(file, Buffer.from(text.replace(now, later), 'latin1'));
    if (name.endsWith('attestation.json')) rmSync(place.path('.git/runthrough/runs'), { recursive: true });
    const before = filesOf(place);
    const { status, all } = place.cli(command);
    expect([status > 0, all]).toEqual([true, expect.stringMatching(/newer release.*Upgrade Runthrough/s)]);
    expect(filesOf(place)).toMatchObject(before);
  });

  test('such a run hides no other', () => {
    const place = copyOf(versions.at(-1));
    place.write(LEDGER, place.read(LEDGER).replace('"format":1', '"format":2'));
    const statuses = Object.fromEntries(place.json('list').map(({ id, status }) => [id, status]));
    expect(statuses).toMatchObject({ in_review: 'newer', working: 'working' });
  });
});

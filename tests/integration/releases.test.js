// The two promises of docs/reference/compatibility.md, held against what each release stored.
import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { walk } from '../../src/base/fs/files.ts';
import { STATUSES } from '../../src/engine/state.ts';
import { Runtime, serveReview } from '../../src/index.ts';
import { beginHistory } from '../releases/history.js';
import { ENV, project, ROOT, withSandboxIfAny } from '../support/project.js';

const RELEASES = join(ROOT, 'tests/releases');
const versions = readdirSync(RELEASES).filter((name) => /^\d/.test(name));
const by = { name: 'lead' };

function copyOf(version) {
  const place = project();
  cpSync(join(RELEASES, version, 'project'), place.root, { recursive: true });
  // 0.1.0 had not committed its settings, and kept its state in the project's tree.
  if (version === '0.1.0') beginHistory(place.root, 'workflow.yaml');
  else {
    beginHistory(place.root);
    cpSync(join(RELEASES, version, 'state'), place.path('.git/runthrough'), { recursive: true });
  }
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
    const said = JSON.parse(stored('said.json').replaceAll('"/project', `"${place.root}`));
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

describe('a newer format is refused by that name, and untouched:', () => {
  const LEDGER = '.git/runthrough/runs/in_review/ledger.jsonl';
  const VERSION = ['schema_version: 1', 'schema_version: 2'];
  test.each([
    [LEDGER, 'approve in_review', ['"format":1', '"format":2']],
    ['runs/complete/attestation.json', 'verify complete --complete', ['"format": 1', '"format": 3']],
    ['workflow.yaml', 'start . Task', VERSION],
    ['runthrough.yaml', 'start . Task', [/^/, 'schema_version: 2\n']],
    ['workspace.yaml', 'sql index', VERSION],
    ['scenarios/recorded/scenario.yaml', 'test --update', VERSION],
    ['memory.jsonl', 'sql memory list', ['"format": 1', '"format": 2']],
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

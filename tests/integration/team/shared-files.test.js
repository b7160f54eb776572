// A run's files follow it from clone to clone.
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { HAS_LFS } from '../../../scripts/programs.js';
import { dropUnusedCopies } from '../../../src/workers/upkeep.ts';
import { CHILD_FILES, look } from '../../support/children.js';
import { BUILD, PLAN, POSTGRES_URL, team } from '../../support/team.js';
import { pushTo } from '../../support/tracked.js';

const textIn = async (member, path, id) => readFileSync(join(await member.top(id), path), 'utf8');
const flawsIn = (member, id = 'r') => member.runtime().verify(id, { complete: true });
const AUTO_PLAN = { ...PLAN, advance: 'auto' };

describe.runIf(POSTGRES_URL)('with a shared store', () => {
  test('new files past the limit are refused, and the run goes on without them', async () => {
    const ann = await (await team([AUTO_PLAN, BUILD])).join('ann');
    await ann.start();
    await ann.submit({ 'runs/r/plan.md': 'A plan\n' });
    const big = join(await ann.top(), 'src/big');
    for (const name of ['a', 'b']) ann.write(join(big, name), randomBytes(51 * 2 ** 20));
    expect(ann.cli('complete r')).toMatchObject({ status: 2, all: expect.stringContaining('over 100 MB') });
    rmSync(big, { recursive: true });
    expect((await ann.submit({ 'src/small.js': 'small\n' })).outcome).toBe('accepted');
  });

  test('each step of a run can be taken in another clone, and origin sees none of it', async () => {
    const { join: member, origin } = await team([PLAN, BUILD], {
      files: { 'src/old.js': 'old\n', '.gitignore': '.env\n' },
    });
    const [ann, ben, cy] = [await member('ann'), await member('ben'), await member('cy')];
    await ann.start();
    await ben.submit({ 'runs/r/plan.md': '# Größe\r\n' });
    expect((await cy.runtime().evidence('r')).artifacts).toEqual([
      { path: 'plan.md', text: expect.stringContaining('Größe') },
    ]);
    expect((await cy.act('approve')).outcome).toBe('accepted');
    const top = await ann.top();
    rmSync(join(top, 'src/old.js'));
    ann.write(join(top, 'src/run.sh'), 'true\n');
    chmodSync(join(top, 'src/run.sh'), 0o755);
    ann.write(join(top, '.env'), 'KEY=a-dummy-secret\n');
    await ann.submit({ 'src/new.bin': Buffer.of(0, 255, 1) });
    const { diff, drifted } = await ben.runtime().evidence('r');
    expect([diff, drifted]).toEqual([expect.stringMatching(/new\.bin.*old\.js.*run\.sh/s), undefined]);
    await ben.act('request_changes', { note: 'More' });
    await cy.submit({ 'src/more.js': 'more\n' });
    expect((await ben.runtime().evidence('r')).changes.files).toEqual(['src/more.js']);
    await ben.act('approve');

    const fresh = await member('fresh');
    expect(fresh.cli('verify r --complete').status).toBe(0);
    const copy = await fresh.top();
    expect([existsSync(join(copy, '.env')), statSync(join(copy, 'src/run.sh')).mode & 0o100]).toEqual([false, 0o100]);
    for (const one of [ann, cy, fresh]) {
      expect(await flawsIn(one)).toEqual([]);
      expect(one.git('rev-parse', 'runthrough/r')).toBe(ben.git('rev-parse', 'runthrough/r'));
      expect(one.git('-C', await one.top(), 'status', '--porcelain')).toBe('');
    }
    expect(origin.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/trunk\n');
    expect(cy.json('record r --out scenario')).toMatchObject({ status: 'passed' });
  });

  test('a review that someone else has replaced is not approved unseen', async () => {
    const { join: member } = await team([PLAN, BUILD]);
    const [ann, ben] = [await member('ann'), await member('ben')];
    await ann.start();
    await ann.submit({ 'runs/r/plan.md': 'Plan' });
    expect(ben.json('approve r')).toMatchObject({ outcome: 'accepted' });
    await ann.submit({ 'src/a.js': 'a\n' });
    expect(ann.json('approve r')).toMatchObject({ outcome: 'refused', code: 'stale' });
    expect(ann.json(`approve r --review ${ann.json('status r').review.id}`)).toMatchObject({ status: 'complete' });
    expect(ben.cli('status r').stdout).toContain('git merge runthrough/r');
    ben.git('merge', 'runthrough/r');
    expect(ben.cli('status r').stdout).toMatch(/has been merged.*runthrough clean r/s);
  });

  test('private artifacts and archives travel, also where git ignores the artifacts', async () => {
    const hidden = { id: 'hide', role: 'tester', artifacts_out: ['key.md'], private: ['key.md'] };
    const { join: member } = await team([PLAN, hidden], { files: { '.gitignore': 'runs/\n' } });
    const [ann, ben] = [await member('ann'), await member('ben')];
    await ann.start();
    await ann.submit({ 'runs/r/plan.md': 'Plan' });
    await ben.act('approve');
    await ann.submit({ '.runthrough/runs/r/private/key.md': 'The key' });
    expect(await ben.runtime().artifact('r', 'key.md')).toBe('The key');
    const { entries } = await ben.act('reopen', { phase: 'plan' });
    const { state_dir } = await ann.runtime().status('r');
    expect(await ann.runtime().artifact('r', 'key.md')).toBeUndefined();
    expect(readFileSync(join(state_dir, `archive/${entries[0].seq}/key.md`), 'utf8')).toBe('The key');
  });

  test('an edit in one clone renews the review for all, and one that a pull overwrites is kept', async () => {
    const { join: member } = await team([PLAN, BUILD]);
    const [ann, ben] = [await member('ann'), await member('ben')];
    await ann.start();
    await ann.submit({ 'runs/r/plan.md': 'First' });
    ann.write(join(await ann.top(), 'runs/r/plan.md'), 'From Ann');
    ben.write(join(await ben.top(), 'runs/r/plan.md'), 'From Ben');
    expect((await ben.act('approve')).outcome).toBe('blocked');
    expect(await textIn(ann, 'runs/r/plan.md')).toBe('From Ben');
    const { state_dir } = await ann.runtime().status('r');
    expect(ann.git('-C', state_dir, 'grep', '--no-index', '-h', 'From Ann', '--', 'discarded')).toBe('From Ann\n');
  });

  test('a base that was never pushed travels, and a later one is fetched and synced', async () => {
    const { join: member, origin } = await team([BUILD]);
    const [ann, ben, cy] = [await member('ann'), await member('ben'), await member('cy')];
    pushTo(origin, { 'pushed.txt': 'pushed' });
    ann.git('pull', '--quiet');
    ann.write('local.txt', 'local');
    ann.commit();
    await ann.start();
    await ben.submit({ 'src/a.js': 'a\n' });
    expect([await textIn(ben, 'pushed.txt'), await textIn(ben, 'local.txt')]).toEqual(['pushed', 'local']);
    ann.git('push', '--quiet');
    pushTo(origin, { 'later.txt': 'later' });
    expect((await ben.runtime().sync('r')).outcome).toBe('accepted');
    expect(await textIn(cy, 'later.txt')).toBe('later');
    expect((await cy.act('approve')).outcome).toBe('accepted');
    expect(await flawsIn(ann)).toEqual([]);
  });

  test.runIf(HAS_LFS)('a file that git-lfs keeps travels', async () => {
    const { join: member } = await team([BUILD], { files: { '.gitattributes': '*.bin filter=lfs -text\n' } });
    const [ann, ben] = [await member('ann'), await member('ben')];
    for (const one of [ann, ben]) one.git('lfs', 'install', '--local');
    await ann.start();
    await ann.submit({ 'src/model.bin': 'Weights' });
    expect(await textIn(ben, 'src/model.bin')).toBe('Weights');
  });

  test('a run with no worktree is reviewed anywhere, and worked on only where it began', async () => {
    const { join: member } = await team([PLAN, BUILD]);
    const [ann, ben] = [await member('ann'), await member('ben')];
    await ann.start({ worktree: false });
    await ann.submit({ 'runs/r/plan.md': 'Plan' });
    expect((await ben.act('approve')).outcome).toBe('accepted');
    for (const result of [await ben.submit({}), await ben.act('queue')])
      expect(result.reasons[0]).toContain('where it began');
    await ann.submit({ 'src/a.js': 'a\n' });
    expect(ann.read('runs/r/plan.md')).toContain('approved');
    expect((await ben.runtime().evidence('r')).diff).toContain('+a');
    expect((await ben.act('approve')).outcome).toBe('accepted');
    expect([await flawsIn(ann), await flawsIn(ben), ben.git('status', '--porcelain')]).toEqual([[], [], '']);
    expect((await ann.act('queue')).code).toBe('wrong_status');
  });

  test('children that share a checkout work in different clones at the same time', async () => {
    const reviews = { id: 'reviews', parallel: { a: look('speed'), b: look('safety') }, advance: 'auto' };
    const { join: member } = await team([AUTO_PLAN, reviews], { files: CHILD_FILES });
    const [ann, ben, cy] = [await member('ann'), await member('ben'), await member('cy')];
    await ann.start();
    await ann.submit({ 'runs/r/plan.md': 'Plan' });
    await Promise.all([
      ben.submit({ 'runs/r/reviews/a/notes.md': 'A' }, 'r.a'),
      cy.submit({ 'runs/r/reviews/b/notes.md': 'B' }, 'r.b'),
    ]);
    await ann.runtime().advance('r');
    for (const one of [ann, ben, cy]) expect(await flawsIn(one)).toEqual([]);
    expect(ben.git('ls-tree', '-r', '--name-only', 'runthrough/r', 'runs/r/reviews')).toBe(
      'runs/r/reviews/a/notes.md\nruns/r/reviews/b/notes.md\n',
    );
  });

  test.each([1, 2])('children that write, %i at a time, are merged from different clones', async (concurrency) => {
    const each = { id: 'each', for_each: { items: 'plan.md', workflow: 'work.yaml', concurrency }, advance: 'auto' };
    const { join: member } = await team([AUTO_PLAN, each], { files: CHILD_FILES });
    const [ann, ben, cy] = [await member('ann'), await member('ben'), await member('cy')];
    await ann.start();
    await ann.submit({ 'runs/r/plan.md': '- [ ] One\n- [ ] Two\n' });
    await ben.submit({ 'src/one.js': '1\n', 'src/both.js': 'one\n' }, 'r.1');
    await cy.submit({ 'src/two.js': '2\n', 'src/both.js': 'two\n' }, 'r.2');
    if (concurrency === 2) {
      expect(await textIn(ben, 'src/both.js', 'r.2')).toContain('<<<<<<<');
      await ben.submit({ 'src/both.js': 'two\n' }, 'r.2');
    }
    await ann.runtime().advance('r');
    for (const one of [ann, ben, cy]) {
      expect(await flawsIn(one)).toEqual([]);
      expect(await Promise.all(['one', 'two', 'both'].map((name) => textIn(one, `src/${name}.js`)))).toEqual([
        '1\n',
        '2\n',
        'two\n',
      ]);
      expect(one.git('worktree', 'list')).not.toMatch(/r\.\d/);
    }
  });

  test('the unsaved work of a supervisor that lost its lease is set aside, and it can record nothing', async () => {
    const { join: member, database } = await team([BUILD]);
    const [ann, ben] = [await member('ann'), await member('ben')];
    await ann.start();
    const [stale, next] = [ann.runtime(), ben.runtime()];
    await Promise.all([stale, next].map((one) => one.handle('r').open()));
    const overtaken = stale.handle('r').asSupervisor(async () => {
      await stale.write('r', 'src/saved.js', 'saved');
      await stale.handle('r').saveFiles();
      await stale.write('r', 'src/stale.js', 'stale');
      await expect(next.handle('r').asSupervisor(async () => {})).rejects.toThrow('is already running r');
      await database.query("update runthrough.leases set expires = now() where name = 'supervisor'");
      await next.handle('r').asSupervisor(() => next.write('r', 'src/next.js', 'next'));
      await expect(stale.handle('r').requireLeases()).rejects.toThrow('taken over');
      await stale.execute('r', { kind: 'complete' });
    });
    await expect(overtaken).rejects.toThrow('taken over');
    await ann.submit({});
    const { diff } = await ben.runtime().evidence('r');
    expect([...diff.matchAll(/^\+\+\+ b\/(.*)/gm)].map(([, path]) => path)).toEqual(['src/next.js', 'src/saved.js']);
    const [kept] = ann.git('for-each-ref', '--format=%(objectname)', 'refs/runthrough/discarded').split('\n');
    expect(ann.git('show', `${kept}:src/stale.js`)).toBe('stale');
  });

  test('a copy that is unused is removed unless it has changes, and comes back when it is needed', async () => {
    const { join: member } = await team([BUILD]);
    const [ann, ben] = [await member('ann'), await member('ben')];
    await ann.start();
    await ben.submit({ 'src/a.js': 'a\n' });
    const sweep = async (one) => {
      const { state_dir, worktree } = await one.runtime().status('r');
      utimesSync(join(state_dir, 'synced.json'), 0, 0);
      await dropUnusedCopies(one.runtime());
      return existsSync(worktree.path);
    };
    expect([await sweep(ann), await sweep(ben)]).toEqual([true, false]);
    ben.write(join(await ben.top(), 'src/a.js'), 'edited\n');
    expect(await sweep(ben)).toBe(true);
    await ann.act('approve');
    expect(ann.cli('clean').stdout).toContain('r: removed its worktree');
    expect(await flawsIn(ann)).toEqual([]);
  });

  test("a clone's own branch of the same name is left alone, and a path in the store cannot leave its folder", async () => {
    const { join: member, database } = await team([PLAN]);
    const [ann, ben, cy] = [await member('ann'), await member('ben'), await member('cy')];
    await ann.start();
    await ann.submit({ 'runs/r/plan.md': 'Plan' });
    ben.git('branch', 'runthrough/r', ben.git('commit-tree', '-m', 'Mine', 'HEAD^{tree}').trim());
    expect(ben.cli('status r')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('git branch --move runthrough/r old-r'),
    });
    await database.query(
      `update runthrough.blobs set data = convert_to(replace(convert_from(data, 'UTF8'), '"plan.md"', '"../../../x"'), 'UTF8') where name = 'checkpoint.json'`,
    );
    expect(cy.cli('status r')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('"../../../x", which is outside'),
    });
  });
});

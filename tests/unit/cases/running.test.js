import { fileURLToPath } from 'node:url';
import { DriverError, defineStep, memoryDriver, registerCases, runCase, storeDriver } from 'runthrough/cases';
import { describe, expect, test } from 'vitest';
import { FAULTY } from '../../support/cases/faulty-drivers.js';
import { diverges, library, opened, passes, thisLine, thrownBy, wrapped } from '../../support/cases/library.js';

test('a divergence names the step, the line, the entity and the difference', async () => {
  const { c, book } = opened({ expectation: 'E1' });
  const dune = book('Dune', { year: 1965 });
  c.commit();
  c.begin();
  c.set(c.stageVersion(dune), { year: 1966, tags: ['a'] });
  const [, line] = [c.commit(), thisLine()];
  const { divergence, report } = await runCase(c.finalize(), FAULTY['a lost update']());
  expect(divergence).toMatchObject({
    step: 7,
    kind: 'commit',
    file: fileURLToPath(import.meta.url),
    line,
    setUp: false,
  });
  expect(report).toBe(`Diverged at step 7, commit: [E1] a case
  at tests/unit/cases/running.test.js:${line}
  Book "Dune": Its properties differ.
    expected: year: 1966, tags: [ 'a' ]
    actual:   year: 1965, no tags`);
});

test('a failure inside setUp is a failed set-up, and one after it is not', async () => {
  for (const [failing, setUp] of [
    ['stage', true],
    ['commit', false],
  ]) {
    const { c, book } = opened();
    c.setUp(() => book('Dune'));
    c.commit();
    const result = await runCase(
      c.finalize(),
      wrapped(() => ({ [failing]: () => Promise.reject(new Error('Broken.')) })),
    );
    expect(result.divergence).toMatchObject({ kind: failing, setUp, cause: 'error', message: 'Broken.' });
    expect(result.report.startsWith('Set-up failed')).toBe(setUp);
  }
});

test('commit results are paired by identity', async () => {
  const outcome = async (change) => {
    const { c, book } = opened();
    book('Dune');
    book('Emma');
    c.commit();
    const commit = (real) => real.commit().then((result) => ({ ...result, saved: change(result.saved) }));
    return (
      await runCase(
        c.finalize(),
        wrapped((real) => ({ commit: () => commit(real) })),
      )
    ).divergence;
  };
  expect(await outcome((saved) => saved.toReversed())).toBeUndefined();
  expect(await outcome(([dune]) => [dune])).toMatchObject({
    entity: 'Book "Emma"',
    kind: 'commit',
    cause: 'difference',
    message: expect.stringContaining('no result'),
  });
  expect(await outcome((saved) => [...saved, { staged: 'x', saved: 'y' }])).toMatchObject({ entity: 'x' });
  const crossed = ([a, b]) => [
    { ...a, saved: b.saved },
    { ...b, saved: a.saved },
  ];
  expect(await outcome(crossed)).toMatchObject({ expected: 'title: "Dune"', actual: 'title: "Emma"' });
});

test('a commit that reports a rejection but saves something diverges', async () => {
  const { c, book, loan } = opened();
  book('Dune');
  loan('L1');
  c.commit({ status: 'rejected' });
  const driver = wrapped((real) => ({
    commit: () => real.save('Book', { title: 'Dune' }).then(() => ({ status: 'rejected', saved: [] })),
  }));
  expect(await diverges(c, driver)).toMatchObject({
    entity: 'Book "Dune"',
    message: expect.stringMatching(/rejected.*saved/),
  });
});

test.each([
  [
    'given another identity',
    (real) => ({
      commit: () =>
        real.commit().then((result) => ({
          ...result,
          saved: result.saved.map((one) => (result.saved.length > 1 ? one : { ...one, saved: 'Book 2' })),
        })),
    }),
    { kind: 'commit', entity: 'Book "Dune"', expected: 'Book 1', actual: 'Book 2' },
  ],
  [
    'found under the wrong key',
    () => ({ lookup: async () => 'Book 2' }),
    { kind: 'lookup', expected: 'Book "Dune"', actual: 'Book "Emma"' },
  ],
  [
    'staged by changing its original',
    (real) => ({ stage: (ref) => real.stage(ref).finally(() => real.set(ref, { year: 1 })) }),
    { kind: 'stage', expected: 'no year', actual: 'year: 1' },
  ],
])('an entity that is %s diverges', async (_, change, divergence) => {
  const { c, book } = opened();
  const dune = book('Dune');
  book('Emma');
  c.commit();
  c.begin();
  c.stageVersion(c.lookup('Book', c.head(dune).key));
  c.commit();
  expect(await diverges(c, wrapped(change))).toMatchObject({ cause: 'difference', ...divergence });
});

describe('matchSavedContent', () => {
  /** The store works until the second transaction begins. From then on, `change` alters what is read. */
  async function afterwards(change) {
    const { c, book, person, shelf } = opened();
    const [ada, bo, cy] = [person('Ada'), person('Bo'), person('Cy')];
    c.relate(ada, 'friends', [bo, cy]);
    c.relate(c.relate(book('Dune'), 'authors', [ada, bo]), 'shelf', [shelf('Top')]);
    c.commit();
    c.begin();
    c.matchSavedContent();
    let begun = 0;
    const driver = wrapped((real) => ({
      begin: () => ++begun && real.begin(),
      read: (ref) => real.read(ref).then((entity) => (begun < 2 ? entity : change(entity))),
    }));
    return (await runCase(c.finalize(), driver)).divergence;
  }
  const link = (name, change) => (entity) => ({
    ...entity,
    links: { ...entity.links, [name]: change(entity.links[name] ?? []) },
  });

  test('requires equal properties', async () => {
    const extra = (entity) => ({ ...entity, properties: { ...entity.properties, extra: 1 } });
    expect(await afterwards(extra)).toMatchObject({ kind: 'matchSavedContent', expected: 'no extra' });
  });
  test('requires the same definitional members, each once', async () => {
    expect(await afterwards(link('friends', (refs) => refs.slice(1)))).toMatchObject({ actual: 'Person "Cy"' });
    expect(await afterwards(link('friends', (refs) => [...refs, ...refs]))).toMatchObject({ entity: 'Person "Ada"' });
  });
  test('checks the order only where it is declared', async () => {
    expect(await afterwards(link('friends', (refs) => refs.toReversed()))).toBeUndefined();
    expect(await afterwards(link('authors', (refs) => refs.toReversed()))).toMatchObject({
      expected: 'Person "Ada", Person "Bo"',
      actual: 'Person "Bo", Person "Ada"',
      message: expect.stringMatching(/"authors".*order/),
    });
  });
  test('ignores other links', async () => {
    expect(await afterwards(link('shelf', () => []))).toBeUndefined();
    expect(await afterwards(link('books', () => ['x']))).toBeUndefined();
  });
});

test('another error than the expected one, or a failed step that changes something, diverges', async () => {
  const build = () => {
    const { c, book } = opened();
    c.set(c.abandon(book('Dune')), { year: 1 }, { error: 'not_accessible' });
    return c;
  };
  const refusing = (code) => () => Promise.reject(new DriverError(code));
  expect(
    await diverges(
      build(),
      wrapped(() => ({ set: refusing('not_found') })),
    ),
  ).toMatchObject({ expected: 'not_accessible', actual: 'not_found' });
  const leaking = wrapped((real) => ({
    abandon: async () => {},
    set: (...args) => real.set(...args).then(refusing('not_accessible')),
  }));
  expect(await diverges(build(), leaking)).toMatchObject({ step: 4, actual: 'year: 1' });
});

test('a driver that never answers ends the case, and is not called again', async () => {
  const { c, book } = opened();
  book('Dune');
  c.commit();
  let answer;
  const calls = [];
  const driver = wrapped((real) => ({
    stage: (ref) => new Promise((resolve) => (answer = () => resolve(real.stage(ref)))),
    read: (ref) => calls.push(ref) && real.read(ref),
  }));
  expect(await diverges(c, driver, { timeoutMs: 200 })).toMatchObject({ step: 2, cause: 'no_answer' });
  answer();
  await new Promise(setImmediate);
  expect(calls).toHaveLength(1);
});

test('a case that needs what the driver lacks is refused by name, before anything is done', async () => {
  const { c, book } = opened();
  const dune = book('Dune');
  c.commit();
  c.begin();
  const [, line] = [c.stageVersion(dune), thisLine()];
  const final = c.finalize();
  for (const lack of ['versions', 'versions of Book']) {
    const driver = wrapped(() => ({ lacks: [lack] }));
    await expect(runCase(final, driver)).rejects.toThrow(
      new RegExp(`:${line}: "a case" .*step 5, stageVersion, .*${lack},`),
    );
    expect(await driver.count()).toBe(0);
  }
  expect(
    await runCase(
      final,
      wrapped(() => ({ lacks: ['versions of Person'] })),
    ),
  ).toEqual({ passed: true });
  await expect(
    runCase(
      final,
      wrapped(() => ({ lacks: ['version'] })),
    ),
  ).rejects.toThrow(/"version".*"versions"/);
});

test('cleaning up deletes what the case saved, even after a divergence, and nothing else', async () => {
  const driver = memoryDriver(library);
  await driver.save('Person', { name: 'Outside' });
  const { c, book } = opened();
  c.relate(book('Dune'), 'authors', [c.lookup('Person', 'Outside')]);
  c.commit();
  c.expectCount(9);
  await diverges(c, driver, { cleanUp: true });
  expect([await driver.count(), await driver.lookup('Person', 'Outside')]).toEqual([1, 'Person 1']);
});

test("a store's text cannot control the terminal or show a password", async () => {
  const { c, book } = opened();
  book('Dune');
  const stage = () => Promise.reject(new Error('\x1b[2Jat postgres://user:hunter22@db\x07'));
  const { report } = await runCase(
    c.finalize(),
    wrapped(() => ({ stage })),
  );
  expect(report).toContain('Book "Dune": at postgres://user:[masked]@db\\u0007');
});

test('registering no cases, or an unfinalized one, is refused', () => {
  const driver = () => memoryDriver(library);
  expect(() => registerCases(test, [], driver)).toThrow('no cases');
  expect(() => registerCases(test, [opened().c], driver)).toThrow('finalize()');
});

describe('a custom step', () => {
  const reprint = defineStep({
    name: 'reprint',
    add(fixture, book) {
      const { key, properties } = fixture.source(book, ['saved']);
      if (properties.year === undefined) fixture.fails('undated', 'it has no year');
      fixture.changes((draft) => draft.properties.year++);
      return { title: key };
    },
    execute: ({ driver }, { title }) => driver.reprint(title),
  });
  const reprinting = (by) =>
    wrapped((real) => ({
      async reprint(title) {
        const { year } = (await real.read(await real.lookup('Book', title))).properties;
        if (year === undefined) throw new DriverError('undated');
        await real.save('Book', { title, year: year + by });
      },
    }));
  function withReprint() {
    const { c, book } = opened();
    const [dune, emma] = [book('Dune', { year: 1965 }), book('Emma')];
    expect(thrownBy(() => c.add(reprint, dune))).toMatchObject({
      message: expect.stringContaining('Step 5, reprint of Book "Dune"'),
      predicted: { error: 'invalid_reference' },
    });
    c.commit();
    expect(c.add(reprint, dune).expected.properties.year).toBe(1966);
    c.add(reprint, emma, { error: 'undated' });
    c.matchSavedContent();
    return c;
  }

  test('changes an entity, and is compared like any other', async () => {
    await passes(withReprint(), reprinting(1));
    expect(await diverges(withReprint(), reprinting(2))).toMatchObject({ kind: 'reprint', expected: 'year: 1966' });
  });

  test('can save an entity, delete one, and diverge', async () => {
    const sequel = defineStep({
      name: 'sequel',
      add(fixture, book) {
        const title = `${fixture.source(book, ['saved']).key} II`;
        fixture.saves('Book', (draft) => Object.assign(draft.properties, { title }));
        return title;
      },
      execute: ({ driver }, title) => driver.save('Book', { title }).then(() => driver.lookup('Book', title)),
    });
    const burn = defineStep({
      name: 'burn',
      add: (fixture, book) => fixture.source(book, ['saved']) && fixture.deletes(),
      execute: ({ driver, input }) => driver.delete(input),
    });
    const doubt = defineStep({
      name: 'doubt',
      add() {},
      execute: async (run) => run.diverge('No.', { expected: 1, actual: 'a' }),
    });
    const { c, book } = opened();
    const dune = book('Dune');
    c.commit();
    c.add(sequel, c.add(sequel, dune));
    c.add(burn, dune);
    c.expectCount(2);
    c.matchSavedContent();
    c.add(doubt);
    expect(await diverges(c, memoryDriver(library))).toMatchObject({ kind: 'doubt', expected: '1', actual: '"a"' });
  });

  test('cannot create a token, change a snapshot, or leave an entity half changed', () => {
    const { c, book } = opened();
    const dune = book('Dune', { tags: ['a'] });
    const head = c.head(dune);
    const adding = (add) => thrownBy(() => c.add(defineStep({ name: 'x', add, async execute() {} }), dune)).message;
    const changing = (edit, then = () => {}) =>
      adding((fixture) => fixture.source(dune, ['staged']) && (fixture.changes(edit) ?? then(fixture)));
    expect(adding((fixture) => fixture.source(dune, ['staged']).properties.tags.push('b'))).toContain('not extensible');
    expect(adding((fixture) => fixture.entities.add())).toContain('undefined');
    expect(adding(() => c.begin())).toContain('cannot add steps');
    expect(adding(() => dune)).toContain('not JSON');
    expect(changing((draft) => Object.assign(draft.properties, { year: 'x' }))).toMatch(/Book\.year.*integer/);
    expect(changing((draft) => draft.links.authors.push(head.entity))).toMatch(/"authors".*Person.*Book "Dune"/);
    expect(changing((draft) => draft.links.authors.push(99))).toContain('no entity 99');
    expect(
      changing(
        (draft) => draft.properties.tags.push('b'),
        (fixture) => fixture.changes(() => {}),
      ),
    ).toContain('one result');
    expect(thrownBy(() => c.add({ name: 'x', add() {}, async execute() {} })).message).toContain('defineStep()');
    expect(c.head(dune)).toBe(head);
    expect(head.properties.tags).toEqual(['a']);
  });
});

test('invalid options, and a store that lacks a method, are refused at once', () => {
  const { c } = opened();
  c.expectCount();
  const register = () =>
    registerCases(
      () => {},
      [c.finalize()],
      () => memoryDriver(library),
      { cleanup: false },
    );
  expect(register).toThrow(/"cleanup".*"cleanUp"/);
  const method = async () => {};
  const store = { create: method, read: method, update: method, delete: method, find: method };
  expect(() => storeDriver(library, store)).toThrow(/store .* inverse, count\./);
});

import { memoryDriver, runCase, unique } from 'runthrough/cases';
import { describe, expect, test } from 'vitest';
import { library, opened, passes, thrownBy } from '../../support/cases/library.js';

/** Each leaves the transaction open. */
const IN_STATE = {
  transient: ({ c }) => c.create('Book', { title: 'Dune' }),
  staged: ({ book }) => book('Dune'),
  saved({ c, book }) {
    const token = book('Dune');
    c.commit();
    c.begin();
    return token;
  },
  saved_lookup: ({ c }) => c.lookup('Book', 'Outside'),
  abandoned: ({ c, book }) => c.abandon(book('Dune')),
  deleted: (open) => open.c.delete(IN_STATE.saved(open)),
};

const [ok, invalid, readOnly, gone] = [undefined, 'invalid_reference', 'not_accessible', 'not_found'];
const WRITE = [ok, ok, readOnly, readOnly, readOnly, invalid];
const TARGET = [invalid, ok, ok, ok, invalid, invalid];
const RULES = {
  stage: [({ c }, t, options) => c.stage(t, options), [ok, invalid, invalid, invalid, invalid, invalid]],
  stageClone: [({ c }, t, options) => c.stageClone(t, 'Copy', options), [invalid, ok, ok, invalid, invalid, invalid]],
  stageVersion: [({ c }, t, options) => c.stageVersion(t, options), [invalid, invalid, ok, invalid, invalid, invalid]],
  set: [({ c }, t, options) => c.set(t, { year: 1 }, options), WRITE],
  unset: [({ c }, t, options) => c.unset(t, ['year'], options), WRITE],
  relate: [({ c }, t, options) => c.relate(t, 'authors', [], options), WRITE],
  unrelate: [({ c }, t, options) => c.unrelate(t, 'authors', [], options), WRITE],
  'relate to it': [({ book, c }, t, options) => c.relate(book(unique('B')), 'similar', [t], options), TARGET],
  'unrelate from it': [({ book, c }, t, options) => c.unrelate(book(unique('B')), 'similar', [t], options), TARGET],
  'relate a transient entity to it': [
    ({ c }, t, options) => c.relate(c.create('Book', { title: 'B' }), 'similar', [t], options),
    TARGET.with(0, ok),
  ],
  abandon: [({ c }, t, options) => c.abandon(t, options), [invalid, ok, invalid, invalid, invalid, invalid]],
  delete: [({ c }, t, options) => c.delete(t, options), [invalid, invalid, ok, invalid, invalid, gone]],
  expectRelated: [
    ({ c }, t, options) => c.expectRelated(t, 'authors', [], options),
    [ok, ok, ok, ok, invalid, invalid],
  ],
};

async function withOutsider() {
  const driver = memoryDriver(library);
  await driver.save('Book', { title: 'Outside', year: 1900 });
  return driver;
}

describe.each(Object.keys(RULES))('%s', (adder) => {
  const [add, errors] = RULES[adder];
  test.each(Object.keys(IN_STATE).map((state, at) => [state, errors[at] ?? 'success']))(
    'on %s gives %s',
    async (state, error) => {
      const open = opened();
      const token = IN_STATE[state](open);
      const before = open.c.head(token);
      expect(before.state).toBe(state);
      if (error === 'success') {
        expect(thrownBy(() => add(open, token, { error: invalid })).predicted).toEqual({});
        add(open, token);
      } else {
        expect(thrownBy(() => add(open, token)).message).toContain(`{ error: "${error}" }`);
        expect(thrownBy(() => add(open, token, { error: 'duplicate' }))).toMatchObject({
          predicted: { error },
          message: expect.stringMatching(`${error}.*duplicate`),
        });
        add(open, token, { error });
        expect(open.c.head(token)).toBe(before);
      }
      const driver = await passes(open.c, await withOutsider());
      await expect(driver.lookup('Book', 'Outside')).resolves.toBeTypeOf('string');
    },
  );
});

const keysOf = (c, token, name) => c.head(token).links[name];
const entity = (c, token) => c.head(token).entity;

test('staging makes a new entity, and leaves the transient as it was', async () => {
  const { c } = opened();
  const draft = c.create('Book', { title: 'Dune', year: 1965 });
  const staged = c.set(c.stage(draft), { year: 1966 });
  c.stage(c.set(draft, { title: 'Emma' }));
  c.commit();
  expect(c.head(draft)).toMatchObject({ state: 'transient', properties: { title: 'Emma', year: 1965 } });
  expect(c.head(staged)).toMatchObject({ state: 'saved', properties: { title: 'Dune', year: 1966 } });
  c.expectCount(2);
  await passes(c);
});

test('a clone has the properties and links, another key, and a lineage of its own', async () => {
  const { c, book, person } = opened();
  const ada = person('Ada');
  const dune = c.relate(book('Dune', { year: 1965 }), 'authors', [ada]);
  c.commit();
  c.begin();
  const copy = c.stageClone(dune, 'Copy');
  c.commit();
  c.delete(dune);
  expect(c.head(copy)).toMatchObject({ state: 'saved', properties: { title: 'Copy', year: 1965 } });
  c.expectRelated(ada, 'books', [copy]);
  await passes(c);
});

describe('a version', () => {
  async function versionAfter(change) {
    const open = opened();
    const { c, book, person } = open;
    const people = [person('Ada'), person('Bo')];
    const dune = c.relate(book('Dune', { year: 1965 }), 'authors', people);
    c.commit();
    c.begin();
    change(c, c.stageVersion(dune), people, dune);
    c.commit();
    c.expectCount(3);
    const driver = await passes(c);
    const saved = await driver.read(await driver.lookup('Book', c.head(dune).key));
    return { ...saved, head: c.head(dune) };
  }

  test.each([
    ['no change', 1, () => {}],
    ['a change that is undone', 1, (c, v) => c.set(c.set(v, { year: 1 }), { year: 1965 })],
    ['a link that is not definitional', 1, (c, v) => c.relate(v, 'similar', [v])],
    ['a property', 2, (c, v) => c.set(v, { year: 1966 })],
    ['a property removed', 2, (c, v) => c.unset(v, ['year'])],
    ['a new key', 2, (c, v) => c.set(v, { title: 'Dune II' })],
    ['a definitional link', 2, (c, v, [ada]) => c.unrelate(v, 'authors', [ada])],
    ['a new order', 2, (c, v, [ada]) => c.relate(c.unrelate(v, 'authors', [ada]), 'authors', [ada])],
  ])('with %s leaves version %i', async (_, version, change) => {
    expect((await versionAfter(change)).version).toBe(version);
  });

  test('of several, the last with a change is saved', async () => {
    const { properties, version } = await versionAfter((c, first, _, dune) => {
      c.set(first, { year: 1 });
      c.set(c.stageVersion(dune), { year: 2 });
      c.stageVersion(dune);
    });
    expect([properties.year, version]).toEqual([2, 2]);
  });

  test('replaces the lineage for every token only once it commits', async () => {
    const { c, book } = opened();
    const dune = book('Dune', { year: 1965 });
    c.commit();
    c.begin();
    const next = c.set(c.stageVersion(dune), { year: 1966 });
    expect([c.head(dune).properties.year, c.head(next).state]).toEqual([1965, 'staged']);
    c.commit();
    expect(c.head(dune)).toBe(c.head(next));
    c.delete(next);
    c.delete(dune, { error: 'not_found' });
    await passes(c);
  });

  test('is deleted with its lineage, even while it is staged', async () => {
    const { c, book } = opened();
    const dune = book('Dune');
    c.commit();
    c.begin();
    const next = c.stageVersion(dune);
    c.delete(dune);
    c.delete(next, { error: 'not_found' });
    c.commit();
    c.expectCount(0);
    await passes(c);
  });
});

test('abandoning drops that entity alone from staged links', async () => {
  const { c, book, person } = opened();
  const [ada, bo, cy] = ['Ada', 'Bo', 'Cy'].map((name) => person(name));
  const dune = c.relate(book('Dune'), 'authors', [ada, bo, cy]);
  const draft = c.relate(c.create('Book', { title: 'Emma' }), 'authors', [bo]);
  c.abandon(bo);
  expect(keysOf(c, dune, 'authors')).toEqual([entity(c, ada), entity(c, cy)]);
  c.expectRelated(draft, 'authors', [bo]);
  c.expectRelated(c.stage(draft), 'authors', []);
  c.commit();
  c.lookup('Person', 'Bo', { error: 'not_found' });
  c.expectCount(4);
  await passes(c);
});

test('a single relationship holds the last target', async () => {
  const { c, book, shelf } = opened();
  const [top, low] = [shelf('Top'), shelf('Low')];
  const dune = c.relate(c.relate(book('Dune'), 'shelf', [top]), 'shelf', [low]);
  expect(thrownBy(() => c.relate(dune, 'shelf', [top, low])).message).toMatch(/Book.shelf .*single/);
  c.commit();
  c.expectRelated(top, 'books', []);
  c.expectRelated(low, 'books', [dune]);
  await passes(c);
});

test('after a commit, staging and committing need a begin, and deleting does not', async () => {
  const { c, book } = opened();
  const dune = book('Dune');
  c.commit();
  const error = 'transaction_closed';
  c.stage(c.create('Book', { title: 'Emma' }), { error });
  c.stageClone(dune, 'Copy', { error });
  c.stageVersion(dune, { error });
  c.commit({ error });
  c.delete(dune);
  await passes(c);
});

test('a begin strands what was staged: it is never saved, cannot be linked to, and holds no key', async () => {
  const { c, book, person } = opened();
  const ada = person('Ada');
  const draft = c.relate(c.create('Book', { title: 'Emma' }), 'authors', [ada]);
  c.begin();
  c.relate(book('Dune'), 'authors', [ada], { error: 'cross_transaction' });
  c.stage(draft, { error: 'cross_transaction' });
  person('Ada');
  c.commit();
  expect(c.head(ada).state).toBe('staged');
  c.expectCount(2);
  await passes(c);
});

test('a key is held by a staged, saved or looked-up entity of that type, and is freed with it', async () => {
  const { c, book, person } = opened();
  const taken = (title) => c.stage(c.create('Book', { title }), { error: 'duplicate' });
  const dune = book('Dune');
  person('Dune');
  taken('Dune');
  c.set(book('Emma'), { title: 'Dune' }, { error: 'duplicate' });
  c.abandon(book('Kim'));
  book('Kim');
  c.commit();
  c.begin();
  taken('Dune');
  taken('Outside');
  c.lookup('Book', 'Outside');
  expect(thrownBy(() => book('Outside')).predicted).toEqual({ error: 'duplicate' });
  c.delete(dune);
  const again = book('Dune');
  c.commit();
  c.delete(dune, { error: 'not_found' });
  expect(c.head(again).state).toBe('saved');
  c.expectCount(4);
  await passes(c, await withOutsider());
});

test('a rejected commit changes no entity, and leaves the transaction open', async () => {
  const { c, book, loan } = opened();
  const [dune, lent] = [book('Dune'), loan('L1')];
  const before = [c.head(dune), c.head(lent)];
  expect(thrownBy(() => c.commit()).message).toMatch(/Loan "L1".*required.*"due"/);
  c.commit({ status: 'rejected' });
  expect(c.head(dune)).toBe(before[0]);
  expect(c.head(lent)).toBe(before[1]);
  c.expectCount(0);
  c.set(lent, { due: 'May' });
  expect(thrownBy(() => c.commit({ status: 'rejected' })).predicted).toEqual({ status: 'complete' });
  c.commit();
  c.expectCount(2);
  await passes(c);
});

test('an incomplete commit saves all but the link to a deleted entity', async () => {
  const { c, book, person } = opened();
  const [ada, bo] = [person('Ada'), person('Bo')];
  c.commit();
  c.begin();
  const dune = c.relate(book('Dune'), 'authors', [ada, bo]);
  c.delete(ada);
  expect(thrownBy(() => c.commit()).message).toContain('{ status: "incomplete" }');
  c.commit({ status: 'incomplete' });
  c.expectRelated(dune, 'authors', [bo]);
  await passes(c);
});

test('a looked-up entity is a target, and is neither counted nor committed', async () => {
  const { c, book } = opened();
  const outside = c.lookup('Book', 'Outside');
  const dune = c.relate(book('Dune'), 'similar', [outside]);
  c.commit();
  expect(c.head(c.lookup('Book', 'Outside'))).toBe(c.head(outside));
  expect(c.head(c.lookup('Book', 'Dune'))).toBe(c.head(dune));
  c.expectRelated(outside, 'similarTo', [dune]);
  c.expectCount(1);
  c.matchSavedContent();
  await passes(c, await withOutsider());
});

test('a stated count, and stated members, are checked only at execution', async () => {
  for (const add of [(c) => c.expectCount(5), (c, dune) => c.expectRelated(dune, 'similar', [dune])]) {
    const { c, book } = opened();
    add(c, book('Dune'));
    expect((await runCase(c.finalize(), memoryDriver(library))).divergence).toMatchObject({
      step: 3,
      cause: 'difference',
    });
  }
});

test('a property may have a name that objects inherit', async () => {
  const { c, person } = opened();
  c.unset(person('Ada', { constructor: 'x', toString: 1 }), ['toString']);
  c.commit();
  const driver = await passes(c);
  expect((await driver.read(await driver.lookup('Person', 'Ada'))).properties).toEqual({
    name: 'Ada',
    constructor: 'x',
  });
});

test('a chain of ten thousand links commits', async () => {
  const { c, book } = opened();
  const books = Array.from({ length: 10_000 }, (_, n) => book(`Part ${n}`));
  for (const [n, one] of books.slice(1).entries()) c.relate(books[n], 'similar', [one]);
  c.commit();
  c.expectCount(10_000);
  await passes(c);
});

// Required links, defaults, rules on values, cascades, links to several types, and the steps that go with those.
import { defineModel, memoryDriver, storeDriver, testCase } from 'runthrough/cases';
import { expect, test } from 'vitest';
import { memoryStore } from '../../../src/cases/drivers/memory-store.ts';
import { FAULTY_SHOPS } from '../../support/cases/faulty-drivers.js';
import { diverges, library, opened, passes, shop, thrownBy } from '../../support/cases/library.js';

function ordering() {
  const c = testCase('a case', shop);
  const ada = c.stage(c.create('Customer', { email: 'ada@example.com' }));
  const order = c.relate(c.stage(c.create('Order', { code: 'A', total: 5 })), 'buyer', [ada]);
  const note = (title, about) => c.relate(c.stage(c.create('Note', { title })), 'about', about);
  return { c, ada, order, note };
}
const passesInShop = (c) => passes(c, memoryDriver(shop));

test('a commit gives defaults, and is rejected until a required link is there', async () => {
  const { c, ada, order } = ordering();
  c.unrelate(order, 'buyer', [ada]);
  expect(thrownBy(() => c.commit()).message).toMatch(/Order "A" lacks .*"buyer"/);
  c.commit({ status: 'rejected' });
  c.relate(order, 'buyer', [ada]);
  expect(c.head(ada).properties.tier).toBeUndefined();
  c.commit();
  expect(c.head(ada).properties.tier).toBe('basic');
  await passesInShop(c);
});

test('a cycle is saved with its required links first, and is rejected if all of it is required', async () => {
  const modelWith = (required) =>
    defineModel({
      Team: { key: 'name', relationships: { lead: { to: 'Player', single: true, required } } },
      Player: { key: 'name', relationships: { team: { to: 'Team', single: true, required: true } } },
    });
  for (const [required, status, types] of [
    [false, 'complete', ['Team', 'Player']],
    [false, 'complete', ['Player', 'Team']],
    [true, 'rejected', ['Team', 'Player']],
  ]) {
    const model = modelWith(required);
    const c = testCase('a cycle', model);
    const { Team, Player } = Object.fromEntries(types.map((type) => [type, c.stage(c.create(type, { name: 'A' }))]));
    c.relate(Team, 'lead', [Player]);
    c.relate(Player, 'team', [Team]);
    c.commit({ status });
    c.expectRelated(Team, 'lead', [Player]);
    await passes(c, memoryDriver(model));
  }
});

test('a delete cascades through several types, and one inverse lists two types', async () => {
  const { c, ada, order, note } = ordering();
  const first = note('First', [order]);
  const [second, kept] = [note('Second', [first]), c.relate(note('Kept', []), 'author', [ada])];
  c.commit();
  c.expectRelated(ada, 'owns', [order, kept]);
  c.expectRelated(first, 'notes', [second]);
  c.begin();
  const version = c.stageVersion(second);
  c.delete(ada);
  expect([order, first, second, version, kept].map((one) => c.head(one).state)).toEqual([
    ...Array(4).fill('deleted'),
    'saved',
  ]);
  c.expectRelated(kept, 'author', []);
  c.expectCount(1);
  await passesInShop(c);
});

test('a restricted delete is a conflict until the link is gone', async () => {
  const { c, ada } = ordering();
  const bo = c.relate(c.stage(c.create('Customer', { email: 'bo@example.com' })), 'referrer', [ada]);
  c.commit();
  expect(thrownBy(() => c.delete(ada)).predicted).toEqual({ error: 'conflict' });
  c.delete(ada, { error: 'conflict' });
  c.delete(bo);
  c.delete(ada);
  c.expectCount(0);
  await passesInShop(c);
});

test('values that the model rules out reach the store only if a refusal is expected, and change nothing', async () => {
  const { c, order } = ordering();
  c.commit();
  expect(thrownBy(() => c.create('Customer', { email: 'nope' })).message).toMatch(
    /Customer.email .*format.*"rejected"/,
  );
  expect(thrownBy(() => c.create('Customer', { email: 'a@example.com' }, { error: 'rejected' })).message).toContain(
    'predicts success',
  );
  for (const properties of [
    { email: 'nope' },
    { tier: 'gold' },
    { email: 'a@example.com', tier: 5 },
    { email: 'a@example.com', x: 1 },
  ])
    c.create('Customer', properties, { error: 'rejected' });
  c.begin();
  c.set(c.stageVersion(order), { total: -1 }, { error: 'rejected' });
  c.set(c.stageClone(order, 'B'), { total: -1 }, { error: 'rejected' });
  c.commit();
  c.expectCount(3);
  const final = c.finalize();
  const finished = { finalize: () => final };
  await passesInShop(finished);
  const lax = FAULTY_SHOPS['a bound that is off by one']();
  expect(await diverges(finished, lax)).toMatchObject({
    kind: 'set',
    message: expect.stringContaining('took { total: -1 }'),
  });
  expect((await lax.read(await lax.lookup('Order', 'A'))).properties.total).toBe(5);
});

test('a transient entity can link to another, and cannot be staged while it does', async () => {
  const { c, book } = opened();
  const [dune, ada] = [c.create('Book', { title: 'Dune' }), c.create('Person', { name: 'Ada' })];
  c.relate(dune, 'authors', [ada]);
  c.expectRelated(dune, 'authors', [ada]);
  c.relate(book('Emma'), 'authors', [ada], { error: 'invalid_reference' });
  c.stage(dune, { error: 'invalid_reference' });
  c.unrelate(dune, 'authors', [ada]);
  c.stage(dune);
  c.commit();
  await passes(c);
});

test('a commit is incomplete if the store refuses a link, and all else is saved', async () => {
  const build = () => {
    const { c, book, person } = opened();
    const [ada, bo] = [person('Ada'), person('Bo')];
    const dune = c.relate(book('Dune'), 'authors', [ada, bo]);
    expect(thrownBy(() => c.commit({ status: 'incomplete' })).message).toContain('"refused"');
    expect(thrownBy(() => c.commit({ status: 'incomplete', refused: [[ada, 'friends', bo]] })).message).toContain(
      'adds no',
    );
    c.commit({ status: 'incomplete', refused: [[dune, 'authors', bo]] });
    c.expectRelated(dune, 'authors', [ada]);
    return c;
  };
  const real = memoryStore(library);
  const create = (type, row, onLinkRefused) => {
    if (row.links.authors?.length > 1) onLinkRefused('One author is enough.');
    return real.create(type, { ...row, links: { ...row.links, authors: row.links.authors?.slice(0, 1) } });
  };
  await passes(build(), storeDriver(library, { ...real, create }));
  expect(await diverges(build(), memoryDriver(library))).toMatchObject({ expected: 'incomplete', actual: 'complete' });
});

test.each([
  [{ properties: { n: { type: 'integer', rules: { minimun: 0 } } } }, /n.rules .*"minimun"/],
  [{ properties: { n: { type: 'integer', default: 'x' } } }, /A.n .*integer/],
  [{ properties: { n: { type: 'integer', default: -1, rules: { minimum: 0 } } } }, /A.n must be >= 0/],
  [{ properties: { n: { type: 'integer', default: 1, required: true } } }, /has a default/],
  [{ relationships: { r: { to: [] } } }, /r.to is empty/],
  [{ relationships: { r: { to: ['A', 'B'] } } }, /r.to is "B"/],
  [{ relationships: { r: { to: 'A', onDelete: 'cascades' } } }, /onDelete .*"cascade"/],
  [{ closed: true }, /needs "properties"/],
])('%j is refused', (type, message) =>
  expect(thrownBy(() => defineModel({ A: { key: 'k', ...type } })).message).toMatch(message),
);

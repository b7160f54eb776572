import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CaseError, defineModel, memoryDriver, runCase, testCase } from 'runthrough/cases';
import { expect, test } from 'vitest';
import { library, opened, passes, thisLine, thrownBy } from '../../support/cases/library.js';
import { project, ROOT } from '../../support/project.js';

const file = fileURLToPath(import.meta.url);
const book = (more) => ({
  Person: { key: 'name', properties: { born: { type: 'integer' } } },
  Book: { key: 'title', ...more },
});
const authors = (more) => book({ relationships: { authors: { to: 'Person', ...more } } });

test.each([
  [authors({ to: 'Persn' }), 'Book.relationships.authors.to is "Persn", which is not a type. Did you mean "Person"?'],
  [authors({ to: undefined }), 'which is not a type'],
  [authors({ inverse: 'born' }), 'inverse is "born", which Person already has'],
  [authors({ inverse: 'name' }), 'which Person already has'],
  [authors({ inverse: '' }), 'inverse cannot be ""'],
  [book({ relationships: { a: { to: 'Person', inverse: 'x' }, b: { to: 'Person', inverse: 'x' } } }), 'already has'],
  [book({ relationships: { a: { to: 'Book', inverse: 'b' }, b: { to: 'Book', inverse: 'a' } } }), 'one side only'],
  [authors({ orderd: true }), 'Did you mean "ordered"?'],
  [authors({ ordered: 'yes' }), 'must be true or false'],
  [book({ key: undefined }), 'Book.key cannot be undefined'],
  [book({ properties: { year: { type: 'int' } } }), 'type cannot be "int"'],
  [book({ properties: { year: 'integer' } }), 'Book.properties.year must be an object'],
  [book({ properties: ['year'] }), 'must be an object of names'],
  [book({ properties: { title: { type: 'string' } } }), 'is the key'],
  [book({ relationships: { title: { to: 'Book' } } }), 'has the name of a property'],
  [{}, 'has no type'],
])('a faulty model is refused at its line: %#', (definition, message) => {
  const [error, line] = [thrownBy(() => defineModel(definition)), thisLine()];
  expect(error).toBeInstanceOf(CaseError);
  expect(error).toMatchObject({ file, line, message: expect.stringContaining(message) });
});

test('a step in the wrong state names its number, its entity and its line, and adds nothing', async () => {
  const { c, book } = opened();
  const dune = book('Dune');
  const [error, line] = [thrownBy(() => c.delete(dune)), thisLine()];
  expect(error.message).toContain(
    `building.test.js:${line}: Step 3, delete of Book "Dune". This fails with invalid_reference`,
  );
  expect(error.stack.split('\n')[1]).toContain(`building.test.js:${line}:`);
  expect(c.finalize().steps).toHaveLength(2);
});

const cyclic = {};
cyclic.self = cyclic;

test.each([
  [(c) => c.stage(opened().c.create('Book', { title: 'Dune' })), 'from another case'],
  [(c, t) => c.relate(t, 'similar', [opened().book('Emma')]), 'from another case'],
  [(c, t) => c.stage({ ...t }), 'is not a token'],
  [(c, t) => c.stage(Object.create(t)), 'is not a token'],
  [(c) => c.head('Dune'), 'is not a token'],
  [(c) => c.create('Bok', { title: 'Dune' }), 'Did you mean "Book"?'],
  [(c) => c.create('Book', { title: 'Dune', yaer: 1 }), 'Did you mean "year"?'],
  [(c) => c.create('Book', { year: 1 }), 'needs its key, "title"'],
  [(c) => c.create('Book', { title: '\ud800' }), 'needs its key'],
  [(c) => c.create('Book'), 'must be an object'],
  [(c) => c.create('Person', JSON.parse('{"name":"Ada","__proto__":1}')), 'cannot be "__proto__"'],
  [(c, t) => c.set(t, { year: '1965' }), 'must be of type integer'],
  [(c, t) => c.set(t, { year: null }), 'unset()'],
  [(c, t) => c.set(t, { tags: [new Date(0)] }), 'not JSON'],
  [(c, t) => c.set(t, { tags: cyclic }), 'holds itself'],
  [(c, t) => c.set(t, { authors: [] }), 'Use relate()'],
  [(c, t) => c.unset(t, ['title']), 'is the key'],
  [(c, t) => c.unset(t, 'year'), 'must be a list'],
  [(c, t) => c.relate(t, 'autors', []), 'Did you mean "authors"?'],
  [(c, t) => c.relate(t, 'similarTo', []), 'Change Book.similar instead'],
  [(c, t) => c.relate(t, 'authors', [t]), 'holds a Person, not Book "Dune"'],
  [(c, t) => c.relate(t, 'similar', t), 'Write [target]'],
  [(c, t) => c.abandon(t, { eror: 'x' }), 'Did you mean "error"?'],
  [(c, t) => [t].map(c.abandon), 'must be an object'],
  [(c) => c.commit({ status: 'rejcted' }), 'Did you mean "rejected"?'],
  [(c) => c.lookup('Book', 'Dune'), 'staged, and not yet saved'],
  [(c) => c.expectRelated(c.lookup('Book', 'Emma'), 'authors'), 'List the targets'],
  [(c) => c.expectCount(-1), 'cannot be -1'],
  [(c) => c.publish({ key: 'a', body: 1 }), 'cannot have "key"'],
  [(c) => c.publish({ routingKey: 'a' }), 'has no body'],
  [(c) => c.eventually('Book', 'Emma', {}, { withinMs: 0 }), 'withinMs must be'],
  [(c) => c.setUp(async () => {}), 'cannot be async'],
  [(c) => c.bound('dune'), 'Nothing is bound'],
  [(c, t) => c.bind('x', c.bind('x', t)), 'already bound'],
  [(c, t) => c.bind('x', t) && c.bound('x', 'Person'), 'is a Book, not a Person'],
  [(c) => c.finalize() && c.begin(), 'already finalized'],
  [(c) => c.finalize() && c.finalize(), 'already finalized'],
  [() => testCase('empty', library).finalize(), 'has no steps'],
  [() => testCase('a case', { Book: { key: 'title' } }), 'defineModel()'],
  [() => testCase(library), 'needs a name'],
])('a mistake is refused in this file: %s', (mistake, message) => {
  const { c, book } = opened();
  const dune = book('Dune');
  expect(thrownBy(() => mistake(c, dune))).toMatchObject({ file, message: expect.stringContaining(message) });
});

test('only a finalized case runs, and only on a driver', async () => {
  const { c, book } = opened();
  book('Dune');
  await expect(runCase(c, memoryDriver(library))).rejects.toThrow('not finalized');
  const final = c.finalize();
  await expect(runCase(final, memoryDriver)).rejects.toThrow('not a driver');
  await expect(runCase(final, { ...memoryDriver(library), count: undefined })).rejects.toThrow('has no count');
});

test('a helper leaves tokens under names', async () => {
  const { c, book } = opened();
  c.setUp(() => c.bind('dune', book('Dune')));
  c.commit();
  expect(c.delete(c.bound('dune', 'Book')).expected.state).toBe('deleted');
  await passes(c);
});

test('finalize captures the transients and the heads, and the case runs any number of times', async () => {
  const { c, book } = opened();
  book('Dune');
  c.commit();
  const final = c.finalize();
  expect(final.transients).toMatchObject([{ state: 'transient', key: 'Dune' }]);
  expect(final.heads.map(({ state }) => state)).toEqual(['transient', 'saved']);
  const results = await Promise.all([1, 2].map(() => runCase(final, memoryDriver(library))));
  expect(results).toEqual([{ passed: true }, { passed: true }]);
});

test('a misspelt type, property or relationship does not compile', () => {
  const wrong = [
    "c.create('Bok', { title: 'Dune' })",
    "c.create('Book', { title: 'Dune', yaer: 1 })",
    "c.create('Book', { year: 1 })",
    "c.create('Book', { title: 'Dune', year: '1' })",
    "c.create('Shelf', { label: 'Top', size: 1 })",
    'c.set(book, { yaer: 1 })',
    "c.unset(book, ['yaer'])",
    "c.unset(book, ['title'])",
    "c.relate(book, 'autors', [ada])",
    "c.relate(book, 'authors', [book])",
    "c.relate(ada, 'books', [book])",
    "c.expectRelated(ada, 'boks')",
    "c.expectRelated(ada, 'books', [ada])",
    "c.expectRelated(book, 'books')",
    "c.delete(book, { error: 'notfound' })",
    "c.commit({ status: 'rejcted' })",
    "c.lookup('Persn', 'Ada')",
    "c.eventually('Book', 'Dune', { yaer: 1 })",
    "c.set(c.bound('x', 'Book'), { born: 1 })",
    'c.set(c.add(touch, book), { yaer: 1 })',
    "c.add(rate, { book, stars: '5' })",
    "defineModel({ Book: { key: 'title', relationships: { authors: { to: 'Persn' } } } })",
    "defineModel({ Book: { key: 'title', propertes: {} } })",
    "defineModel({ Book: { key: 'title', properties: { year: { type: 'integer', requird: true } } } })",
    "defineModel({ Book: { key: 'title', relationships: { similar: { to: 'Book', definitonal: true } } } })",
    "httpDriver(model, { component: 'x', routes: { Book: '/books' } })",
    "httpDriver(model, { routes: { ...routes, Book: { path: '/books', related: { autors: 'GET /x/{id}' } } } })",
    "httpDriver(model, { routes: { ...routes, Book: { path: '/books', fields: { yaer: 'y' } } } })",
    "httpDriver(model, { routes, lacks: ['deletes of Bok'] })",
    "memoryDriver(model).save('Book', { titel: 'Dune' })",
    'exploreModel(model, () => memoryDriver(model), { values: { Book: { yaer: [1] } } })',
  ];
  const place = project({
    'cases.mts': `import { test } from 'node:test';
import { test as vitest } from '${join(ROOT, 'node_modules/vitest/dist/index.js')}';
import { defineModel, defineStep, exploreModel, httpDriver, memoryDriver, registerCases, runCase, type TestReference, testCase } from 'runthrough/cases';
const model = defineModel({
  Person: { key: 'name' },
  Shelf: { key: 'label', properties: {} },
  Book: { key: 'title', properties: { year: { type: 'integer', required: true } }, relationships: { authors: { to: 'Person', inverse: 'books' }, similar: { to: 'Book' } } },
});
const c = testCase('typed', model);
const ada = c.stage(c.create('Person', { name: 'Ada', anything: [1] }));
const book = c.relate(c.set(c.stage(c.create('Book', { title: 'Dune' })), { year: 1 }), 'authors', [ada]);
c.expectRelated(ada, 'books', [c.unset(book, ['year'])]);
c.relate(book, 'similar', [c.lookup('Book', 'Emma'), c.setUp(() => book)]);
const touch = defineStep({ name: 'touch', add(fixture, one: TestReference<'Book'>) { fixture.source(one, ['saved']); }, async execute() {} });
const rate = defineStep({ name: 'rate', add: (_, input: { book: TestReference<'Book'>; stars: number }) => input.stars, execute: async (_, stars) => stars + 1 });
c.set(c.add(touch, book), { year: 2 });
c.set(c.add(rate, { book, stars: 5 }), { year: 2 });
c.set(c.add(defineStep({ name: 'buy', gives: 'Book', add() {}, async execute() {} })), { year: 2 });
registerCases(test, [c.finalize()], () => httpDriver(model, { component: 'x', routes: { Book: '/books', Person: '/people', Shelf: '/shelves' } }));
const routes = { Book: { path: '/books', fields: { title: 't', year: 'y', authors: 'a' } }, Person: { path: '/people', fields: { any: 'x' }, related: { books: 'GET /x/{id}' } }, Shelf: '/shelves' };
httpDriver(model, { routes, lacks: ['deletes of Book', 'counts'] });
registerCases(vitest, [c.finalize()], () => memoryDriver(model));
exploreModel(model, () => memoryDriver(model), { values: { Book: { year: [1], title: ['A'] } } });
runCase(c.finalize(), memoryDriver(model)).then((result) => result.passed || result.divergence.line);
${wrong.map((line) => `// @ts-expect-error\n${line};`).join('\n')}\n`,
  });
  place.linkPackage();
  const flags = `--noEmit --strict --skipLibCheck --module nodenext --types node --typeRoots`.split(' ');
  const args = [
    join(ROOT, 'node_modules/typescript/bin/tsc'),
    ...flags,
    join(ROOT, 'node_modules/@types'),
    'cases.mts',
  ];
  const tsc = spawnSync(process.execPath, args, { cwd: place.root, encoding: 'utf8' });
  expect([tsc.stdout, tsc.status]).toEqual(['', 0]);
});

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, ROOT } from '../../support/project.js';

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

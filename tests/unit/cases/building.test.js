import { fileURLToPath } from 'node:url';
import { CaseError, defineModel, memoryDriver, runCase, testCase } from 'runthrough/cases';
import { expect, test } from 'vitest';
import { library, opened, passes, thisLine, thrownBy } from '../../support/cases/library.js';

const file = fileURLToPath(import.meta.url);
const book = (more) => ({
  Person: { key: 'name', properties: { born: { type: 'integer' } } },
  Book: { key: 'title', ...more },
});
const authors = (more) => book({ relationships: { authors: { to: 'Person', ...more } } });

test.each([
  [authors({ to: 'Persn' }), /Book.relationships.authors.to .*"Persn".*"Person"/],
  [authors({ to: undefined }), /authors.to .*undefined.*type/],
  [authors({ inverse: 'born' }), /authors.inverse .*"born".*Person/],
  [authors({ inverse: 'name' }), /authors.inverse .*"name".*Person/],
  [authors({ inverse: '' }), /authors.inverse .*""/],
  [
    book({ relationships: { a: { to: 'Person', inverse: 'x' }, b: { to: 'Person', inverse: 'x' } } }),
    /b.inverse .*"x".*Person/,
  ],
  [
    book({ relationships: { a: { to: 'Book', inverse: 'b' }, b: { to: 'Book', inverse: 'a' } } }),
    /a.inverse .*"b".*Book.*one side/,
  ],
  [authors({ orderd: true }), /"orderd".*"ordered"/],
  [authors({ ordered: 'yes' }), /authors.ordered .*true.*false.*"yes"/],
  [book({ key: undefined }), /Book.key .*undefined/],
  [book({ properties: { year: { type: 'int' } } }), /year.type .*"int"/],
  [book({ properties: { year: 'integer' } }), /Book.properties.year .*object.*"integer"/],
  [book({ properties: ['year'] }), /Book.properties .*object.*'year'/],
  [book({ properties: { title: { type: 'string' } } }), /Book.properties.title .*key/],
  [book({ relationships: { title: { to: 'Book' } } }), /Book.relationships.title .*property/],
  [{}, /no type/],
])('an invalid model is refused at its line: %#', (definition, message) => {
  const [error, line] = [thrownBy(() => defineModel(definition)), thisLine()];
  expect(error).toBeInstanceOf(CaseError);
  expect(error).toMatchObject({ file, line, message: expect.stringMatching(message) });
});

test('a step in the wrong state names its number, its entity and its line, and adds nothing', async () => {
  const { c, book } = opened();
  const dune = book('Dune');
  const [error, line] = [thrownBy(() => c.delete(dune)), thisLine()];
  expect(error.message).toContain(`building.test.js:${line}: Step 3, delete of Book "Dune"`);
  expect(error.message).toContain('invalid_reference');
  expect(error.predicted).toEqual({ error: 'invalid_reference' });
  expect(error.stack.split('\n')[1]).toContain(`building.test.js:${line}:`);
  expect(c.finalize().steps).toHaveLength(2);
});

const cyclic = {};
cyclic.self = cyclic;

test.each([
  [(c) => c.stage(opened().c.create('Book', { title: 'Dune' })), /another case/],
  [(c, t) => c.relate(t, 'similar', [opened().book('Emma')]), /another case/],
  [(c, t) => c.stage({ ...t }), /not a token/],
  [(c, t) => c.stage(Object.create(t)), /not a token/],
  [(c) => c.head('Dune'), /not a token/],
  [(c) => c.create('Bok', { title: 'Dune' }), /"Bok".*"Book"/],
  [(c) => c.create('Book', { title: 'Dune', yaer: 1 }), /"yaer".*"year"/],
  [(c) => c.create('Book', { year: 1 }), /key.*"title".*undefined/],
  [(c) => c.create('Book', { title: '\ud800' }), /key.*"title".*ud800/],
  [(c) => c.create('Book'), /properties .*object.*undefined/],
  [(c) => c.create('Person', JSON.parse('{"name":"Ada","__proto__":1}')), /"__proto__"/],
  [(c, t) => c.set(t, { year: '1965' }), /Book.year .*integer.*"1965"/],
  [(c, t) => c.set(t, { year: null }), /Book.year .*null.*unset\(\)/],
  [(c, t) => c.set(t, { tags: [new Date(0)] }), /Book.tags .*1970.*JSON/],
  [(c, t) => c.set(t, { tags: cyclic }), /Book.tags .*circular/],
  [(c, t) => c.set(t, { authors: [] }), /Book.authors .*relate\(\)/],
  [(c, t) => c.unset(t, ['title']), /"title" .*key/],
  [(c, t) => c.unset(t, 'year'), /names .*list/],
  [(c, t) => c.relate(t, 'autors', []), /"autors".*"authors"/],
  [(c, t) => c.relate(t, 'similarTo', []), /"similarTo".*Book\.similar /],
  [(c, t) => c.relate(t, 'authors', [t]), /"authors".*Person.*Book "Dune"/],
  [(c, t) => c.relate(t, 'similar', t), /targets .*list/],
  [(c, t) => c.abandon(t, { eror: 'x' }), /"eror".*"error"/],
  [(c, t) => [t].map(c.abandon), /options .*object.* 0/],
  [(c) => c.commit({ status: 'rejcted' }), /"rejcted".*"rejected"/],
  [(c) => c.lookup('Book', 'Dune'), /Book "Dune".*not_found.*staged/],
  [(c) => c.expectRelated(c.lookup('Book', 'Emma'), 'authors'), /Book "Emma".*targets/],
  [(c) => c.expectCount(-1), /count .*-1/],
  [(c) => c.publish({ key: 'a', body: 1 }), /event .*"key"/],
  [(c) => c.publish({ routingKey: 'a' }), /event .*no body/],
  [(c) => c.eventually('Book', 'Emma', {}, { withinMs: 0 }), /withinMs .* 0\./],
  [(c) => c.setUp(async () => {}), /async/],
  [(c) => c.bound('dune'), /"dune".*[bB]ind\(\)/],
  [(c, t) => c.bind('x', c.bind('x', t)), /"x" .*bound/],
  [(c, t) => c.bind('x', t) && c.bound('x', 'Person'), /"x".*Book.*Person/],
  [(c) => c.finalize() && c.begin(), /"a case".*finalized/],
  [(c) => c.finalize() && c.finalize(), /"a case".*finalized/],
  [() => testCase('empty', library).finalize(), /"empty".*no steps/],
  [() => testCase('a case', { Book: { key: 'title' } }), /defineModel\(\)/],
  [() => testCase(library), /case .*name/],
])('a mistake is refused in this file: %s', (mistake, message) => {
  const { c, book } = opened();
  const dune = book('Dune');
  expect(thrownBy(() => mistake(c, dune))).toMatchObject({ file, message: expect.stringMatching(message) });
});

test('only a finalized case runs, and only on a driver', async () => {
  const { c, book } = opened();
  book('Dune');
  await expect(runCase(c, memoryDriver(library))).rejects.toThrow('finalize()');
  const final = c.finalize();
  await expect(runCase(final, memoryDriver)).rejects.toThrow('memoryDriver(model)');
  await expect(runCase(final, { ...memoryDriver(library), count: undefined })).rejects.toThrow(/driver .* count\./);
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

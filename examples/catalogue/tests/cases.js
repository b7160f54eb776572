import { testCase, unique } from 'runthrough/cases';
import { model } from './model.js';

export function secondDelete() {
  const c = testCase('a second delete finds nothing', model, { expectation: 'delete-once' });
  const book = c.stage(c.create('Book', { title: 'Dune', year: 1965 }));
  c.commit();
  c.delete(book);
  c.delete(book, { error: 'not_found' });
  c.expectCount(0);
  return c.finalize();
}

export function versionsWithLinks() {
  const c = testCase('a version keeps its lineage and its links', model, { expectation: 'versions' });
  const [ada, bo] = ['Ada', 'Bo'].map((name) => c.stage(c.create('Person', { name })));
  const other = c.stage(c.create('Book', { title: 'Emma', year: 1815 }));
  const book = c.relate(c.stage(c.create('Book', { title: 'Dune', year: 1965 })), 'authors', [ada]);
  c.commit();
  c.begin();
  c.stageVersion(book); // no change, so nothing is written
  c.commit();
  c.begin();
  c.relate(c.stageVersion(book), 'similar', [other]); // not definitional, so the record is kept
  c.commit();
  c.begin();
  c.relate(c.set(c.stageVersion(book), { pages: 412 }), 'authors', [bo]); // a new version
  c.commit();
  c.expectRelated(book, 'authors', [ada, bo]);
  c.expectRelated(book, 'similar');
  c.expectRelated(bo, 'books', [book]);
  c.matchSavedContent();
  c.expectCount(4);
  return c.finalize();
}

export function rejectedCommit() {
  const c = testCase('a rejected commit saves nothing, and can be repaired', model, { expectation: 'all-or-nothing' });
  const author = c.stage(c.create('Person', { name: 'Ada' }));
  const book = c.relate(c.stage(c.create('Book', { title: 'Dune' })), 'authors', [author]);
  c.commit({ status: 'rejected' });
  c.expectCount(0);
  c.set(book, { year: 1965 });
  c.commit();
  c.expectCount(2);
  return c.finalize();
}

export function deletedAuthor() {
  const c = testCase('a deleted person leaves the books, saved or staged', model, { expectation: 'no-dangling-links' });
  const { author, book } = c.setUp(() => {
    const author = c.stage(c.create('Person', { name: 'Ada' }));
    const book = c.relate(c.stage(c.create('Book', { title: 'Dune', year: 1965 })), 'authors', [author]);
    c.commit();
    return { author, book };
  });
  c.begin();
  const copy = c.stageClone(book, 'Dune Messiah');
  c.delete(author);
  c.commit({ status: 'incomplete' });
  for (const one of [book, copy]) c.expectRelated(one, 'authors', []);
  return c.finalize();
}

export function takenTitle() {
  const c = testCase('no two books share a title', model, { expectation: 'unique-titles' });
  const draft = c.create('Book', { title: 'A/B? 100% é', year: 2001 });
  c.stage(draft);
  c.commit();
  c.begin();
  c.stage(draft, { error: 'duplicate' });
  c.expectCount(1);
  return c.finalize();
}

export function longList() {
  const c = testCase("a person's books fill more than a page", model, { expectation: 'paging' });
  const author = c.stage(c.create('Person', { name: 'Ada' }));
  for (let n = 1; n <= 12; n++)
    c.relate(c.stage(c.create('Book', { title: `Part ${n}`, year: 2000 })), 'authors', [author]);
  c.commit();
  c.expectRelated(author, 'books');
  c.expectCount(13);
  return c.finalize();
}

export function acquiredBook() {
  const c = testCase('an acquired book enters the catalogue', model, { expectation: 'acquisitions' });
  const title = unique('Solaris');
  c.publish({ exchange: 'catalogue', routingKey: 'book.acquired', body: { title, year: 1961 } });
  const acquired = c.eventually('Book', title, { year: 1961 });
  const book = c.relate(c.stage(c.create('Book', { title: 'Dune', year: 1965 })), 'similar', [acquired]);
  c.commit();
  c.expectRelated(book, 'similar');
  c.expectCount(1);
  return c.finalize();
}

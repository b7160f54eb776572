import { defineModel, httpDriver, memoryDriver } from 'runthrough/cases';

export const model = defineModel({
  Person: { key: 'name', properties: { born: { type: 'integer' } } },
  Book: {
    key: 'title',
    properties: { year: { type: 'integer', required: true }, pages: { type: 'integer' } },
    relationships: {
      authors: { to: 'Person', definitional: true, ordered: true, inverse: 'books' },
      similar: { to: 'Book' },
    },
  },
});

export const overHttp = (url) =>
  httpDriver(model, {
    component: 'catalogue',
    url,
    routes: {
      Person: {
        path: '/people/{id}',
        find: 'GET /people?name={key}',
        version: 'version',
        exactVersion: true,
        related: { books: 'GET /people/{id}/books' },
      },
      Book: { path: '/books/{id}', find: 'GET /books?title={key}', version: 'version', exactVersion: true },
    },
    transactions: {
      begin: 'POST /transactions',
      commit: 'POST /transactions/{id}/commit',
      rollback: 'DELETE /transactions/{id}',
      header: 'Transaction-Id',
    },
  });

export const inMemory = () => memoryDriver(model, { onEvent: ({ body }, save) => save('Book', body) });

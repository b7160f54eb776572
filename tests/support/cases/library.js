import { defineModel, memoryDriver, runCase, testCase } from 'runthrough/cases';
import { expect } from 'vitest';

/** A model that uses every setting. */
export const library = defineModel({
  Person: { key: 'name', relationships: { friends: { to: 'Person', definitional: true } } },
  Shelf: { key: 'label', properties: {} },
  Book: {
    key: 'title',
    properties: { year: { type: 'integer' }, tags: { type: 'json' } },
    relationships: {
      authors: { to: 'Person', definitional: true, ordered: true, inverse: 'books' },
      similar: { to: 'Book', inverse: 'similarTo' },
      shelf: { to: 'Shelf', single: true, inverse: 'books' },
    },
  },
  Loan: {
    key: 'code',
    properties: { due: { type: 'string', required: true } },
    relationships: { book: { to: 'Book', definitional: true, single: true } },
  },
});

/** An open case, with short ways to stage entities. */
export function opened(options) {
  const c = testCase('a case', library, options);
  const staged = (type, key) => (value, more) => c.stage(c.create(type, { [key]: value, ...more }));
  return {
    c,
    book: staged('Book', 'title'),
    person: staged('Person', 'name'),
    shelf: staged('Shelf', 'label'),
    loan: staged('Loan', 'code'),
  };
}

/** Finalizes and runs a case that must pass, and returns its driver. */
export async function passes(c, driver = memoryDriver(library)) {
  expect((await runCase(c.finalize(), driver)).report).toBeUndefined();
  return driver;
}

/** Finalizes and runs a case that must fail, and returns its divergence. */
export async function diverges(c, driver, options) {
  const result = await runCase(c.finalize(), driver, options);
  expect(result.passed).toBe(false);
  return result.divergence;
}

/** The memory driver, with the methods that `change` gives in place of its own. */
export function wrapped(change) {
  const real = memoryDriver(library);
  return { ...real, ...change(real) };
}

/** The line from which it is called. */
export const thisLine = () => Number(/:(\d+):\d+\)?$/.exec(new Error().stack.split('\n')[2])[1]);

/** The error that `work` throws. */
export function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error('Nothing was thrown.');
}

/** Evaluates the source of a counterexample, and finalizes its case. */
export const pasted = (source, model = library) =>
  new Function('testCase', 'model', `${source}return c.finalize();`)(testCase, model);

/** A model with the settings that `library` lacks: rules, defaults, required links, cascades and links to several types. */
export const shop = defineModel({
  Customer: {
    key: 'email',
    closed: true,
    properties: {
      email: { type: 'string', required: true, rules: { format: 'email' } },
      tier: { type: 'string', default: 'basic', rules: { enum: ['basic', 'gold'] } },
    },
    relationships: { referrer: { to: 'Customer', single: true, onDelete: 'restrict' } },
  },
  Order: {
    key: 'code',
    properties: { total: { type: 'integer', required: true, rules: { minimum: 0 } } },
    relationships: {
      buyer: { to: 'Customer', single: true, required: true, onDelete: 'cascade', definitional: true, inverse: 'owns' },
    },
  },
  Note: {
    key: 'title',
    properties: { pinned: { type: 'boolean', default: false } },
    relationships: {
      about: { to: ['Order', 'Note'], onDelete: 'cascade', definitional: true, inverse: 'notes' },
      author: { to: 'Customer', single: true, inverse: 'owns' },
    },
  },
});

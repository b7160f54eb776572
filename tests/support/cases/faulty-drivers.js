import { DriverError, defineModel, storeDriver } from 'runthrough/cases';
import { memoryStore } from '../../../src/cases/drivers/memory-store.ts';
import { library, shop, wrapped } from './library.js';

/** The reference store, with the methods that `change` gives in place of its own. */
function stored(change) {
  const real = memoryStore(library);
  return storeDriver(library, { ...real, ...change(real) });
}

const mapLinks = (row, change) => ({
  ...row,
  links: Object.fromEntries(Object.entries(row.links).map(([name, ids]) => [name, change(ids, name)])),
});
const swallowing =
  (code, work) =>
  (...args) =>
    work(...args).catch((error) => (error.code === code ? undefined : Promise.reject(error)));

/** The reference store with an optimistic lock, which `isStale` checks. */
export const locking = (isStale = (before, now) => before.version !== now.version) =>
  stored((real) => ({
    locks: () => true,
    async update(type, id, row, before) {
      if (before.version !== undefined && isStale(before, await real.read(type, id))) throw new DriverError('conflict');
      return real.update(type, id, row);
    },
  }));

/** Drivers with one bug each, by a description of the bug. */
export const FAULTY = {
  'a lost optimistic lock': () => locking(() => false),
  'a lost update': () =>
    stored((real) => ({
      update: (type, id, row, before) => real.update(type, id, { ...row, properties: before.properties }),
    })),
  'a required property that an update may drop': () =>
    stored((real) => ({
      update: (type, id, row, before) =>
        real.update(
          type,
          id,
          type === 'Loan' ? { ...row, properties: { due: before.properties.due, ...row.properties } } : row,
        ),
    })),
  'a delete that leaves the row': () => stored(() => ({ delete: async () => {} })),
  'a missing inverse': () => stored(() => ({ inverse: async () => [] })),
  'an abandoned entity saved': () => wrapped(() => ({ abandon: async () => {} })),
  'a rejected commit that writes': () => stored((real) => ({ transaction: (work) => work(real) })),
  'members out of order': () =>
    stored((real) => ({
      read: async (type, id) => mapLinks(await real.read(type, id), (ids) => ids.toSorted((a, b) => b - a)),
    })),
  'a second delete that succeeds': () => stored((real) => ({ delete: swallowing('not_found', real.delete) })),
  'a version for a change of nothing': () => {
    const writes = new Map();
    return stored((real) => ({
      update: (type, id, row) => writes.set(id, (writes.get(id) ?? 0) + 1) && real.update(type, id, row),
      read: async (type, id) => ({ ...(await real.read(type, id)), version: writes.get(id) ?? 0 }),
    }));
  },
  'a change with no new version': () =>
    stored((real) => ({ read: async (type, id) => ({ ...(await real.read(type, id)), version: 1 }) })),
  'an unset property that stays': () =>
    stored((real) => ({
      update: (type, id, row, before) =>
        real.update(type, id, { ...row, properties: { ...before.properties, ...row.properties } }),
    })),
  'a link that outlives its target': () => {
    const written = new Map();
    const noting = (id, row) => written.set(id, row.links) && id;
    return stored((real) => ({
      create: async (type, row) => noting(await real.create(type, row), row),
      update: async (type, id, row) => noting(await real.update(type, id, row), row),
      read: async (type, id) => ({ ...(await real.read(type, id)), links: written.get(id) }),
    }));
  },
  'a count that keeps the deleted': () => {
    let deleted = 0;
    return stored((real) => ({
      delete: (type, id) => real.delete(type, id).then(() => deleted++),
      count: async () => (await real.count()) + deleted,
    }));
  },
  'a key that two can hold': () =>
    stored((real) => ({
      create: (type, row) =>
        real.create(type, row).catch((error) => (error.code === 'duplicate' ? 999 : Promise.reject(error))),
    })),
  'a link that cannot be removed': () =>
    stored((real) => ({
      update: (type, id, row, before) =>
        real.update(
          type,
          id,
          mapLinks(row, (ids, name) => [...new Set([...before.links[name], ...ids])]),
        ),
    })),
  'a zero that is dropped': () =>
    stored((real) => ({
      create: (type, row) =>
        real.create(type, {
          ...row,
          properties: Object.fromEntries(Object.entries(row.properties).filter(([, value]) => value !== 0)),
        }),
    })),
  'a key that is cut at a slash': () => stored((real) => ({ find: (type, key) => real.find(type, key.split('/')[0]) })),
  'an incomplete commit called complete': () =>
    wrapped((real) => ({
      commit: () =>
        real.commit().then((result) => (result.status === 'incomplete' ? { ...result, status: 'complete' } : result)),
    })),
  'a link across transactions': () => wrapped((real) => ({ relate: swallowing('cross_transaction', real.relate) })),
  'a write to a saved entity': () => wrapped((real) => ({ set: swallowing('not_accessible', real.set) })),
  'a commit that leaves the transaction open': () =>
    wrapped((real) => ({
      commit: () =>
        real.commit().then((result) => (result.status === 'rejected' ? result : real.begin().then(() => result))),
    })),
  'a deleted key that stays taken': () => {
    const taken = new Set();
    return stored((real) => ({
      async delete(type, id) {
        taken.add((await real.read(type, id)).properties[library.types.get(type).key]);
        await real.delete(type, id);
      },
      async create(type, row) {
        if (taken.has(row.properties[library.types.get(type).key])) throw new DriverError('duplicate');
        return real.create(type, row);
      },
    }));
  },
};

/** A store for `shop` that keeps a model which `edit` has made differ from it. */
function misreading(edit, change = () => ({})) {
  const definition = structuredClone(shop.definition);
  edit(definition);
  const real = memoryStore(defineModel(definition));
  return storeDriver(shop, { ...real, ...change(real) });
}

/** The same for `shop`. */
export const FAULTY_SHOPS = {
  'a missed cascade': () => misreading(({ Order }) => (Order.relationships.buyer.onDelete = 'unlink')),
  'a cascade that goes too far': () => misreading(({ Note }) => (Note.relationships.author.onDelete = 'cascade')),
  'a delete that is not restricted': () =>
    misreading(({ Customer }) => delete Customer.relationships.referrer.onDelete),
  'a required link that may be missing': () => misreading(({ Order }) => delete Order.relationships.buyer.required),
  'a default that is not given': () => misreading(({ Note }) => delete Note.properties.pinned.default),
  'a bound that is off by one': () => misreading(({ Order }) => (Order.properties.total.rules.minimum = -1)),
  'an inverse that lacks one of its types': () =>
    misreading(
      ({ Note }) => (Note.relationships.author.inverse = 'wrote'),
      (real) => ({
        inverse: async (type, id, name) =>
          (await real.inverse(type, id, name)).map((one) => (name === 'owns' ? { type: 'Order', id: one } : one)),
      }),
    ),
  'an update that is refused and kept': () =>
    misreading(
      ({ Order }) => (Order.properties.total = { type: 'json', required: true }),
      (real) => ({
        create: (type, row) => (isBadTotal(row) ? Promise.reject(new DriverError('rejected')) : real.create(type, row)),
        update: (type, id, row) =>
          real.update(type, id, row).then(() => (isBadTotal(row) ? Promise.reject(new DriverError('rejected')) : id)),
      }),
    ),
};

const isBadTotal = ({ properties: { total = 0 } }) => !(Number.isInteger(total) && total >= 0);

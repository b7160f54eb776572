import { isDeepStrictEqual } from 'node:util';
import { DriverError } from '../errors.js';
import { type AnyModel, type EntityType, typeIn } from '../model.js';
import type { Properties } from '../values.js';
import type { Id, Row, Store } from './store.js';

interface MemoryEntity {
  readonly type: EntityType;
  properties: Properties;
  links: Record<string, Id[]>;
  version: number;
  /** The entities that link here. */
  readonly from: Set<Id>;
}

/** The reference store. It shares no logic with the predictions, so that each is an independent check of the other. */
export function memoryStore(model: AnyModel): Store {
  const entities = new Map<Id, MemoryEntity>();
  const keys = new Map([...model.types.keys()].map((type) => [type, new Map<unknown, Id>()]));
  let lastId = 0;

  function entityAt(id: Id): MemoryEntity {
    const entity = entities.get(id);
    if (!entity) throw new DriverError('not_found', `Nothing has the id ${id}.`);
    return entity;
  }

  function validate(type: EntityType, { properties }: Row, id?: Id): void {
    for (const [name, { required }] of type.properties ?? []) {
      if (required && !Object.hasOwn(properties, name))
        throw new DriverError('rejected', `A ${type.name} needs "${name}".`);
    }
    if ((keys.get(type.name)?.get(properties[type.key]) ?? id) !== id)
      throw new DriverError('duplicate', 'The key is taken.');
  }

  function unindex(id: Id, { type, properties, links }: MemoryEntity): void {
    keys.get(type.name)?.delete(properties[type.key]);
    for (const target of Object.values(links).flat()) entities.get(target)?.from.delete(id);
  }

  function write(id: Id, entity: MemoryEntity, { properties, links }: Row): Id {
    entity.properties = Object.freeze({ ...properties });
    entity.links = {};
    for (const name of entity.type.relationships.keys())
      entity.links[name] = Object.hasOwn(links, name) ? [...(links[name] ?? [])] : [];
    keys.get(entity.type.name)?.set(properties[entity.type.key], id);
    for (const target of Object.values(entity.links).flat()) entityAt(target).from.add(id);
    return id;
  }

  function definitionOf({ type, properties, links }: MemoryEntity): unknown[] {
    const defining = [...type.relationships.values()].filter(({ definitional }) => definitional);
    return [properties, ...defining.map(({ name, ordered }) => (ordered ? links[name] : new Set(links[name])))];
  }

  return {
    async create(name, row) {
      const type = typeIn(model, name);
      validate(type, row);
      const entity: MemoryEntity = { type, properties: {}, links: {}, version: 1, from: new Set() };
      entities.set(++lastId, entity);
      return write(lastId, entity, row);
    },
    async update(_, id, row) {
      const entity = entityAt(id);
      validate(entity.type, row, id);
      const before = definitionOf(entity);
      unindex(id, entity);
      write(id, entity, row);
      if (!isDeepStrictEqual(before, definitionOf(entity))) entity.version++;
      return id;
    },
    async read(_, id) {
      const { properties, links, version } = entityAt(id);
      return { properties, links, version };
    },
    async delete(_, id) {
      const entity = entityAt(id);
      unindex(id, entity);
      for (const other of [...entity.from].map(entityAt)) {
        const without = (ids: Id[]): Id[] => ids.filter((member) => member !== id);
        other.links = Object.fromEntries(Object.entries(other.links).map(([name, ids]) => [name, without(ids)]));
      }
      entities.delete(id);
    },
    find: async (type, key) => keys.get(type)?.get(key),
    async inverse(_, id, name) {
      const { type, from } = entityAt(id);
      const forward = type.inverses.get(name);
      return [...from].filter((other) => {
        const entity = entityAt(other);
        return entity.type.name === forward?.from && entity.links[forward.name]?.includes(id);
      });
    },
    count: async () => entities.size,
  };
}

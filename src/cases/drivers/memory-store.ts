import { isDeepStrictEqual } from 'node:util';
import { DriverError } from '../errors.js';
import { type AnyModel, type EntityType, memberTypesOf, typeIn, whyRuledOut } from '../model.js';
import { ownValue, type Properties } from '../values.js';
import { type Id, type Member, memberOf, type Row, type Store, typedIdOf } from './store.js';

interface MemoryEntity {
  readonly type: EntityType;
  properties: Properties;
  links: Record<string, Id[]>;
  version: number;
  /** The entities that link here. */
  readonly from: Set<Id>;
}

/** The reference store. It shares no logic with the predictions, so that each is an independent check of the other. */
export function memoryStore(model: AnyModel): Store<Member> {
  const entities = new Map<Id, MemoryEntity>();
  const keys = new Map([...model.types.keys()].map((type) => [type, new Map<unknown, Id>()]));
  let lastId = 0;

  function entityAt(id: Id): MemoryEntity {
    const entity = entities.get(id);
    if (!entity) throw new DriverError('not_found', `Nothing has the id ${id}.`);
    return entity;
  }

  function validate(type: EntityType, { properties, links }: Row<Member>, id?: Id): void {
    const why = whyRuledOut(type, properties, true);
    if (why) throw new DriverError('rejected', why);
    for (const { name, required } of type.relationships.values())
      if (required && !ownValue(links, name)?.length)
        throw new DriverError('rejected', `A ${type.name} needs "${name}".`);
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

  function write(id: Id, entity: MemoryEntity, { properties, links }: Row<Member>): Id {
    entity.properties = Object.freeze({ ...entity.type.defaults, ...properties });
    entity.links = {};
    for (const { name, targets } of entity.type.relationships.values())
      entity.links[name] = ownValue(links, name)?.map((member) => typedIdOf(targets, member).id) ?? [];
    keys.get(entity.type.name)?.set(properties[entity.type.key], id);
    for (const target of Object.values(entity.links).flat()) entityAt(target).from.add(id);
    return id;
  }

  function definitionOf({ type, properties, links }: MemoryEntity): unknown[] {
    const defining = [...type.relationships.values()].filter(({ definitional }) => definitional);
    return [properties, ...defining.map(({ name, ordered }) => (ordered ? links[name] : new Set(links[name])))];
  }

  const membersOf = (types: readonly string[], ids: Id[]): Member[] =>
    types.length > 1 ? ids.map((id) => memberOf(types, { type: entityAt(id).type.name, id })) : ids;

  /** The entities that link to this one by a relationship with that rule. */
  const holdersOf = (id: Id, rule: string): Id[] =>
    [...entityAt(id).from].filter((other) => {
      const { type, links } = entityAt(other);
      return [...type.relationships.values()].some(
        ({ name, onDelete }) => onDelete === rule && links[name]?.includes(id),
      );
    });

  function remove(id: Id): void {
    const entity = entityAt(id);
    unindex(id, entity);
    for (const other of [...entity.from].map(entityAt)) {
      const without = (ids: Id[]): Id[] => ids.filter((member) => member !== id);
      other.links = Object.fromEntries(Object.entries(other.links).map(([name, ids]) => [name, without(ids)]));
    }
    entities.delete(id);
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
      const { type, properties, links, version } = entityAt(id);
      const members: Record<string, Member[]> = {};
      for (const { name, targets } of type.relationships.values())
        members[name] = membersOf(targets, links[name] ?? []);
      return { properties, links: members, version };
    },
    async delete(_, id) {
      const all = new Set([id]);
      for (const one of all) for (const holder of holdersOf(one, 'cascade')) all.add(holder);
      if ([...all].some((one) => holdersOf(one, 'restrict').some((holder) => !all.has(holder))))
        throw new DriverError('conflict', 'A link restricts that.');
      all.forEach(remove);
    },
    find: async (type, key) => keys.get(type)?.get(key),
    async inverse(_, id, name) {
      const { type, from } = entityAt(id);
      const holders = [...from].filter((other) => {
        const entity = entityAt(other);
        return type.inverses
          .get(name)
          ?.some((by) => entity.type.name === by.from && entity.links[by.name]?.includes(id));
      });
      return membersOf(memberTypesOf(type, name), holders);
    },
    count: async () => entities.size,
  };
}

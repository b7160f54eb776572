import { isDeepStrictEqual } from 'node:util';
import { DriverError } from '../errors.js';
import { type AnyModel, type EntityType, typeIn } from '../model.js';
import type { Properties } from '../values.js';
import type { Id, Row, Store } from './store.js';

interface Line {
  readonly type: EntityType;
  properties: Properties;
  links: Record<string, Id[]>;
  version: number;
  /** The entities that link here. */
  readonly from: Set<Id>;
}

/** The reference store. It shares no logic with the adders, so that their agreement means something. */
export function memoryStore(model: AnyModel): Store {
  const lines = new Map<Id, Line>();
  const keys = new Map([...model.types.keys()].map((type) => [type, new Map<unknown, Id>()]));
  let lastId = 0;

  function lineAt(id: Id): Line {
    const line = lines.get(id);
    if (!line) throw new DriverError('not_found', `Nothing has the id ${id}.`);
    return line;
  }

  function validate(type: EntityType, { properties }: Row, id?: Id): void {
    for (const [name, { required }] of type.properties ?? []) {
      if (required && !Object.hasOwn(properties, name))
        throw new DriverError('rejected', `A ${type.name} needs "${name}".`);
    }
    if ((keys.get(type.name)?.get(properties[type.key]) ?? id) !== id)
      throw new DriverError('duplicate', 'The key is taken.');
  }

  function unlist(id: Id, { type, properties, links }: Line): void {
    keys.get(type.name)?.delete(properties[type.key]);
    for (const target of Object.values(links).flat()) lines.get(target)?.from.delete(id);
  }

  function fill(id: Id, line: Line, { properties, links }: Row): Id {
    line.properties = Object.freeze({ ...properties });
    line.links = {};
    for (const name of line.type.relationships.keys())
      line.links[name] = Object.hasOwn(links, name) ? [...(links[name] ?? [])] : [];
    keys.get(line.type.name)?.set(properties[line.type.key], id);
    for (const target of Object.values(line.links).flat()) lineAt(target).from.add(id);
    return id;
  }

  function definitionOf({ type, properties, links }: Line): unknown[] {
    const defining = [...type.relationships.values()].filter(({ definitional }) => definitional);
    return [properties, ...defining.map(({ name, ordered }) => (ordered ? links[name] : new Set(links[name])))];
  }

  return {
    async create(name, row) {
      const line: Line = { type: typeIn(model, name), properties: {}, links: {}, version: 1, from: new Set() };
      validate(line.type, row);
      lines.set(++lastId, line);
      return fill(lastId, line, row);
    },
    async update(_, id, row) {
      const line = lineAt(id);
      validate(line.type, row, id);
      const before = definitionOf(line);
      unlist(id, line);
      fill(id, line, row);
      if (!isDeepStrictEqual(before, definitionOf(line))) line.version++;
      return id;
    },
    async read(_, id) {
      const { properties, links, version } = lineAt(id);
      return { properties, links, version };
    },
    async delete(_, id) {
      const line = lineAt(id);
      unlist(id, line);
      for (const other of [...line.from].map(lineAt)) {
        const kept = Object.entries(other.links).map(([name, ids]) => [name, ids.filter((member) => member !== id)]);
        other.links = Object.fromEntries(kept);
      }
      lines.delete(id);
    },
    find: async (type, key) => keys.get(type)?.get(key),
    async inverse(_, id, name) {
      const { type, from } = lineAt(id);
      const forward = type.inverses.get(name);
      return [...from].filter((other) => {
        const line = lineAt(other);
        return line.type.name === forward?.from && line.links[forward.name]?.includes(id);
      });
    },
    count: async () => lines.size,
  };
}

// Finds the routes below an entity that list or write its links, such as `/books/{id}/tags`.
import { isCallable, shapeOf, stemOf } from './collections.js';
import type { ApiDocument, ApiOperation } from './document.js';
import type { MappedType } from './entity-type.js';

/** Adds relationships and inverses to the types. Returns the operations that those use. */
export function addLinkRoutes(document: ApiDocument, types: MappedType[]): ApiOperation[] {
  const callable = document.operations.filter(isCallable);
  const byShape = new Map(callable.map((one) => [`${one.method} ${shapeOf(one.path)}`, one]));
  const byStem = new Map(types.map((type) => [stemOf(type.collection.name), type]));
  const byItem = new Map(types.map((type) => [shapeOf(type.collection.item), type]));
  return callable.flatMap((list) => {
    const [, item = '', name = ''] = /^(.*\{\})\/([A-Za-z][\w-]*)$/.exec(shapeOf(list.path)) ?? [];
    const [owner, other] = [byItem.get(item), byStem.get(stemOf(name))];
    if (list.method !== 'GET' || !owner || !other || !isList(document, list) || isTaken(owner, name)) return [];
    const identity = owner.resource.path.includes('{key}') ? '{key}' : '{id}';
    const route = ({ method, path }: ApiOperation): string => {
      const placeholders = [identity, '{target}'];
      return `${method} ${path.replace(/\{[^}]*\}/g, () => placeholders.shift() ?? '')}`;
    };
    const at = (method: string): ApiOperation | undefined => byShape.get(`${method} ${item}/${name}/{}`);
    const [add, remove] = [[at('PUT'), at('POST')].find((one) => one && !one.request), at('DELETE')];
    const back = Object.entries(other.relationships).filter(
      ([, { to, inverse }]) => to === owner.collection.name && !inverse,
    );
    const [field = '', forward] = back[0] ?? [];
    if (forward && back.length === 1) other.relationships[field] = { ...forward, inverse: name };
    else if (add && remove && back.length === 0) {
      owner.relationships[name] = { to: other.collection.name };
      owner.resource.links = { ...owner.resource.links, [name]: { add: route(add), remove: route(remove) } };
    } else return [];
    owner.resource.related = { ...owner.resource.related, [name]: route(list) };
    return forward || !add || !remove ? [list] : [list, add, remove];
  });
}

const isTaken = ({ properties, relationships }: MappedType, name: string): boolean =>
  Object.hasOwn(properties, name) || Object.hasOwn(relationships, name);

function isList(document: ApiDocument, { response }: ApiOperation): boolean {
  const schema = document.schema(response);
  const inner = document.propertiesOf(schema);
  return (
    schema.type === 'array' ||
    (!inner.has('id') && [...inner.values()].filter(({ type }) => type === 'array').length === 1)
  );
}

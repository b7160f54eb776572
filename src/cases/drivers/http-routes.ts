import { AuthoringError } from '../errors.js';
import { type EntityType, memberTypesOf } from '../model.js';
import { checkFlags, checkFunctions, checkKeys, checkOneOf, isRecord, ownValue, repr } from '../values.js';
import type { ListParameter } from './http-pages.js';
import type { Id } from './store.js';

const LOCKS = ['body', 'If-Match'] as const;

/** The routes that add and remove one member of a relationship. `{target}` in them is the member's id, and `{type}` its type. */
export interface LinkRoutes {
  add: string;
  remove: string;
  /** The body for `add`. The default is none if the route has `{target}`, and otherwise the member's id field. */
  body?(target: Id, type: string): unknown;
}

/** The routes of one type. Each is `METHOD /path`, with `{id}` or `{key}` in it, or `false` if there is none. */
export interface Resource<Link extends string = string, Property extends string = string> {
  /** `/books/{id}`, or `/books/{key}` where the key is the identity. The usual five routes follow from it. */
  path: string;
  create?: string;
  read?: string;
  update?: string | false;
  delete?: string | false;
  list?: string | false;
  /** Finds by key, as in `GET /books?title={key}`. Without it, the list is searched. With `false`, only what the driver wrote is found. */
  find?: string | false;
  /** For each relationship or inverse that is not in the entity's body, the route that lists its members, or one for each of their types. */
  related?: { [Name in Link]?: string | Record<string, string> };
  /** The relationships that are written through routes of their own. A path such as `/books/{id}/tags/{target}` stands for PUT and DELETE. */
  links?: { [Name in Link]?: string | LinkRoutes };
  /** The field that holds the id. The default is `id`. */
  id?: string;
  /** The field that changes with each version. */
  version?: string;
  /** Whether it changes only then. By default, any write may change it. */
  exactVersion?: boolean;
  /** How an update names the version that it replaces. A route may have `{version}` too. */
  lock?: (typeof LOCKS)[number];
  /** For a list that gives no next page: the query parameter that takes an offset, or a page's number. */
  paging?: ListParameter;
  /** The service's names for properties and relationships, where they are not the model's. */
  fields?: { [Name in Link | Property]?: string };
  /** Fields that the service adds, for a type whose properties are not declared. */
  ignore?: readonly string[];
  /** Optional properties to which the service may give a value of its own. Where a write left one out, it is read as absent. */
  filled?: readonly Property[];
  /** Reshape one entity's body, such as into and out of an envelope. `id` is that of the entity to update. */
  toBody?(body: Record<string, unknown>, id: Id | undefined): unknown;
  fromBody?(body: Record<string, unknown>): unknown;
}

/** A parsed route. `template` is a path, and may contain placeholders such as `{id}`. */
export interface HttpRoute {
  readonly method: string;
  readonly template: string;
}

type Operation = 'create' | 'read' | 'update' | 'delete' | 'list' | 'find';

/** A validated `Resource`, with its default routes filled in. */
export interface ResourceMapping
  extends Pick<Resource, 'version' | 'exactVersion' | 'lock' | 'paging' | 'toBody' | 'fromBody'> {
  readonly type: EntityType;
  readonly routes: Readonly<Record<Operation, HttpRoute | undefined>>;
  /** Each route with the types that it lists. */
  readonly related: ReadonlyMap<string, readonly { route: HttpRoute; types: readonly string[] }[]>;
  readonly links: ReadonlyMap<string, Pick<LinkRoutes, 'body'> & Record<'add' | 'remove', HttpRoute>>;
  readonly isByKey: boolean;
  /** Set where nothing else can be found: the id that this driver last wrote under each key. */
  readonly written: Map<string, Id> | undefined;
  readonly filled: readonly string[];
  /** Those of them that the last write of each entity left out, by its id. */
  readonly omitted: Map<string, readonly string[]>;
  readonly idField: string;
  readonly ignore: readonly string[];
  /** The model's name for each field that the service names differently. */
  readonly renamed: ReadonlyMap<string, string>;
  fieldOf(name: string): string;
}

const KEYS =
  'path create read update delete list find related links id version exactVersion lock paging fields ignore filled toBody fromBody'.split(
    ' ',
  );

/** Validates the entry of one type under `routes`. */
export function mappingOf(type: EntityType, given: string | Resource | undefined): ResourceMapping {
  const where = `routes.${type.name}`;
  if (given === undefined) throw new AuthoringError(`${where} is missing. Give its path, such as "/books/{id}".`);
  const resource = typeof given === 'string' ? { path: given } : given;
  checkKeys(resource, KEYS, where);
  const {
    path,
    fields = {},
    related = {},
    links: linked = {},
    ignore = [],
    filled = [],
    version,
    exactVersion,
    lock,
    paging,
    toBody,
    fromBody,
  } = resource;
  if (typeof path !== 'string' || !path.startsWith('/')) {
    throw new AuthoringError(`${where} needs a path such as "/books/{id}", not ${repr(path)}.`);
  }
  const links = [...type.relationships.keys(), ...type.inverses.keys()];
  const properties = type.properties?.keys() ?? Object.keys(Object(fields));
  checkKeys(related, links, `${where}.related`);
  checkKeys(fields, [type.key, ...properties, ...links], `${where}.fields`);
  checkKeys(linked, [...type.relationships.keys()], `${where}.links`);
  checkFunctions({ toBody, fromBody }, `${where}.`);
  checkFlags({ exactVersion }, `${where}.`);
  if (lock !== undefined) checkOneOf(lock, LOCKS, `${where}.lock cannot be`);
  if (paging !== undefined) checkKeys(paging, ['offset', 'page', 'first'], `${where}.paging`);
  for (const [name, list] of Object.entries({ ignore, filled }))
    if (!Array.isArray(list)) throw new AuthoringError(`${where}.${name} must be a list of fields.`);

  const item = path.includes('{') ? path : `${path.replace(/\/$/, '')}/{id}${path.endsWith('/') ? '/' : ''}`;
  const collection = item.replace(/\/\{\w+\}(\/?)$/, '$1') || '/';
  const isByKey = item.includes('{key}');
  const identity = isByKey ? 'key' : 'id';
  const route = (
    name: Operation,
    otherwise: string | undefined,
    needs?: string,
    ...allowed: string[]
  ): HttpRoute | undefined => {
    const text = resource[name] ?? otherwise;
    const isNone = text === undefined || (text === false && name !== 'create' && name !== 'read');
    return isNone
      ? undefined
      : routeOf(text, `${where}.${resource[name] === undefined ? 'path' : name}`, needs, ...allowed);
  };
  const routes = {
    read: route('read', `GET ${item}`, identity),
    create: route('create', `POST ${collection}`, undefined, 'key'),
    update: route('update', `PUT ${item}`, identity, 'version'),
    delete: route('delete', `DELETE ${item}`, identity, 'version'),
    list: route('list', `GET ${collection}`),
    find: route('find', undefined, 'key'),
  };
  const findsOwnOnly = resource.find === false;
  if (!isByKey && !routes.find && !routes.list && !findsOwnOnly) {
    throw new AuthoringError(`${where} has no way to find an entity by its key. Give it a "find" or a "list" route.`);
  }
  const needsVersion =
    lock === 'body' || [routes.update, routes.delete].some((one) => one?.template.includes('{version}'));
  if (needsVersion && version === undefined)
    throw new AuthoringError(`${where} sends a version back, so it needs "version": the field that has it.`);
  const fieldOf = (name: string): string => ownValue(fields, name) ?? name;
  return {
    type,
    routes,
    related: new Map(
      Object.entries({ ...listsOfLinks(linked), ...related }).map(([name, text]) => [
        name,
        relatedRoutes(text, memberTypesOf(type, name), `${where}.related.${name}`, identity),
      ]),
    ),
    links: new Map(
      Object.entries(linked).map(([name, one]) => [name, linkRoutes(one, `${where}.links.${name}`, identity)]),
    ),
    isByKey,
    filled,
    omitted: new Map(),
    written: findsOwnOnly ? new Map() : undefined,
    idField: resource.id ?? (isByKey ? fieldOf(type.key) : 'id'),
    ignore,
    renamed: new Map(Object.keys(fields).map((name) => [fieldOf(name), name])),
    fieldOf,
    ...{ version, exactVersion, lock, paging, toBody, fromBody },
  };
}

/** The members of a relationship whose links are at `/books/{id}/tags/{target}` are listed at `/books/{id}/tags`. */
function listsOfLinks(links: NonNullable<Resource['links']>): Record<string, string> {
  const lists = Object.entries(links).flatMap(([name, path]) =>
    typeof path === 'string' ? [[name, `GET ${path.replace(/(\/\{type\})?\/\{target\}(\/?)$/, '$2')}`]] : [],
  );
  return Object.fromEntries(lists);
}

function relatedRoutes(given: unknown, types: readonly string[], where: string, identity: string) {
  if (!isRecord(given)) return [{ route: routeOf(given, where, identity), types }];
  checkKeys(given, types, where);
  return types.map((type) => ({ route: routeOf(ownValue(given, type), `${where}.${type}`, identity), types: [type] }));
}

function linkRoutes(given: string | LinkRoutes | undefined, where: string, identity: string) {
  const routes = typeof given === 'string' ? { add: `PUT ${given}`, remove: `DELETE ${given}` } : (given as LinkRoutes);
  checkKeys(routes, ['add', 'remove', 'body'], where);
  checkFunctions({ body: routes.body }, `${where}.`);
  const parsed = (name: 'add' | 'remove'): HttpRoute =>
    routeOf(routes[name], `${where}.${name}`, identity, 'target', 'type');
  return { add: parsed('add'), remove: parsed('remove'), body: routes.body };
}

/** Parses `METHOD /path`. It must contain the placeholder `needs`, and may contain no others but `optional`. */
export function routeOf(text: unknown, where: string, needs?: string, ...optional: string[]): HttpRoute {
  const allowed = [needs ?? [], optional].flat().map((name) => `{${name}}`);
  const [, method, template] =
    /^(GET|POST|PUT|PATCH|DELETE) +(\/[^\s#]*)$/.exec(typeof text === 'string' ? text : '') ?? [];
  if (!method || !template)
    throw new AuthoringError(`${where} must be a route such as "GET /books/{id}", not ${repr(text)}.`);
  const stray = /\{[^}]*\}?|\/:\w+/.exec(allowed.reduce((rest, one) => rest.replaceAll(one, ''), template));
  if (stray)
    throw new AuthoringError(
      `${where} cannot have ${stray[0]}. ${allowed.length > 0 ? `Write ${allowed.join(' or ')}.` : 'Remove it.'}`,
    );
  if (needs && !template.includes(`{${needs}}`)) throw new AuthoringError(`${where} must have {${needs}} in it.`);
  return { method, template };
}

/** The URL of a route. `value` fills any placeholder that `named` lacks. Each is encoded, so that it stays one segment or parameter. */
export function urlOf(base: URL, { template }: HttpRoute, value?: Id, named: Record<string, unknown> = {}): URL {
  const filled = template.replace(/\{(\w+)\}/g, (_, name) =>
    encodeURIComponent(String(ownValue(named, name) ?? value)),
  );
  if (/\/\.\.?(\/|$)/.test(filled.split('?')[0] ?? '')) {
    throw new Error(`${repr(value)} cannot be used in a path, where it would mean a folder. Use another key.`);
  }
  const url = new URL(base);
  const [path, ...query] = filled.split('?');
  url.pathname = base.pathname.replace(/\/$/, '') + path;
  url.search = [base.search.slice(1), query.join('?')].filter(Boolean).join('&');
  return url;
}

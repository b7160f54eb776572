import { AuthoringError } from '../errors.js';
import type { EntityType } from '../model.js';
import { checkFunctions, checkKeys, ownValue, repr } from '../values.js';

/** The routes of one type. Each is `METHOD /path`, with `{id}` or `{key}` in it, or `false` if there is none. */
export interface Resource<Link extends string = string, Property extends string = string> {
  /** `/books/{id}`, or `/books/{key}` where the key is the identity. The usual five routes follow from it. */
  path: string;
  create?: string;
  read?: string;
  update?: string | false;
  delete?: string | false;
  list?: string | false;
  /** Finds by key, as in `GET /books?title={key}`. Without it, the list is searched. */
  find?: string;
  /** For each relationship or inverse that is not in the entity's body, the route that lists its members. */
  related?: { [Name in Link]?: string };
  /** The field that holds the id. The default is `id`. */
  id?: string;
  /** The field that changes with each version. */
  version?: string;
  /** The service's names for properties and relationships, where they are not the model's. */
  fields?: { [Name in Link | Property]?: string };
  /** Fields that the service adds, for a type whose properties are not declared. */
  ignore?: readonly string[];
  /** Reshape one entity's body, such as into and out of an envelope. */
  toBody?(body: Record<string, unknown>): unknown;
  fromBody?(body: Record<string, unknown>): unknown;
}

/** A parsed route. `template` is a path, and may contain `{id}` or `{key}`. */
export interface HttpRoute {
  readonly method: string;
  readonly template: string;
}

type Operation = 'create' | 'read' | 'update' | 'delete' | 'list' | 'find';

/** A validated `Resource`, with its default routes filled in. */
export interface ResourceMapping extends Pick<Resource, 'version' | 'toBody' | 'fromBody'> {
  readonly type: EntityType;
  readonly routes: Readonly<Record<Operation, HttpRoute | undefined>>;
  readonly related: ReadonlyMap<string, HttpRoute>;
  readonly isByKey: boolean;
  readonly idField: string;
  readonly ignore: readonly string[];
  /** The model's name for each field that the service names differently. */
  readonly renamed: ReadonlyMap<string, string>;
  fieldOf(name: string): string;
}

const KEYS = 'path create read update delete list find related id version fields ignore toBody fromBody'.split(' ');

/** Validates the entry of one type under `routes`. */
export function mappingOf(type: EntityType, given: string | Resource | undefined): ResourceMapping {
  const where = `routes.${type.name}`;
  if (given === undefined) throw new AuthoringError(`${where} is missing. Give its path, such as "/books/{id}".`);
  const resource = typeof given === 'string' ? { path: given } : given;
  checkKeys(resource, KEYS, where);
  const { path, fields = {}, related = {}, ignore = [], version, toBody, fromBody } = resource;
  if (typeof path !== 'string' || !path.startsWith('/')) {
    throw new AuthoringError(`${where} needs a path such as "/books/{id}", not ${repr(path)}.`);
  }
  const links = [...type.relationships.keys(), ...type.inverses.keys()];
  const properties = type.properties?.keys() ?? Object.keys(Object(fields));
  checkKeys(related, links, `${where}.related`);
  checkKeys(fields, [type.key, ...properties, ...links], `${where}.fields`);
  checkFunctions({ toBody, fromBody }, `${where}.`);
  if (!Array.isArray(ignore)) throw new AuthoringError(`${where}.ignore must be a list of fields.`);

  const item = path.includes('{') ? path : `${path.replace(/\/$/, '')}/{id}${path.endsWith('/') ? '/' : ''}`;
  const collection = item.replace(/\/\{\w+\}(\/?)$/, '$1') || '/';
  const isByKey = item.includes('{key}');
  const identity = isByKey ? 'key' : 'id';
  const route = (
    name: Operation,
    otherwise: string | undefined,
    needs?: string,
    allowed = needs,
  ): HttpRoute | undefined => {
    const text = resource[name] ?? otherwise;
    const isNone = text === undefined || (text === false && name !== 'create' && name !== 'read');
    return isNone
      ? undefined
      : routeOf(text, `${where}.${resource[name] === undefined ? 'path' : name}`, needs, allowed);
  };
  const routes = {
    read: route('read', `GET ${item}`, identity),
    create: route('create', `POST ${collection}`, undefined, 'key'),
    update: route('update', `PUT ${item}`, identity),
    delete: route('delete', `DELETE ${item}`, identity),
    list: route('list', `GET ${collection}`),
    find: route('find', undefined, 'key'),
  };
  if (!isByKey && !routes.find && !routes.list) {
    throw new AuthoringError(`${where} has no way to find an entity by its key. Give it a "find" or a "list" route.`);
  }
  const fieldOf = (name: string): string => ownValue(fields, name) ?? name;
  return {
    type,
    routes,
    related: new Map(
      Object.entries(related).map(([name, text]) => [name, routeOf(text, `${where}.related.${name}`, identity)]),
    ),
    isByKey,
    idField: resource.id ?? (isByKey ? fieldOf(type.key) : 'id'),
    ignore,
    renamed: new Map(Object.keys(fields).map((name) => [fieldOf(name), name])),
    fieldOf,
    version,
    toBody,
    fromBody,
  };
}

/** Parses `METHOD /path`. It must contain the placeholder `needs`, and may contain none but `allowed`. */
export function routeOf(text: unknown, where: string, needs?: string, allowed = needs): HttpRoute {
  const [, method, template] =
    /^(GET|POST|PUT|PATCH|DELETE) +(\/[^\s#]*)$/.exec(typeof text === 'string' ? text : '') ?? [];
  if (!method || !template)
    throw new AuthoringError(`${where} must be a route such as "GET /books/{id}", not ${repr(text)}.`);
  const stray = /\{[^}]*\}?|\/:\w+/.exec(allowed ? template.replaceAll(`{${allowed}}`, '') : template);
  if (stray)
    throw new AuthoringError(`${where} cannot have ${stray[0]}. ${allowed ? `Write {${allowed}}.` : 'Remove it.'}`);
  if (needs && !template.includes(`{${needs}}`)) throw new AuthoringError(`${where} must have {${needs}} in it.`);
  return { method, template };
}

/** The URL of a route. The value is encoded, so that it stays one path segment or one parameter. */
export function urlOf(base: URL, { template }: HttpRoute, value?: string | number): URL {
  const filled = template.replace(/\{\w+\}/g, () => encodeURIComponent(String(value)));
  if (/\/\.\.?(\/|$)/.test(filled.split('?')[0] ?? '')) {
    throw new Error(`${repr(value)} cannot be used in a path, where it would mean a folder. Use another key.`);
  }
  const url = new URL(base);
  const [path, ...query] = filled.split('?');
  url.pathname = base.pathname.replace(/\/$/, '') + path;
  url.search = [base.search.slice(1), query.join('?')].filter(Boolean).join('&');
  return url;
}

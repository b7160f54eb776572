// Finds the collections among a document's paths: `/books` with `/books/{id}`.
import pluralize from 'pluralize';
import { textAt } from '../../base/json.js';
import type { ApiDocument, ApiOperation } from './document.js';

/** The operations on one kind of entity. */
export interface ApiCollection {
  /** The name of its type. */
  readonly name: string;
  /** As `/books/{bookId}`, with the name of that parameter. */
  readonly item: string;
  readonly parameter: string;
  readonly read: ApiOperation;
  readonly create: ApiOperation;
  readonly list?: ApiOperation | undefined;
  readonly update?: ApiOperation | undefined;
  readonly delete?: ApiOperation | undefined;
}

/** A name without its case, separators and plural ending, so that `Book`, `books` and `book` are equal. */
export const stemOf = (name: string): string =>
  pluralize
    .singular(
      name
        .replace(/(?<=[a-z0-9])(?=[A-Z])/g, ' ')
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, ' ')
        .trim(),
    )
    .replaceAll(' ', '');

/** A path with no names in its parameters, and no slash at its end. */
export const shapeOf = (path: string): string => path.replace(/\{[^}]*\}/g, '{}').replace(/(?<=.)\/$/, '');

/** Whether an operation can be called with nothing but its path's parameters, its body and any headers. */
export const isCallable = ({ parameters, path }: ApiOperation): boolean =>
  !/[\s#?]|\/:\w|\/\.\.?(\/|$)/.test(path) &&
  !parameters.some((one) => one.required && !['path', 'body', 'header'].includes(one.in));

/** Each collection that has routes to create an entity and to read one. */
export function collectionsOf(document: ApiDocument): ApiCollection[] {
  const callable = new Map(
    document.operations.filter(isCallable).map((one) => [`${one.method} ${shapeOf(one.path)}`, one]),
  );
  const names = new Set<string>();
  return [...callable.values()].flatMap((read): ApiCollection[] => {
    const [, base, parameter] = /^([^{}]*)\/\{([^{}/]+)\}\/?$/.exec(read.path) ?? [];
    if (read.method !== 'GET' || base === undefined || parameter === undefined) return [];
    const at = (method: string, path: string): ApiOperation | undefined =>
      callable.get(`${method} ${shapeOf(path || '/')}`);
    const withBody = (...operations: (ApiOperation | undefined)[]): ApiOperation | undefined =>
      operations.find((one) => one?.request);
    const create = withBody(at('POST', base), at('PUT', read.path));
    if (!create) return [];
    const name = unusedName(nameOf(base, read), names);
    const update = withBody(at('PUT', read.path), at('PATCH', read.path));
    return [
      {
        name,
        item: read.path,
        parameter,
        read,
        create,
        update,
        list: at('GET', base),
        delete: at('DELETE', read.path),
      },
    ];
  });
}

/** The last word of its path, spelt as the start of its schema's name if that is the same word. */
function nameOf(base: string, { response }: ApiOperation): string {
  const segment = base.split('/').at(-1) ?? '';
  const words =
    textAt(response, '$ref')
      .split(/[/.]/)
      .at(-1)
      ?.match(/[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])/g) ?? [];
  const prefixes = words.map((_, at) => words.slice(0, at + 1).join(''));
  const name = prefixes.find((prefix) => stemOf(prefix) === stemOf(segment)) ?? pluralize.singular(segment);
  return name.replace(/(?:^|[^A-Za-z0-9]+)(.?)/g, (_, first: string) => first.toUpperCase()) || 'Entity';
}

function unusedName(wanted: string, names: Set<string>): string {
  let name = wanted;
  for (let count = 2; names.has(name); count++) name = `${wanted}${count}`;
  names.add(name);
  return name;
}

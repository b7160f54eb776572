// Derives one collection's type and routes. Where the document does not say how the service behaves, nothing is expected.
import type { ListParameter } from '../drivers/http-pages.js';
import type { Resource } from '../drivers/http-routes.js';
import type { Lack } from '../drivers/lacks.js';
import type { Json } from '../values.js';
import { type BodyShapes, bodyConverters, bodyShapeOf } from './bodies.js';
import type { ApiCollection } from './collections.js';
import { DistinctTexts } from './distinct-texts.js';
import type { ApiDocument, ApiOperation } from './document.js';
import { FieldMapper, type MappedFields, UnmappedError } from './fields.js';

/** A collection in the terms of the model and of `httpDriver`. */
export interface MappedType extends Pick<MappedFields, 'properties' | 'relationships' | 'leftOut'> {
  readonly collection: ApiCollection;
  readonly key: string;
  readonly closed: boolean;
  readonly resource: Resource;
  readonly lacks: Lack[];
}

const VERSION_NAME = /^_*(version|rev|revision|etag|lock_?version|row_?version)$/i;

/** What a document does not say about some fields, each of which is named as `Book.owner`. */
export interface FieldOptions {
  /** The fields that are not to be tested. A value other than undefined is always sent. */
  ignore?: Readonly<Record<string, Json | undefined>>;
  /** The type to which each of these fields links. */
  links?: Readonly<Record<string, string>>;
}

/** `types` has the names of the types that a field may link to. Throws UnmappedError. */
export function mapCollection(
  document: ApiDocument,
  collection: ApiCollection,
  types: readonly string[],
  { ignore = {}, links = {} }: FieldOptions,
): MappedType {
  const { name, parameter, create, read, update, list } = collection;
  const shapes = {
    create: bodyShapeOf(document, create.request, 'readOnly'),
    update: update && bodyShapeOf(document, update.request, 'readOnly'),
    read: bodyShapeOf(document, read.response, 'writeOnly'),
  };
  if (shapes.read.fields.size === 0)
    throw new UnmappedError(`GET ${read.path} has no schema with properties for its response`);
  const idField = [parameter, 'id', '_id', 'uuid', `${name.toLowerCase()}_id`].find((one) =>
    shapes.read.fields.has(one),
  );
  if (idField === undefined)
    throw new UnmappedError(`no field of its response is known to be the {${parameter}} of its path`);
  const isPutOnly = create.method === 'PUT';
  const isNamed = shapes.create.fields.has(idField) && !/id$/i.test(idField);
  const isByKey = isPutOnly || isNamed || shapes.create.required.includes(idField);
  const version = versionFieldOf(collection, shapes);
  const inputs = new Map([...shapes.create.fields].filter(([one]) => one !== version && (isByKey || one !== idField)));
  if (isPutOnly && !inputs.has(idField))
    inputs.set(idField, read.parameters.find((one) => one.name === parameter)?.schema ?? {});

  const fields = new FieldMapper(document, shapes, types);
  for (const [field, schema] of inputs) {
    const path = `${name}.${field}`;
    if (Object.hasOwn(ignore, path)) fields.ignore(field, ignore[path]);
    else fields.add(field, schema, isByKey && field === idField, links[path]);
  }
  const key = isByKey ? idField : fields.likeliestKey();
  if (key === undefined || !fields.canBeKey(key))
    throw new UnmappedError(
      isByKey
        ? `its "${idField}" is chosen by the client, and is not free text`
        : 'it has no text field that can tell its entities apart',
    );
  const canUpdate = update !== undefined && fields.fillUpdate([idField, version]);
  const hasIfMatch = update?.parameters.some((one) => one.in === 'header' && /^if-match$/i.test(one.name));
  const { properties, relationships, fillers, filled, texts, leftOut } = fields.finish(
    key,
    hasIfMatch || version !== undefined,
  );

  const route = (operation: ApiOperation): string =>
    `${operation.method} ${operation.path.replace(/\{[^}]*\}/, isByKey ? '{key}' : '{id}')}`;
  const optional = [...Object.entries(properties), ...Object.entries(relationships)].filter(
    ([field, one]) => field !== key && !one.required,
  );
  const canUnset =
    update?.method === 'PUT' ||
    update?.isMergePatch ||
    optional.every(([field]) => shapes.update?.fields.get(field)?.nullable);
  const lacking = {
    'unique keys': !isByKey,
    'linked deletes': true,
    unsets: !canUnset,
    relinks: Object.keys(relationships).some((link) => !shapes.update?.fields.has(link)),
    renames: !shapes.update?.fields.has(key),
  };
  return {
    ...{ collection, key, properties, relationships, leftOut },
    closed: shapes.create.isClosed && shapes.update?.isClosed !== false,
    lacks: Object.entries(lacking).flatMap(([ability, isLacking]) =>
      isLacking ? (`${ability} of ${name}` as Lack) : [],
    ),
    resource: {
      ...{
        path: route(read).slice('GET '.length),
        id: idField,
        create: route(create),
        list: list ? route(list) : false,
      },
      ...{ filled, update: canUpdate && route(update), delete: collection.delete ? route(collection.delete) : false },
      ...(hasIfMatch ? { lock: 'If-Match' } : version !== undefined && { lock: 'body', version }),
      ...(list ? pagingOf(document, list) : !isByKey && { find: false }),
      ...bodyConverters({
        shapes,
        idField,
        fillers,
        texts: new DistinctTexts(key, texts),
        isPatch: update?.isMergePatch ?? false,
      }),
    },
  };
}

/** A field is taken for a lock if it is read and sent back, a creation does not need it, and an update can conflict. */
function versionFieldOf({ update }: ApiCollection, shapes: BodyShapes): string | undefined {
  if (!update?.statuses.some((status) => status === '409' || status === '412')) return undefined;
  const fields = [...(shapes.update?.fields.keys() ?? [])];
  return fields.find(
    (one) => VERSION_NAME.test(one) && shapes.read.fields.has(one) && !shapes.create.required.includes(one),
  );
}

function pagingOf(
  document: ApiDocument,
  { parameters, response }: ApiOperation,
): { paging: ListParameter } | undefined {
  if (['next', 'links', '_links'].some((name) => document.propertiesOf(document.schema(response)).has(name)))
    return undefined;
  const named = (pattern: RegExp) => parameters.find((one) => one.in === 'query' && pattern.test(one.name));
  const [offset, page] = [named(/^[_$]?(offset|skip|start)$/i), named(/^_?page(_?(number|no))?$/i)];
  if (offset) return { paging: { offset: offset.name } };
  return page && { paging: { page: page.name, first: page.schema.default === 0 ? 0 : 1 } };
}

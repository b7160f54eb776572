import { callerSite } from '../call-site.js';
import { defineModel } from '../define-model.js';
import type { HttpOptions } from '../drivers/http.js';
import { AuthoringError, atCallSite } from '../errors.js';
import type { Model } from '../model.js';
import type { Definition } from '../model-types.js';
import { checkKeys, checkOneOf } from '../values.js';
import { bodyShapeOf } from './bodies.js';
import { type ApiCollection, collectionsOf } from './collections.js';
import { ApiDocument } from './document.js';
import { type FieldOptions, type MappedType, mapCollection } from './entity-type.js';
import { UnmappedError } from './fields.js';
import { addLinkRoutes } from './link-routes.js';

/** The options of `fromOpenApi`. */
export interface OpenApiOptions extends FieldOptions {
  /** Only these types, with those that they link to. */
  types?: readonly string[];
}

/** What `fromOpenApi` derives. The fields after `unmapped` are options for `httpDriver`. */
export interface OpenApiService extends Required<Pick<HttpOptions, 'routes' | 'lacks' | 'repeatableDeletes'>> {
  model: Model;
  /** The operations, types and fields that are not tested, each with the reason. */
  unmapped: { subject: string; reason: string }[];
}

const MOST_TYPES = 200;

/** Derives a model and its routes from an OpenAPI 3 or Swagger 2 document. Throws a `CaseError` if it has nothing to explore. */
export function fromOpenApi(document: unknown, options: OpenApiOptions = {}): OpenApiService {
  return atCallSite(callerSite(), () => {
    checkKeys(options, ['types', 'ignore', 'links'], 'The options');
    return new ApiMapping(document, options).serviceOf(options.types);
  });
}

/** All that can be mapped of one document. Its methods throw `AuthoringError`. */
export class ApiMapping {
  readonly document: ApiDocument;
  readonly unmapped: OpenApiService['unmapped'] = [];
  readonly #types = new Map<string, MappedType>();

  constructor(
    given: unknown,
    private readonly options: FieldOptions,
  ) {
    this.document = new ApiDocument(given);
    const collections = collectionsOf(this.document);
    if (collections.length > MOST_TYPES)
      throw new AuthoringError(
        `The document has more than ${MOST_TYPES} collections. Give one with some of its paths.`,
      );
    const fields = collections.flatMap(({ name, create }) =>
      [...bodyShapeOf(this.document, create.request, 'readOnly').fields.keys()].map((field) => `${name}.${field}`),
    );
    const { ignore = {}, links = {} } = options;
    checkKeys(ignore, fields, 'The fields to ignore');
    checkKeys(links, fields, 'The links');
    for (const [field, to] of Object.entries(links))
      checkOneOf(
        to,
        collections.map(({ name }) => name),
        `${field} cannot link to`,
      );
    const types = this.#mapAll(collections);
    const used = new Set(addLinkRoutes(this.document, types));
    for (const { read, create, list, update, delete: remove } of collections)
      for (const operation of [read, create, list, update, remove]) if (operation) used.add(operation);
    for (const type of types) {
      const { name } = type.collection;
      this.#types.set(name, type);
      for (const [field, reason] of type.leftOut) this.unmapped.push({ subject: `${name}.${field}`, reason });
    }
    const reason =
      "it is not one of the routes that create, read, list, update, delete or link a collection's entities";
    for (const { method, path } of this.document.operations.filter((one) => !used.has(one)))
      this.unmapped.push({ subject: `${method} ${path}`, reason });
    if (types.length > 0) return;
    const causes = this.unmapped.filter((one) => one.reason !== reason).map((one) => ` ${one.subject}: ${one.reason}.`);
    throw new AuthoringError(
      `The document has nothing to explore. That needs a collection with routes such as POST /books and GET /books/{id}, in JSON.${causes.slice(0, 10).join('')}`,
    );
  }

  get names(): string[] {
    return [...this.#types.keys()];
  }

  /** The named types, with all that they link to. */
  serviceOf(names: readonly string[] = this.names): OpenApiService {
    if (!Array.isArray(names) || names.length === 0)
      throw new AuthoringError('types must list the names of some types.');
    for (const name of names) checkOneOf(name, this.names, 'The document has no type that can be explored named');
    const wanted = new Set<string>(names);
    for (const name of wanted)
      for (const { to } of Object.values(this.#types.get(name)?.relationships ?? {})) wanted.add(to);
    const types = [...this.#types].filter(([name]) => wanted.has(name));
    const definitions = types.map(([name, { key, closed, properties, relationships }]) => [
      name,
      { key, closed, properties, relationships },
    ]);
    const model = defineModel(Object.fromEntries(definitions) as Definition as never) as Model;
    const routes = types.map(([name, { resource }]) => {
      const { relationships, inverses } = model.types.get(name) ?? {};
      const related = Object.entries(resource.related ?? {}).filter(
        ([link]) => relationships?.has(link) || inverses?.has(link),
      );
      return [name, { ...resource, related: Object.fromEntries(related) }];
    });
    return {
      ...{
        model,
        unmapped: this.unmapped,
        routes: Object.fromEntries(routes),
        lacks: types.flatMap(([, { lacks }]) => lacks),
      },
      repeatableDeletes: types.some(([, { collection }]) => !collection.delete?.statuses.includes('404')),
    };
  }

  /** A type that requires a link to one that cannot be mapped cannot be mapped either. */
  #mapAll(collections: ApiCollection[]): MappedType[] {
    const names = collections.map(({ name }) => name);
    const types = collections.flatMap((collection) => {
      try {
        return mapCollection(this.document, collection, names, this.options);
      } catch (error) {
        if (!(error instanceof UnmappedError)) throw error;
        this.unmapped.push({ subject: `${collection.name} (${collection.item})`, reason: error.message });
        return [];
      }
    });
    return types.length === collections.length ? types : this.#mapAll(types.map(({ collection }) => collection));
  }
}

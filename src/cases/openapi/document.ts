// Reads the operations of an OpenAPI 3 or Swagger 2 document. Nothing in it is trusted to have the right shape.
import { unescape as percentDecoded } from 'node:querystring';
import { field, listAt, textAt } from '../../base/json.js';
import { AuthoringError } from '../errors.js';
import { isRecord, ownValue } from '../values.js';

/** One schema, with its reference followed and its `allOf` merged. Those inside it are still as written. */
export type ApiSchema = Readonly<Record<string, unknown>>;

/** A parameter of an operation. */
export interface ApiParameter {
  readonly name: string;
  readonly in: string;
  readonly required: boolean;
  readonly schema: ApiSchema;
}

/** A method on a path. */
export interface ApiOperation {
  readonly method: string;
  readonly path: string;
  readonly parameters: readonly ApiParameter[];
  /** The schemas of its JSON request body, and of its successful response, as written. */
  readonly request: unknown;
  readonly response: unknown;
  readonly isMergePatch: boolean;
  readonly statuses: readonly string[];
}

const METHODS = ['get', 'post', 'put', 'patch', 'delete'];
/** Limits that end the reading of a document whose references multiply. */
const MOST = { hops: 32, merges: 200_000 };

const entriesAt = (value: unknown, ...path: string[]): [string, unknown][] => {
  const inner = field(value, ...path);
  return isRecord(inner) ? Object.entries(inner) : [];
};

/** A document, with the references inside it. */
export class ApiDocument {
  readonly operations: readonly ApiOperation[];
  readonly #schemas = new Map<unknown, ApiSchema>();
  #merges = 0;

  constructor(private readonly root: unknown) {
    if (!/^[23]/.test(`${field(root, 'openapi') ?? field(root, 'swagger')}`) || !isRecord(field(root, 'paths')))
      throw new AuthoringError('That is not an OpenAPI document. It needs "openapi" or "swagger", and "paths".');
    this.operations = entriesAt(root, 'paths').flatMap(([path, given]) => {
      const item = this.#follow(given);
      const methods = METHODS.filter((method) => path.startsWith('/') && isRecord(field(item, method)));
      return methods.map((method) => this.#operation(method, path, item));
    });
  }

  /** The path that the document's first server has. */
  get basePath(): string {
    const url = textAt(this.root, 'basePath') || textAt(this.root, 'servers', 0, 'url');
    const path = url.replace(/^(\w+:)?\/\/[^/]*/, '').replace(/\/$/, '');
    return /^\/[^{}]*$/.test(path) ? path : '';
  }

  /** A schema that cannot be found, as one in another file, keeps its `$ref`. A choice between one schema and null is that schema, `nullable`. */
  schema(given: unknown, hops = 0): ApiSchema {
    const known = this.#schemas.get(given);
    if (known) return known;
    if (++this.#merges > MOST.merges) throw new AuthoringError(`The document has more than ${MOST.merges} schemas.`);
    const found = this.#follow(given);
    if (!isRecord(found) || hops > MOST.hops) return {};
    const { allOf, anyOf, oneOf, ...own } = found;
    const choices = [anyOf, oneOf].flatMap((list) => (Array.isArray(list) ? list : []));
    const others = choices.filter((one) => field(one, 'type') !== 'null');
    const types = [own.type ?? []].flat().filter((type) => type !== 'null');
    const isNullable =
      others.length < choices.length || [own.type].flat().includes('null') || own['x-nullable'] === true;
    const parts: ApiSchema[] = [
      ...[...listAt(allOf), ...(others.length === 1 ? others : [])].map((part) => this.schema(part, hops + 1)),
      {
        ...own,
        ...(types.length === 1 && { type: types[0] }),
        ...(others.length > 1 && { oneOf: others }),
        ...(isNullable && { nullable: true }),
      },
      // A keyword beside a reference, such as readOnly, applies too.
      found === given ? {} : Object.fromEntries(entriesAt(given).filter(([name]) => name !== '$ref')),
    ];
    const properties = Object.fromEntries(parts.flatMap((part) => entriesAt(part, 'properties')));
    const required = [...new Set(parts.flatMap((part) => listAt(part, 'required')))];
    const merged = {
      ...Object.assign({}, ...parts),
      ...(Object.keys(properties).length > 0 && { properties }),
      required,
    };
    this.#schemas.set(given, merged);
    return merged;
  }

  /** An object schema's properties. */
  propertiesOf(schema: ApiSchema): Map<string, ApiSchema> {
    const entries = entriesAt(schema, 'properties').filter(([name]) => name !== '' && name !== '__proto__');
    return new Map(entries.map(([name, inner]) => [name, this.schema(inner)]));
  }

  #follow(given: unknown): unknown {
    let value = given;
    for (let hops = 0; hops < MOST.hops && textAt(value, '$ref').startsWith('#/'); hops++) {
      const names = textAt(value, '$ref').slice(2).split('/');
      const target = names.reduce((inner: unknown, name) => {
        const key = percentDecoded(name).replaceAll('~1', '/').replaceAll('~0', '~');
        return typeof inner === 'object' && inner !== null
          ? ownValue(inner as Record<string, unknown>, key)
          : undefined;
      }, this.root);
      if (target === undefined) break;
      value = target;
    }
    return value;
  }

  #operation(method: string, path: string, item: unknown): ApiOperation {
    const operation = field(item, method);
    const parameters = [...listAt(item, 'parameters'), ...listAt(operation, 'parameters')].map((one) =>
      this.#follow(one),
    );
    const jsonOf = (holder: unknown): [string, unknown] => {
      const contents = entriesAt(this.#follow(holder), 'content').filter(([type]) =>
        /^(application\/(merge-patch\+)?json|\*\/\*)/.test(type),
      );
      const [type = '', content = this.#follow(holder)] = contents[0] ?? [];
      return [type, field(content, 'schema')];
    };
    const [type, request] = jsonOf(
      field(operation, 'requestBody') ?? parameters.find((one) => field(one, 'in') === 'body'),
    );
    const responses = entriesAt(operation, 'responses');
    const [, success] =
      responses.find(([status]) => status.startsWith('2')) ?? responses.find(([status]) => status === 'default') ?? [];
    return {
      ...{ method: method.toUpperCase(), path, request, response: jsonOf(success)[1] },
      parameters: parameters.map((one) => ({
        ...{ name: textAt(one, 'name'), in: textAt(one, 'in'), required: field(one, 'required') === true },
        schema: this.schema(field(one, 'schema') ?? one),
      })),
      isMergePatch: type.includes('merge-patch'),
      statuses: responses.map(([status]) => status),
    };
  }
}

// A small service with its OpenAPI document, which has most of what `fromOpenApi` reads.
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';

const json = (schema) => ({ content: { 'application/json': { schema } } });
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const orNull = (schema) => ({ anyOf: [schema, { type: 'null' }] });
const wrapped = (schema) => ({ type: 'object', properties: { data: schema } });
const listOf = (name) => ({ 200: json({ type: 'array', items: ref(name) }) });

const INPUTS = {
  User: {
    required: ['email', 'password'],
    properties: {
      email: { type: 'string', format: 'email' },
      password: { type: 'string', minLength: 8, writeOnly: true },
      joined: orNull({ type: 'string', format: 'date-time' }),
      active: { type: 'boolean' },
    },
  },
  Label: { required: ['id'], properties: { id: { type: 'string', pattern: '^[a-z]{3,12}$' } } },
  Task: {
    required: ['title', 'user_id', 'points'],
    properties: {
      title: { type: 'string', maxLength: 30 },
      user_id: { type: 'integer' },
      points: { type: 'integer', minimum: 1, maximum: 8 },
      state: { enum: ['open', 'done'], default: 'open' },
      place: { type: 'object', properties: { room: { type: 'string' } } },
      extra: { oneOf: [{ type: 'string' }, { type: 'number' }] },
    },
  },
};
for (const input of Object.values(INPUTS)) Object.assign(input, { type: 'object', additionalProperties: false });

function collection(name, path) {
  const [body, one] = [json(ref(`${name}Input`)), { 200: json(wrapped(ref(name))), 404: {} }];
  const ifMatch = [{ name: 'If-Match', in: 'header', required: true }];
  return {
    [path]: {
      get: { parameters: [{ name: 'page', in: 'query' }], responses: listOf(name) },
      post: { requestBody: body, responses: one },
    },
    [`${path}/{${name}Id}`]: {
      get: { responses: one },
      put: { parameters: ifMatch, requestBody: body, responses: one },
      delete: { responses: one },
    },
  };
}

export const DOCUMENT = {
  openapi: '3.1.0',
  servers: [{ url: 'https://example.com/v1' }],
  paths: {
    ...{ ...collection('User', '/users'), ...collection('Label', '/labels'), ...collection('Task', '/tasks') },
    '/users/{id}/tasks': { get: { responses: listOf('Task') } },
    '/tasks/{id}/labels': { get: { responses: listOf('Label') } },
    '/tasks/{id}/labels/{label}': { put: { responses: {} }, delete: { responses: {} } },
    '/login': { post: { responses: {} } },
  },
  components: {
    schemas: Object.fromEntries(
      Object.entries(INPUTS).flatMap(([name, input]) => [
        [`${name}Input`, input],
        [
          name,
          {
            allOf: [
              { properties: { id: { type: 'integer', readOnly: true } }, required: ['active'] },
              ref(`${name}Input`),
            ],
          },
        ],
      ]),
    ),
  },
};

const ajv = formats(new Ajv2020({ strict: false, useDefaults: true }));
const VALIDATORS = {
  users: ajv.compile(INPUTS.User),
  labels: ajv.compile(INPUTS.Label),
  tasks: ajv.compile(INPUTS.Task),
};

export const isValid = (kind, body) => VALIDATORS[kind](body);

/** For `serving`. `isValid` and `stored` are where a test plants its faults. */
export function taskService({ isValid: accepts = isValid, stored = (row) => row } = {}) {
  const tables = { users: new Map(), labels: new Map(), tasks: new Map() };
  let last = 0;
  return ({ method, url, headers, body }) => {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    const [, base, kind, id, link, target] = pathname.split('/');
    const table = base === 'v1' ? tables[kind] : undefined;
    const old = table?.get(id);
    if (!table || (id && !old)) return [404, {}];
    if (method === 'GET' && !id)
      return [200, [...table.values()].slice(2 * ((searchParams.get('page') ?? 1) - 1)).slice(0, 2)];
    if (link === 'tasks') return [200, [...tables.tasks.values()].filter((task) => task.user_id === old.id)];
    if (link && method === 'GET') return [200, old.labels.map((one) => tables.labels.get(one))];
    if (link) old.labels = [...old.labels.filter((one) => one !== target), ...(method === 'PUT' ? [target] : [])];
    if (link) return [204, ''];
    if (method === 'GET') return [200, { data: old }, { etag: `"${old.etag}"` }];
    if (method === 'DELETE') {
      if (
        [...tables.tasks.values()].some(
          (task) => (kind === 'users' && task.user_id === old.id) || task.labels.includes(old.id),
        )
      )
        return [409, {}];
      return [204, `${table.delete(id)}`];
    }
    if (old && headers['if-match'] !== `"${old.etag}"`) return [412, {}];
    if (!accepts(kind, body) || (kind === 'tasks' && !tables.users.has(`${body.user_id}`))) return [422, {}];
    if (!old && table.has(body.id)) return [409, {}];
    const { password: _, ...kept } = body;
    const joined = kept.joined?.replace('.000Z', '+00:00');
    const row = stored(
      { id: old?.id ?? ++last, active: true, labels: old?.labels ?? [], ...kept, joined, etag: ++last },
      old,
    );
    table.set(`${row.id}`, row);
    return [200, { data: row }];
  };
}

import fc from 'fast-check';
import { exploreModel, fromOpenApi, httpDriver } from 'runthrough/cases';
import { expect, test } from 'vitest';
import { thrownBy } from '../../support/cases/library.js';
import { DOCUMENT, isValid, taskService } from '../../support/cases/openapi-service.js';
import { serving } from '../../support/cases/rest-service.js';
import { project } from '../../support/project.js';

async function explored(faults, runs = 100) {
  const service = await serving(taskService(faults));
  const { model, unmapped: _, ...options } = fromOpenApi(DOCUMENT);
  const { report } = await exploreModel(model, () => httpDriver(model, { url: `${service.url}/v1`, ...options }), {
    seed: 1,
    runs,
  });
  return { ...service, report };
}

test('a document gives keys, rules, defaults and links, and names what it leaves out', () => {
  const { model, unmapped, lacks, routes } = fromOpenApi(DOCUMENT);
  expect(model.definition).toMatchObject({
    User: {
      key: 'email',
      closed: true,
      properties: { joined: { rules: { format: 'date-time' } }, active: { default: true } },
    },
    Label: { key: 'id' },
    Task: {
      key: 'title',
      properties: {
        points: { type: 'integer', required: true, rules: { minimum: 1, maximum: 8 } },
        state: { default: 'open' },
        place: { type: 'json' },
      },
      relationships: {
        user_id: { to: 'User', single: true, required: true, inverse: 'tasks' },
        labels: { to: 'Label' },
      },
    },
  });
  expect(routes.Task).toMatchObject({
    lock: 'If-Match',
    paging: { page: 'page' },
    links: { labels: { add: 'PUT /tasks/{id}/labels/{target}' } },
  });
  expect(lacks.filter((lack) => lack.startsWith('unique'))).toEqual(['unique keys of User', 'unique keys of Task']);
  expect(unmapped.map(({ subject }) => subject)).toEqual(['User.password', 'Task.extra', 'POST /login']);
  expect([...fromOpenApi(DOCUMENT, { types: ['User'] }).model.types.keys()]).toEqual(['User']);
});

test('a service that keeps to its document passes, and is sent bodies that the schema rules out', async () => {
  const { report, requests } = await explored({}, 40);
  expect(report).toBeUndefined();
  const bodies = requests.map(({ method, body }) => `${method} ${JSON.stringify(body)}`).join('\n');
  for (const sent of [/POST.*"points":(0|9)/, /PUT.*"not valid!"/, /"undeclaredProperty"/, /^PUT ""/m])
    expect(bodies).toMatch(sent);
});

const lenient = (edit) => {
  return {
    isValid: (kind, body) =>
      isValid(kind, edit({ ...body })) && Object.assign(body, kind === 'tasks' && { state: body.state ?? 'open' }),
  };
};

test.each([
  [
    'takes a number out of range',
    lenient((body) => (body.points === 9 ? { ...body, points: 8 } : body)),
    /took \{.*points: 9/,
  ],
  ['takes an unknown field', lenient(({ undeclaredProperty: _, ...body }) => body), /took \{.*undeclaredProperty/],
  [
    'fails on a wrong type',
    { isValid: (kind, body) => (typeof body.title === 'object' ? body.title.trim() : isValid(kind, body)) },
    /answered 500/,
  ],
  [
    'changes what it stores',
    { stored: (row) => ({ ...row, place: row.place && { room: 'x' } }) },
    /properties differ.*room/s,
  ],
  [
    'keeps an old link',
    { stored: (row, old) => ({ ...row, user_id: old?.user_id ?? row.user_id }) },
    /"user_id" differ.*PUT \S+ If-Match: "\d+" \{/s,
  ],
])('a service that %s is caught', async (_, faults, alarm) =>
  expect((await explored(faults, 300)).report).toMatch(alarm),
);

test('Swagger 2 is read too', () => {
  const schema = { $ref: '#/definitions/Pet' };
  const { model, routes } = fromOpenApi({
    swagger: '2.0',
    paths: {
      '/pets': { get: { responses: {} }, post: { parameters: [{ in: 'body', schema }], responses: {} } },
      '/pets/{id}': { get: { responses: { 200: { schema } } } },
    },
    definitions: {
      Pet: {
        properties: {
          id: { type: 'integer' },
          name: { type: 'string' },
          age: { type: 'number', minimum: 0, exclusiveMinimum: true },
        },
      },
    },
  });
  expect([model.definition.Pet.properties.age.rules.exclusiveMinimum, routes.Pet.update]).toEqual([0, false]);
});

test('a document with any part changed gives a model that a driver takes, or an error that says why not', () => {
  const places = (value, path = []) =>
    typeof value === 'object' && value
      ? [path, ...Object.keys(value).flatMap((key) => places(value[key], [...path, key]))]
      : [path];
  const odd = fc.constantFrom(
    { $ref: '#' },
    { $ref: '#/components/schemas/Task' },
    { allOf: [{ $ref: '#/components/schemas/Task' }] },
    '(',
    -1,
    1e308,
    ['id'],
  );
  const edit = fc.tuple(fc.constantFrom(...places(DOCUMENT).slice(1)), fc.oneof(fc.jsonValue({ maxDepth: 2 }), odd));
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 4 }), (edits) => {
    const document = JSON.parse(JSON.stringify(DOCUMENT));
    for (const [path, value] of edits)
      Reflect.set(
        Object(path.slice(0, -1).reduce((inner, key) => inner?.[key], document)),
        path.at(-1),
        structuredClone(value),
      );
    try {
      const { model, unmapped: _, ...options } = fromOpenApi(document);
      httpDriver(model, { url: 'http://localhost', ...options });
    } catch (error) {
      expect(error.message).toMatch(/not an OpenAPI document|nothing to explore/);
    }
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 200) });
});

test('the command reports each type, and does not explore one that links to a faulty one', async () => {
  const { url } = await serving(taskService({ stored: (row) => ({ ...row, joined: undefined }) }));
  const place = project({ 'api.yaml': DOCUMENT });
  const { status, stdout } = await place.spawn(`cases explore api.yaml --url ${url} --seed 1 --runs 5 --json`);
  expect([status, JSON.parse(stdout).types]).toMatchObject([
    1,
    [
      { type: 'User', passed: false, reproduced: true, report: expect.stringContaining('POST /v1/users {') },
      { type: 'Label', passed: true },
      { type: 'Task', skipped: 'User' },
    ],
  ]);
});

test('the command sends nothing without --url, with a bad option, or beyond loopback', async () => {
  const { url, requests } = await serving(() => [401, {}]);
  const place = project({ 'api.json': JSON.stringify(DOCUMENT), 'empty.json': '{"openapi":"3.0.0","paths":{}}' });
  const said = async (...words) =>
    place.spawn(['cases', 'explore', ...words]).then(({ status, all }) => `${status} ${all}`);
  expect(await said('api.json')).toMatch(/^0 User at \/users\/\{id\}.*User.password.*Give --url/s);
  // The name does not resolve, so that nothing could be sent even if the check failed.
  expect(await said('api.json', '--url', 'http://localhost.invalid')).toMatch(/^2 .*--allow-remote/);
  expect(await said('api.json', '--url', url, '--type', 'Tsak')).toMatch(/^2 .*"Task"/);
  expect(await said('api.json', '--url', url, '--lacks', 'valdation')).toMatch(/^2 .*"validation"/);
  expect(await said('empty.json', '--url', url)).toMatch(/^2 .*empty.json: .*nothing to explore/);
  expect(requests).toEqual([]);
  expect(await said('api.json', '--url', url, '--header', 'Authorization: Bearer x')).toMatch(/^2 .*--header.*401/);
  expect(requests).toMatchObject([{ method: 'GET', headers: { authorization: 'Bearer x' } }]);
  expect(thrownBy(() => fromOpenApi('api.json')).message).toContain('not an OpenAPI document');
});

test('a service with no list, slugs for ids and a link that is set once passes', async () => {
  const body = (properties, required) => ({ content: { 'application/json': { schema: { properties, required } } } });
  const [text, slug] = [{ type: 'string', pattern: '^\\p{L}+(-\\p{L}+)*$' }, { type: 'string' }];
  const collection = (path, id, created, updated) => ({
    [path]: { post: { requestBody: body(created, Object.keys(created)) } },
    [`${path}/{${id}}`]: {
      get: { responses: { 200: body({ [id]: slug, ...created }) } },
      put: { requestBody: body(updated) },
      delete: {},
    },
  });
  const paths = {
    ...collection('/blogs', 'id', { name: text }, { name: text }),
    ...collection('/posts', 'slug', { title: text, blogId: slug }, { title: text }),
  };
  const rows = new Map();
  const service = await serving(({ method, url, body: sent }) => {
    const [old, [, kind]] = [rows.get(url), url.split('/')];
    if (method !== 'POST' && !old) return [404, {}];
    if (method === 'GET' || method === 'DELETE') return [200, method === 'GET' ? old : { deleted: rows.delete(url) }];
    if (old && 'blogId' in sent) return [400, {}];
    const row = { id: `b${service.requests.length}`, ...old, ...sent, slug: sent.title?.toLowerCase() };
    rows.delete(url);
    return [200, rows.set(`/${kind}/${row.slug ?? row.id}`, row) && row];
  });
  const { model, unmapped, lacks, ...options } = fromOpenApi({ openapi: '3.0.0', paths });
  const driver = () => httpDriver(model, { url: service.url, lacks: [...lacks, 'validation'], ...options });
  expect([unmapped, (await exploreModel(model, driver, { seed: 1, runs: 30 })).report, rows.size]).toEqual([
    [],
    undefined,
    0,
  ]);
  expect(service.lines('PUT').filter((url) => url.startsWith('/posts')).length).toBeGreaterThan(3);
});

/** A service that behaves as Django REST framework's do, and says as little in its document. */
async function heroService(stored = (row) => row) {
  const [text, id] = [{ type: 'string', maxLength: 30 }, { type: 'integer' }];
  const types = {
    statuses: [{ slug: { type: 'string', pattern: '^[-\\w]+$' }, name: text }, ['slug', 'name']],
    heroes: [
      {
        ...{ name: text, bio: text, age: { ...id, nullable: true }, fee: { type: 'string', format: 'decimal' } },
        ...{ statuses: { type: 'array', items: id }, wanted: { ...id, nullable: true }, rank: { anyOf: [id, text] } },
      },
      ['name', 'fee', 'rank'],
    ],
  };
  const body = (properties, required) => ({ content: { 'application/json': { schema: { properties, required } } } });
  const paths = Object.entries(types).flatMap(([kind, [fields, required]]) => {
    const [requestBody, responses] = [body(fields, required), { 200: body({ id, ...fields }) }];
    return [
      [`/${kind}`, { get: {}, post: { requestBody } }],
      [`/${kind}/{id}`, { get: { responses }, put: { requestBody }, delete: {} }],
    ];
  });
  const rows = new Map();
  const { url, requests } = await serving(({ method, url: path, body: sent }) => {
    const [old, [, kind, given]] = [rows.get(path), path.split('/')];
    const all = [...rows].flatMap(([at, row]) => (at.startsWith(`/${kind}/`) ? row : []));
    if (given && !old) return [404, {}];
    if (method === 'GET' || method === 'DELETE') return [200, method === 'GET' ? (old ?? all) : [rows.delete(path)]];
    if (kind === 'statuses' && all.some((row) => row !== old && row.name === sent.name))
      return [400, { name: 'Taken' }];
    if ([sent.wanted ?? [], sent.statuses ?? []].flat().some((one) => !rows.has(`/statuses/${one}`)))
      return [400, { wanted: 'No such status' }];
    const row = stored({ id: 100 + requests.length, bio: '', age: 30, ...old, ...sent, fee: `${sent.fee}.00` });
    return [200, rows.set(`/${kind}/${row.id}`, row) && row];
  });
  const place = project({ 'api.json': JSON.stringify({ openapi: '3.0.3', paths: Object.fromEntries(paths) }) });
  const command = `cases explore api.json --url ${url} --seed 1 --runs 15 --lacks validation`;
  return { requests, explore: (more = '') => place.spawn(`${command} ${more}`.trim()) };
}

test('what a document leaves unsaid raises no alarm: defaults, unique text, decimals and lists of ids', async () => {
  const { explore, requests } = await heroService();
  const { status, all } = await explore('--link Hero.wanted=Status');
  expect([status, all]).toEqual([
    0,
    expect.stringMatching(/bio, age, statuses → Status, wanted → Status.*Hero.fee, Hero.rank/s),
  ]);
  const heroes = requests.filter(({ method, url }) => method === 'POST' && url === '/heroes');
  expect(new Set(heroes.map(({ body }) => 'bio' in body))).toEqual(new Set([true, false]));
  expect((await explore()).all).toContain('give --link Hero.wanted=TYPE, or --ignore Hero.wanted.');
  expect((await explore('--ignore Hero.wanted=null')).status).toBe(0);
  expect((await explore('--link Hero.wanted=Staus')).all).toMatch(/Hero.wanted cannot link to "Staus".*"Status"/);
});

test('a field that the service may fill in is still compared when it is sent', async () => {
  const { all } = await (await heroService((row) => ({ ...row, bio: '' }))).explore('--ignore Hero.wanted');
  expect(all).toMatch(/expected: bio: "a"\n +actual: +bio: ""/);
  expect(all).not.toMatch(/exploreModel|counterexample/);
});

import { once } from 'node:events';
import pg from 'pg';
import { describe, expect, test } from 'vitest';
import { ollama, postgrest } from '../../support/fake-services.js';
import { database, embedded, errorWith, SERVER, shipped } from '../../support/warehouse.js';

const SQL = "create table physicians (id int); create table invoices (id int); comment on table invoices is 'money';";
const MEMORY = {
  type: 'term_clarified',
  subject: 'recent',
  detail: "It's 30 days\0",
  rationale: '',
  question: 'Recent invoices?',
  run: 'r',
};
const installed = () => database(shipped('store') + shipped('rest'));

/** Each gives `vector_db`, and what its workspace needs beside that. */
const STORES = {
  embedded: async () => [{}, {}],
  async direct() {
    const db = await installed();
    const env = {
      READ: await db.login('grant vector_reader to $me'),
      WRITE: await db.login('grant vector_writer to $me'),
    };
    return [
      { url: '${READ}', write_url: '${WRITE}' },
      { env, db },
    ];
  },
  async rest() {
    const db = await installed();
    const { url, authority, calls } = await postgrest(db, {
      'read-key': 'vector_reader',
      'write-key': 'vector_writer',
    });
    const vector_db = { rest: { url, api_key: '${READ}', ssl_ca: 'ca.pem' }, write_rest: { api_key: '${WRITE}' } };
    return [vector_db, { env: { READ: 'read-key', WRITE: 'write-key' }, files: { 'ca.pem': authority }, calls, db }];
  },
};

for (const [name, prepare] of Object.entries(STORES)) {
  describe.skipIf(name !== 'embedded' && !SERVER)(`the ${name} store`, () => {
    async function open(model, dim = 64) {
      const [vector_db, around] = await prepare();
      const embeddings = model && { url: model.url, model: model.model };
      return {
        ...around,
        ...(await embedded(SQL, { vector_db: { ...vector_db, collection: 'team', dim }, embeddings }, around)),
      };
    }

    test('saves one decision, embeds it only when it changed, and forgets it', async () => {
      const model = await ollama();
      const { workspace, calls, ...place } = await open(model);
      const { id } = await workspace.memory.save(MEMORY);
      expect(await workspace.memory.save({ ...MEMORY, run: 'another' })).toEqual({ id, changed: false });
      expect(model.embedded).toHaveLength(1);
      if (calls) expect(calls).toEqual(['existing_vector_hashes', 'upsert_vector_records', 'existing_vector_hashes']);
      expect(await workspace.memory.save({ ...MEMORY, detail: 'A week' })).toEqual({ id, changed: true });
      await workspace.memory.save({ ...MEMORY, subject: 'large', question: 'Big ones?' });
      const later = await place.open();
      expect((await later.search('what is recent', { kind: 'memory' }))[0]).toMatchObject({
        id,
        memory: { detail: 'A week' },
      });
      const stored = place.db
        ? (await place.db.run('select runthrough_api.list_tables()'))[0][0]
        : place
            .read('memory.jsonl')
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line));
      const record = { collection: 'team', kind: 'memory', embedding: expect.any(Array) };
      expect(stored).toMatchObject(
        place.db ? [{ collection: 'team', kind: 'memory', records: 2, embedded: 2 }] : [record, record],
      );
      await later.memory.forget(id);
      expect((await workspace.memory.list()).map(({ subject }) => subject)).toEqual(['large']);
    });

    test('works with no embeddings', async () => {
      const { workspace } = await open();
      await workspace.memory.save(MEMORY);
      expect(await workspace.search('an invoice', { kind: 'memory' })).toMatchObject([
        { memory: { subject: 'recent' } },
      ]);
      expect(await workspace.search('weather', { kind: 'memory' })).toEqual([]);
    });

    test('gives vector ranks once it is indexed, and search goes on without them', async () => {
      const model = await ollama({ alike: { doctors: 'physicians' } });
      const { workspace, ...place } = await open(model);
      expect(await workspace.search('doctors', { kind: 'tables' })).toEqual([]);
      expect([(await workspace.index()).embedded, (await workspace.index()).embedded]).toEqual([4, 0]);
      expect(await workspace.search('doctors', { kind: 'tables', limit: 1 })).toMatchObject([{ table: 'physicians' }]);
      place.write(
        'workspace.yaml',
        place.read('workspace.yaml').replace('  load:', '  exclude: [physicians]\n  load:'),
      );
      expect(await (await place.open()).search('doctors')).toEqual([]);
      model.server.close();
      const warnings = [];
      expect(
        await workspace.search('money', { kind: 'tables', onWarning: (text) => warnings.push(text) }),
      ).toMatchObject([{ table: 'invoices' }]);
      expect(warnings).toEqual([expect.stringContaining('Ollama')]);
    });

    test.skipIf(name === 'embedded')('of a newer format is refused untouched, also by the set-up', async () => {
      const { workspace, db } = await open();
      const { id } = await workspace.memory.save(MEMORY);
      await db.run('update runthrough_store.format set version = 2; update runthrough_auth.format set version = 2');
      const newer = { code: 'newer', message: expect.stringContaining('format 2') };
      await expect(workspace.memory.save({ ...MEMORY, subject: 'other' })).rejects.toMatchObject(newer);
      await expect(workspace.memory.forget(id)).rejects.toMatchObject(newer);
      await expect(workspace.search('recent', { kind: 'memory' })).rejects.toMatchObject(newer);
      await expect(db.run('select runthrough_api.list_tables()')).rejects.toMatchObject({ code: 'RT001' });
      await expect(db.run("select runthrough_api.upsert_vector_records('c', 'k', '[]')")).rejects.toThrow('format 2');
      for (const part of ['store', 'rest']) {
        await expect(db.run(shipped(part))).rejects.toThrow('format 2');
        await expect(db.run('select 1')).rejects.toThrow('transaction is aborted');
        await db.run('rollback');
      }
      expect(await db.run('select id from runthrough_store.records')).toEqual([[id]]);
    });

    test.skipIf(name === 'embedded')(
      'denies a save with no write key or the read key, and a rebuild from a workstation',
      async () => {
        const { env, ...place } = await open();
        for (const WRITE of [undefined, '', '  ', env.READ, env.WRITE.replace(/@|$/, 'x$&')]) {
          const workspace = await place.open({ ...env, WRITE });
          await expect(workspace.memory.save(MEMORY)).rejects.toMatchObject({ code: 'denied' });
          expect(await workspace.memory.list()).toEqual([]);
        }
        const workstation = { ...env, RUNTHROUGH_PROFILE: 'workstation' };
        expect((await place.spawn('sql index', { env: workstation })).status).toBe(4);
        const workspace = await place.open(workstation);
        expect([
          (await workspace.index({ local: true })).tables,
          (await workspace.memory.save(MEMORY)).changed,
        ]).toEqual([2, true]);
      },
    );
  });
}

test.each([
  [{ model: 'other' }, 64, 'ollama pull other'],
  [{}, 768, /64.*vector_db.dim.*768/],
])('a model that does not fit saves nothing: %j', async (more, dim, message) => {
  const { url, model } = await ollama();
  const { workspace } = await embedded(SQL, { vector_db: { dim }, embeddings: { url, model, ...more } });
  await expect(workspace.memory.save(MEMORY)).rejects.toMatchObject(errorWith('service', message));
  expect(await workspace.memory.list()).toEqual([]);
});

test('embedded memory is lines of JSON, concurrent saves all reach it, and a damaged or newer one is left untouched', async () => {
  const place = await embedded(SQL);
  const other = await embedded(SQL);
  await Promise.all([...'abc'].map(async (subject) => (await place.open()).memory.save({ ...MEMORY, subject })));
  await other.workspace.memory.save(MEMORY);
  const lines = place.read('memory.jsonl').trim().split('\n');
  expect(lines.map((line) => JSON.parse(line).metadata.subject).sort()).toEqual(['a', 'b', 'c']);
  expect(await place.workspace.memory.list()).toHaveLength(3);
  for (const [line, code] of [
    ['<<<<<<< HEAD', 'invalid'],
    ['{"format":2}', 'newer'],
  ]) {
    const text = `${lines[0]}\r\n${line}\r\n`;
    place.write('memory.jsonl', text);
    await expect(place.workspace.memory.save(MEMORY)).rejects.toMatchObject(errorWith(code, 'memory.jsonl:2'));
    expect(place.read('memory.jsonl')).toBe(text);
  }
});

test('a memory that one side of a merge forgot stays forgotten, whichever line is last', async () => {
  const place = await embedded(SQL);
  const { id } = await place.workspace.memory.save(MEMORY);
  const kept = place.read('memory.jsonl');
  await place.workspace.memory.forget(id);
  const forgotten = place.read('memory.jsonl');
  for (const merged of [kept + forgotten, forgotten + kept]) {
    place.write('memory.jsonl', merged);
    expect(await place.workspace.memory.list()).toEqual([]);
  }
});

test.skipIf(!SERVER)('each role has its two functions and nothing else, also once the SQL is run again', async () => {
  const db = await installed();
  await db.run(shipped('store'));
  const calls = {
    search_similar: "select runthrough_api.search_similar('c', 'k', 1)",
    list_tables: 'select runthrough_api.list_tables()',
    existing_vector_hashes: "select runthrough_api.existing_vector_hashes('c', 'k', '[]')",
    upsert_vector_records: "select runthrough_api.upsert_vector_records('c', 'k', '[]')",
    read: 'select * from runthrough_store.records',
    delete: 'delete from runthrough_store.records',
    truncate: 'truncate runthrough_store.records',
    keys: 'select * from runthrough_auth.keys',
  };
  const mayDo = async (grants) => {
    const client = new pg.Client(await db.login(grants));
    await client.connect();
    const allowed = [];
    for (const [name, sql] of Object.entries(calls))
      await client.query(sql).then(
        () => allowed.push(name),
        (error) => expect(error.code).toBe('42501'),
      );
    await client.end();
    return allowed;
  };
  expect(await mayDo('grant vector_reader to $me')).toEqual(['search_similar', 'list_tables']);
  expect(await mayDo('grant vector_writer to $me')).toEqual(['existing_vector_hashes', 'upsert_vector_records']);
  expect(await mayDo('grant usage on schema runthrough_api to $me')).toEqual([]);
});

test('a text that is too long for the model is embedded by its beginning, and kept whole', async () => {
  const detail = 'thirty days '.repeat(1000);
  for (const [longest, length] of [
    [undefined, 2000],
    [600, 500],
  ]) {
    const { url, model, embedded: texts } = await ollama({ longest });
    const { workspace } = await embedded(SQL, { vector_db: { dim: 64 }, embeddings: { url, model } });
    await workspace.memory.save({ ...MEMORY, detail });
    expect(texts.map((text) => text.length)).toEqual([length]);
    expect(await workspace.memory.list()).toMatchObject([{ detail }]);
  }
});

test('no request to the model has more texts than batch_size', async () => {
  const { url, model, batches } = await ollama();
  const { workspace } = await embedded(SQL, { vector_db: { dim: 64 }, embeddings: { url, model, batch_size: 2 } });
  await workspace.index();
  expect(Math.max(...batches)).toBe(2);
});

test.skipIf(!SERVER).each(['store', 'query'])('the set-up of %s has PostgREST reload its functions', async (part) => {
  const db = await database(shipped(part));
  const listener = new pg.Client(db.url);
  await listener.connect();
  await listener.query('listen pgrst');
  const notified = once(listener, 'notification', { signal: AbortSignal.timeout(20_000) });
  await db.run(shipped(part));
  expect(await notified.finally(() => listener.end())).toMatchObject([{ payload: 'reload schema' }]);
});

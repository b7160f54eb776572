// Exploring on three public REST servers, which are pinned in tests/services.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { defineModel, exploreModel, httpDriver } from 'runthrough/cases';
import { describe, expect, onTestFinished, test } from 'vitest';
import { HAS_REST_SERVERS } from '../../../scripts/programs.js';
import { follow } from '../../support/follow.js';
import { example } from '../../support/manual.js';
import { ENV, project, ROOT } from '../../support/project.js';

const [seed, runs] = [Number(process.env.SEED ?? 1), Number(process.env.RUNS ?? 30)];

async function started(name) {
  const child = spawn(process.execPath, [join(ROOT, `tests/services/${name}.cjs`)], {
    env: ENV,
    cwd: project().root,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  onTestFinished(() => void child.kill());
  const [url] = /http\S+/.exec(await once(child.stdout, 'data'));
  const ask = async (method, path, body) => {
    const response = await fetch(url + path, {
      method,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    return { status: response.status, body: await response.json().catch(() => undefined) };
  };
  return { url, ask };
}

describe.runIf(HAS_REST_SERVERS)('json-server', () => {
  async function explored(link, Comment) {
    const server = await started('json-server');
    const model = defineModel({
      Tag: { key: 'name' },
      Post: { key: 'title', relationships: { tags: { to: 'Tag', ordered: true } } },
      Comment: {
        key: 'text',
        relationships: { postId: { to: 'Post', single: true, onDelete: 'cascade', inverse: 'comments', ...link } },
      },
    });
    const Post = { path: '/posts', related: { comments: 'GET /posts/{id}/comments' } };
    const routes = { Tag: '/tags', Post, Comment: { path: '/comments', ...Comment } };
    const options = { url: server.url, routes, danglingLinks: true, lacks: ['unique keys', 'validation'] };
    return (await exploreModel(model, () => httpDriver(model, options), { seed, runs })).report;
  }

  test('passes if each comment has a post', async () => expect(await explored({ required: true })).toBeUndefined());

  test('fails a delete while any link is null, as plain requests show', async () => {
    expect(await explored()).toMatch(/DELETE \S+ answered 500.*"postId":null/s);
    const { ask } = await started('json-server');
    for (const [path, body] of [
      ['/posts', {}],
      ['/posts', {}],
      ['/comments', { postId: null }],
    ])
      await ask('POST', path, body);
    expect((await ask('DELETE', '/posts/1')).status).toBe(500);
  });

  test('gives a post the comments of no post, if none has a link, as plain requests show', async () => {
    const toBody = ({ postId, ...rest }) => ({ ...rest, postId: postId ?? undefined });
    expect(await explored({}, { toBody })).toMatch(/"comments" differ.*expected: none.*actual: +Comment/s);
    const { ask } = await started('json-server');
    for (const path of ['/posts', '/comments']) await ask('POST', path, {});
    expect((await ask('GET', '/posts/1/comments')).body).toEqual([{ id: 1 }]);
  });
});

test.runIf(HAS_REST_SERVERS)('express-pouchdb passes, with its revisions', async () => {
  const { url } = await started('pouchdb');
  const model = defineModel({
    Person: { key: '_id' },
    Book: {
      key: '_id',
      properties: { more: { type: 'json' } },
      relationships: { authors: { to: 'Person', ordered: true } },
    },
  });
  const lock = (db) => ({ version: '_rev', lock: 'body', delete: `DELETE ${db}/{key}?rev={version}` });
  const at = (db) => ({ path: `${db}/{key}`, list: `GET ${db}/_all_docs`, ...lock(db) });
  const driver = () =>
    httpDriver(model, { url, routes: { Person: at('/people'), Book: at('/books') }, danglingLinks: true });
  expect((await exploreModel(model, driver, { seed, runs })).report).toBeUndefined();
});

test.runIf(HAS_REST_SERVERS)('LoopBack passes from its own OpenAPI document, and is left empty', async () => {
  const { url, ask } = await started('loopback');
  const place = project({ 'openapi.json': JSON.stringify((await ask('GET', '/openapi.json')).body) });
  const block = `${example('docs/guides/explore.md', '--url').trim()} --seed ${seed} --runs ${runs}`;
  const [{ status, all }] = await follow(place, block, { fill: { 'http://localhost:3000': url } });
  expect(status, all).toBe(0);
  expect(all.replaceAll(`${runs} cases`, '100 cases')).toContain(example('docs/guides/explore.md', 'known by'));
  expect([(await ask('GET', '/authors')).body, (await ask('GET', '/books')).body]).toEqual([[], []]);
});

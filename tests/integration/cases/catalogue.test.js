import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import pg from 'pg';
import { exploreModel, registerCases } from 'runthrough/cases';
import { beforeAll, describe, expect, test } from 'vitest';
import * as cases from '../../../examples/catalogue/tests/cases.js';
import { inMemory, model, overHttp } from '../../../examples/catalogue/tests/model.js';
import { ENV, ROOT } from '../../support/project.js';

const { AMQP_URL, POSTGRES_URL } = process.env;
const { acquiredBook, ...others } = cases;
const built = (builders) => Object.values(builders).map((build) => build());

describe('in memory', () => registerCases(test, built(cases), inMemory));

test('the two main examples are short', () => {
  const lines = (build) => String(build).split('\n').length;
  expect(lines(cases.secondDelete)).toBeLessThanOrEqual(10);
  expect(lines(cases.versionsWithLinks)).toBeLessThanOrEqual(25);
});

async function scratchDatabase() {
  const name = `catalogue_${crypto.randomUUID().slice(0, 8)}`;
  const admin = await new pg.Client(POSTGRES_URL).connect();
  await admin.query(`create database ${name}`);
  const drop = () => admin.query(`drop database ${name} with (force)`).finally(() => admin.end());
  return { DATABASE_URL: new URL(`/${name}`, POSTGRES_URL).href, drop };
}

for (const [where, runs, isOnServer] of [
  ['PGlite', 100, false],
  ['the server at POSTGRES_URL', 20, true],
]) {
  describe.skipIf(isOnServer && !POSTGRES_URL)(`the catalogue on ${where}`, () => {
    let url;
    beforeAll(async () => {
      const { DATABASE_URL, drop } = isOnServer ? await scratchDatabase() : {};
      const env = { ...ENV, PORT: '0', AMQP_URL, DATABASE_URL };
      // The process is so short-lived that optimising PGlite's WebAssembly costs more than it saves.
      const child = spawn(process.execPath, ['--liftoff-only', join(ROOT, 'examples/catalogue/src/main.js')], {
        env,
        stdio: ['ignore', 'pipe', 'inherit'],
      });
      const ended = once(child, 'close');
      [url] = /http\S+/.exec(await Promise.race([once(child.stdout, 'data'), ended]));
      return async () => {
        child.kill();
        await ended;
        await drop?.();
      };
    });
    const ask = (method, path, body) => fetch(url + path, { method, body: JSON.stringify(body) });

    registerCases(test, built(others), () => overHttp(url));
    registerCases(test.skipIf(!AMQP_URL), [acquiredBook()], () => overHttp(url));

    test(`survives ${runs} random cases`, async () => {
      expect(await exploreModel(model, () => overHttp(url), { seed: 1, runs })).toEqual({
        passed: true,
        seed: 1,
        runs,
      });
    }, 300_000);

    test('keeps each version, and refuses bad input', async () => {
      const { id } = await (await ask('POST', '/people', { name: "O'Neil" })).json();
      await ask('PUT', `/people/${id}`, { name: "O'Neil", born: 1900 });
      expect(await (await ask('GET', `/people/${id}/versions`)).json()).toEqual([
        { number: 1, properties: { name: "O'Neil" } },
        { number: 2, properties: { name: "O'Neil", born: 1900 } },
      ]);
      const refused = [
        ask('POST', '/people', { name: '\0' }),
        ask('POST', '/people'),
        ask('GET', '/people/x'),
        ask('POST', '/books', { title: 'A', year: 1, similar: [id] }),
      ];
      expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([422, 400, 404, 422]);
    });
  });
}

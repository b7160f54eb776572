import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { Runtime, serveReview } from '../../src/index.ts';
import { ENV, OWNER, ROOT } from './project.js';

/** The page's server for a project, with a Runtime of its own, as another process would have. */
export async function served({ root }, options) {
  const server = await serveReview(new Runtime({ root, env: ENV }), {
    by: { name: 'Reviewer', atTerminal: true },
    port: 0,
    ...options,
  });
  onTestFinished(server.close);
  const request = (path, init) =>
    fetch(`http://127.0.0.1:${server.port}${path}`, {
      ...init,
      headers: { authorization: `Bearer ${server.token}`, ...init?.headers },
    });
  const call = async (path, body) => {
    const response = await request(
      `/api${path}`,
      body && { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) },
    );
    return [response.status, await response.json()];
  };
  return { ...server, request, call, at: (run) => `${server.url}#/runs/${run}` };
}

/** Steps that a shipped workflow's scenarios share, as `[kind, value]`, each fixture with its text. */
export function sharedSteps(workflow, ...names) {
  const stepsIn = (file) =>
    parse(readFileSync(file, 'utf8')).flatMap((step) => {
      const [[kind, value]] = typeof step === 'string' ? [[step, {}]] : Object.entries(step);
      if (kind === 'include') return stepsIn(join(dirname(file), value));
      return [
        [
          kind,
          value.fixture
            ? { ...value, text: readFileSync(join(dirname(file), 'artifacts', value.fixture), 'utf8') }
            : value,
        ],
      ];
    });
  return names.flatMap((name) => stepsIn(join(ROOT, 'workflows', workflow, 'scenarios/_steps', `${name}.yaml`)));
}

/** The file that one of those steps writes. Only delivery's reviews are children there. */
export const pathIn = (run, { path, artifact, in: child }) =>
  path ?? `runs/${run}/${child ? `reviews/${child}/` : ''}${artifact}`;

/** Performs those steps on a real run. */
export function player(runtime, id) {
  const act = ([kind, value = {}]) => {
    const own = value.in ? `${id}.${value.in}` : id;
    if (kind === 'emit') return runtime.write(own, pathIn(id, value), value.text);
    if (kind === 'call') return runtime.call(id, value.tool, value.args);
    if (kind === 'advance' || kind === 'complete') return runtime.execute(own, { kind: 'complete' });
    return runtime.execute(id, { kind, by: OWNER, ...(kind === 'answer' ? { answer: value } : value) });
  };
  const play = async (steps) => {
    for (const step of steps)
      if (!['command', 'expect'].includes(step[0])) expect((await act(step)).reasons, JSON.stringify(step)).toEqual([]);
  };
  return { act, play };
}

/** A project whose tests, which delivery's shared plan names, fail until its shared steps have written src/backup.js. */
export const BACKUP_PROJECT = {
  'package.json': '{"type":"module","scripts":{"test":"node --test"}}',
  'backup.test.js': `import assert from 'node:assert';
import { test } from 'node:test';
import { quiet } from './src/backup.js';

test('prints nothing when quiet', () => assert.equal(quiet, false));
test('still reports a failure', () => assert.equal(typeof quiet, 'boolean'));
`,
};

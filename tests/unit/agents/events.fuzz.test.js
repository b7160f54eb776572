// `agent-events/` has what each pinned program wrote on the scripted model, with long texts cut: a turn of three replies
// and two calls, and then one that its model refused. `FUZZ_RUNS` raises the count, and `SEED` picks other cases.
import { readFileSync } from 'node:fs';
import { setImmediate as settle } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { adapterNamed } from '../../../src/agents/registry.ts';
import { MessageStream } from '../../../src/agents/transport/message-stream.ts';
import { AgentFailure } from '../../../src/agents/types.ts';
import { project } from '../../support/project.js';

const RUNS = { numRuns: Number(process.env.FUZZ_RUNS ?? 60), seed: Number(process.env.SEED ?? 1) };
const timeout = Math.max(120_000, RUNS.numRuns * 200);

/** Has a program's adapter give two prompts, and read these chunks. Gives its events, and how each prompt ended. */
async function read(name, chunks, scratch) {
  const stream = Object.assign(new MessageStream(name), { send: JSON.stringify });
  const [events, endings] = [[], []];
  const launch = {
    cwd: scratch,
    scratch,
    env: {},
    host: { tools: [], hasShell: false },
    gateway: { headers: {}, mcp: () => '', route: (path, answer) => path === '/hello' && answer() },
    emit: (event) => events.push(event),
    start: () => stream,
  };
  const talk = async () => {
    const conversation = await adapterNamed(name).connect(launch);
    for (const prompt of ['Go.', 'Again.']) endings.push(await conversation.prompt(prompt).then(() => 'done'));
  };
  let isOver = false;
  talk()
    .catch((error) => endings.push(error instanceof AgentFailure ? error.kind : error))
    .finally(() => (isOver = true));
  for (const chunk of chunks) await settle(stream.take(chunk));
  await settle(stream.end('stopped'));
  expect(isOver, 'nothing waits once the program has ended').toBe(true);
  return { events, endings, usage: events.findLast(({ type }) => type === 'usage')?.usage };
}

function expectValid({ events, endings }) {
  expect(endings.filter((ending) => typeof ending !== 'string')).toEqual([]);
  const before = {};
  const invalid = events.filter(({ type, usage, args, failed, ...texts }) => {
    const amounts = Object.entries(usage ?? {}).filter(([, amount]) => amount !== undefined);
    const isValid = amounts.every(([key, amount]) => Number.isFinite(amount) && amount >= (before[key] ?? 0));
    Object.assign(before, Object.fromEntries(amounts));
    return !isValid || Object.values(texts).some((text) => typeof text !== 'string');
  });
  expect(invalid, 'texts are texts, and usage is finite and never falls').toEqual([]);
}

function cut(bytes, places) {
  const ends = [...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, at) => bytes.subarray(ends[at - 1] ?? 0, end));
}

const pathsIn = (value) =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])])
    : [];

/** `json` is put in as text, since no value is written as 1e999. */
function replaced(line, path, json) {
  const message = JSON.parse(line);
  path.slice(0, -1).reduce((inner, key) => inner[key], message)[path.at(-1)] = '<here>';
  return JSON.stringify(message).replace('"<here>"', () => json);
}

const DEEP = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
const ODD = ['1e999', '-1e999', '1e308', '-1', '0', '"7"', 'null', '[]', '{}', '{"toString":0}', '[null]', DEEP];
const oddJson = fc.oneof({ arbitrary: fc.constantFrom(...ODD), weight: 3 }, fc.json({ maxDepth: 2 }));
const index = fc.noBias(fc.nat(1_000_000));
const places = fc.array(index, { maxLength: 4 });
const asChunks = (lines) => lines.map((line) => Buffer.from(`${line}\n`));

describe.each(['claude-code', 'pi', 'codex'])('the stream of %s', { timeout }, (name) => {
  const lines = readFileSync(new URL(`agent-events/${name}.jsonl`, import.meta.url), 'utf8')
    .trimEnd()
    .split('\n');
  const fields = lines.flatMap((line, at) => pathsIn(JSON.parse(line)).map((path) => ({ at, path })));
  const amounts = fields.filter(({ path }) => /usage|cost/i.test(path.join()));
  const check = (arbitraries, predicate) => {
    const { root } = project();
    return fc.assert(
      fc.asyncProperty(...arbitraries, (...values) => predicate(root, ...values)),
      RUNS,
    );
  };

  test('gives the same events however its lines are cut and ended, and whatever is printed between them', async () => {
    const whole = await read(name, asChunks(lines), project().root);
    expect(whole).toMatchObject({ endings: ['done', 'setup'], usage: { turns: 3, input: 300, output: 30 } });
    expect(whole.events).toContainEqual({ type: 'text', text: 'Voilà 👋' });
    const gap = fc.constantFrom('\n', '\r\n', '\n\n', '\nWarning: {\n');
    await check([places, gap], async (root, cuts, end) => {
      const chunks = lines.flatMap((line) => {
        const bytes = Buffer.from(line + end);
        return cut(bytes, line.includes('👋') ? [...cuts, bytes.indexOf('👋') + 2] : cuts.slice(0, 1));
      });
      expect(await read(name, chunks, root)).toEqual(whole);
    });
  });

  test('may hold any bytes, anywhere', () =>
    check([fc.array(fc.tuple(index, fc.uint8Array())), fc.array(index)], async (root, insertions, cuts) => {
      const chunks = asChunks(lines);
      for (const [at, bytes] of insertions) {
        const [head, tail] = cut(chunks[at % lines.length], [at]);
        chunks[at % lines.length] = Buffer.concat([head, bytes, tail]);
      }
      expectValid(await read(name, chunks, root));
      expectValid(await read(name, cut(Buffer.concat(chunks), cuts), root));
    }));

  test('may have any value in any field, and lose, repeat or swap its messages', () => {
    const change = fc.tuple(
      fc.oneof(...[fields, amounts].map((all) => index.map((at) => all[at % all.length]))),
      oddJson,
    );
    const move = fc.tuple(index, index, fc.constantFrom('lose', 'repeat', 'swap'));
    return check(
      [fc.array(change, { minLength: 1 }), fc.array(move, { maxLength: 3 })],
      async (root, changes, moves) => {
        const changed = [...lines];
        for (const [{ at, path }, json] of changes) changed[at] = replaced(lines[at], path, json);
        for (const [from, to, how] of moves) {
          const at = from % changed.length;
          const [line] = how === 'repeat' ? [changed[at]] : changed.splice(at, 1);
          if (how !== 'lose') changed.splice(to % changed.length, 0, line);
        }
        expectValid(await read(name, asChunks(changed), root));
      },
    );
  });
});

test("Claude Code's result after a crash, whose totals are zero, does not reduce the usage", async () => {
  const lines = readFileSync(new URL('agent-events/claude-code.jsonl', import.meta.url), 'utf8')
    .trimEnd()
    .split('\n');
  const crash = {
    type: 'result',
    subtype: 'error_during_execution',
    is_error: true,
    total_cost_usd: 0,
    modelUsage: {},
  };
  const { usage } = await read('claude-code', asChunks([...lines.slice(0, -1), JSON.stringify(crash)]), project().root);
  expect(usage).toEqual({ turns: 3, input: 300, output: 30, cost: expect.closeTo(0.00135, 6) });
});

test('an unterminated last line explains a failure, and an endless line fails at 64 MB', async () => {
  const [short, endless] = [new MessageStream('Pi'), new MessageStream('Pi')];
  const failures = [short, endless].map((stream) => stream.until(() => undefined).catch(({ message }) => message));
  short.take(Buffer.from('Out of memory'));
  short.end('stopped');
  const megabyte = Buffer.alloc(2 ** 20, 'x');
  for (let count = 0; count <= 64; count++) endless.take(megabyte);
  expect(await Promise.all(failures)).toEqual([
    expect.stringMatching(/^Pi stopped.*Out of memory$/s),
    expect.stringMatching(/^Pi .*64 MB/),
  ]);
});

test('a message too deep to write out again ends the stream', async () => {
  const stream = new MessageStream('Codex');
  const first = stream.until((message) => message);
  stream.take(Buffer.from(`${DEEP}\n`));
  await expect(first).rejects.toMatchObject({ kind: 'program', message: expect.stringMatching(/^Codex .*\b500\b/) });
});

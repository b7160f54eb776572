// What every RunStore must do. A new implementation is added to STORES.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { DURABLE } from '../../../src/base/durability.ts';
import { FileRunStore } from '../../../src/store/file/file-store.ts';
import { LOGS } from '../../../src/store/layout.ts';
import { Ledger } from '../../../src/store/ledger.ts';
import { MemoryRunStore } from '../../../src/store/memory/memory-store.ts';
import { PostgresRunStore } from '../../../src/store/postgres/postgres-store.ts';
import { changesOf } from '../../../src/store/run-store.ts';
import { project } from '../../support/project.js';
import { newStore, POSTGRES_URL } from '../../support/team.js';

const STORES = {
  file: () => new FileRunStore(project().path('runs'), DURABLE),
  memory: () => new MemoryRunStore(),
  ...(POSTGRES_URL && {
    postgres: async () => new PostgresRunStore((await newStore()).database, async () => 'project'),
  }),
};

const entries = (...seqs) => seqs.map((seq) => ({ seq, at: 'now', event: 'phase.entered', phase: 'größe\u2028' }));

async function commandsIn(ledger, since = 0) {
  const commands = [];
  await ledger.read(since, (some) => commands.push(some.map(({ seq }) => seq)));
  return commands;
}

describe.each(Object.keys(STORES))('the %s store', (kind) => {
  /** A store with the run `r`, whose ledger has one command of two entries. */
  async function withRun() {
    const store = await STORES[kind]();
    const ledger = new Ledger(store, 'r');
    expect(await ledger.append(entries(1, 2))).toBe(true);
    return { store, ledger, other: new Ledger(store, 'r') };
  }

  test('has no run until a first append, and lists runs in order', async () => {
    const store = await STORES[kind]();
    expect([await store.list(), await store.version('b')]).toEqual([[], undefined]);
    expect(await new Ledger(store, 'b').read(0, () => {})).toBe(false);
    for (const id of ['b', 'a']) await new Ledger(store, id).append(entries(1));
    expect(await store.list()).toEqual(['a', 'b']);
    for (const id of ['a.1', 'a_', 'B']) await new Ledger(store, id).append(entries(1));
    expect([await store.list(), await store.list('a.')]).toEqual([['B', 'a', 'a.1', 'a_', 'b'], ['a.1']]);
  });

  test("gives back each command's entries as they were appended", async () => {
    const { ledger, other } = await withRun();
    await ledger.append(entries(3));
    expect([await commandsIn(other), await commandsIn(other, 2), await commandsIn(other, 3)]).toEqual([
      [[1, 2], [3]],
      [[3]],
      [],
    ]);
    const read = [];
    await other.read(0, (some) => read.push(...some));
    expect(read).toMatchObject(entries(1, 2, 3));
  });

  test('lets one of several writers append after the same entry, and one create a run', async () => {
    const { store } = await withRun();
    const writers = Array.from({ length: 5 }, () => new Ledger(store, 'r'));
    for (const writer of writers) await commandsIn(writer);
    expect((await Promise.all(writers.map((one) => one.append(entries(3))))).filter(Boolean)).toHaveLength(1);
    expect(await new Ledger(store, 'r').append(entries(1))).toBe(false);
    expect(await commandsIn(new Ledger(store, 'r'))).toEqual([[1, 2], [3]]);
  });

  test('lets a writer that lost a race go on once it has read again', async () => {
    const { ledger, other } = await withRun();
    await commandsIn(other);
    await other.append(entries(3));
    expect([await ledger.append(entries(3)), await ledger.append(entries(4))]).toEqual([false, false]);
    await commandsIn(ledger, 2);
    expect(await ledger.append(entries(4))).toBe(true);
  });

  test('exports a ledger that another store verifies, unless it was changed', async () => {
    const { head, ledger } = await (await withRun()).ledger.export();
    const read = (text) => {
      const copy = new MemoryRunStore();
      copy.import('r', text, JSON.parse(head));
      return commandsIn(new Ledger(copy, 'r'));
    };
    expect(await read(ledger)).toEqual([[1, 2]]);
    await expect(read(ledger.replace('now', 'then'))).rejects.toMatchObject({ code: 'damaged' });
  });

  test.each([true, false])('replaces and deletes blobs, with sync: %s', async (sync) => {
    const { store } = await withRun();
    await new Ledger(store, 'other').append(entries(1));
    for (const data of [Buffer.of(0, 255), Buffer.of(1, 2), Buffer.alloc(100_000, 7), Buffer.of()]) {
      await store.putBlob('r', 'copies/a', data, { sync });
      expect((await store.getBlob('r', 'copies/a')).equals(data)).toBe(true);
    }
    expect([await store.getBlob('other', 'copies/a'), await store.getBlob('r', 'copies')]).toEqual([
      undefined,
      undefined,
    ]);
    expect([await store.listBlobs('r', 'copies'), await store.listBlobs('r', 'cop')]).toEqual([['copies/a'], []]);
    for (const _ of [1, 2]) await store.deleteBlob('r', 'copies/a');
    expect(await store.getBlob('r', 'copies/a')).toBeUndefined();
  });

  test('keeps the records of each log in the order of the calls', async () => {
    const { store } = await withRun();
    const records = Array.from({ length: 20 }, (_, at) => ({ at, text: 'two\nlines' }));
    await Promise.all(records.map((record) => store.appendLog('r', 'logs/b', record)));
    await store.appendLog('r', 'logs/a', {});
    expect([await store.readLog('r', 'logs/b'), await store.readLog('r', 'logs/c')]).toEqual([records, []]);
    expect([await store.listLogs('r', 'logs'), await store.listLogs('r', 'log')]).toEqual([['logs/a', 'logs/b'], []]);
  });

  test('gives a lease to one holder at a time, and refuses an append under an earlier one', async () => {
    const { store, ledger } = await withRun();
    const first = await store.acquire('r', 'work');
    expect(await store.acquire('r', 'work')).toEqual({ holder: String(process.pid) });
    await (await store.acquire('r', 'other')).release();
    expect(await ledger.append(entries(3), { leases: [first] })).toBe(true);
    expect(await store.holder('r', 'work')).toBe(String(process.pid));
    await first.release();
    expect(await store.holder('r', 'work')).toBeUndefined();
    const second = await store.acquire('r', 'work');
    onTestFinished(second.release);
    expect(second.fence).toBeGreaterThan(first.fence);
    await expect(ledger.append(entries(4), { leases: [first] })).rejects.toMatchObject({ code: 'busy' });
    expect(await ledger.append(entries(4), { leases: [second] })).toBe(true);
  });

  test('refuses every other write under an earlier lease, also one on another run', async () => {
    const { store } = await withRun();
    await new Ledger(store, 'other').append(entries(1));
    const leases = [await store.acquire('other', 'work')];
    await store.putBlob('r', 'a', 'kept', { leases });
    await leases[0].release();
    onTestFinished((await store.acquire('other', 'work')).release);
    for (const write of [
      () => store.putBlob('r', 'a', 'late', { leases }),
      () => store.deleteBlob('r', 'a', { leases }),
      () => store.appendLog('r', 'logs/a', {}, { leases }),
    ])
      await expect(write()).rejects.toMatchObject({ code: 'busy' });
    expect([String(await store.getBlob('r', 'a')), await store.readLog('r', 'logs/a')]).toEqual(['kept', []]);
  });

  test('keeps a run due until it has been handed on, and not before its time', async () => {
    const { store, ledger } = await withRun();
    const taken = async () => {
      const all = [];
      await store.takeDue(async (runs) => void all.push(...runs));
      return all;
    };
    await store.markDue('r', 3_600_000);
    await ledger.append(entries(3));
    expect(await taken()).toEqual([]);
    for (const seq of [4, 5]) await ledger.append(entries(seq), { isDue: true });
    await expect(store.takeDue(() => Promise.reject(new Error('crash')))).rejects.toThrow('crash');
    await store.takeDue(async (runs) => {
      expect(runs).toEqual(['r']);
      await store.markDue('r');
    });
    expect([await taken(), await taken()]).toEqual([['r'], []]);
  });

  test('adds up spend from several callers', async () => {
    const { store } = await withRun();
    await Promise.all([1, 2, 3].map((turns) => store.addSpend('a day', { turns, tokens: 10, cost: 0.25 })));
    await store.addSpend('another', { turns: 1, tokens: 1, cost: 1 });
    expect(await store.addSpend('a day', { turns: 0, tokens: 0, cost: 0 })).toEqual({
      turns: 6,
      tokens: 30,
      cost: 0.75,
    });
  });

  test('tells subscribers of their run, or of any, until they unsubscribe', async () => {
    const { store, ledger } = await withRun();
    const [own, any, stopped] = [vi.fn(), vi.fn(), vi.fn()];
    onTestFinished(store.subscribe('r', own));
    onTestFinished(store.subscribe(undefined, any));
    store.subscribe(undefined, stopped)();
    await new Ledger(store, 'new').append(entries(1));
    await expect.poll(() => any.mock.calls.length, { timeout: 10_000 }).toBe(1);
    expect(own).not.toHaveBeenCalled();
    await ledger.append(entries(3));
    await expect.poll(() => [own.mock.calls.length, any.mock.calls.length], { timeout: 10_000 }).toEqual([1, 2]);
    await store.appendLog('r', LOGS.transcript(1, 'a'), {});
    await expect.poll(() => own.mock.calls.length, { timeout: 10_000 }).toBe(2);
    expect(stopped).not.toHaveBeenCalled();
  });

  test('yields a change that happens while the last one is handled, and ends when aborted', async () => {
    const { store, ledger } = await withRun();
    const stop = new AbortController();
    let seq = 2;
    for await (const _ of changesOf(store, 'r', stop.signal)) {
      if (seq < 4) await ledger.append(entries(++seq));
      else stop.abort();
    }
    expect(seq).toBe(4);
  });
});

import fc from 'fast-check';
import { defineModel, exploreModel, memoryDriver, runCase } from 'runthrough/cases';
import { expect, onTestFinished, test } from 'vitest';
import { FAULTY } from '../../support/cases/faulty-drivers.js';
import { library, pasted, wrapped } from '../../support/cases/library.js';

const seed = Number(process.env.SEED ?? 1);

test('the printed seed replays the same counterexample', async () => {
  const first = await exploreModel(library, FAULTY['a lost update'], { seed: 77 });
  const [, printed, runs] = /seed: (\d+), runs: (\d+)/.exec(first.counterexample).map(Number);
  expect(await exploreModel(library, FAULTY['a lost update'], { seed: printed, runs })).toEqual(first);
  expect(first.report).toContain(first.counterexample);
});

test("a project's global settings for fast-check change nothing, and are kept", async () => {
  const explore = () => exploreModel(library, FAULTY['a delete that leaves the row'], { seed });
  const plain = await explore();
  const settings = { skipAllAfterTimeLimit: 0, endOnFailure: true };
  fc.configureGlobal(settings);
  onTestFinished(fc.resetConfigureGlobal);
  expect([await explore(), fc.readConfigureGlobal()]).toEqual([plain, settings]);
});

test('on a store that keeps what earlier cases left, shrinking still ends at the real bug', async () => {
  const shared = FAULTY['a delete that leaves the row']();
  const { divergence } = await exploreModel(library, () => shared, { seed });
  expect(divergence).toMatchObject({ kind: 'delete', cause: 'difference' });
  // A refusal would have an expected and an actual result.
  expect([divergence.message, divergence.actual]).toEqual([expect.stringContaining('deleted'), undefined]);
});

test('cases keep within what the driver can do, and each driver is closed', async () => {
  let open = 0;
  const never = () => Promise.reject(new Error('It was asked.'));
  const lacks = ['versions', 'deletes', 'counts', 'validation of Loan'];
  const driver = () =>
    ++open &&
    wrapped((real) => ({
      lacks,
      stageVersion: never,
      delete: never,
      count: never,
      commit: () => real.commit().then((result) => (result.status === 'rejected' ? never() : result)),
      close: async () => open--,
    }));
  expect([(await exploreModel(library, driver, { seed })).report, open]).toEqual([undefined, 0]);
});

test('given values are the only ones tried', async () => {
  const model = defineModel({ User: { key: 'email', properties: { age: { type: 'integer' } } } });
  const seen = new Set();
  const driver = () => {
    const real = memoryDriver(model);
    return { ...real, create: (type, user) => seen.add(user.email).add(user.age) && real.create(type, user) };
  };
  await exploreModel(model, driver, {
    seed,
    runs: 20,
    values: { User: { email: ['a@x.test', 'b@x.test'], age: [30] } },
  });
  expect(seen).toEqual(new Set(['a@x.test', 'b@x.test', 30, undefined]));
});

test('odd names are printed as source that runs', async () => {
  const model = defineModel({
    '2 "odd"': { key: 'the key', relationships: { 'see-also': { to: '2 "odd"', inverse: 'c' } } },
  });
  const faulty = () => ({ ...memoryDriver(model), related: async () => ['x'] });
  const { counterexample } = await exploreModel(model, faulty, { seed });
  expect((await runCase(pasted(counterexample, model), faulty())).passed).toBe(false);
});

test('a store that stops answering is reported once, and is not shrunk against', async () => {
  let made = 0;
  const silent = () => ++made && wrapped(() => ({ commit: () => new Promise(() => {}) }));
  const { divergence } = await exploreModel(library, silent, { seed, timeoutMs: 200 });
  expect([divergence.cause, divergence.kind, made]).toEqual(['no_answer', 'commit', 1]);
});

test('an error in the arguments or in makeDriver is thrown, not reported as a counterexample', async () => {
  let made = 0;
  const tiring = () => (++made < 3 ? memoryDriver(library) : Promise.reject(new Error('No more.')));
  await expect(exploreModel(library, tiring)).rejects.toThrow('No more.');
  const fresh = () => memoryDriver(library);
  const never = () => new Promise(() => {});
  await expect(exploreModel(library, never, { timeoutMs: 50 })).rejects.toThrow(/^makeDriver .* 50 ms/);
  await expect(exploreModel(library, () => ({ ...fresh(), close: never }), { timeoutMs: 500 })).rejects.toThrow(
    /^close .* 500 ms/,
  );
  await expect(exploreModel(library, fresh())).rejects.toThrow('() => memoryDriver(model)');
  await expect(exploreModel(library, fresh, { runs: 0 })).rejects.toThrow(/runs .* 0\./);
  await expect(exploreModel(library, fresh, { values: { Book: { year: ['x'] } } })).rejects.toThrow(
    /Book.year .*integer/,
  );
});

test.each([1, 2, 3, 4, 5, 6])('with seed %i, an odd key or value stays only where the fault needs it', async (seed) => {
  const printed = async (fault) => (await exploreModel(library, FAULTY[fault], { seed, runs: 1000 })).counterexample;
  for (const fault of ['a lost update', 'members out of order', 'a missing inverse'])
    expect((await printed(fault)).replace(/^.*/, '')).not.toMatch(/"\w+-[d-k]|padded|日本|: (0|-1|3)\b/);
  expect(await printed('a key that is cut at a slash')).toContain('k/l');
  expect(await printed('a zero that is dropped')).toMatch(/year: 0/);
});

test('on a store that remembers the keys of earlier cases, the printed case fails on an empty store too', async () => {
  const faulty = FAULTY['a deleted key that stays taken'];
  const shared = faulty();
  const { counterexample, divergence, reproduced } = await exploreModel(library, () => shared, { seed, runs: 1000 });
  expect(reproduced).toBe(true);
  expect((await runCase(pasted(counterexample), faulty())).divergence.step).toBe(divergence.step);
});

test('a case that fails only after others is said to', async () => {
  let commits = 0;
  const once = () =>
    wrapped((real) => ({ commit: () => (++commits === 20 ? Promise.reject(new Error('Full.')) : real.commit()) }));
  expect(await exploreModel(library, once, { seed })).toMatchObject({
    reproduced: false,
    report: expect.stringContaining('depends on what earlier cases left'),
  });

  const real = memoryDriver(library);
  const commit = async () => ((await real.count()) > 20 ? Promise.reject(new Error('Full.')) : real.commit());
  const { reproduced, leftovers, report } = await exploreModel(
    library,
    () => ({ ...real, commit, lacks: ['deletes'] }),
    { seed },
  );
  expect([reproduced, leftovers, report]).toEqual([
    true,
    await real.count(),
    expect.stringContaining('on an empty store'),
  ]);
});

test('keys and values keep narrow rules, and rules that nothing keeps are reported', async () => {
  const modelWith = (rules) =>
    defineModel({
      Part: {
        key: 'sku',
        properties: { sku: { type: 'string', rules }, size: { type: 'number', rules: { exclusiveMinimum: 100 } } },
      },
    });
  for (const rules of [{ pattern: '^[A-Z]{3}-\\d{4}$' }, { maxLength: 4 }, { minLength: 30 }, { format: 'uuid' }]) {
    const [model, saved] = [modelWith(rules), new Set()];
    const real = memoryDriver(model);
    const commit = () =>
      real.commit().then((result) => result.saved.forEach((one) => void saved.add(one.saved)) ?? result);
    expect((await exploreModel(model, () => ({ ...real, commit }), { seed, runs: 10 })).report).toBeUndefined();
    expect(saved.size).toBeGreaterThan(10);
  }
  const model = modelWith({ pattern: '^(?=a)b' });
  await expect(exploreModel(model, () => memoryDriver(model))).rejects.toThrow(/Part.sku.*values/);
});

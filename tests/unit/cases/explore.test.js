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

import { exploreModel, memoryDriver, runCase } from 'runthrough/cases';
import { expect, test } from 'vitest';
import { FAULTY, FAULTY_SHOPS, locking } from '../../support/cases/faulty-drivers.js';
import { library, pasted, shop, wrapped } from '../../support/cases/library.js';

const seed = Number(process.env.SEED ?? 1);

test('the reference driver survives 1,000 cases, which reach every operation, error and status', async () => {
  const seen = new Set();
  const watched = (real) =>
    Object.entries(real).map(([name, method]) => [
      name,
      typeof method !== 'function'
        ? method
        : (...args) =>
            method(...args).then(
              (result) => seen.add(name).add(result?.status) && result,
              (error) => seen.add(error.code) && Promise.reject(error),
            ),
    ]);
  const result = await exploreModel(library, () => wrapped((real) => Object.fromEntries(watched(real))), {
    seed,
    runs: 1000,
  });
  expect(result).toEqual({ passed: true, seed, runs: 1000 });
  const all = `create stage stageClone stageVersion set unset relate unrelate abandon begin commit delete lookup read related count
    not_found not_accessible invalid_reference transaction_closed cross_transaction duplicate complete incomplete rejected`;
  expect(all.split(/\s+/).filter((word) => !seen.has(word))).toEqual([]);
});

test('it survives the same on a model with rules, cascades and required links, and so does a store with a lock', async () => {
  expect(await exploreModel(shop, () => memoryDriver(shop), { seed, runs: 1000 })).toEqual({
    passed: true,
    seed,
    runs: 1000,
  });
  expect((await exploreModel(library, () => locking(), { seed })).report).toBeUndefined();
});

test.each([
  ...Object.entries(FAULTY).map(([fault, driver]) => [fault, driver, library]),
  ...Object.entries(FAULTY_SHOPS).map(([fault, driver]) => [fault, driver, shop]),
])('%s is caught, in a short case that can be pasted', async (_, faulty, model) => {
  const { passed, counterexample, divergence, reproduced } = await exploreModel(model, faulty, { seed, runs: 1000 });
  expect([passed, reproduced]).toEqual([false, true]);
  const found = pasted(counterexample, model);
  expect(found.steps.length).toBeLessThanOrEqual(12);
  expect(counterexample.split('\n')[divergence.line - 1]).toContain(`c.${divergence.kind}(`);
  const { step, message } = divergence;
  expect((await runCase(found, faulty())).divergence).toMatchObject({ step, message });
  expect(await runCase(found, memoryDriver(model))).toEqual({ passed: true });
});

test('a link that replaces another shrinks to the removal of that one', async () => {
  const { counterexample } = await exploreModel(library, FAULTY['a link that cannot be removed'], { seed: 17 });
  expect(counterexample.match(/c\.(un)?relate/g)).toEqual(['c.relate', 'c.unrelate']);
});

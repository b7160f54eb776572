import { exploreModel, memoryDriver, runCase } from 'runthrough/cases';
import { expect, test } from 'vitest';
import { FAULTY } from '../../support/cases/faulty-drivers.js';
import { library, pasted, wrapped } from '../../support/cases/library.js';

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

test.each(Object.keys(FAULTY))('%s is caught, in a short case that can be pasted', async (fault) => {
  const { passed, counterexample, divergence } = await exploreModel(library, FAULTY[fault], { seed, runs: 1000 });
  expect(passed).toBe(false);
  const found = pasted(counterexample);
  expect(found.steps.length).toBeLessThanOrEqual(12);
  expect(counterexample.split('\n')[divergence.line - 1]).toContain(`c.${divergence.kind}(`);
  const { step, message } = divergence;
  expect((await runCase(found, FAULTY[fault]())).divergence).toMatchObject({ step, message });
  expect(await runCase(found, memoryDriver(library))).toEqual({ passed: true });
});

// Builds and runs one case of some rounds on the memory driver, and prints its steps, time and the heap that it holds.
import { defineModel, memoryDriver, runCase, testCase } from '../dist/cases.js';

const model = defineModel({
  Person: { key: 'name' },
  Book: {
    key: 'title',
    properties: { year: { type: 'integer', required: true } },
    relationships: { authors: { to: 'Person', definitional: true, ordered: true, inverse: 'books' } },
  },
});

async function run(rounds) {
  const c = testCase('long', model);
  const everyBooksAuthor = c.stage(c.create('Person', { name: 'Prolific' }));
  for (let round = 0; round < rounds; round++) {
    const person = c.stage(c.create('Person', { name: `Person ${round}` }));
    const book = c.stage(c.create('Book', { title: `Book ${round}`, year: 1965 }));
    c.relate(book, 'authors', [person, everyBooksAuthor]);
    const copy = c.stageClone(book, `Copy ${round}`);
    c.abandon(c.stageClone(book, `Draft ${round}`));
    c.commit();
    c.begin();
    c.set(c.stageVersion(book), { year: 1966 });
    c.commit();
    c.delete(copy);
    c.delete(copy, { error: 'not_found' });
    c.expectRelated(person, 'books');
    c.expectCount();
    c.begin();
  }
  c.matchSavedContent();
  const [final, driver] = [c.finalize(), memoryDriver(model)];
  const { report } = await runCase(final, driver);
  if (report) throw new Error(report);
  return { c, final, driver };
}

function heap() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

// Otherwise the short case would pay most for compiling, and flatter the ratio.
for (const rounds of [500, 500, 500, 1]) await run(rounds);
const before = heap();
const began = performance.now();
const kept = await run(Number(process.argv[2]));
const ms = performance.now() - began;
console.log(JSON.stringify({ ms, bytes: heap() - before, steps: kept.final.steps.length }));

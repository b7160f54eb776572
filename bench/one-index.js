// Indexes a file's values so many times over, each copy with its letters shifted so that all differ, and prints the cost.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const [module, file, times] = process.argv.slice(2);
const { indexValues } = await import(pathToFileURL(module).href);
const held = () => {
  for (let round = 0; round < 3; round++) globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
};

function build() {
  const text = readFileSync(file, 'utf8').trim();
  const shifted = (by) =>
    text.replace(/[a-z]/g, (letter) => String.fromCharCode(97 + ((letter.charCodeAt(0) - 97 + by) % 26)));
  const columns = Array.from({ length: Number(times) }, (_, by) => {
    const values = shifted(by).split('\n');
    return { column: `c${by}`, values, counts: values.map(() => 1) };
  });
  globalThis.gc();
  const began = performance.now();
  return { index: indexValues(columns), ms: performance.now() - began };
}

const before = held();
const { index, ms } = build();
console.log(JSON.stringify({ ms, bytes: held() - before, values: index.counts.length }));

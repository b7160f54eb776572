import { fileURLToPath } from 'node:url';
import { median, timeNode } from './measure.js';

const ONE_CASE = fileURLToPath(new URL('long-case.js', import.meta.url));

export function cases() {
  const measure = (rounds) => JSON.parse(timeNode(['--expose-gc', ONE_CASE, String(rounds)]).stdout);
  const pairs = Array.from({ length: 5 }, () => [measure(500), measure(5000)]);
  const [short, long] = [0, 1].map((side) => ({
    steps: pairs[0][side].steps,
    ms: median(pairs.map((pair) => pair[side].ms)),
    megabytes: median(pairs.map((pair) => pair[side].bytes)) / 2 ** 20,
  }));
  return [
    {
      name: 'Case steps a second, built and run',
      value: (long.steps * 1000) / long.ms,
      least: 20_000,
      unit: '',
      detail: `${long.steps} steps in ${long.ms.toFixed(0)} ms`,
    },
    {
      name: 'A case ten times as long: time',
      value: long.ms / short.ms,
      most: 12,
      detail: `${long.ms.toFixed(0)} against ${short.ms.toFixed(0)} ms`,
    },
    {
      name: 'A case ten times as long: memory',
      value: long.megabytes / short.megabytes,
      most: 12,
      detail: `${long.megabytes.toFixed(0)} against ${short.megabytes.toFixed(1)} MB`,
    },
  ];
}

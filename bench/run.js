// Prints each figure beside its target, and exits 1 if one is missed. Name benches as arguments to run only those.
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { agents, sharedStore, tester, workers } from './agents.js';
import { analysis } from './analysis.js';
import { cases } from './cases.js';
import { children } from './children.js';
import { longLedger } from './long-ledger.js';
import { proof, snapshots } from './proof.js';
import { review } from './review.js';
import { sandbox } from './sandbox.js';
import { scenarios } from './scenarios.js';
import { linking } from './sql-linking.js';
import { values } from './sql-values.js';
import { verify } from './sql-verify.js';
import { verifyTime } from './sql-verify-time.js';
import { warehouse } from './sql-warehouse.js';
import { status } from './status.js';
import { walks } from './walks.js';

const { positionals, values: options } = parseArgs({ allowPositionals: true, options: { data: { type: 'string' } } });
const withSets = { linking, values, verify };
const benches = {
  status,
  scenarios,
  analysis,
  walks,
  'long-ledger': longLedger,
  cases,
  sandbox,
  proof,
  snapshots,
  agents,
  children,
  tester,
  workers,
  store: sharedStore,
  warehouse,
  'verify-time': verifyTime,
  review,
  ...withSets,
};
const names =
  positionals.length > 0 ? positionals : Object.keys(benches).filter((name) => options.data || !withSets[name]);
if (positionals.length === 0 && !options.data)
  console.log('"linking", "values" and "verify" are left out, because --data is not given.');
options.data &&= resolve(process.env.INIT_CWD ?? '.', options.data);
if (!names.every((name) => Object.hasOwn(benches, name))) {
  console.error(`Name any of: ${Object.keys(benches).join(', ')}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}\n`);
for (const bench of names) {
  const scratch = mkdtempSync(join(tmpdir(), 'runthrough-bench-'));
  try {
    for (const { name, value, least, most, unit = '×', digits, detail } of await benches[bench](scratch, options)) {
      const met = value >= (least ?? 0) && value <= (most ?? Number.POSITIVE_INFINITY);
      const target = least ? `at least ${least}${unit}` : most ? `at most ${most}${unit}` : '';
      const figure = `${value.toFixed(digits ?? (value < 2 ? 2 : value < 20 ? 1 : 0))}${unit}`;
      const mark = target === '' ? ' ' : met ? '✓' : '✗';
      console.log(`${mark} ${name.padEnd(48)}${figure.padStart(7)}  ${target.padEnd(16)}${detail}`);
      if (!met) process.exitCode = 1;
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

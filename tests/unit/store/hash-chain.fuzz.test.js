import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Runtime } from '../../../src/index.ts';
import { fuzzing, textOf } from '../../support/fuzz.js';
import { ENV, started } from '../../support/project.js';

const PIECES = [...'\n\r{}[]",:\\ 019', 'null', '"end":true', '"seq":', '"format":2,', '{"event":"x"}\n', '\ufeff'];

test('a ledger with any bytes changed reads as it did or is refused, and what it said is never lost', async () => {
  const run = await started({ phases: [{ id: 'a', artifacts_out: ['a.md'] }, { id: 'b' }] });
  run.write('runs/r/a.md', 'Größe\n');
  await run.complete();
  await run.review('approve', { note: 'Fine 👍\u2028' });
  const entries = await run.runtime.log('r');
  const [ledger, head] = ['ledger.jsonl', 'head.json'].map((name) => run.path(`.runthrough/runs/r/${name}`));
  const originals = new Map([ledger, head].map((file) => [file, readFileSync(file)]));
  const edits = fc.record({
    file: fc.constantFrom(ledger, ledger, ledger, head),
    // From the end, since a crash leaves its traces there.
    back: fc.oneof(fc.nat(3), fc.nat(100), fc.noBias(fc.nat(originals.get(ledger).length))),
    cut: fc.oneof(fc.nat(2), fc.nat(400)),
    bytes: fc.oneof(textOf(PIECES, 4).map(Buffer.from), fc.uint8Array({ maxLength: 4 })),
  });
  const outcomes = new Set();
  const property = fc.asyncProperty(fc.array(edits, { minLength: 1, maxLength: 2 }), async (changes) => {
    const files = new Map(originals);
    for (const { file, back, cut, bytes } of changes) {
      const old = files.get(file);
      const at = Math.max(old.length - back, 0);
      files.set(file, Buffer.concat([old.subarray(0, at), bytes, old.subarray(at + cut)]));
    }
    for (const [file, bytes] of files) writeFileSync(file, bytes);
    const read = await new Runtime({ root: run.root, env: ENV }).log('r').catch((error) => error);
    outcomes.add(read.code ?? 'read');
    for (const [file, bytes] of files) expect(readFileSync(file).equals(bytes)).toBe(true);
    if (read instanceof Error) expect(['damaged', 'newer'], read.stack).toContain(read.code);
    else {
      expect(read).toEqual(entries);
      const whole = originals.get(ledger);
      expect(files.get(ledger).subarray(0, whole.length).equals(whole)).toBe(true);
    }
  });
  await fc.assert(property, fuzzing(400));
  expect([...outcomes]).toEqual(expect.arrayContaining(['read', 'damaged']));
}, 3_600_000);

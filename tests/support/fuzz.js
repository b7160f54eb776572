import fc from 'fast-check';

/** A short run with a fixed seed. FUZZ_RUNS and SEED in the environment make a long or another one. */
export const fuzzing = (runs) => ({
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.FUZZ_RUNS ?? runs),
});

/** Texts made mostly of these pieces, which reach further into a parser than random characters do. */
export function textOf(pieces, maxLength = 14) {
  const piece = fc.oneof(
    { arbitrary: fc.constantFrom(...pieces), weight: 15 },
    fc.string({ unit: 'binary', maxLength: 2 }),
  );
  return fc.array(piece, { maxLength, size: 'max' }).map((parts) => parts.join(''));
}

const pathsIn = (value) =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])])
    : [];

const DEEP = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
const ODD = ['1e999', '-1', '""', '"constructor"', 'null', '[]', '{}', '{"toString":0}', '[{"toString":0}]', DEEP];

/** The JSON of a value in which one part, at any depth, is something else. */
export function changedJson(value) {
  const odd = fc.oneof({ arbitrary: fc.constantFrom(...ODD), weight: 3 }, fc.json({ maxDepth: 2 }));
  return fc.tuple(fc.noBias(fc.constantFrom(...pathsIn(value))), odd).map(([path, json]) => {
    const copy = structuredClone(value);
    path.slice(0, -1).reduce((inner, key) => inner[key], copy)[path.at(-1)] = '<here>';
    // It is put in as text, since no value is written as 1e999.
    return JSON.stringify(copy).replace('"<here>"', () => json);
  });
}

/** A text in which up to `most` characters in one place have given way to `filling`. */
export function spliced(text, most, filling) {
  return fc
    .tuple(fc.noBias(fc.nat(text.length)), fc.noBias(fc.nat(most)), filling)
    .map(([at, length, put]) => text.slice(0, at) + put + text.slice(at + length));
}

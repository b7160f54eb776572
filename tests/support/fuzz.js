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

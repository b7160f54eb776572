import * as z from 'zod';

const hashes = z.array(z.object({ path: z.string(), hash: z.string() }));
const entry = z.object({ mode: z.string().regex(/^\d{6}$/), id: z.string().regex(/^[\da-f]+$/) });

/** What an attestation says of the project's files. */
export const attestationSchema = z.object({
  files: z
    .object({
      digest: z.string().optional(),
      changes: z.array(z.object({ path: z.string(), after: entry.optional() })).optional(),
      files: hashes,
      repositories: hashes.optional(),
    })
    .optional(),
  settings: z.record(z.string(), hashes),
});

import * as z from 'zod';
import { filledText, mapping, numeric, text } from '../../input/fields.js';
import { FINDING_KINDS, type FindingKind, VERDICTS } from '../types.js';

const finding = mapping({
  kind: z.enum(Object.keys(FINDING_KINDS) as FindingKind[]),
  message: text.optional(),
  test: text.optional(),
  file: filledText.optional(),
  line: numeric(z.int()).optional(),
  output: text.optional(),
});

/** The schema of a proof that a scenario scripts. */
export const scriptedProofSchema = mapping({
  verdict: z.enum(VERDICTS),
  findings: z.array(finding).optional().describe('Default: one of the usual kind for the verdict.'),
  passed: z
    .array(text)
    .optional()
    .describe('The names of the tests that passed. Without it, every criterion counts as tested.'),
  survivors: z.array(mapping({ file: filledText, line: numeric(z.int()), description: text })).optional(),
});

/** A proof as a scenario scripts it, or as a run records it. */
export type ScriptedProof = z.output<typeof scriptedProofSchema>;

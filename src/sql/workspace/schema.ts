import * as z from 'zod';
import { filledText, mapping, name, numeric, oneOrMore, orEmpty, text } from '../../input/fields.js';

const PERMISSIONS = ['cte_test', 'explain', 'preview', 'aggregate', 'export'] as const;
/** An entry of `execution.allow`. */
export type QueryOperation = (typeof PERMISSIONS)[number];
const TRANSPORTS = ['embedded', 'direct', 'rest'] as const;

const integer = (least: number, most: number, fallback: number): z.ZodType<number> =>
  numeric(z.int().min(least, `Give at least ${least}.`).max(most, `Give at most ${most}.`)).default(fallback);
const ssl_ca = filledText.optional().describe('A PEM file with the authority that signed the certificate.');
const api_key = text.nullish().describe('Sent as X-API-Key.');

const relational = mapping({
  transport: z.enum(TRANSPORTS),
  load: oneOrMore.describe('embedded: files of SQL that make the database.'),
  url: filledText
    .optional()
    .describe('direct: postgres://user:password@host/database. rest: the address of PostgREST.'),
  host: filledText.optional(),
  port: numeric(z.int().min(1).max(65_535)).optional(),
  database: filledText.optional(),
  user: filledText.optional(),
  password: text.optional(),
  api_key,
  ssl_ca,
  exclude: oneOrMore.describe('Tables and columns that no search, prompt or query reaches: audit.*, patients.tax_code'),
  trusted_views: oneOrMore.describe('Views that are shown although they read something excluded: marts.*'),
  dbt: filledText.optional().describe("dbt's target/manifest.json, for descriptions and relationships."),
  values: orEmpty(
    mapping({
      per_column: integer(0, 10_000_000, 100_000).describe('The most frequent values that are indexed.'),
      max_length: integer(1, 1000, 200).describe('Longer text is not indexed.'),
    }),
    {},
  ),
});

const vector_db = mapping({
  transport: z
    .enum(TRANSPORTS)
    .optional()
    .describe('Default: rest if "rest" is given, direct if "url" is, or else embedded.'),
  collection: name.default('default'),
  dim: integer(1, 16_000, 768).describe("The length of the model's vectors."),
  file: filledText.optional().describe('embedded: where memory is kept. Default: memory.jsonl.'),
  url: filledText.optional().describe('direct: a login in vector_reader.'),
  write_url: text.nullish().describe('direct: a login in vector_writer.'),
  ssl_ca,
  rest: mapping({ url: filledText, api_key, ssl_ca }).optional(),
  write_rest: mapping({ url: text.nullish().describe('Default: that of "rest".'), api_key, ssl_ca }).optional(),
});

const evidence = mapping({
  path: filledText.optional().describe('A folder of Markdown notes. Default: evidence.'),
  formulas: filledText.optional().describe('A folder with a file for each concept. Default: formulas.'),
});

const execution = mapping({
  allow: z.array(z.enum(PERMISSIONS)).default([...PERMISSIONS]),
  max_preview_rows: integer(1, 10_000, 20),
  max_export_rows: integer(1, 2_000_000_000, 1_000_000),
  statement_timeout_ms: integer(1, 86_400_000, 30_000),
  forbidden_functions: oneOrMore.describe('Taken from the allow-list.'),
  allowed_functions: oneOrMore.describe('Added to the allow-list.'),
});

/** The shape of `workspace.yaml`. */
export const workspaceSchema = mapping({
  schema_version: numeric(z.literal(1)).optional().describe('The version of this format.'),
  relational,
  vector_db: orEmpty(vector_db, {}),
  evidence: z
    .preprocess((value) => (typeof value === 'string' ? { path: value } : value), orEmpty(evidence, {}))
    .prefault({}),
  embeddings: mapping({
    provider: z.literal('ollama').optional(),
    url: filledText.default('http://127.0.0.1:11434'),
    model: filledText,
    batch_size: integer(1, 500, 32).describe('How many texts go in one request.'),
    ssl_ca,
  }).nullish(),
  execution: orEmpty(execution, {}),
});

/** `workspace.yaml` after validation, with its defaults. */
export type WorkspaceYaml = z.output<typeof workspaceSchema>;

/** The key `proof` of `runthrough.yaml`. */
export interface ProofSettings {
  tests?: string[];
  junit?: string[];
  packages?: 'setup' | 'installed';
  mutant_seconds?: number;
  min_score?: number;
}

/** The time for mutants, unless the project sets one. */
export const DEFAULT_MUTANT_SECONDS = 60;

const globs = (description: string): object => ({
  type: 'array',
  items: { type: 'string', minLength: 1 },
  description,
});

/** The JSON Schema of `ProofSettings`. */
export const SETTINGS_SCHEMA = {
  type: 'object',
  additionalProperties: false,
  properties: {
    tests: globs(
      'More globs of files that belong to the tests. "!glob" is code, though its name looks like a test\'s.',
    ),
    junit: globs('Globs of the JUnit files that the test command writes.'),
    packages: {
      enum: ['setup', 'installed'],
      description: '"installed" uses the installed packages, lock file or not.',
    },
    mutant_seconds: { type: 'number', minimum: 0, description: 'The time for mutants. Default 60; 0 tries none.' },
    min_score: { type: 'number', minimum: 0, maximum: 1, description: 'The share of mutants that must be killed.' },
  },
};

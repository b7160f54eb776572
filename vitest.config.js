import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const timeouts = { testTimeout: 120_000, hookTimeout: 60_000 };

// The example imports the package by its name, and must share one copy of it with the tests.
const alias = { 'runthrough/cases': fileURLToPath(new URL('src/cases/index.ts', import.meta.url)) };

// Loading the sources anew for each file would take a tenth of the time. No test mocks a module.
const shared = { alias, isolate: false, unstubEnvs: true, ...timeouts };

const slow = { testTimeout: 300_000, maxConcurrency: availableParallelism() };

export default defineConfig({
  test: {
    maxWorkers: availableParallelism(),
    globalSetup: 'tests/support/user-folders.js',
    projects: [
      // These need no build, no other program but git, and no service.
      { test: { name: 'unit', include: ['tests/unit/**/*.test.js'], env: { TEST_TIER: 'unit' }, ...shared } },
      {
        test: {
          name: 'integration',
          include: ['tests/integration/**/*.test.js'],
          // Node runs the built library itself, much faster than its sources, for the tests that drive it hardest.
          server: { deps: { external: [/\/dist\/index\.js$/] } },
          ...shared,
        },
      },
      // Each of these tests keeps a core busy, so more at once would only bring each nearer to its timeout.
      { test: { name: 'agents', include: ['tests/agents/*.test.js'], ...timeouts, ...slow } },
    ],
  },
});

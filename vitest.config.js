import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const timeouts = { testTimeout: 120_000, hookTimeout: 60_000 };

const slow = { testTimeout: 300_000, maxConcurrency: availableParallelism() };

export default defineConfig({
  test: {
    maxWorkers: availableParallelism(),
    projects: [
      { test: { name: 'core', include: ['tests/*.test.js'], ...timeouts } },
      // Each of these tests keeps a core busy, so more at once would only bring each nearer to its timeout.
      { test: { name: 'agents', include: ['tests/agents/*.test.js'], ...timeouts, ...slow } },
    ],
  },
});

import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const timeouts = { testTimeout: 120_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    maxWorkers: availableParallelism(),
    projects: [
      { test: { name: 'core', include: ['tests/*.test.js'], ...timeouts } },
      { test: { name: 'agents', include: ['tests/agents/*.test.js'], ...timeouts } },
    ],
  },
});

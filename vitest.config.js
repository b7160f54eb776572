import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const shared = {
  // The example imports the package by its name, and must share one copy of it with the tests.
  alias: { 'runthrough/cases': fileURLToPath(new URL('src/cases/index.ts', import.meta.url)) },
  // Many of these tests wait for another process, which leaves room for one more worker.
  maxWorkers: availableParallelism() + 1,
  testTimeout: 120_000,
  hookTimeout: 60_000,
  unstubEnvs: true,
};

const agents = {
  // Each of these tests keeps a core busy, so more at once would only bring each nearer to its timeout.
  maxWorkers: availableParallelism(),
  maxConcurrency: availableParallelism(),
  testTimeout: 300_000,
  hookTimeout: 60_000,
};
const { NEWER_NODE } = process.env;

export default defineConfig({
  test: {
    globalSetup: 'tests/support/user-folders.js',
    projects: [
      {
        test: {
          ...shared,
          name: 'unit',
          include: ['tests/unit/**/*.test.js'],
          env: { TEST_TIER: 'unit' },
          // Loading the sources anew for each file would take half of the time.
          isolate: false,
        },
      },
      {
        test: {
          ...shared,
          name: 'integration',
          include: ['tests/integration/**/*.test.js'],
          // Node runs the built library itself, much faster than its sources, for the tests that drive it hardest.
          server: { deps: { external: [/\/dist\/index\.js$/] } },
        },
      },
      { test: { ...agents, name: 'agents', include: ['tests/agents/*.test.js'] } },
      { test: { ...agents, name: 'hosts', include: ['tests/hosts/*.test.js'], fileParallelism: false } },
      {
        test: {
          ...agents,
          name: 'agent-versions',
          include: NEWER_NODE ? ['tests/agents/{guard,instructions,login,own-pi,project-setup}.test.js'] : [],
          env: { AGENT_VERSIONS: 'other', PATH: `${dirname(NEWER_NODE ?? '')}:${process.env.PATH}` },
        },
      },
    ],
  },
});

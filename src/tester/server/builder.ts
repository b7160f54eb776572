import { join } from 'node:path';
import { which } from '../../base/process/which.js';
import { type Job, runChild, withoutOwnSecrets } from './job.js';

interface Build {
  ref: string;
  context: string;
  /** The folder that holds the Dockerfile. */
  dockerfile: string;
}

export interface Builder {
  program: string;
  /** The commands that build an image and push it. */
  steps(build: Build): string[][];
  /** The one that drops the local copy. */
  tidy?(ref: string): string[];
}

const isLoopback = (ref: string): boolean => /^(localhost|127\.\d+\.\d+\.\d+)(:\d+)?\//.test(ref);

const buildctl: Builder = {
  program: 'buildctl',
  steps: ({ ref, context, dockerfile }) => [
    [
      'build',
      '--frontend',
      'dockerfile.v0',
      '--local',
      `context=${context}`,
      '--local',
      `dockerfile=${dockerfile}`,
      '--output',
      `type=image,name=${ref},push=true`,
    ],
  ],
};

const dockerLike = (program: string, pushFlags: (ref: string) => string[]): Builder => ({
  program,
  steps: ({ ref, context, dockerfile }) => [
    ['build', '--file', join(dockerfile, 'Dockerfile'), '--tag', ref, context],
    ['push', ...pushFlags(ref), ref],
  ],
  tidy: (ref) => ['rmi', ref],
});

// Docker trusts a registry on loopback by itself.
const LOCAL = [
  dockerLike('buildah', (ref) => (isLoopback(ref) ? ['--tls-verify=false'] : [])),
  dockerLike('docker', () => []),
];

/** Throws if there is none. */
export function builderOf(env: NodeJS.ProcessEnv): Builder {
  const found = (env.BUILDKIT_HOST ? [buildctl] : LOCAL).find(({ program }) => which(program, env));
  if (found) return found;
  const fault = env.BUILDKIT_HOST
    ? 'BUILDKIT_HOST is set, and buildctl is not on PATH. Install it'
    : 'Install buildah or docker, or set BUILDKIT_HOST';
  throw new Error(`No image can be built. ${fault}.`);
}

export async function buildAndPush(job: Job, { program, steps, tidy }: Builder, build: Build): Promise<void> {
  const { env, limits } = job.config;
  const run = (args: string[]): Promise<string> =>
    runChild(job, {
      what: `${program} ${args[0]} of ${build.ref}`,
      argv: [program, ...args],
      cwd: job.folder,
      env: withoutOwnSecrets(env),
      timeoutSeconds: limits.BUILD_TIMEOUT_S,
    });
  try {
    for (const args of steps(build)) await run(args);
  } finally {
    // There is none if the build failed.
    if (tidy) await run(tidy(build.ref)).catch(() => {});
  }
}

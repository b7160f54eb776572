import { join } from 'node:path';
import { which } from '../../base/process/which.js';
import { runChild, type TesterJob, withoutOwnSecrets } from './job.js';

interface Build {
  ref: string;
  context: string;
  /** The folder that holds the Dockerfile. */
  dockerfile: string;
}

/** The name of a program that can build and push an image. */
export type ImageBuilderName = 'buildctl' | 'buildah' | 'docker';

/** Chooses a builder that is installed. Throws if there is none. */
export function findBuilder(env: NodeJS.ProcessEnv): ImageBuilderName {
  const candidates: ImageBuilderName[] = env.BUILDKIT_HOST ? ['buildctl'] : ['buildah', 'docker'];
  const found = candidates.find((program) => which(program, env));
  if (found) return found;
  const remedy = env.BUILDKIT_HOST
    ? 'BUILDKIT_HOST is set, and buildctl is not on PATH. Install it'
    : 'Install buildah or docker, or set BUILDKIT_HOST';
  throw new Error(`No image can be built. ${remedy}.`);
}

/** Builds an image and pushes it, leaving no local copy. */
export async function buildAndPush(job: TesterJob, builder: ImageBuilderName, build: Build): Promise<void> {
  const { ref, context, dockerfile } = build;
  const { env, limits } = job.config;
  const options = { cwd: job.folder, env: withoutOwnSecrets(env), timeoutSeconds: limits.BUILD_TIMEOUT_S };
  const run = (...args: string[]): Promise<string> =>
    runChild(job, `${builder} ${args[0]} of ${ref}`, { ...options, argv: [builder, ...args] });
  if (builder === 'buildctl') {
    const inputs = ['--local', `context=${context}`, '--local', `dockerfile=${dockerfile}`];
    await run('build', '--frontend', 'dockerfile.v0', ...inputs, '--output', `type=image,name=${ref},push=true`);
    return;
  }
  // Docker trusts a registry on loopback by default, and buildah does not.
  const isLoopback = /^(localhost|127\.\d+\.\d+\.\d+)(:\d+)?\//.test(ref);
  try {
    await run('build', '--file', join(dockerfile, 'Dockerfile'), '--tag', ref, context);
    await run('push', ...(builder === 'buildah' && isLoopback ? ['--tls-verify=false'] : []), ref);
  } finally {
    // There is no local copy if the build failed.
    await run('rmi', ref).catch(() => {});
  }
}

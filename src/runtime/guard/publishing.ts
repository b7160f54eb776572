import { RunthroughError } from '../../base/errors.js';
import { type SecretScanInput, secretsInFiles, secretsInHistory } from '../../checkout/git/secret-scan.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import { secretSourcesOf } from './project-access.js';

async function scanOf(run: Run, project: Project): Promise<SecretScanInput> {
  const { root, env } = project;
  return { root, env, base: run.state.base ?? 'HEAD', sources: await secretSourcesOf(project) };
}

/** A sentence for each secret in the run's files that differ from a commit. */
export async function secretsSince(
  run: Run,
  project: Project,
  commit: string,
  only?: (path: string) => boolean,
): Promise<string[]> {
  return secretsInFiles(await scanOf(run, project), commit, only);
}

/** A sentence for each secret in any commit of a branch since the run's base. */
export async function secretsOnBranch(run: Run, project: Project, branch: string): Promise<string[]> {
  return secretsInHistory(await scanOf(run, project), branch);
}

/** Throws if there are any. `outcome` says what did not happen. */
export function requireNoSecrets(secrets: string[], outcome: string): void {
  if (secrets.length > 0)
    throw new RunthroughError('storage', [`${outcome}, because it would publish a secret.`, ...secrets].join('\n'));
}

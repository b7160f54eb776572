import { packageManifest, packageRoot } from '../../base/fs/package-root.js';
import { git, inRepository } from '../../base/process/git.js';
import { which } from '../../base/process/which.js';
import { isAtLeast } from '../../base/version.js';
import { NEEDS_WSL } from '../../sandbox/bubblewrap/availability.js';
import { type Diagnosis, type DoctorResult, examine, found } from './diagnosis.js';

/** The first version with `rev-parse --path-format` and GIT_CONFIG_COUNT. */
const OLDEST_GIT = '2.31';

const OPTIONAL: [subject: string, programs: string[], purpose: string][] = [
  ['pytest', ['pytest', 'pytest-3'], "the tester's suites in Python"],
  ['image builder', ['buildah', 'docker', 'buildctl'], '"tester serve"'],
];

/** Checks Node, git, the optional programs and the GitHub token. */
export async function examineMachine(root: string, env: NodeJS.ProcessEnv): Promise<Diagnosis[]> {
  const { version, engines } = packageManifest();
  const token = ['GITHUB_TOKEN', 'GH_TOKEN'].find((name) => env[name]);
  const noToken = found('absent', 'GITHUB_TOKEN is not set. It is for "start --issue".');
  return [
    { subject: 'runthrough', ...found('ok', `${version}, in ${packageRoot()}`) },
    { subject: 'node', ...newEnough(process.versions.node, engines.node.replace('>=', '')) },
    ...(process.platform === 'win32' ? [{ subject: 'system', ...found('problem', NEEDS_WSL) }] : []),
    ...(await examine('git', () => gitFindings(root, env))),
    ...OPTIONAL.map(([subject, programs, purpose]) => {
      const file = programs.map((program) => which(program, env)).find(Boolean);
      return { subject, ...(file ? found('ok', file) : found('absent', `Not on PATH. It is for ${purpose}.`)) };
    }),
    { subject: 'github', ...(token ? found('ok', `${token} is set`) : noToken) },
  ];
}

function newEnough(version: string, oldest: string): DoctorResult {
  return isAtLeast(version, oldest)
    ? found('ok', version)
    : found('problem', `${version} is too old. Install ${oldest} or later.`);
}

async function gitFindings(root: string, env: NodeJS.ProcessEnv): Promise<DoctorResult[]> {
  if (!which('git', env)) return [found('problem', `Not on PATH. Install ${OLDEST_GIT} or later.`)];
  const [version = ''] = /\d+(\.\d+)+/.exec(await git(root, ['--version'], env)) ?? [];
  const findings = [newEnough(version, OLDEST_GIT)];
  if (!inRepository(root, env))
    return [...findings, found('warning', 'This is not a repository, so a review shows no diff. Run "git init".')];
  // This fails in a repository that belongs to another user, as every run would.
  await git(root, ['rev-parse', '--git-dir'], env);
  if (!(await git(root, ['config', 'user.name'], env).catch(() => '')).trim())
    findings.push(found('warning', 'Your approvals are recorded under your login name. Set "git config user.name".'));
  return findings;
}

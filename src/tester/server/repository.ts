import { join } from 'node:path';
import type { ProcessRequest } from '../../base/process/run.js';
import type { GitRunner } from '../suite/checkout.js';
import { runChild, type TesterJob } from './job.js';
import { actorOf } from './names.js';

const VERSION = /^v(\d+\.\d+\.\d+)$/;

/** A clone that lasts for one request. Git gets the token from its environment, so no file or command line has it. */
export class TemporaryClone {
  private constructor(
    private readonly job: TesterJob,
    readonly name: string,
    readonly folder: string,
  ) {}

  /** `into` is relative to the job's folder. */
  static clone(job: TesterJob, name: string, into: string, flags: string[] = []): Promise<TemporaryClone> {
    const repository = new TemporaryClone(job, name, join(job.folder, into));
    const args = ['clone', '--quiet', ...flags, '--', `${job.config.gitBase}/${name}.git`, repository.folder];
    return job.log.step('clone', { repo: name }, async () => {
      await repository.run(`The clone of ${name}`, args, { cwd: job.folder });
      return repository;
    });
  }

  readonly git: GitRunner = (args, env) => this.run(`git ${args[0]} in ${this.name}`, args, { env });

  /** The commit that a ref names, if it exists. */
  async commitOf(ref: string): Promise<string | undefined> {
    return (await this.git(['rev-list', '-1', '--ignore-missing', ref, '--'])).trim() || undefined;
  }

  /** Runs a git command that prints paths with `-z`. */
  async paths(args: string[]): Promise<string[]> {
    return (await this.git(args)).split('\0').filter(Boolean);
  }

  /** The X.Y.Z of the nearest tag `<name>/vX.Y.Z` that HEAD can reach. */
  async version(name: string): Promise<string | undefined> {
    const reached = (await this.git(['tag', '--merged', 'HEAD', '--list', `${name}/v*`])).split('\n');
    const versionOf = (tag: string): string | undefined => VERSION.exec(tag.trim().slice(name.length + 1))?.[1];
    if (!reached.some(versionOf)) return undefined;
    const others = reached.filter((tag) => tag !== '' && !versionOf(tag)).map((tag) => `--exclude=${tag}`);
    return versionOf(await this.git(['describe', '--tags', '--abbrev=0', `--match=${name}/v*`, ...others, 'HEAD']));
  }

  /** The abbreviated hash of the last commit that touched a folder. */
  async lastChangeOf(folder: string): Promise<string | undefined> {
    return (await this.git(['log', '-1', '--format=%h', 'HEAD', '--', folder])).trim() || undefined;
  }

  /** Never forces, so nothing on the branch can be lost. */
  push(branch: string): Promise<string> {
    const args = ['push', '--quiet', 'origin', `HEAD:refs/heads/${branch}`];
    const timeoutSeconds = this.job.config.limits.PUSH_TIMEOUT_S;
    return this.run(`The push of ${branch} to ${this.name}`, args, { timeoutSeconds });
  }

  private run(label: string, args: string[], overrides: Partial<ProcessRequest>): Promise<string> {
    const { config, sidecar } = this.job;
    const { name, email } = actorOf(sidecar.capability);
    const settings = [
      ['core.hooksPath', '/dev/null'],
      ['commit.gpgSign', 'false'],
      ['maintenance.auto', 'false'],
    ];
    if (/^https?:/.test(config.gitBase))
      settings.push([`http.${config.gitBase}/.extraHeader`, `Authorization: ${config.gitLogin}`]);
    const given = Number(config.env.GIT_CONFIG_COUNT ?? 0);
    const env: NodeJS.ProcessEnv = {
      ...config.env,
      ...{ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email },
      ...{ GIT_TERMINAL_PROMPT: '0', GIT_LITERAL_PATHSPECS: '1', GIT_CONFIG_COUNT: String(given + settings.length) },
      ...overrides.env,
    };
    for (const [index, [key, value]] of settings.entries()) {
      Object.assign(env, { [`GIT_CONFIG_KEY_${given + index}`]: key, [`GIT_CONFIG_VALUE_${given + index}`]: value });
    }
    const { cwd = this.folder, timeoutSeconds = config.limits.CLONE_TIMEOUT_S } = overrides;
    return runChild(this.job, label, { argv: ['git', ...args], cwd, env, timeoutSeconds });
  }
}

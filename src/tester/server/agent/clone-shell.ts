import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkShellCommand } from '../../../agents/tools/shell-policy.js';
import { type ShellOutcome, ShellRelay } from '../../../agents/tools/shell-relay.js';
import type { PermissionResult } from '../../../agents/types.js';
import { entryAt, makeFolder } from '../../../base/fs/files.js';
import { isWithin, realTarget, STATE_DIR } from '../../../base/fs/paths.js';
import { RunSandbox } from '../../../runtime/guard/run-sandbox.js';
import type { FileRule } from '../../../sandbox/types.js';
import { DEFAULT_SANDBOX } from '../../../workflow/sandbox.js';
import { type TesterJob, withoutOwnLogins } from '../job.js';
import type { ComponentTests } from '../sidecar.js';

const SECONDS = 120;

/** The sandbox for commands in a folder. No file in that folder has a say in it. */
export function sandboxAt(root: string, env: NodeJS.ProcessEnv): RunSandbox {
  const scope = {
    ...{ root, home: root, stateDir: join(root, STATE_DIR), seq: 0, isOff: false, settings: DEFAULT_SANDBOX },
    ...{ protected: [], unprotected: [], allowedEnv: [], cacheName: 'tester' },
  };
  return new RunSandbox(scope, withoutOwnLogins(env));
}

/** The shell of the agent that writes tests. It sees the clone, can change only its tests roots, and has no network. */
export class CloneShell {
  private readonly relay = new ShellRelay();
  private readonly closed = new AbortController();
  private readonly files: FileRule[];

  constructor(
    private readonly job: TesterJob,
    private readonly clone: string,
    writable: readonly ComponentTests[],
  ) {
    const { env, gitBase } = job.config;
    const rule = (access: FileRule['access'], path: string): FileRule => ({
      path: realTarget(path),
      access,
      isFinal: true,
    });
    const secrets = [
      job.folder,
      job.sidecar.folder,
      env.DOCKER_CONFIG,
      env.REGISTRY_AUTH_FILE,
      gitBase.startsWith('file:') && fileURLToPath(gitBase),
    ];
    const roots = job.sidecar.components.flatMap((component) => {
      const [path, isOwn] = [join(clone, component.tests), writable.includes(component)];
      // A root that is a link could open any folder of this machine.
      if (!isWithin(realTarget(clone), realTarget(path))) return [];
      if (isOwn) makeFolder(path);
      return entryAt(path) ? rule(isOwn ? 'write' : 'read', path) : [];
    });
    this.files = [
      ...secrets.flatMap((path) => (path && entryAt(path) ? rule('hidden', path) : [])),
      rule('read', clone),
      ...roots.sort((a, b) => a.access.localeCompare(b.access)),
    ];
  }

  /** The command that the agent program is to run in place of the agent's. */
  async authorize(command: string): Promise<PermissionResult> {
    const verdict = checkShellCommand(command, true);
    return 'refused' in verdict
      ? verdict
      : { command: await this.relay.commandFor((signal) => this.run(command, signal)) };
  }

  async close(): Promise<void> {
    this.closed.abort();
    await this.relay.close();
  }

  private async run(command: string, abandoned: AbortSignal): Promise<ShellOutcome> {
    const { job, clone, files } = this;
    const signal = AbortSignal.any([abandoned, this.closed.signal, job.signal]);
    const request = { argv: ['bash', '-c', command], cwd: clone, env: {}, timeoutSeconds: SECONDS, signal };
    const result = await sandboxAt(clone, job.config.env).run({ kind: 'tests', files }, request);
    const text = job.config.mask(result.output);
    return 'error' in result ? { text: `${text}\nIt ${result.error}.`, exit: 1 } : { text, exit: result.exit };
  }
}

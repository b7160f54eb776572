import { constants } from 'node:os';
import { join } from 'node:path';
import { removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { type ProcessResult, runProcess } from '../../base/process/run.js';
import { which } from '../../base/process/which.js';
import { shellWord } from '../../input/shell-line.js';
import { denialsIn } from '../denials.js';
import { NetworkBridge } from '../network/bridge.js';
import type { ExecRequest, ExecResult, Executor, Policy } from '../types.js';
import { noSandbox, thisSystem } from './availability.js';
import { mountArguments } from './mounts.js';

/** The process namespace ends every process with the command, detached ones too. */
const ISOLATION = ['--unshare-pid', '--unshare-ipc', '--unshare-uts', '--die-with-parent', '--new-session'];

/** Root keeps its rights over files, which cannot override a mount, and loses those that could undo one. */
const ROOT_CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'SETUID', 'SETGID', 'KILL', 'NET_BIND_SERVICE'];

/** Reports on the IPC channel whether the program exists, and closes the channel before the agent's code runs. */
const LAUNCH = `command -v -- "$1" > /dev/null || { echo '"missing"' >&3; exit 127; }
echo '"started"' >&3
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
exec "$@" 3>&-`;

const CHECK_SECONDS = 30;

/** Runs each command in namespaces of its own, on Linux. */
export class BubblewrapExecutor implements Executor {
  /** `env` gives the PATH on which to find bubblewrap, and any proxy that this machine must use. */
  constructor(private readonly env: NodeJS.ProcessEnv) {}

  async check(): Promise<void> {
    const request = { argv: ['/bin/sh', '-c', ':'], cwd: '/', env: {}, timeoutSeconds: CHECK_SECONDS };
    await this.run(request, { files: [], network: { hosts: [], ports: [], serves: [] }, env: {} });
  }

  async run(request: ExecRequest, policy: Policy): Promise<ExecResult> {
    const bwrap = process.platform === 'linux' ? which('bwrap', this.env) : undefined;
    if (bwrap === undefined) throw noSandbox(thisSystem());
    const { argv, cwd } = request;
    const scratch = temporaryFolder('sandbox');
    const bridge = new NetworkBridge(policy.network, join(scratch, 'bridge'), this.env);
    let launch: unknown;
    try {
      const result = await runProcess({
        ...request,
        argv: [
          bwrap,
          ...ISOLATION,
          ...(policy.network.hosts === 'all' ? [] : ['--unshare-net']),
          ...capabilities(),
          ...mountArguments([...policy.files, ...bridge.files], scratch),
          ...['--chdir', cwd, '--', '/bin/sh', '-c', bridge.setup + gitSetup(policy) + LAUNCH, 'sh', ...argv],
        ],
        cwd: '/',
        env: { ...policy.env, ...request.env, ...bridge.env },
        tempDirs: [scratch, ...(request.tempDirs ?? [])],
        onMessage(message, handle) {
          if (typeof message === 'string') launch = message;
          else bridge.onMessage(message, handle);
        },
      });
      if (launch === 'missing')
        return { error: `could not start: "${argv[0]}" was not found from ${cwd}`, output: '', denials: [] };
      if (launch === undefined && 'exit' in result) {
        if (result.output.startsWith('bwrap:')) throw noSandbox(thisSystem(), result.output);
        return { error: 'could not start', output: result.output, denials: [] };
      }
      return { ...withSignal(result), denials: denialsIn(result.output, cwd, policy, bridge.denied) };
    } finally {
      bridge.close();
      removeFolder(scratch);
    }
  }
}

/** Shell lines that mark hidden files as unchanged in the command's own copy of the index. */
function gitSetup({ unchangedForGit = [] }: Policy): string {
  if (unchangedForGit.length === 0) return '';
  const tracked = `git --literal-pathspecs ls-files -z -- ${unchangedForGit.map(shellWord).join(' ')}`;
  return `{ ${tracked} | git update-index -z --skip-worktree --stdin; } > /dev/null 2>&1 3>&-\n`;
}

function capabilities(): string[] {
  if (process.getuid?.() !== 0) return [];
  return ['--cap-drop', 'ALL', ...ROOT_CAPABILITIES.flatMap((name) => ['--cap-add', `CAP_${name}`])];
}

/** Bubblewrap reports a signal as a shell does. A command that was killed has not failed, so `not` must not pass on it. */
function withSignal(result: ProcessResult): ProcessResult {
  const number = 'exit' in result ? result.exit - 128 : 0;
  const [signal] = Object.entries(constants.signals).find(([, one]) => one === number && one <= 15) ?? [];
  return signal ? { error: `was ended by ${signal}`, output: result.output } : result;
}

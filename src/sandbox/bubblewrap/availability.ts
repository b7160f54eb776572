import { existsSync } from 'node:fs';
import { RunthroughError } from '../../base/errors.js';
import { readIfPresent } from '../../base/fs/files.js';

const INSTALL: [family: RegExp, command: string][] = [
  [/\b(debian|ubuntu)\b/, 'sudo apt-get install bubblewrap'],
  [/\b(fedora|rhel|centos)\b/, 'sudo dnf install bubblewrap'],
  [/\barch\b/, 'sudo pacman -S bubblewrap'],
  [/\balpine\b/, 'sudo apk add bubblewrap'],
  [/suse\b/, 'sudo zypper install bubblewrap'],
];

/** Kernel settings that forbid user namespaces: the name, the value that forbids, and a value that allows. */
const SYSCTLS = [
  ['kernel.apparmor_restrict_unprivileged_userns', '1', '0'],
  ['kernel.unprivileged_userns_clone', '0', '1'],
  ['user.max_user_namespaces', '0', '15000'],
] as const;

/** Windows has no `sh` and no process groups, so turning the sandbox off does not help there. */
export const NEEDS_WSL =
  'On Windows, Runthrough needs WSL 2. Run "wsl --install", and install Node, Runthrough and the agent program inside it.';

const OFF = 'set "sandbox: off" in runthrough.yaml, and start the run again';

/** The facts about a machine that decide how to get a working sandbox there. */
interface HostSystem {
  platform: NodeJS.Platform;
  /** The text of a file, or an empty string if there is none. */
  read(file: string): string;
  isContainer: boolean;
}

/** Describes the machine that this process runs on. */
export function thisSystem(): HostSystem {
  return {
    platform: process.platform,
    read: (file) => readIfPresent(file)?.toString() ?? '',
    isContainer: ['/.dockerenv', '/run/.containerenv'].some((file) => existsSync(file)),
  };
}

/** The error for a machine with no working sandbox. `bwrapError` is absent if bubblewrap is not installed. */
export function noSandbox(system: HostSystem, bwrapError?: string): RunthroughError {
  const problem = "The agent's code needs a sandbox, and none works here.";
  return new RunthroughError('sandbox', `${problem} ${remedy(system, bwrapError)}`);
}

function remedy({ platform, read, isContainer }: HostSystem, bwrapError?: string): string {
  if (platform === 'win32') return NEEDS_WSL;
  if (platform !== 'linux')
    return `It needs Linux, so run Runthrough in a Linux virtual machine or container. To let that code run with your own rights, ${OFF}.`;
  const contained = `If a container is already the boundary, ${OFF}.`;
  if (bwrapError === undefined) {
    const ids = read('/etc/os-release').match(/^ID(_LIKE)?=.*/gm) ?? [];
    const [, command] = INSTALL.find(([family]) => ids.some((id) => family.test(id))) ?? [];
    return `Install bubblewrap${command ? ` with "${command}"` : ", with this system's package manager"}. ${contained}`;
  }
  const [name, , value] =
    SYSCTLS.find(([key, forbids]) => read(`/proc/sys/${key.replace('.', '/')}`).trim() === forbids) ?? [];
  const fix = name
    ? `This system forbids user namespaces. Allow them with "sudo sysctl -w ${name}=${value}".`
    : isContainer
      ? 'This container forbids namespaces. Start it with --privileged.'
      : 'Check that "bwrap --unshare-all --ro-bind / / true" works.';
  return `${fix} ${contained}\n${bwrapError.trim()}`;
}

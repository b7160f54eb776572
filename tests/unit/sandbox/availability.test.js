import { expect, test } from 'vitest';
import { noSandbox } from '../../../src/sandbox/bubblewrap/availability.ts';

test.each([
  ['darwin', {}, undefined, 'virtual machine or container'],
  ['win32', {}, undefined, 'WSL 2'],
  [
    'linux',
    { '/etc/os-release': 'ID=linuxmint\nID_LIKE="ubuntu debian"' },
    undefined,
    'sudo apt-get install bubblewrap',
  ],
  ['linux', { '/etc/os-release': 'ID=fedora' }, undefined, 'sudo dnf install bubblewrap'],
  [
    'linux',
    { '/proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n' },
    'bwrap: no',
    'kernel.apparmor_restrict_unprivileged_userns=0',
  ],
  ['linux', { container: true }, 'bwrap: no', '--privileged'],
])('the remedy on %s with %j', (platform, files, bwrapError, remedy) => {
  const system = { platform, read: (file) => files[file] ?? '', isContainer: files.container };
  expect(noSandbox(system, bwrapError)).toMatchObject({ code: 'sandbox', message: expect.stringContaining(remedy) });
});

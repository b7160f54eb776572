import { userInfo } from 'node:os';
import { git } from '../../base/process/git.js';
import type { Person } from '../../engine/commands.js';

/** The person who runs this command, by git's `user.name` or else their login. */
export async function personAtTerminal(root: string): Promise<Person> {
  const configured = await git(root, ['config', 'user.name'], process.env).catch(() => '');
  return { name: configured.trim() || loginName(), atTerminal: true, channel: 'terminal' };
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return process.env.USER ?? 'reviewer';
  }
}

import { realTarget, within } from '../../base/fs/paths.js';
import { protectedIn } from '../../checkout/write-scope.js';
import type { ReviewerCommand, Run } from '../../engine/commands.js';
import { parsePrefix } from '../../input/shell-line.js';
import { accessError } from '../../workflow/sandbox.js';
import type { RunStorage } from '../run-storage.js';
import { accessOf } from './project-access.js';

type Allow = Extract<ReviewerCommand, { kind: 'allow' }>;

/** The command with its paths as the ledger keeps them. It is refused if it names what can never be opened. */
export async function checkAllowCommand(
  given: Allow,
  run: Run,
  storage: RunStorage,
): Promise<Allow | { refused: string }> {
  const access = await accessOf(run, storage);
  const command = { ...given, host: given.host?.toLowerCase() };
  if (command.command !== undefined && !parsePrefix(command.command))
    return {
      refused: `"${command.command.slice(0, 80)}" is not a command prefix. Give the first words of one command, such as "npm install".`,
    };
  for (const kind of ['read', 'write'] as const) {
    const target = command[kind];
    if (target === undefined || accessError({ kind, target })) continue;
    const path = access.absolute(target);
    const inProject = within(storage.project.root, realTarget(path));
    const reserved =
      kind === 'write' &&
      inProject &&
      [inProject, `${inProject}/`].map(protectedIn(storage.project, run.workflow)).find(Boolean);
    const why = access.whyClosed(realTarget(path)) ?? reserved;
    if (why) return { refused: `Cannot allow ${target}: it ${why}, which no agent may ${kind}.` };
    command[kind] = access.portable(path);
  }
  return command;
}

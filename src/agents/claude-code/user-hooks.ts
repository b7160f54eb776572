import { field, numberAt, textAt } from '../../base/json.js';

/** One run of a hook of the user's. It has no `exit` if it never ended by itself. */
export interface HookRun {
  /** The event, and any tool: `PreToolUse:Write`. */
  name: string;
  exit?: number;
  stdout: string;
  stderr: string;
}

/** The code with which a hook blocks. At any other but 0, Claude Code goes on as if there were no hook. */
const BLOCKS = 2;
const QUOTED = 600;

/** Follows the user's own hooks in Claude Code's stream. */
export class HookLog {
  private readonly byId = new Map<string, HookRun>();

  readonly onRawMessage = (message: unknown): void => {
    const kind = field(message, 'subtype');
    if (kind !== 'hook_started' && kind !== 'hook_response') return;
    const hasEnded = kind === 'hook_response' && field(message, 'outcome') !== 'cancelled';
    this.byId.set(textAt(message, 'hook_id'), {
      name: textAt(message, 'hook_name'),
      ...(hasEnded && { exit: numberAt(message, 'exit_code') }),
      stdout: textAt(message, 'stdout'),
      stderr: textAt(message, 'stderr'),
    });
  };

  get runs(): HookRun[] {
    return [...this.byId.values()];
  }

  get crashes(): HookRun[] {
    return this.runs.filter(({ exit = 0 }) => exit !== 0 && exit !== BLOCKS);
  }
}

export function describeHookRun({ name, exit, stdout, stderr }: HookRun): string {
  const said = `${stderr}${stdout}`.trim().slice(0, QUOTED).replaceAll('\n', '\n  ');
  return `A ${name} hook ${exit === undefined ? 'did not end' : `exited ${exit}`}${said ? `:\n  ${said}` : '.'}`;
}

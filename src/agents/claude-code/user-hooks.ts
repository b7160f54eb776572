import { field, numberAt, textAt } from '../../base/json.js';
import { BLOCKING_EXIT_CODE } from '../setup/hooks.js';

/** One run of a user's hook. It has no `exit` if it never ended by itself. */
export interface HookRun {
  /** The event, and any tool: `PreToolUse:Write`. */
  name: string;
  exit?: number;
  stdout: string;
  stderr: string;
}

const QUOTED_CHARACTERS = 600;

/** Collects the runs of the user's hooks from Claude Code's stream. */
export class HookRunCollector {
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
    return this.runs.filter(({ exit = 0 }) => exit !== 0 && exit !== BLOCKING_EXIT_CODE);
  }
}

/** How a hook ended, with the start of its output. */
export function describeHookRun({ name, exit, stdout, stderr }: HookRun): string {
  const output = `${stderr}${stdout}`.trim().slice(0, QUOTED_CHARACTERS).replaceAll('\n', '\n  ');
  return `A ${name} hook ${exit === undefined ? 'did not end' : `exited ${exit}`}${output ? `:\n  ${output}` : '.'}`;
}

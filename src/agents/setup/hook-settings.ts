// Reads the hooks that a project declares, in Claude Code's format.

import { field, listAt, numberAt, textAt, tryParseJson } from '../../base/json.js';
import type { InstructionFile } from './files.js';

/** The events whose hooks run. */
export const HOOK_EVENTS = ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop'] as const;
/** One of those events. */
export type HookEvent = (typeof HOOK_EVENTS)[number];

const MAX_SECONDS = 600;

/** One command that is run at an event. */
export interface Hook {
  event: HookEvent;
  /** Tests the name of the tool, or why the session starts. */
  matcher: RegExp;
  /** A permission rule that the call must match too. */
  condition?: string;
  /** A line for the shell or, with `args`, a program. */
  command: string;
  args?: string[];
  seconds: number;
  /** The `env` of the file that declares it. */
  env: NodeJS.ProcessEnv;
}

/** The hooks in a settings file, and a description of each that cannot be run. */
export function hooksIn({ name, text }: InstructionFile): { hooks: Hook[]; leftOut: string[] } {
  const settings = tryParseJson(text);
  const hooks: Hook[] = [];
  const leftOut = settings === undefined ? [`${name} (not valid JSON)`] : [];
  const env = Object(field(settings, 'env'));
  if (Object.keys(env).length > 0) leftOut.push(`the "env" of ${name} (only hooks and the login get it)`);
  if (field(settings, 'disableAllHooks') === true) return { hooks, leftOut };
  for (const written of Object.keys(Object(field(settings, 'hooks')))) {
    const event = HOOK_EVENTS.find((one) => one === written);
    const leaveOut = (why: string): number => leftOut.push(`a ${written} hook in ${name} (${why})`);
    const groups = listAt(settings, 'hooks', written);
    const isWellFormed = (group: unknown): boolean => Array.isArray(field(group, 'hooks'));
    if (!Array.isArray(field(settings, 'hooks', written)) || !groups.every(isWellFormed))
      leaveOut('it must be a list of objects, each with a list "hooks"');
    for (const group of groups) {
      const matcher = matcherOf(textAt(group, 'matcher'));
      for (const hook of listAt(group, 'hooks')) {
        const command = textAt(hook, 'command');
        if (!event) leaveOut('that event is not supported');
        else if (field(hook, 'type') !== 'command' || !command) leaveOut('only commands are supported');
        else if (field(hook, 'async') || field(hook, 'asyncRewake')) leaveOut('it runs in the background');
        else if (!matcher) leaveOut('its matcher is not a regular expression');
        else {
          const args = field(hook, 'args') === undefined ? undefined : listAt(hook, 'args').map(String);
          const seconds = Math.min(numberAt(hook, 'timeout') || MAX_SECONDS, MAX_SECONDS);
          hooks.push({ event, matcher, condition: textAt(hook, 'if') || undefined, command, args, seconds, env });
        }
      }
    }
  }
  return { hooks, leftOut };
}

/** Plain names, joined by bars or commas, match exactly. Anything else is a regular expression. */
function matcherOf(written: string): RegExp | undefined {
  if (written === '' || written === '*') return /^/;
  try {
    return new RegExp(/^[\w|, -]+$/.test(written) ? `^(${written.trim().replace(/ *[|,] */g, '|')})$` : written);
  } catch {
    return undefined;
  }
}

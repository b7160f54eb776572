import type { Command } from '../../engine/commands.js';
import { LIMITS } from '../../input/limits.js';

/** Names a text in a command that is over the limit, if one is. */
export function whyTooLong(command: Command): string | undefined {
  const key = command.kind === 'repin' ? keyOfLongText(command.note, 'note') : keyOfLongText(command);
  if (key === undefined) return undefined;
  return `The text of "${key}" is over the limit of ${LIMITS.textLength} characters. Shorten it.`;
}

function keyOfLongText(value: unknown, key = ''): string | undefined {
  if (typeof value === 'string') return value.length > LIMITS.textLength ? key : undefined;
  const inner = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return inner.map(([name, one]) => keyOfLongText(one, name)).find((name) => name !== undefined);
}

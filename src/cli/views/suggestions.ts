import { shellWord } from '../../input/shell-line.js';
import { type OutputLine, styled } from '../output.js';

/** The words after `runthrough`, and what the command is for. */
export type SuggestedCommand = [words: string[], purpose: string];

/** A heading and commands that can be pasted into a shell, each with its purpose as a comment. */
export function suggestions(heading: string, items: SuggestedCommand[]): OutputLine[] {
  const { npm_command, npm_lifecycle_event } = process.env;
  const program = npm_command === 'exec' || npm_lifecycle_event === 'start' ? 'npx runthrough' : 'runthrough';
  const commands = items.map(([words]) => [program, ...words.map(shellWord)].join(' '));
  const width = Math.max(0, ...commands.map(({ length }) => length).filter((length) => length <= 70));
  const lines = commands.map((command, index): OutputLine => {
    const purpose = items[index]?.[1];
    const comment = purpose ? styled('dim', `${''.padEnd(width - command.length)}  # ${purpose}`) : '';
    return ['  ', styled('cyan', command), comment];
  });
  return items.length > 0 ? ['', styled('bold', heading), ...lines] : [];
}

import type { InferArguments } from '@commander-js/extra-typings';
import { Command } from 'commander';
import { aboveZero, amount, wholeNumber } from './parsers.js';

/** Starts a declaration. `args` is as in the usage line, such as "<WORKFLOW> [TASK]". */
export function command<Args extends string = ''>(description: string, args?: Args) {
  const declaration = new Command().description(description);
  return (args ? declaration.arguments(args) : declaration) as Command<Args extends '' ? [] : InferArguments<Args>>;
}

/** The option that names a decision. */
export const SEQ = ['--seq <number>', 'its number, as status shows it', wholeNumber] as const;

// These two take a declaration that has no options yet. If they were generic in its options too, tsc would take minutes.

/** Adds the options of a command that starts agent programs. */
export const withAgent = <Args extends unknown[]>(declaration: Command<Args>) =>
  declaration
    .option('--agent <AGENT>', 'the agent program: claude-code, pi, codex or opencode')
    .option('--agent-path <FILE>', 'its file, if it is not on PATH')
    .option('--model <MODEL>', "its model; by default, the program's own setting")
    .option('--max-turns <number>', 'stop after this many replies of the model', aboveZero)
    .option('--max-seconds <number>', 'stop after this many seconds of work', amount)
    .option('--max-tokens <number>', 'stop after this many tokens', aboveZero)
    .option('--max-cost <dollars>', 'stop after spending this much', amount);

/** Adds the options of a command that supervises a run. */
export const withSupervisor = <Args extends unknown[]>(declaration: Command<Args>) =>
  withAgent(declaration)
    .option('--wait', 'with no terminal: wait for a person to answer from another process')
    .option('--page', 'serve the review page, and wait for answers there')
    .option('--port <number>', "the page's port", wholeNumber);

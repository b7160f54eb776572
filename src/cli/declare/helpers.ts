import type { Command } from 'commander';
import type { Load } from '../invocation.js';
import { aboveZero, amount, wholeNumber } from '../values.js';

/** Declares a command, under `parent` or else at the top. */
export type Add = (usage: string, summary: string, load: Load, parent?: Command) => Command;

/** A command that only holds others. */
export function group(parent: Command, name: string, summary: string, fill: (self: Command) => void): void {
  const path = (command: Command): string[] => (command.parent ? [...path(command.parent), command.name()] : []);
  const self = parent.command(name).description(summary);
  // Its commands first, or they would inherit what is set below.
  fill(self);
  self.allowExcessArguments().action(function (this: Command) {
    if (this.args.length === 0) this.help();
    this.error(`unknown command '${[...path(this), this.args[0]].join(' ')}'`);
  });
}

/** The flags of a command that starts agent programs. */
export function withAgent(command: Command): Command {
  return command
    .option('--agent <AGENT>', 'the agent program: claude-code, pi or codex')
    .option('--agent-path <FILE>', 'its file, if it is not on PATH')
    .option('--model <MODEL>', "its model; by default, the program's own setting")
    .option('--max-turns <number>', 'stop after this many replies of the model', aboveZero)
    .option('--max-seconds <number>', 'stop after this much work', amount)
    .option('--max-tokens <number>', 'stop after this many tokens', aboveZero)
    .option('--max-cost <dollars>', 'stop after spending this', amount);
}

/** The flags of a command that supervises a run. */
export function withWaiting(command: Command): Command {
  return withAgent(command)
    .option('--wait', 'with no terminal: wait for a person to answer from another process')
    .option('--page', 'serve the review page, and wait for answers there')
    .option('--port <number>', "the page's port", wholeNumber);
}

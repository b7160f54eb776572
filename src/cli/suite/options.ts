import { resolve } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import type { OptionsOf } from '../invocation.js';

const LIVE_FLAGS = ['interactive', 'model', 'maxTurns', 'maxSeconds', 'maxTokens', 'maxCost'] as const;
const AGENT_FLAGS = ['live', 'agent', 'agentPath', ...LIVE_FLAGS] as const;
const MUTATION_FLAGS = ['mutate', 'minScore', 'suggest'] as const;
/** These need a scenario's scripted steps. */
const SCRIPTED_FLAGS = [...MUTATION_FLAGS, 'coverage', 'update'] as const;

const flagOf = (flag: string): string => `--${flag.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`;

/** Whether any option asks for mutation testing. */
export function wantsMutation(options: OptionsOf<'test'>): boolean {
  return MUTATION_FLAGS.some((name) => options[name] !== undefined);
}

/** The options that choose the agent, as command-line arguments. */
export function agentArguments(options: OptionsOf<'test'>): string[] {
  return AGENT_FLAGS.flatMap((name) => {
    const value = options[name];
    return value === undefined ? [] : [flagOf(name), ...(value === true ? [] : [String(value)])];
  });
}

/** Throws for an option that would have no effect, since that is probably a mistake. */
export function rejectUnusedOptions(options: OptionsOf<'test'>): void {
  const refuse = (names: readonly (keyof OptionsOf<'test'>)[], reason: string): void => {
    const given = names.find((name) => options[name] !== undefined);
    if (given) throw new RunthroughError('usage', `${flagOf(given)} ${reason}`);
  };
  if (options.live)
    refuse([...SCRIPTED_FLAGS, 'watch'], 'is for scripted steps, and --live gives the task to a model. Leave one out.');
  else refuse([...LIVE_FLAGS, 'repeat'], 'is for a real model. Add --live, or leave it out.');
  if (!options.live && options.agent === undefined)
    refuse(['agentPath'], 'needs --agent, to say which program that file is.');
  if (options.list)
    refuse([...SCRIPTED_FLAGS, 'junit', 'html', 'bail'], 'needs results, and --list runs nothing. Leave one out.');
  if (options.watch)
    refuse(
      ['update', 'suggest'],
      'writes scenarios, and under --watch it would do so after every typo. Leave one out.',
    );
  if (options.html !== undefined && resolve(options.html) === resolve(options.junit ?? ''))
    refuse(['junit'], 'names the same file as --html. Give each its own.');
  if (!wantsMutation(options))
    refuse(['maxStates'], 'bounds the search for equivalent mutants. Add --mutate, or leave it out.');
}

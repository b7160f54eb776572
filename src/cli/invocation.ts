import type { Output } from './output.js';
import type { CommandDeclaration, CommandName } from './program.js';

/** The options of a command, as its declaration defines them. */
export type OptionsOf<Name extends CommandName> =
  CommandDeclaration<Name> extends { opts(): infer Options } ? Options : never;
type ArgumentsOf<Name extends CommandName> =
  CommandDeclaration<Name> extends { processedArgs: infer Args } ? Args : never;

/** What a command's handler is given. For several names it is a union, which `name` narrows. */
export type Invocation<Name extends CommandName> = {
  [N in Name]: { name: N; args: ArgumentsOf<N>; options: OptionsOf<N>; out: Output };
}[Name];

/** The exit codes that the manual documents. */
export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, denied: 4 } as const;

/** Carries out a command. It resolves to the exit code, or to nothing for 0. */
export type Handler<Name extends CommandName> = (invocation: Invocation<Name>) => Promise<number> | Promise<void>;

/** For each command, a function that loads its handler, so that no command waits for the code of the others. */
export type HandlerLoaders = { [Name in CommandName]: () => Promise<Handler<Name>> };

import { join } from 'node:path';
import { Command, type CommandUnknownOpts } from 'commander';
import { packageManifest, packageRoot } from '../base/fs/package-root.js';
import { casesCommands } from './declare/cases.js';
import { agentCommands, reviewerCommands, runCommands } from './declare/runs.js';
import { sqlCommands } from './declare/sql.js';
import { teamCommands } from './declare/team.js';
import { testerCommands } from './declare/tester.js';
import { proofCommands, setupCommands, workflowCommands } from './declare/top-level.js';

/** The headings of the help, each with its table of declarations by command name. */
const SECTIONS = {
  'In any repository:': proofCommands,
  'Write and test a workflow:': workflowCommands,
  'Start and follow a run:': runCommands,
  'As the agent:': agentCommands,
  'As a reviewer:': reviewerCommands,
  'The queue, and a team:': teamCommands,
  'The independent tester:': testerCommands,
  'Test a service:': casesCommands,
  'From a question to SQL:': sqlCommands,
  'Set up:': setupCommands,
};

/** The descriptions of the commands that only hold subcommands. */
const PARENTS: Record<string, string> = {
  store: 'set up a shared store, let people in, and move runs',
  tester: 'serve it, check its files, and run its tests',
  cases: 'explore a service from its OpenAPI document',
  sql: 'ask a warehouse, search it, and query it read-only',
  'sql db': 'check the login, or print the SQL that a server needs',
  'sql memory': 'keep decisions for later questions',
};

const AFTERWORD = [
  '',
  'RUN may be left out while just one run is open.',
  '',
  'New here? Try "runthrough demo", and then "runthrough prove" in a repository.',
  'The manual: ',
];

type CommandTable = ReturnType<(typeof SECTIONS)[keyof typeof SECTIONS]>;
type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;
type ValueOfAny<Union, Key> = Union extends unknown ? Union[Key & keyof Union] : never;

/** A command's full name, such as "status" or "sql db check". */
export type CommandName = KeyOfAny<CommandTable>;

/** A command's declaration, whose type carries those of its arguments and options. */
export type CommandDeclaration<Name extends CommandName> = ValueOfAny<CommandTable, Name>;

/** Builds the tree of all commands. Parsing, help, completion and the reference page all use it. */
export function declareProgram(
  onChosen?: (name: CommandName, command: CommandUnknownOpts) => void,
  writeOut: (text: string) => void = () => {},
): CommandUnknownOpts {
  const manifest = packageManifest();
  const program = new Command('runthrough')
    .description(manifest.description)
    .version(manifest.version)
    .option('--json', 'print the result as JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut, writeErr: () => {} })
    .commandsGroup('Set up:')
    .helpCommand('help [COMMAND]', "print a command's usage")
    .addHelpText('after', () => AFTERWORD.join('\n') + join(packageRoot(), 'docs/README.md'))
    .exitOverride();
  for (const [heading, table] of Object.entries(SECTIONS)) {
    program.commandsGroup(heading);
    for (const [name, command] of Object.entries<CommandUnknownOpts>(table())) {
      const words = name.split(' ');
      command.name(words.pop() ?? name).action(() => onChosen?.(name as CommandName, command));
      parentAt(program, words).addCommand(command.copyInheritedSettings(program), { hidden: name.startsWith('__') });
    }
  }
  return program;
}

/** The command that these words name, which is added on first use. With no subcommand, it prints its help. */
function parentAt(program: CommandUnknownOpts, words: string[]): CommandUnknownOpts {
  const [name, fullName] = [words.at(-1), words.join(' ')];
  if (name === undefined) return program;
  const outer = parentAt(program, words.slice(0, -1));
  const known = outer.commands.find((command) => command.name() === name);
  if (known) return known;
  const parent = outer.command(name).description(PARENTS[fullName] ?? '');
  return parent.allowExcessArguments().action(() => {
    if (parent.args.length === 0) parent.help();
    parent.error(`unknown command '${fullName} ${parent.args[0]}'`);
  });
}

import { CommanderError } from 'commander';
import { RunthroughError, systemCode, toUserError } from '../base/errors.js';
import { REPOSITORY_VARIABLES } from '../base/process/git.js';
import { InvalidInput } from '../input/problems.js';
import { HANDLERS } from './handlers.js';
import { EXIT, type Handler, type Invocation } from './invocation.js';
import { Output, styled } from './output.js';
import { type CommandName, declareProgram } from './program.js';

async function main(argv: string[]): Promise<number> {
  // Until the arguments are parsed, this is only a guess: --json could be the value of an option.
  let out = new Output(argv.includes('--json'));
  try {
    const invocation = parse(argv, out);
    out = invocation.out;
    const handler = (await HANDLERS[invocation.name]()) as Handler<CommandName>;
    return (await handler(invocation)) ?? EXIT.done;
  } catch (thrown) {
    if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.done;
    const error = thrown instanceof CommanderError ? usageError(thrown) : toUserError(thrown);
    if (!(error instanceof RunthroughError)) throw error;
    const { code, message } = error;
    out.data({ error: { code, message, problems: error instanceof InvalidInput ? error.problems : undefined } });
    out.warn([error instanceof InvalidInput ? message : [styled('red', 'Error: '), message]]);
    return code === 'denied' ? EXIT.denied : code === 'query' ? EXIT.failed : EXIT.usage;
  }
}

/** Throws CommanderError for bad usage, and after printing help. */
function parse(argv: string[], out: Output): Invocation<CommandName> {
  let invocation: unknown;
  const program = declareProgram(
    (name, command) => {
      invocation = {
        name,
        args: command.processedArgs,
        options: command.opts(),
        out: new Output(!!program.opts().json),
      };
    },
    (text) => out.help(text),
  );
  // Commander's own `help` looks at one word only.
  const words = argv[0] === 'help' && argv.length > 2 ? [...argv.slice(1), '--help'] : argv;
  program.parse(words.some((arg) => arg !== '--json') ? words : ['--help'], { from: 'user' });
  return (invocation as Invocation<CommandName> | undefined) ?? program.help();
}

function usageError({ code, message }: CommanderError): RunthroughError {
  const isText = code === 'commander.unknownOption' && /'-[^']*\s/.test(message);
  const hint = isText
    ? 'Put -- before text that begins with a dash. '
    : code === 'commander.excessArguments'
      ? 'Put quotes around text with spaces. '
      : '';
  return new RunthroughError('usage', `${message.replace(/^error: /, '')}\n${hint}Add --help to see the usage.`);
}

for (const name of REPOSITORY_VARIABLES) delete process.env[name];
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    // It is no error if the reader, such as `head`, closes the pipe early.
    if (systemCode(error) !== 'EPIPE') process.exit(EXIT.usage);
  });
}
void main(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
  // A timer or socket that an extension left open must not keep the command alive.
  process.stdout.write('', () => process.stderr.write('', () => process.exit()));
});

import { CommanderError } from 'commander';
import { RunthroughError, systemCode, toUserError } from '../base/errors.js';
import { InvalidInput } from '../input/problems.js';
import { EXIT } from './invocation.js';
import { Output, styled } from './output.js';
import { parse } from './program.js';

async function main(argv: string[]): Promise<number> {
  // Until the arguments are parsed, a guess is all that there is.
  let out = new Output(argv.includes('--json'));
  try {
    const { load, json, ...parsed } = parse(argv, out);
    out = new Output(json);
    return await (await load()).default({ ...parsed, out });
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

function usageError({ code, message }: CommanderError): RunthroughError {
  const isText = code === 'commander.unknownOption' && /'-[^']*\s/.test(message);
  const hint = isText
    ? 'Put -- before text that begins with a dash. '
    : code === 'commander.excessArguments'
      ? 'Put quotes around text with spaces. '
      : '';
  return new RunthroughError('usage', `${message.replace(/^error: /, '')}\n${hint}Add --help to see the usage.`);
}

for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    // A reader that has seen enough, such as `head`, is no fault.
    if (systemCode(error) !== 'EPIPE') process.exit(EXIT.usage);
  });
}
void main(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
  // A timer or socket that an extension left open must not keep the command alive.
  process.stdout.write('', () => process.stderr.write('', () => process.exit()));
});

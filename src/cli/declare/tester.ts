import { command } from './helpers.js';
import { amount, path, wholeNumber } from './parsers.js';

/** Declares the subcommands of `tester`. */
export const testerCommands = () => ({
  'tester serve': command('answer propose-acceptance and test-task over HTTP', '[DIR]')
    .option('--port <number>', 'default: PORT, or 8080', wholeNumber)
    .option('--host <ADDRESS>', 'default: 127.0.0.1')
    .option('--agent-path <FILE>', "Claude Code's file, if it is not on PATH")
    .option('--model <MODEL>', "its model; by default, the program's own setting"),
  'tester lint': command('check the sidecar and any cards', '[DIR]'),
  'tester show': command('print the names that are derived from the sidecar', '[DIR]').option(
    '--registry <REGISTRY>',
    'default: IMAGE_REGISTRY',
  ),
  'tester render-cards': command('write the four cards', '[DIR]'),
  'tester validate': command('check a proposal, and list its errors', '<FILE>'),
  'tester run': command('run the tests under a folder, for a verdict on each expectation', '[DIR]')
    .option('--surface <FILE>', 'expectations that must each have a test', path)
    .option('--python <FILE>', 'the Python that has pytest; default: python3')
    .option('--max-seconds <number>', 'the time limit for each runner; default: 600', amount),
  'tester gate': command('run a check of the acceptance workflow: starts, covered, suite or baseline', '<NAME>'),
});

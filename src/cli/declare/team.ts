import { Option } from 'commander';
import { command, withAgent } from './helpers.js';
import { aboveZero, amount, wholeNumber } from './parsers.js';

const POLL = ['--poll <seconds>', 'how often to check GitHub; default 15', amount] as const;

/** Declares the commands for the queue, and for a team. */
export const teamCommands = () => ({
  queue: command('give a run to the workers, or give it back after a stop', '[RUN]'),
  work: withAgent(command('work on queued runs, until it is stopped'))
    .option('--concurrency <number>', 'how many runs at a time; default 2', aboveZero)
    .option('--daily-tokens <number>', 'pause once all workers have used this many tokens today', aboveZero)
    .option('--daily-cost <dollars>', 'pause once all workers have spent this much today', amount)
    .option('--until-idle', 'end once no queued run has work')
    .option('--lease <seconds>', 'how soon others take over if this worker is lost; default 30', aboveZero)
    .option('--issues <LABEL>', 'queue a run for each open issue to which a reviewer has given this label')
    .option('--repository <OWNER/NAME>', "with --issues: their repository; default: origin's")
    .option('--workflow <WORKFLOW>', 'with --issues: their workflow; default delivery')
    .option('--tier <TIER>', 'with --issues: their autonomy tier')
    .option(...POLL),
  serve: command('serve the review page for a team, where each person acts as themselves')
    .option('--port <number>', 'default: 4747; 0 takes a free one', wholeNumber)
    .option('--host <ADDRESS>', 'default: 127.0.0.1')
    .option('--allow-host <NAME...>', 'host names by which it may be reached, besides localhost')
    .option('--user-header <NAME>', 'the header in which a sign-in proxy names the person, in place of tokens')
    .option('--proxy <ADDRESS...>', "that proxy's addresses or ranges")
    .option(...POLL),
  stats: command('show where time and tokens go, and what sends work back')
    .option('--days <number>', 'count the runs that have changed in so many days; default 30', amount)
    .option('--workflow <NAME>', 'count only the runs of this workflow'),
  'store setup': command("make the store's tables, or bring them up to date"),
  'store add': command('let a database login use the store, and create it if there is none', '<NAME>').addOption(
    new Option('--as <kind>', 'what it is for')
      .choices(['person', 'worker', 'server'] as const)
      .default('person' as const),
  ),
  'store token': command("make a person's token for the page, in place of any earlier one", '<NAME>'),
  'store remove': command("revoke someone's token, and their login's rights", '<NAME>'),
  'store people': command('list the logins, and who has a token'),
  'store import': command("move the runs in the project's files to the store", '[RUN...]'),
  'store export': command("copy the store's runs to the project's files", '[RUN...]'),
});

import { command } from './helpers.js';
import { aboveZero, wholeNumber } from './parsers.js';

/** Declares the subcommands of `cases`. */
export const casesCommands = () => ({
  'cases explore': command('test a running service with random cases, from its OpenAPI document', '<FILE>')
    .option('--url <URL>', 'the service. Without it, only what would be tested is shown')
    .option('--allow-remote', 'write to a service that is not on loopback')
    .option('--header <LINE...>', 'sent with each request, as "Authorization: Bearer TOKEN"')
    .option('--type <NAME...>', 'explore only these types')
    .option('--link <FIELD...>', 'a link that its name does not show, as Book.owner=User')
    .option('--ignore <FIELD...>', 'a field not to test, as Book.owner, or Book.owner=1 to always send that value')
    .option('--lacks <FEATURE...>', 'what the service does not have, such as "validation of Book"')
    .option('--runs <number>', 'how many cases for each type; default 100', aboveZero)
    .option('--seed <number>', 'default: a random one', wholeNumber),
});

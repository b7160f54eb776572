import { Option } from 'commander';
import { command, SEQ, withSupervisor } from './helpers.js';
import { amount, assignments, path, wholeNumber } from './parsers.js';

const NOTE = ['--note <text>', 'a note for the agent and the ledger'] as const;
const REVIEW = ['--review <number>', 'refuse unless this is the open review', wholeNumber] as const;

/** Declares the commands that start a run and follow it. */
export const runCommands = () => ({
  start: command('start a run', '<WORKFLOW> [TASK]')
    .option('--id <ID>', 'its id; by default, the first words of the task')
    .option('--issue <ISSUE>', 'take the task from owner/repo#12 on GitHub, and follow the run there')
    .option('--tier <TIER>', 'its autonomy tier')
    .option('--input <NAME=VALUE>', "a value for one of the workflow's inputs; repeat it for others", assignments)
    .option('--skip <PHASE...>', 'skippable phases to leave out')
    .option('--refactor', 'behaviour is to stay the same, so the proof needs no test that fails first')
    .option('--worktree', 'give it a git worktree and branch of its own')
    .option('--queue', 'leave it to "runthrough work", in a worktree if it needs one'),
  run: withSupervisor(command('have an agent work until the run ends or waits', '[RUN]')).option(
    '--poll <seconds>',
    'how often to check its issue; default 15',
    amount,
  ),
  list: command("list the project's runs"),
  status: command('show where a run is, and what to do next', '[RUN]'),
  log: command("show a run's history", '[RUN]'),
  verify: command('check the ledger and the locks, and look for stray artifacts', '[RUN]').option(
    '--complete',
    'also check that it is complete, followed the committed rules, and has not changed since',
  ),
  attest: command("write a complete run's ledger among its artifacts, for CI", '[RUN]').option(
    '--with-private',
    'even if the ledger has private reasons or a secret',
  ),
  'pr-body': command('print the evidence for a pull request', '[RUN]'),
  advance: command('do what is pending: read the issue and its pull request, and claim a phase with no agent', '[RUN]'),
  sync: command("merge the default branch into a run's, and move its base", '[RUN]'),
  clean: command('remove the worktrees and snapshots that finished runs no longer need', '[RUN]'),
});

/** Declares the commands that do what an agent does. */
export const agentCommands = () => ({
  task: command('print the task document', '[RUN]'),
  mcp: command('serve the tools to your own agent, over stdio', '[RUN]'),
  complete: command('claim the current phase', '[RUN]'),
  call: command("call one of the agent's tools, or list them", '[TOOL] [JSON]').option('--run <RUN>', 'the run'),
});

/** Declares the commands for reviewers. */
export const reviewerCommands = () => ({
  review: command("serve a page on which to review the project's runs")
    .option('--port <number>', 'default: 4747, or a free one; 0 takes a free one', wholeNumber)
    .option('--host <ADDRESS>', 'default: 127.0.0.1')
    .option('--allow-host <NAME...>', 'host names by which it may be reached, besides localhost')
    .option('--run-agents', 'let the page start runs, and run the agent of runthrough.yaml on them'),
  approve: command('approve the phase under review', '[RUN]')
    .option(...NOTE)
    .option(...REVIEW),
  'request-changes': command('send the work back', '[RUN]')
    .requiredOption(...NOTE)
    .option(...REVIEW),
  reply: command("reply to the agent's question", '[RUN]').requiredOption('--text <text>', 'the reply'),
  answer: command('answer the open widget', '[RUN]')
    .option('--choose <ID...>', 'pick these options')
    .addOption(new Option('--none', 'pick no option').conflicts('choose'))
    .addOption(new Option('--confirm [answer]', 'confirm a file, or not').choices(['yes', 'no']).preset('yes'))
    .option('--other <text>', 'answer in your own words')
    .addOption(new Option('--control <action>', 'reopen the phase before, or stop the agent').choices(['back', 'exit']))
    .option('--widget <ID>', 'refuse unless this is the open widget')
    .option(...NOTE),
  reopen: command('go back to a phase', '[RUN]')
    .requiredOption('--phase <PHASE>', 'the phase')
    .option('--keep-drafts', "leave later phases' artifacts in place, to be approved again")
    .option(...NOTE),
  retract: command('take back a decision', '[RUN]').requiredOption(...SEQ),
  skip: command('skip the current phase, if it is skippable', '[RUN]').option(...NOTE),
  restore: command('put approved artifacts back as they were', '[RUN]'),
  accept: command("accept the agent's changes outside its permissions as your own", '[RUN]').option(...NOTE),
  allow: command('widen the sandbox for the rest of a run', '[RUN]')
    .option('--host <HOST>', 'a host, *.domain, or "all" for the whole network')
    .option('--port <number>', "a service on this machine's loopback", wholeNumber)
    .option('--read <PATH>', 'a hidden file or folder', path)
    .option('--write <PATH>', 'a file or folder to write', path)
    .option('--command <PREFIX>', 'the first words of a command, for phases whose shell is restricted')
    .option(...NOTE),
  repin: command('move a run to the workflow and settings as they are now', '[RUN]').option(
    '--note <text>',
    'the reason, for the ledger',
  ),
  cancel: command('end a run for good', '[RUN]').option('--note <text>', 'the reason, for the ledger'),
});

import { Argument, Option } from 'commander';
import { command, withAgent } from './helpers.js';
import { aboveZero, amount, path, shard, share } from './parsers.js';

const MAX_STATES = [
  '--max-states <number>',
  'give up a search after this many states; default 100000',
  aboveZero,
] as const;
const GITHUB = ['--github', 'print annotations for GitHub Actions'] as const;

/** Declares the commands that need no workflow. */
export const proofCommands = () => ({
  prove: command('find out whether a change is really tested; a test command goes after --', '[COMMAND...]')
    .option('--base <REF>', 'the commit to compare with; default: the merge base with the default branch', path)
    .option('--refactor', 'behaviour is meant to stay the same, so no test has to fail first')
    .option('--no-mutants', 'do not break the changed lines to see whether a test notices')
    .option('--mutant-seconds <number>', 'the time limit for mutants; default 60', amount)
    .option('--min-score <share>', 'require review if less than this share of mutants is killed: 0.9 or 90%', share)
    .option('--timeout <seconds>', 'the time limit for one run of the tests; default 600', amount)
    .option('--markdown', 'print the report as Markdown')
    .option(...GITHUB)
    .addOption(new Option('--stop-hook', 'answer as a Stop hook of Claude Code').conflicts(['markdown', 'github'])),
});

/** Declares the commands for authors of workflows. */
export const workflowCommands = () => ({
  demo: command('watch an agent skip a failing test, and be sent back'),
  init: command('copy "blank" or a shipped workflow, with its scenarios', '[TEMPLATE] [DIR]').option(
    '--github',
    'also write a file for GitHub Actions that runs check, test and prove',
  ),
  check: command('validate a workflow, and explore all its states', '[WORKFLOW]')
    .option('--strict', 'treat warnings as errors')
    .option('--out <DIR>', 'write a scenario there that reproduces each finding', path)
    .option(...MAX_STATES)
    .option(...GITHUB),
  graph: command('draw a workflow as a Mermaid flowchart', '[WORKFLOW]'),
  test: withAgent(command('run the scenarios found at any depth', '[PATH...]'))
    .option('--live', "give each scenario's task to your real model")
    .option('--repeat <number>', 'with --live: run each this many times, for a pass rate', aboveZero)
    .option('--interactive', 'with --live: you are the reviewer')
    .option('--filter <text>', 'only the scenarios whose name contains this text')
    .option('--list', 'list them with description and requirement, and run none')
    .option('--keep', 'keep each temporary project, and print its path')
    .option('--verbose', 'show each step as it runs')
    .option('--bail', 'stop at the first scenario that fails')
    .option('--shard <i/n>', 'run the ith of n parts of the scenarios, or with --mutate of the mutants', shard)
    .option('--watch', 'run them again whenever their files change')
    .option('--update', 'rewrite expected traces to what happens now, and show the diff')
    .option('--coverage', 'list what no scenario reaches')
    .option('--mutate', 'weaken the workflow one way at a time, and list what no scenario notices')
    .option('--min-score <share>', 'mutate, and fail if less than this share of mutants is killed: 0.9 or 90%', share)
    .option('--suggest <DIR>', 'mutate, and write a scenario there for each surviving mutant', path)
    .option(...MAX_STATES)
    .option('--junit <FILE>', 'write the results as JUnit XML', path)
    .option('--html <FILE>', "write a report with the graph, coverage and each scenario's steps", path)
    .option(...GITHUB),
  record: command('turn a run into a scenario', '[RUN]')
    .requiredOption('--out <DIR>', "the scenario's folder", path)
    .option('--workflow <WORKFLOW>', 'the workflow to name in it, if its file has moved')
    .option('--with-private', 'copy its private artifacts too'),
});

/** Declares the commands that set up a machine. The shells' completion scripts call the hidden `__complete`. */
export const setupCommands = () => ({
  doctor: command('show what is installed, missing or misconfigured'),
  completion: command('print the completion script for bash, zsh or fish').addArgument(
    new Argument('<SHELL>').choices(['bash', 'zsh', 'fish']),
  ),
  __complete: command('list the completions of the last word', '[WORD...]'),
});

import { Argument, Command, Option } from 'commander';
import { packageManifest } from '../base/fs/package-root.js';
import { group, withAgent, withWaiting } from './declare/helpers.js';
import { addSql } from './declare/sql.js';
import { addTester } from './declare/tester.js';
import type { Flags, Load } from './invocation.js';
import type { Output } from './output.js';
import { aboveZero, amount, path, shard, share, wholeNumber } from './values.js';

export interface Parsed {
  name: string;
  args: string[];
  flags: Flags;
  json: boolean;
  load: Load;
}

/** The command that the arguments name. Throws CommanderError for bad usage, and after printing help. */
export function parse(argv: string[], out: Output): Parsed {
  let parsed: Parsed | undefined;
  const program = declareProgram(
    (chosen) => (parsed = chosen),
    (text) => out.help(text),
  );
  program.parse(argv.some((arg) => arg !== '--json') ? argv : ['--help'], { from: 'user' });
  return parsed ?? program.help();
}

/** Every command and flag. Help, completion and the reference page are all made from this. */
export function declareProgram(
  onChosen?: (parsed: Parsed) => void,
  writeOut: (text: string) => void = () => {},
): Command {
  const manifest = packageManifest();
  const program = new Command('runthrough')
    .description(manifest.description)
    .version(manifest.version)
    .option('--json', 'print the result as JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut, writeErr: () => {} })
    .commandsGroup('Set up:')
    .helpCommand('help [COMMAND]', "print a command's usage")
    .addHelpText('after', '\nRUN may be left out while just one run is open.')
    .exitOverride();

  const add = (usage: string, summary: string, load: Load, parent = program): Command =>
    parent
      .command(usage, { hidden: usage.startsWith('__') })
      .description(summary)
      .action(function (this: Command) {
        onChosen?.({ name: this.name(), args: this.args, flags: this.opts(), json: !!program.opts().json, load });
      });
  const act = (name: string, summary: string): Command =>
    add(`${name} [RUN]`, summary, () => import('./commands/runs/act.js'));
  const note = ['--note <text>', 'what the agent and the ledger should know'] as const;
  const review = ['--review <number>', 'refuse unless this is the open review', wholeNumber] as const;
  const bound = [
    '--max-states <number>',
    'the states after which a search gives up; default 100000',
    aboveZero,
  ] as const;
  const github = ['--github', 'print annotations for GitHub Actions'] as const;

  program.commandsGroup('In any repository:');
  add(
    'prove [COMMAND...]',
    'find out whether a change is really tested; a test command goes after --',
    () => import('./commands/prove.js'),
  )
    .option('--base <REF>', 'the commit to compare with; default: the merge base with the default branch', path)
    .option('--refactor', 'behaviour is meant to stay the same, so no test has to fail first')
    .option('--no-mutants', 'do not break the changed lines to see whether a test notices')
    .option('--mutant-seconds <number>', 'the time for mutants; default 60', amount)
    .option('--min-score <share>', 'needs review if less than this is killed: 0.9 or 90%', share)
    .option('--timeout <seconds>', 'for one run of the tests; default 600', amount)
    .option('--markdown', 'print the report as Markdown')
    .option(...github)
    .addOption(new Option('--stop-hook', 'answer as a Stop hook of Claude Code').conflicts(['markdown', 'github']));

  program.commandsGroup('Write and test a workflow:');
  add('demo', 'watch an agent skip a failing test, and be sent back', () => import('./commands/demo.js'));
  add(
    'init [TEMPLATE] [DIR]',
    'copy "blank" or a shipped workflow, with its scenarios',
    () => import('./commands/init.js'),
  ).option('--github', 'also write a file for GitHub Actions that runs check, test and prove');
  add('check [WORKFLOW]', 'validate a workflow, and explore all its states', () => import('./commands/check.js'))
    .option('--strict', 'make warnings errors')
    .option('--out <DIR>', "write each finding's walk there, as a scenario", path)
    .option(...bound)
    .option(...github);
  add('graph [WORKFLOW]', 'draw a workflow as a Mermaid flowchart', () => import('./commands/graph.js'));
  withAgent(add('test [PATH...]', 'play the scenarios found at any depth', () => import('./commands/test.js')))
    .option('--live', "give each scenario's task to your real model")
    .option('--repeat <number>', 'with --live: this many times, for a pass rate', aboveZero)
    .option('--interactive', 'with --live: you are the reviewer')
    .option('--filter <text>', 'only those whose name holds this text')
    .option('--list', 'list them with description and requirement, and play none')
    .option('--keep', 'keep each temporary project, and print its path')
    .option('--verbose', 'tell each step as it is played')
    .option('--bail', 'stop at the first scenario that fails')
    .option('--shard <i/n>', 'play the ith of n parts; with --mutate, of the mutants', shard)
    .option('--watch', 'play them again whenever their files change')
    .option('--update', 'rewrite expected traces to what happens now, and show the diff')
    .option('--coverage', 'list what no scenario reaches')
    .option('--mutate', 'weaken the workflow one way at a time, and list what no scenario notices')
    .option('--min-score <share>', 'mutate, and fail if less than this is killed: 0.9 or 90%', share)
    .option('--suggest <DIR>', 'mutate, and write a scenario there for each survivor', path)
    .option(...bound)
    .option('--junit <FILE>', 'write the results as JUnit XML', path)
    .option('--html <FILE>', 'write a report with the graph, coverage and each walk', path)
    .option(...github);
  add('record [RUN]', 'turn a run into a scenario', () => import('./commands/record.js'))
    .requiredOption('--out <DIR>', "the scenario's folder", path)
    .option('--workflow <WORKFLOW>', 'the workflow to name in it, if its file has moved')
    .option('--with-private', 'copy its private artifacts too');

  program.commandsGroup('Start and follow a run:');
  add('start <WORKFLOW> [TASK]', 'start a run', () => import('./commands/runs/start.js'))
    .option('--id <ID>', 'its id; by default, the first words of the task')
    .option('--issue <ISSUE>', 'take the task from owner/repo#12 on GitHub, and follow the run there')
    .option('--tier <TIER>', 'its autonomy tier')
    .option('--skip <PHASE...>', 'skippable phases to leave out')
    .option('--refactor', 'behaviour is to stay the same, so the proof needs no test that fails first')
    .option('--worktree', 'give it a git worktree and branch, with a commit at each approval');
  withWaiting(
    add('run [RUN]', 'have an agent work until the run ends or waits', () => import('./commands/runs/run.js')),
  ).option('--poll <seconds>', 'how often to look at its issue; default 15', amount);
  add('list', "list the project's runs", () => import('./commands/runs/list.js'));
  add('status [RUN]', 'say where a run is, and what to do next', () => import('./commands/runs/status.js'));
  add('log [RUN]', 'tell the story of a run', () => import('./commands/runs/log.js'));
  add(
    'verify [RUN]',
    'check the ledger, the locks and for stray artifacts',
    () => import('./commands/runs/verify.js'),
  ).option('--complete', 'also that it is complete, followed the committed rules, and its files are as it ended');
  add(
    'attest [RUN]',
    "write a complete run's ledger among its artifacts, for CI",
    () => import('./commands/runs/attest.js'),
  ).option('--with-private', 'though the ledger has private reasons, or a secret');
  add('pr-body [RUN]', 'print the evidence for a pull request', () => import('./commands/runs/pr-body.js'));
  act('advance', "do what is pending: read the issue's comments, and claim a phase with no agent");

  program.commandsGroup('As the agent:');
  add('task [RUN]', 'print the task document', () => import('./commands/runs/task.js'));
  add('mcp [RUN]', 'serve the tools to your own agent, over stdio', () => import('./commands/runs/mcp.js'));
  act('complete', 'claim the current phase');
  add(
    'call [TOOL] [JSON]',
    "call one of the agent's tools, or list them",
    () => import('./commands/runs/call.js'),
  ).option('--run <RUN>', 'the run');

  program.commandsGroup('As a reviewer:');
  add('review', "serve a page on which to review the project's runs", () => import('./commands/runs/review.js'))
    .option('--port <number>', 'default: 4747, or a free one; 0 takes a free one', wholeNumber)
    .option('--host <ADDRESS>', 'default: 127.0.0.1')
    .option('--allow-host <NAME...>', 'names by which it may be reached, beside localhost');
  act('approve', 'approve the phase under review')
    .option(...note)
    .option(...review);
  act('request-changes', 'send the work back')
    .requiredOption(...note)
    .option(...review);
  act('reply', "reply to the agent's question").requiredOption('--text <text>', 'the reply');
  act('answer', 'answer the open widget')
    .option('--choose <ID...>', 'pick these options')
    .addOption(new Option('--none', 'pick no option').conflicts('choose'))
    .addOption(new Option('--confirm [answer]', 'confirm a file, or not').choices(['yes', 'no']).preset('yes'))
    .option('--other <text>', 'answer in your own words')
    .addOption(new Option('--control <action>', 'reopen the phase before, or stop the agent').choices(['back', 'exit']))
    .option('--widget <ID>', 'refuse unless this is the open widget')
    .option(...note);
  act('reopen', 'go back to a phase')
    .requiredOption('--phase <PHASE>', 'the phase')
    .option(...note);
  act('retract', 'take back a decision').requiredOption(
    '--seq <number>',
    'its number, as status shows it',
    wholeNumber,
  );
  act('skip', 'skip the current phase, if it is skippable').option(...note);
  act('restore', 'put approved artifacts back as they were');
  act('accept', "take the agent's changes outside its allowance as your own").option(...note);
  act('allow', 'widen the sandbox for the rest of a run')
    .option('--host <HOST>', 'a host, *.domain, or "all" for the whole network')
    .option('--port <number>', "a service on this machine's loopback", wholeNumber)
    .option('--read <PATH>', 'a hidden file or folder', path)
    .option('--write <PATH>', 'a file or folder to write', path)
    .option('--command <PREFIX>', 'the first words of a command, for phases with no free shell')
    .option(...note);
  act('cancel', 'end a run for good').option('--note <text>', 'why, for the ledger');

  program.commandsGroup('The independent tester:');
  group(program, 'tester', 'serve it, check its files, and run its tests', (tester) =>
    addTester((usage, summary, load) => add(usage, summary, load, tester)),
  );

  program.commandsGroup('From a question to SQL:');
  group(program, 'sql', 'ask a warehouse, search it, and query it read-only', (sql) => addSql(add, sql));

  program.commandsGroup('Set up:');
  add('doctor', 'say what is installed, missing or misconfigured', () => import('./commands/doctor.js'));
  add(
    'completion',
    'print the completion script for bash, zsh or fish',
    () => import('./commands/completion.js'),
  ).addArgument(new Argument('<SHELL>').choices(['bash', 'zsh', 'fish']));
  add('__complete [WORD...]', 'list what the last word may become', () => import('./commands/offer.js'));
  return program;
}

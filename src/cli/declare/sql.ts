import { Option } from 'commander';
import { command, SEQ, withAgent, withSupervisor } from './helpers.js';
import { aboveZero, path } from './parsers.js';

const WORKSPACE = ['--workspace <FILE>', "default: the project's workspace.yaml", path] as const;
const FILE = ['--file <FILE>', 'read the query from this file', path] as const;

const WORKFLOW = ['--workflow <WORKFLOW>', "default: the project's own if it uses sql, or else nl2sql"] as const;
const RUN = ['--run <RUN>', "use this run's confirmed query"] as const;
const SAVED = ['--saved <ID>', 'use this query from memory'] as const;
const SET = ['--set <NAME=VALUE...>', 'use another value, for a column or in place of the old value'] as const;

/** Declares the subcommands of `sql`. */
export const sqlCommands = () => ({
  'sql ask': withSupervisor(command('start a run of nl2sql, and have an agent work on it', '<QUESTION>'))
    .option(...WORKSPACE)
    .option('--id <ID>', "the run's id; by default, the first words of the question")
    .option(...WORKFLOW)
    .option('--tier <TIER>', 'quick, the default, or careful')
    .option('--from <RUN>', "a follow-up: start from that run's question, decisions and query"),
  'sql verify': command('check that a query is the one that a linking describes')
    .option(...WORKSPACE)
    .requiredOption('--linking <FILE>', 'a schema_linking.json', path)
    .requiredOption(...FILE),
  'sql save': command("save a run's confirmed query to memory, with its question", '[RUN]')
    .option(...WORKSPACE)
    .option('--formula <CONCEPT>', 'save this formula of its linking to the formulas folder instead'),
  'sql eval': withAgent(
    command("have an agent answer a file's questions, and compare its rows with the gold queries'", '<FILE>'),
  )
    .option(...WORKSPACE)
    .option(...WORKFLOW),
  'sql workspaces': command("list the project's workspaces"),
  'sql workspace': command('check the workspace, and print it without secrets').option(...WORKSPACE),
  'sql db check': command('connect, and fail if the login can write').option(...WORKSPACE),
  'sql db setup': command('print the SQL for: store, query, rest', '[PART...]'),
  'sql schema': command('describe these tables, or all', '[TABLE...]')
    .option(...WORKSPACE)
    .addOption(new Option('--format <FORMAT>', 'default: markdown').choices(['markdown', 'mschema', 'json'])),
  'sql index': command('bring the indexes up to date')
    .option(...WORKSPACE)
    .option('--local', 'do not update the vector store'),
  'sql search': command('search the schema, values, formulas, evidence and memory', '<TEXT>')
    .option(...WORKSPACE)
    .option('--kind <KIND>', 'tables, columns, values, formula, evidence or memory; default: all')
    .option('--limit <number>', 'the most hits of each kind', aboveZero),
  'sql evidence': command('list the notes and formulas, and check their columns').option(...WORKSPACE),
  'sql memory save-one': command('save one decision that is in effect')
    .option(...WORKSPACE)
    .option('--run <RUN>', 'its run')
    .requiredOption(...SEQ),
  'sql memory list': command('list the saved decisions').option(...WORKSPACE),
  'sql memory forget': command('stop offering a saved decision', '<ID>').option(...WORKSPACE),
  'sql cte': command("run each of a run's CTEs, and show its rows", '[RUN]').option(...WORKSPACE),
  'sql query': command('run a guarded query, and show its first rows', '[SQL]')
    .option(...WORKSPACE)
    .option(...FILE)
    .option(...RUN)
    .option(...SAVED)
    .option(...SET)
    .option('--limit <number>', 'show fewer rows than max_preview_rows', aboveZero)
    .option('--explain', 'show its plan in place of rows')
    .addOption(new Option('--check', 'only check whether the guard allows it').conflicts('explain')),
  'sql export': command("write a guarded query's rows as CSV, or as an Excel workbook", '[SQL]')
    .option(...WORKSPACE)
    .option(...FILE)
    .option(...RUN)
    .option(...SAVED)
    .option(...SET)
    .option('--out <FILE>', 'a new file, a workbook if it ends in .xlsx; default: standard output', path),
});

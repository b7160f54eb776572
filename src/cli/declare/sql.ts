import { type Command, Option } from 'commander';
import type { Load } from '../invocation.js';
import { aboveZero, path, wholeNumber } from '../values.js';
import { type Add, group, withWaiting } from './helpers.js';

export function addSql(declare: Add, sql: Command): void {
  const add = (usage: string, summary: string, load: Load, parent = sql): Command =>
    declare(usage, summary, load, parent).option('--workspace <FILE>', "default: the project's workspace.yaml", path);
  const describe: Load = () => import('../commands/sql/describe.js');
  const query: Load = () => import('../commands/sql/query.js');
  const memory: Load = () => import('../commands/sql/memory.js');
  const file = ['--file <FILE>', 'read the query from this file', path] as const;

  withWaiting(
    add(
      'ask <QUESTION>',
      'start a run of nl2sql, and have an agent work on it',
      () => import('../commands/sql/ask.js'),
    ),
  )
    .option('--id <ID>', "the run's id; by default, the first words of the question")
    .option('--workflow <WORKFLOW>', "default: the project's own if it uses sql, or else nl2sql");
  add('workspace', 'check the workspace, and print it with no secret', describe);
  group(sql, 'db', 'check the login, or print the SQL that a server needs', (db) => {
    add('check', 'connect, and fail if the login can write', describe, db);
    declare('setup [PART...]', 'print the SQL for: store, query, rest', () => import('../commands/sql/setup.js'), db);
  });
  add('schema [TABLE...]', 'describe these tables, or all', describe).addOption(
    new Option('--format <FORMAT>', 'default: markdown').choices(['markdown', 'mschema', 'json']),
  );
  add('index', 'bring the indexes up to date', () => import('../commands/sql/search.js')).option(
    '--local',
    'leave the vector store alone',
  );
  add(
    'search <TEXT>',
    'search the schema, values, formulas, evidence and memory',
    () => import('../commands/sql/search.js'),
  )
    .option('--kind <KIND>', 'tables, columns, values, formula, evidence or memory; default: each')
    .option('--limit <number>', 'the most hits of a kind', aboveZero);
  add('evidence', 'list the notes and formulas, and check their columns', describe);
  group(sql, 'memory', 'keep decisions for later questions', (parent) => {
    add('save-one', 'save one standing decision', memory, parent)
      .option('--run <RUN>', 'its run')
      .requiredOption('--seq <number>', 'its number, as status shows it', wholeNumber);
    add('list', 'list what is saved', memory, parent);
    add('forget <ID>', 'stop offering one', memory, parent);
  });
  add('cte [RUN]', "run each of a run's CTEs, and show its rows", query);
  add('query [SQL]', 'run a guarded query, and show its first rows', query)
    .option(...file)
    .option('--limit <number>', 'fewer rows than max_preview_rows', aboveZero)
    .option('--explain', 'show its plan in place of rows')
    .addOption(new Option('--check', 'only ask the guard').conflicts('explain'));
  add('export [SQL]', "write a guarded query's rows as CSV", query)
    .option(...file)
    .option('--run <RUN>', "this run's confirmed query")
    .option('--out <FILE>', 'a new file; default: standard output', path);
}

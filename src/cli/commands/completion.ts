import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Option } from 'commander';
import { packageRoot } from '../../base/fs/package-root.js';
import { displayPath, projectRoot } from '../../base/fs/paths.js';
import { firstLine } from '../../base/text/printable.js';
import { chooseRun } from '../../runtime/choose-run.js';
import { Runtime } from '../../runtime/runtime.js';
import { shippedNames } from '../../workflow/load/locate.js';
import { AGENT_NAMES } from '../../workflow/settings/agent-settings.js';
import type { Invocation } from '../invocation.js';
import { declareProgram } from '../program.js';
import { projectWorkflows } from '../shared/project-workflows.js';

type Candidate = [word: string, description?: string];

/** Prints a shell's completion script. */
export async function completion({ args: [shell], out }: Invocation<'completion'>): Promise<void> {
  const script = readFileSync(join(packageRoot(), `templates/completion/runthrough.${shell}`), 'utf8');
  out.data({ shell, script });
  out.print([script.trimEnd()]);
}

/** Prints the completions of the last word, for a shell. It runs none of the project's code. */
export async function completeWord({ args: [words], out }: Invocation<'__complete'>): Promise<void> {
  const current = words.at(-1) ?? '';
  const matches = (await candidatesAfter(words.slice(0, -1), current)).filter(([word]) => word.startsWith(current));
  await out.stream(matches.map((cells) => `${cells.map((cell = '') => firstLine(cell, 200)).join('\t')}\n`).join(''));
}

async function candidatesAfter(words: string[], current: string): Promise<Candidate[]> {
  let command = declareProgram();
  let option: Option | undefined;
  const args: string[] = [];
  // Bash splits --flag=value into three words.
  for (const word of words.filter((one) => one !== '=')) {
    const inner = command.commands.find((one) => one.name() === word);
    if (word.startsWith('--')) option = command.options.find((one) => one.long === word && !one.isBoolean());
    else if (option) option = option.variadic ? option : undefined;
    else if (inner) command = inner;
    else args.push(word);
  }
  const help = command.createHelp();
  if (current.startsWith('-')) {
    const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
    return options.map(({ long = '', description }) => [long, description]);
  }
  if (option) return valuesOf(option.argChoices ?? /[<[](\w+)/.exec(option.flags)?.[1], args);
  if (command.commands.length > 0) return help.visibleCommands(command).map((one) => [one.name(), one.description()]);
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[args.length] ?? (last?.variadic ? last : undefined);
  return valuesOf(argument?.argChoices ?? argument?.name(), args);
}

/** `kind` is a list of choices, or the placeholder in the usage, such as RUN. */
async function valuesOf(kind: string[] | string | undefined, [first]: string[]): Promise<Candidate[]> {
  const plain = (words: readonly string[]): Candidate[] => words.map((word) => [word]);
  const runtime = new Runtime();
  switch (kind) {
    case 'AGENT':
      return plain(AGENT_NAMES);
    case 'TEMPLATE':
      return plain(['blank', ...shippedNames()]);
    case 'WORKFLOW':
      return plain([...new Set([...projectWorkflows(projectRoot('.')).map(displayPath), ...shippedNames()])]);
    case 'RUN':
      return (await runtime.listLatest({ limit: 100 })).map((run) => [
        run.id,
        'task' in run ? `${run.status}: ${run.task}` : run.status,
      ]);
    case 'PHASE': {
      const { workflow } = await runtime.handle(first ?? (await chooseRun(runtime, '.'))).read();
      return plain(workflow.phases.map(({ id }) => id));
    }
    default:
      return plain(Array.isArray(kind) ? kind : []);
  }
}

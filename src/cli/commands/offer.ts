import type { Option } from 'commander';
import { displayPath, projectRoot } from '../../base/fs/paths.js';
import { firstLine } from '../../base/text/printable.js';
import { chooseRun } from '../../runtime/choose-run.js';
import { Runtime } from '../../runtime/runtime.js';
import { AGENT_NAMES } from '../../workflow/load/agent-settings.js';
import { shippedNames } from '../../workflow/load/locate.js';
import type { Invocation } from '../invocation.js';
import { declareProgram } from '../program.js';
import { ownWorkflows } from '../shared/own-workflows.js';

type Offer = [word: string, description?: string];

/** Prints the completions of the last word, for a shell. It runs none of the project's code. */
export async function completeWord({ args: [words], out }: Invocation<'__complete'>): Promise<void> {
  const current = words.at(-1) ?? '';
  const offers = (await offersAfter(words.slice(0, -1), current)).filter(([word]) => word.startsWith(current));
  await out.stream(offers.map((cells) => `${cells.map((cell = '') => firstLine(cell, 200)).join('\t')}\n`).join(''));
}

async function offersAfter(words: string[], current: string): Promise<Offer[]> {
  let command = declareProgram();
  let open: Option | undefined;
  const given: string[] = [];
  // Bash makes three words of --flag=value.
  for (const word of words.filter((one) => one !== '=')) {
    const inner = command.commands.find((one) => one.name() === word);
    if (word.startsWith('--')) open = command.options.find((one) => one.long === word && !one.isBoolean());
    else if (open) open = open.variadic ? open : undefined;
    else if (inner) command = inner;
    else given.push(word);
  }
  const help = command.createHelp();
  if (current.startsWith('-')) {
    const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
    return options.map(({ long = '', description }) => [long, description]);
  }
  if (open) return valuesOf(open.argChoices ?? /[<[](\w+)/.exec(open.flags)?.[1], given);
  if (command.commands.length > 0) return help.visibleCommands(command).map((one) => [one.name(), one.description()]);
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[given.length] ?? (last?.variadic ? last : undefined);
  return valuesOf(argument?.argChoices ?? argument?.name(), given);
}

/** `kind` is a list of choices, or the word that stands for a value in the usage. */
async function valuesOf(kind: string[] | string | undefined, [first]: string[]): Promise<Offer[]> {
  const plain = (words: readonly string[]): Offer[] => words.map((word) => [word]);
  const runtime = new Runtime();
  switch (kind) {
    case 'AGENT':
      return plain(AGENT_NAMES);
    case 'TEMPLATE':
      return plain(['blank', ...shippedNames()]);
    case 'WORKFLOW':
      return plain([...new Set([...ownWorkflows(projectRoot('.')).map(displayPath), ...shippedNames()])]);
    case 'RUN':
      return (await runtime.list()).map((run) => [run.id, 'task' in run ? `${run.status}: ${run.task}` : run.status]);
    case 'PHASE': {
      const { workflow } = await runtime.handle(first ?? (await chooseRun(runtime, '.'))).read();
      return plain(workflow.phases.map(({ id }) => id));
    }
    default:
      return plain(Array.isArray(kind) ? kind : []);
  }
}

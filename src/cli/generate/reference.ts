import type { CommandUnknownOpts } from 'commander';
import { declareProgram } from '../program.js';

const HEAD = `# Commands

<!-- The build writes this page from the declarations in src/cli/. -->

Every command takes \`--json\` and \`--help\`. [The command line](command-line.md) has what they share: how the project
and the run are found, exit codes, and the JSON of each.`;

/** The text of docs/reference/commands.md. */
export function commandReference(): string {
  const program = declareProgram();
  const groups = new Map<string, string[]>();
  for (const command of program.createHelp().visibleCommands(program)) {
    const heading = command.helpGroup().replace(/:$/, '');
    if (command.name() !== 'help') groups.set(heading, [...(groups.get(heading) ?? []), ...entries(command, [])]);
  }
  return `${[HEAD, ...[...groups].flatMap(([heading, parts]) => [`## ${heading}`, ...parts])].join('\n\n')}\n`;
}

function entries(command: CommandUnknownOpts, parents: string[]): string[] {
  const words = [...parents, command.name()];
  if (command.commands.length > 0) return command.commands.flatMap((inner) => entries(inner, words));
  const usage = command.usage().replace('[options]', '').trim();
  const rows = command.options.map(({ flags, description, argChoices, mandatory }) => {
    const notes = [description, argChoices && `one of ${argChoices.join(', ')}`, mandatory && 'required'];
    return `| \`${flags}\` | ${sentence(notes.filter(Boolean).join('; '))} |`;
  });
  return [
    `### ${words.join(' ')}`,
    `\`runthrough ${[...words, usage].join(' ').trim()}\``,
    `${sentence(command.description())}.`,
    ...(rows.length > 0 ? [['| Flag | |', '| --- | --- |', ...rows].join('\n')] : []),
  ];
}

function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

import { parseShellLine, shellLine } from '../input/shell-line.js';

interface ShellRule {
  prefixes: string[][];
  /** Says why a word may not be an argument, if it names a file that the agent is not to see. */
  whyNot(word: string): string | undefined;
}

/** A command line that is allowed, quoted anew so that the shell reads exactly what was ruled on. */
export function ruleOnShell(line: string, { prefixes, whyNot }: ShellRule): { line: string } | { refused: string } {
  const refuse = (why: string): { refused: string } => ({ refused: `Cannot run that: ${why}.` });
  if (prefixes.length === 0) return refuse('this phase may run no command');
  const commands = parseShellLine(line);
  if ('uses' in commands)
    return refuse(`it uses ${commands.uses}. Give plain commands, joined by &&, ||, | or ; at most`);
  for (const { words } of commands) {
    if (!prefixes.some((prefix) => prefix.every((word, index) => words[index] === word))) {
      const allowed = prefixes.map((prefix) => `"${prefix.join(' ')}"`).join(', ');
      return refuse(`"${words.join(' ').slice(0, 200)}" does not begin with one of ${allowed}`);
    }
    for (const word of new Set(words.flatMap((one) => [one, one.replace(/^[^=]*=/, '')]))) {
      const why = whyNot(word);
      if (why) return refuse(`${word} ${why}`);
    }
  }
  return { line: shellLine(commands) };
}
